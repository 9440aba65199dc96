#!/usr/bin/env python3
"""Score the software rules on labelled suites, or count their findings in a project.

Usage: software_accuracy.py CORDON owasp|juliet|project FOLDER

owasp    An OWASP Benchmark checkout: the true-positive less the false-positive rate.
juliet   Juliet test cases for C. A finding of the case's kind counts as found in a function that is
         not named `good...`, and as a false alarm in one that is.
project  Any code: its findings for each 1,000 lines, listed so that they can be judged.
"""

import csv
import re
import statistics
import sys
from collections import defaultdict
from pathlib import Path

from rtl_accuracy import Json, audit

# Juliet files a missing test of an index, and a copy with no limit, under stack overflows too.
RELATED = {121: {120, 121, 129}, 122: {120, 122, 129}}


def owasp(folder: Path, findings: list[Json]) -> None:
    flagged = {(Path(f["location"]["path"]).stem, cwe) for f in findings for cwe in f["cwe"]}
    cases: dict[str, dict[str, list[bool]]] = defaultdict(lambda: {"true": [], "false": []})
    lines = max(folder.glob("expectedresults-*.csv")).read_text().splitlines()
    for name, category, real, cwe, *_ in csv.reader(line for line in lines if line[0] != "#"):
        cases[category][real].append((name, int(cwe)) in flagged)
    scores = []
    for category, outcomes in sorted(cases.items()):
        found, false = (100 * statistics.fmean(outcomes[real] or [0]) for real in ("true", "false"))
        scores.append(found - false)
        print(f"{category}: found {found:.1f}%, false {false:.1f}%")
    print(f"score {statistics.fmean(scores):.1f}")


def juliet_case(path: str) -> tuple[int, str] | None:
    """The weakness, and the name that the files of one case share."""
    named = re.match(r"CWE(\d+)_.*_\d\d(?=[a-z]?(_\w+)?\.c)", Path(path).name)
    return (int(named[1]), named[0]) if named else None


def juliet(folder: Path, findings: list[Json]) -> None:
    cases = {case for path in folder.rglob("*") if (case := juliet_case(path.name))}
    found: set[tuple[int, str]] = set()
    false: set[tuple[int, str]] = set()
    for finding in findings:
        case = juliet_case(finding["location"]["path"])
        if case and RELATED.get(case[0], {case[0]}) & set(finding["cwe"]):
            is_good = "good" in (finding["location"].get("symbol") or "").lower()
            (false if is_good else found).add(case)
    print("| CWE | Cases | Found | False alarms |\n|---|---|---|---|")
    for cwe in sorted({cwe for cwe, _ in cases}):
        counts = (sum(own == cwe for own, _ in group) for group in (cases, found, false))
        print(f"| {cwe} | {' | '.join(map(str, counts))} |")


def project(report: Json, findings: list[Json]) -> None:
    files = [file for file in report["files"] if file["status"] != "skipped"]
    lines, read = sum(file["lines"] for file in files), sum(f["status"] == "read" for f in files)
    for finding in findings:
        place = f"{finding['location']['path']}:{finding['location']['line']}"
        print(finding["severity"], finding["rule"], place)
    rate = 1000 * len(findings) / lines
    print(f"{lines:,} lines, {read} of {len(files)} files read, {len(findings)} findings, {rate:.2f}")


def main(cordon: Path, kind: str, folder: Path) -> None:
    report = audit(cordon, folder)
    findings = [f for f in report["findings"] if f["rule"].startswith("software/")]
    if kind == "project":
        project(report, findings)
    else:
        {"owasp": owasp, "juliet": juliet}[kind](folder, findings)


if __name__ == "__main__":
    if len(sys.argv) != 4 or sys.argv[2] not in ("owasp", "juliet", "project"):
        sys.exit(__doc__)
    main(Path(sys.argv[1]).resolve(), sys.argv[2], Path(sys.argv[3]))
