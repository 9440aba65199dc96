#!/usr/bin/env python3
"""Measure the noise of `cordon audit` on PLC projects, and draw a seeded sample to label.

Usage: plc_accuracy.py CORPUS CORDON

Each folder in CORPUS is one project. Noise is counted over the textual sources; the sample is
drawn from the findings of every format and severity.
"""

import random
import sys
from pathlib import Path

from rtl_accuracy import audit

SAMPLE_SIZE = 100
SEED = 5
TEXT_SUFFIXES = (".st", ".scl", ".exp", ".tcpou")


def is_text(path: str) -> bool:
    return path.lower().endswith(TEXT_SUFFIXES)


def main(corpus: Path, cordon: Path) -> None:
    folders = sorted(path for path in corpus.iterdir() if path.is_dir())
    reports = {folder.name: audit(cordon, folder) for folder in folders}
    print("| Project | Lines of text | Medium or above per 1,000 |\n|---|---|---|")
    all_lines = all_loud = 0
    for name, report in reports.items():
        files = [file for file in report["files"] if is_text(file["path"])]
        lines = sum(file["lines"] or 0 for file in files)
        loud = sum(
            finding["severity"] != "low" and is_text(finding["location"]["path"]) for finding in report["findings"]
        )
        all_lines, all_loud = all_lines + lines, all_loud + loud
        if lines:
            print(f"| {name} | {lines:,} | {1000 * loud / lines:.2f} |")
    print(f"| All | {all_lines:,} | {1000 * all_loud / all_lines:.2f} |")
    findings = [(name, finding) for name, report in reports.items() for finding in report["findings"]]
    print(f"\n{len(findings)} findings in all\n")
    sample = random.Random(SEED).sample(findings, min(SAMPLE_SIZE, len(findings)))
    for name, finding in sample:
        place = finding["location"]
        where = f"{name}/{place['path']}:{place['line']}"
        print(finding["rule"], where, place.get("symbol"), finding["message"], sep="\t")


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(*(Path(argument).resolve() for argument in sys.argv[1:]))
