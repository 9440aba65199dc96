#!/usr/bin/env python3
"""Time `cordon dedup` on whole trees.

Usage: dedup_speed.py CORDON FOLDER...

The lines are those that were searched: no generated file, and nothing that is not code.
"""

import json
import statistics
import sys
import tempfile
from pathlib import Path

from rtl_speed import measure

RUNS = 3


def time_tree(cordon: Path, tree: Path, scratch: Path) -> None:
    output = scratch / "report.json"
    flags = ["--no-history", "--format", "json", "--output", str(output)]
    command = [str(cordon), "dedup", str(tree), *flags]
    runs = [measure(command, scratch, (0, 2, 3)) for _ in range(RUNS)]
    seconds, memory = map(statistics.median, zip(*runs, strict=True))
    report = json.loads(output.read_text())
    lines = sum(
        file["lines"]
        for file in report["files"]
        if file["status"] in ("read", "partial") and "generated" not in str(file.get("notes"))
    )
    findings = len(report["findings"])
    print(f"| {tree.name} | {lines:,} | {seconds:.1f} s | {memory:.0f} MB | {findings:,} |")


def main(cordon: Path, trees: list[Path]) -> None:
    print("| Tree | Lines | Time | Memory | Findings |")
    print("|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder, "work")
        scratch.mkdir()
        for tree in trees:
            time_tree(cordon, tree, scratch)


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    main(Path(sys.argv[1]).resolve(), [Path(tree).resolve() for tree in sys.argv[2:]])
