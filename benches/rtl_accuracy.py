#!/usr/bin/env python3
"""Measure what `cordon audit` reads and reports on a corpus of Verilog designs, with no flags.

Usage: rtl_accuracy.py CORPUS CORDON [BUGS.tsv]

Each folder in CORPUS is one design. Prints the files read and the noise of each, then a seeded
sample of findings to label. A folder whose name ends in `sv-tests` is scored by the files that
are meant to pass. BUGS.tsv lists known bugs, with the columns repo, path, line_from, line_to
and expected_rule; a repository `owner/name` is the folder `owner+name`.
"""

import csv
import json
import os
import random
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

SAMPLE_SIZE = 60
SEED = 4
LONGEST_PLACE = 12

Json = dict[str, Any]


def audit(cordon: Path, path: Path) -> Json:
    with tempfile.TemporaryDirectory() as home:
        command = [str(cordon), "audit", str(path), "--no-model", "--format", "json"]
        environment = {**os.environ, "CORDON_HOME": home}
        done = subprocess.run(command, env=environment, capture_output=True, check=False)
    if done.returncode not in (0, 2, 3):
        sys.exit(f"the audit of {path} ended with {done.returncode}")
    report: Json = json.loads(done.stdout)
    return report


def is_meant_to_pass(path: Path) -> bool:
    text = path.read_text(errors="replace")
    return path.suffix == ".sv" and not re.search(r":should_fail|uvm", text)


def summarise(folder: Path, report: Json) -> str:
    files = [file for file in report["files"] if str(file.get("format")).endswith("verilog")]
    if folder.name.endswith("sv-tests"):
        files = [file for file in files if is_meant_to_pass(folder / file["path"])]
    read = sum(file["status"] == "read" for file in files)
    lines = sum(file["lines"] for file in files)
    loud = sum(finding["severity"] != "low" for finding in report["findings"])
    return f"| {folder.name} | {read} of {len(files)} | {lines} | {1000 * loud / lines:.2f} |"


def points_at(finding: Json, bug: dict[str, str]) -> bool:
    """Whether the finding or its evidence lies on the bug. A long span counts by its first line."""
    for place in [finding["location"], *finding.get("related", [])]:
        first, last = place["line"], place.get("end_line") or place["line"]
        last = first if last - first > LONGEST_PLACE else last
        overlaps = first <= int(bug["line_to"]) and last >= int(bug["line_from"])
        if overlaps and place["path"] == bug["path"]:
            return True
    return False


def score_bugs(listing: Path, reports: dict[str, Json]) -> None:
    rows = csv.DictReader(listing.read_text().splitlines(), delimiter="\t")
    bugs = [bug for bug in rows if bug["expected_rule"] != "-"]
    found = 0
    for bug in bugs:
        findings = reports[bug["repo"].replace("/", "+")]["findings"]
        rule = f"rtl/{bug['expected_rule']}"
        if any(finding["rule"] == rule and points_at(finding, bug) for finding in findings):
            found += 1
        else:
            print(f"missed {rule} at {bug['path']}:{bug['line_from']}")
    print(f"{found} of {len(bugs)} bugs found by the expected rule\n")


def main(corpus: Path, cordon: Path, bugs: Path | None = None) -> None:
    folders = sorted(path for path in corpus.iterdir() if path.is_dir())
    reports = {folder.name: audit(cordon, folder) for folder in folders}
    print("| Design | Files read | Lines | Medium or above per 1,000 lines |\n|---|---|---|---|")
    print(*(summarise(folder, reports[folder.name]) for folder in folders), "", sep="\n")
    if bugs:
        score_bugs(bugs, reports)
    findings = [(name, found) for name, report in reports.items() for found in report["findings"]]
    for name, finding in random.Random(SEED).sample(findings, min(SAMPLE_SIZE, len(findings))):
        place = f"{name}/{finding['location']['path']}:{finding['location']['line']}"
        print(finding["rule"], place, finding["message"], sep="\t")


if __name__ == "__main__":
    if len(sys.argv) not in (3, 4):
        sys.exit(__doc__)
    main(*(Path(argument).resolve() for argument in sys.argv[1:]))
