"""llama.cpp through its C interface, as llama-cpp-python builds it for this machine."""

import ctypes
import time
from collections.abc import Sequence
from pathlib import Path

import llama_cpp as c
import numpy as np
from numpy.typing import NDArray

BATCH = 512


@c.llama_log_callback  # type: ignore[untyped-decorator]
def _silent(_level: int, _text: bytes, _data: object) -> None:
    pass


class Llama:
    def __init__(self, path: Path, threads: int, context: int, flash_attention: bool) -> None:
        c.llama_log_set(_silent, ctypes.c_void_p(0))
        c.llama_backend_init()
        self.model = c.llama_model_load_from_file(bytes(path), c.llama_model_default_params())
        if not self.model:
            raise SystemExit(f"llama.cpp cannot load {path}")
        settings = c.llama_context_default_params()
        settings.n_ctx, settings.n_batch, settings.n_ubatch = context, BATCH, BATCH
        settings.n_threads = settings.n_threads_batch = threads
        settings.flash_attn_type = int(flash_attention)
        self.context = c.llama_init_from_model(self.model, settings)
        self.vocabulary = int(c.llama_vocab_n_tokens(c.llama_model_get_vocab(self.model)))
        self.batch = c.llama_batch_init(BATCH, 0, 1)
        self.position = 0

    def close(self) -> None:
        c.llama_free(self.context)
        c.llama_model_free(self.model)

    def forget(self) -> None:
        c.llama_memory_clear(c.llama_get_memory(self.context), True)
        self.position = 0

    def read(self, tokens: Sequence[int], all_logits: bool = False) -> None:
        for start in range(0, len(tokens), BATCH):
            part = tokens[start : start + BATCH]
            self.batch.n_tokens = len(part)
            for index, token in enumerate(part):
                self.batch.token[index], self.batch.pos[index] = token, self.position + index
                self.batch.n_seq_id[index], self.batch.seq_id[index][0] = 1, 0
                self.batch.logits[index] = all_logits or start + index == len(tokens) - 1
            if c.llama_decode(self.context, self.batch) != 0:
                raise SystemExit("llama_decode failed")
            self.position += len(part)

    def logits(self, tokens: Sequence[int]) -> NDArray[np.float64]:
        """After each of at most BATCH tokens, from an empty context."""
        self.forget()
        self.read(tokens, all_logits=True)
        shape = (len(tokens), self.vocabulary)
        return np.array(np.ctypeslib.as_array(c.llama_get_logits(self.context), shape), dtype=np.float64)

    def speed(self, prompt: Sequence[int], reply: Sequence[int]) -> tuple[float, float]:
        """Tokens a second for the prompt, and then for the reply one token at a time."""
        self.forget()
        started = time.perf_counter()
        self.read(prompt)
        read = time.perf_counter()
        for token in reply:
            self.read([token])
        return len(prompt) / (read - started), len(reply) / (time.perf_counter() - read)
