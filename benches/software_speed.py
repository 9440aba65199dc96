#!/usr/bin/env python3
"""Time whole audits beside Bandit and Semgrep, on the same files.

Usage: software_speed.py CORDON FOLDER [--bandit PROGRAM] [--semgrep PROGRAM --rules FOLDER]

Only the files with the given suffix are copied and audited. Semgrep gets the rules in the `security`
folders below its rules folder, and is told not to use the network.
"""

import argparse
import shutil
import statistics
import tempfile
from pathlib import Path

from rtl_speed import measure

RUNS = 5


def copy(files: list[Path], root: Path, folder: Path) -> None:
    for path in files:
        (folder / path.relative_to(root)).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, folder / path.relative_to(root))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("cordon", "folder", "--bandit", "--semgrep", "--rules"):
        parser.add_argument(name, type=lambda text: Path(text).absolute())
    parser.add_argument("--suffix", default="py")
    given = parser.parse_args()
    files = [path for path in given.folder.rglob(f"*.{given.suffix}") if path.is_file()]
    lines = sum(len(path.read_bytes().splitlines()) for path in files)
    with tempfile.TemporaryDirectory() as name:
        code, rules = Path(name) / "code", Path(name) / "rules"
        copy(files, given.folder, code)
        command = [str(given.cordon), "audit", "--no-model", "--no-analyzers", "--no-history"]
        runs = [measure([*command, "--format", "json"], code, (0, 2, 3)) for _ in range(RUNS)]
        ours, memory = map(statistics.median, zip(*runs, strict=True))
        print(f"Cordon: {lines:,} lines, {ours:.2f} s, {memory:.0f} MB", flush=True)
        peers = {}
        if given.bandit:
            peers["Bandit"] = [str(given.bandit), "-q", "-r", "-f", "json", "."]
        if given.semgrep:
            copy(list(given.rules.glob("**/security/**/*.yaml")), given.rules, rules)
            offline = ["--metrics=off", "--disable-version-check", "--no-git-ignore", "--json"]
            peers["Semgrep"] = [str(given.semgrep), "scan", *offline, "--config", str(rules), "."]
        for peer, command in peers.items():
            theirs, _ = measure(command, code, (0, 1))
            print(f"{peer}: {theirs:.1f} s, ratio {theirs / ours:.1f}", flush=True)


if __name__ == "__main__":
    main()
