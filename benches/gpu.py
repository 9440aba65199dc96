#!/usr/bin/env python3
"""Check and time a GPU back end beside the CPU, on files with the presets' shapes and random weights.

Usage: gpu.py CORDON DEVICE FOLDER [PRESET...]

The files are written to FOLDER unless they are there, and take 22 GB. Speed depends on a model's shape and weight
types, not on its values, but for the choice of experts, which is even here. Needs the `gguf` package.
"""

import json
import subprocess
import sys
import time
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from gguf import GGMLQuantizationType, GGUFWriter

PROMPTS = (128, 1024, 8000)
BLOCK = 256


class Shape(NamedTuple):
    family: str
    layers: int
    width: int
    hidden: int
    queries: int
    keys: int
    head: int
    vocabulary: int
    experts: int = 0


PRESETS = {
    "starter": Shape("llama", 24, 2048, 8192, 32, 32, 64, 49_152),
    "workstation": Shape("qwen3", 36, 2560, 9728, 32, 8, 128, 151_936),
    "gpu": Shape("qwen3moe", 48, 2048, 768, 32, 4, 128, 151_936, experts=128),
}


class Weights:
    """Adds tensors of random blocks, whose values have a mean of 0 and a deviation near 0.02."""

    def __init__(self, writer: GGUFWriter) -> None:
        self.writer, self.random = writer, np.random.default_rng(1)
        q4 = self.random.integers(0, 256, (1 << 20, 144), dtype=np.uint8)
        q4[:, :4] = np.array([0.0004, 0.003], dtype=np.float16).view(np.uint8)
        q4[:, 4:16] = [10] * 8 + [0xAA] * 4
        q6 = self.random.integers(0, 256, (1 << 20, 210), dtype=np.uint8)
        q6[:, 208:] = np.array([0.000015], dtype=np.float16).view(np.uint8)
        self.pools = {
            GGMLQuantizationType.Q4_K: np.concatenate([q4] * 3),
            GGMLQuantizationType.Q6_K: np.concatenate([q6] * 3),
        }

    def matrix(self, name: str, *sizes: int, fine: bool = False) -> None:
        kind = GGMLQuantizationType.Q6_K if fine else GGMLQuantizationType.Q4_K
        first = int(self.random.integers(1 << 20))
        blocks = self.pools[kind][first : first + int(np.prod(sizes)) // BLOCK]
        self.writer.add_tensor(f"{name}.weight", blocks.reshape(*sizes[:-1], -1), raw_dtype=kind)

    def floats(self, name: str, *sizes: int, mean: float = 1.0) -> None:
        self.writer.add_tensor(f"{name}.weight", self.random.normal(mean, 0.05, sizes).astype(np.float32))

    def layer(self, shape: Shape, index: int) -> None:
        """As in Q4_K_M, half of the layers have two of their matrices in Q6_K."""
        prefix, fine, width = f"blk.{index}.", index % 2 == 0, shape.width
        self.floats(f"{prefix}attn_norm", width)
        self.floats(f"{prefix}ffn_norm", width)
        self.matrix(f"{prefix}attn_q", shape.queries * shape.head, width)
        self.matrix(f"{prefix}attn_k", shape.keys * shape.head, width)
        self.matrix(f"{prefix}attn_v", shape.keys * shape.head, width, fine=fine)
        self.matrix(f"{prefix}attn_output", width, shape.queries * shape.head)
        if shape.family != "llama":
            self.floats(f"{prefix}attn_q_norm", shape.head)
            self.floats(f"{prefix}attn_k_norm", shape.head)
        stack, suffix = ([shape.experts], "_exps") if shape.experts else ([], "")
        if shape.experts:
            self.floats(f"{prefix}ffn_gate_inp", shape.experts, width, mean=0.0)
        self.matrix(f"{prefix}ffn_gate{suffix}", *stack, shape.hidden, width)
        self.matrix(f"{prefix}ffn_up{suffix}", *stack, shape.hidden, width)
        self.matrix(f"{prefix}ffn_down{suffix}", *stack, width, shape.hidden, fine=fine)


def write_model(shape: Shape, path: Path) -> None:
    writer = GGUFWriter(path, shape.family)
    writer.add_context_length(32_768)
    writer.add_block_count(shape.layers)
    writer.add_embedding_length(shape.width)
    writer.add_feed_forward_length(shape.hidden)
    writer.add_head_count(shape.queries)
    writer.add_head_count_kv(shape.keys)
    writer.add_key_length(shape.head)
    writer.add_layer_norm_rms_eps(1e-6)
    if shape.experts:
        writer.add_expert_count(shape.experts)
        writer.add_expert_used_count(8)
    words = [f"w{index};" for index in range(shape.vocabulary - 257)]
    writer.add_tokenizer_model("llama")
    writer.add_token_list(["</s>", *(f"<0x{byte:02X}>" for byte in range(256)), *words])
    writer.add_token_scores([0.0] * shape.vocabulary)
    writer.add_token_types([3] + [6] * 256 + [1] * len(words))
    writer.add_eos_token_id(0)
    weights = Weights(writer)
    weights.matrix("token_embd", shape.vocabulary, shape.width)
    weights.matrix("output", shape.vocabulary, shape.width, fine=True)
    weights.floats("output_norm", shape.width)
    for index in range(shape.layers):
        weights.layer(shape, index)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def ask(cordon: Path, verb: str, model: Path, device: str, *flags: str) -> Any:
    command = [str(cordon), "models", verb, str(model), f"--device={device}", "--format=json", *flags]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def measure(cordon: Path, model: Path, device: str, prompts: tuple[int, ...]) -> list[str]:
    text = model.with_name("text.txt")
    text.write_text("IF Level > Limit THEN Pump := FALSE; END_IF;\n" * 8)
    perplexity = ask(cordon, "bench", model, device, f"--perplexity={text}")["perplexity"]
    started = time.perf_counter()
    ask(cordon, "run", model, device, f"--prompt-file={text}", "--max-tokens=1")
    first = time.perf_counter() - started
    speed = ask(cordon, "bench", model, device, f"--prompt-tokens={','.join(map(str, prompts))}")
    rates = [" / ".join(f"{prompt[kind]:,.0f}" for prompt in speed["prompts"]) for kind in ("prefill", "decode")]
    return [speed["ran_on"], *rates, f"{first:.1f}", f"{perplexity:,.0f}"]


def main(cordon: Path, device: str, folder: Path, presets: list[str]) -> None:
    lengths = " / ".join(f"{length:,}" for length in PROMPTS)
    print(f"| Shape of | Ran on | Prefill at {lengths} | Decode there | Start to first token, s | Perplexity |")
    print("|---|---|---|---|---|---|")
    for preset in presets or PRESETS:
        model = folder / f"{preset}.gguf"
        if not model.exists():
            write_model(PRESETS[preset], model)
        for own, prompts in ((device, PROMPTS), ("cpu", PROMPTS[:2])):
            print(f"| {' | '.join([preset, *measure(cordon, model, own, prompts)])} |", flush=True)


if __name__ == "__main__":
    if len(sys.argv) < 4:
        sys.exit(__doc__)
    main(Path(sys.argv[1]).resolve(), sys.argv[2], Path(sys.argv[3]), sys.argv[4:])
