#!/usr/bin/env python3
"""Time each command as a whole process: on one small file, on a project, and on ten copies of that project.

Usage: commands.py CORDON FOLDER...

Each row is the median of three runs with an empty data folder, no model and no outside analyzer.
"""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

EXAMPLES = Path(__file__).resolve().parent.parent / "examples"
RULES_ONLY = ["--no-model", "--no-analyzers"]
COPIES = 10


def once(command: list[str]) -> tuple[float, float]:
    """Its milliseconds, and its peak resident megabytes."""
    start = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode not in (0, 2, 3):
        sys.exit(f"{' '.join(command)} ended with {process.returncode}")
    return (time.perf_counter() - start) * 1000, usage.ru_maxrss / 1024


def cell(*commands: list[str], runs: int = 3) -> str:
    """Times the last command. The others prepare the data folder for it."""
    results = []
    for _ in range(runs):
        with tempfile.TemporaryDirectory() as home:
            os.environ["CORDON_HOME"] = home
            results.append([once(command) for command in commands][-1])
    milliseconds, megabytes = map(statistics.median, zip(*results, strict=True))
    return f"{milliseconds:,.0f} ms, {megabytes:,.0f} MB"


def uses(cordon: str, path: str, is_plc: bool) -> dict[str, list[list[str]]]:
    audit = [cordon, "audit", path, *RULES_ONLY]
    plc = {
        "plc show": [[cordon, "plc", "show", path]],
        "plc inventory": [[cordon, "plc", "inventory", path]],
        "plc diff": [[cordon, "plc", "diff", path, path]],
    }
    return {
        "audit": [audit],
        "audit, again": [audit, audit],
        "audit, as HTML": [[*audit, "--format=html"]],
        "audit, as SARIF": [[*audit, "--format=sarif"]],
        "dedup": [[cordon, "dedup", path, *RULES_ONLY]],
        **(plc if is_plc else {}),
    }


def main(cordon: str, folders: list[Path]) -> None:
    print("| One file | First audit | Later audit |\n|---|---|---|")
    for suffix in ("L5X", "st", "v", "py", "c"):
        for file in sorted(EXAMPLES.rglob(f"*.{suffix}"))[:1]:
            audit = [cordon, "audit", str(file), *RULES_ONLY]
            print(f"| {file.name} | {cell(audit, runs=15)} | {cell(audit, audit, runs=15)} |", flush=True)
    print("\n| Project | Command | Once | Ten times over |\n|---|---|---|---|")
    for folder in folders:
        is_plc = subprocess.run([cordon, "plc", "inventory", folder], capture_output=True).returncode != 1
        with tempfile.TemporaryDirectory() as large:
            for copy in range(COPIES):
                shutil.copytree(folder, Path(large, str(copy)), symlinks=True)
            tenfold = uses(cordon, large, is_plc)
            for name, commands in uses(cordon, str(folder), is_plc).items():
                print(f"| {folder.name} | `{name}` | {cell(*commands)} | {cell(*tenfold[name])} |", flush=True)


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    main(str(Path(sys.argv[1]).resolve()), [Path(name).resolve() for name in sys.argv[2:]])
