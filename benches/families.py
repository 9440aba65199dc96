"""Records llama.cpp's logits for the tiny generated models, which the tests of `models/` compare with.

CORDON_KEEP_TINY_MODELS=DIR cargo test -p cordon-models every_family
python benches/families.py DIR > models/src/decoder/llama_cpp_logits.json
"""

import json
import sys
from pathlib import Path

from llama_peer import Llama

TOKENS = [index * 37 % 257 for index in range(80)]
RECORDED = 32


def main() -> None:
    rows = []
    for path in sorted(Path(sys.argv[1]).glob("*.gguf")):
        logits = Llama(path, threads=1, context=128, flash_attention=False).logits(TOKENS)[-1, :RECORDED]
        rows.append(f'  "{path.stem}": {json.dumps([round(logit, 3) for logit in logits.tolist()])}')
    print("{\n" + ",\n".join(rows) + "\n}")


if __name__ == "__main__":
    main()
