#!/usr/bin/env python3
"""Time whole audits of PLC projects, and revio's PLC rules on the same text.

Usage: plc_speed.py CORPUS CORDON [REVIO_SRC]

Each folder in CORPUS is one project. The first row is all the ST text of the corpus, copied ten
times so that start-up does not dominate. REVIO_SRC is the `src` folder of revio, whose rules
need pydantic; they are given one copy of the text.
"""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from plc_accuracy import TEXT_SUFFIXES
from rtl_accuracy import audit
from rtl_speed import measure

RUNS = 5
COPIES = 10
PLANT = "reh3376+acd-l5x-tool-lib"
DECLARATION_SUFFIXES = (".tcgvl", ".tcdut", ".tcio", ".var", ".typ", ".fun")

# Times the rules alone: the files are read first, and no other layer of revio is loaded.
REVIO = """
import pathlib, sys, time, types
for name in ("revio", "revio.layers", "revio.layers.static", "revio.layers.parser"):
    sys.modules[name] = types.ModuleType(name)
    sys.modules[name].__path__ = [str(pathlib.Path(sys.argv[1], *name.split(".")))]
from revio.layers.static.plc_rules import PLCRulesChecker
files = [path for path in pathlib.Path(sys.argv[2]).rglob("*") if path.is_file()]
texts = [path.read_text(errors="replace") for path in files]
start = time.perf_counter()
for text in texts:
    PLCRulesChecker.check_code(text)
print(sum(len(text.splitlines()) for text in texts) / (time.perf_counter() - start))
"""


def stage_text(corpus: Path, folder: Path) -> None:
    for path in corpus.rglob("*"):
        is_source = path.suffix.lower() in TEXT_SUFFIXES + DECLARATION_SUFFIXES
        # A drawn TwinCAT body is many lines of XML, which would flatter the rate.
        if is_source and b"<XmlArchive>" not in path.read_bytes():
            copy = folder / path.relative_to(corpus)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(path, copy)


def time_audit(name: str, cordon: Path, folder: Path, scratch: Path) -> float:
    """Print one row, and return the lines audited in a second."""
    files = audit(cordon, folder)["files"]
    lines = sum(file["lines"] or 0 for file in files if file["status"] != "skipped")
    command = [str(cordon), "audit", str(folder), "--no-model"]
    runs = [measure(command, scratch, (0, 2, 3)) for _ in range(RUNS)]
    seconds, memory = map(statistics.median, zip(*runs, strict=True))
    rate = float(lines / seconds)
    print(f"| {name} | {lines:,} | {seconds:.2f} s | {rate:,.0f} | {memory:.0f} MB |")
    return rate


def main(corpus: Path, cordon: Path, revio: Path | None = None) -> None:
    print(f"{os.cpu_count()} cores\n")
    print("| Input | Lines | Time | Lines a second | Memory |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as name:
        text = Path(name) / "text"
        for copy in range(COPIES):
            stage_text(corpus, text / str(copy))
        ours = time_audit("ST text", cordon, text, text)
        time_audit("Rockwell plant", cordon, corpus / PLANT, text)
        time_audit("Whole corpus", cordon, corpus, text)
        if revio:
            command = [sys.executable, "-c", REVIO, str(revio), str(text / "0")]
            theirs = float(subprocess.check_output(command))
            print(f"\nrevio: {theirs:,.0f} lines a second; ratio {ours / theirs:.1f}")


if __name__ == "__main__":
    if len(sys.argv) not in (3, 4):
        sys.exit(__doc__)
    main(*(Path(argument).resolve() for argument in sys.argv[1:]))
