#!/usr/bin/env python3
"""Prints a model's verified patches for the worst findings of each project, to be read, and how many passed."""

import argparse
import json
import subprocess
from pathlib import Path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cordon", type=Path)
    parser.add_argument("model")
    parser.add_argument("projects", type=Path, nargs="+")
    parser.add_argument("--patches", default="3", help="findings to try in each project")
    options = parser.parse_args()

    tried = verified = 0
    for project in options.projects:
        command = [options.cordon, "audit", project, "--format", "json", "--no-history", "--no-analyzers"]
        command += ["--model", options.model, "--trust-model", "--jobs", "patch", "--patches", options.patches]
        report = json.loads(subprocess.run(command, capture_output=True, check=False).stdout)
        tried += report["model"].get("tried", 0)
        verified += report["model"].get("verified", 0)
        for finding in report["findings"]:
            if finding["fix"] and finding["fix"]["origin"] == "model":
                edit = finding["fix"]["edits"][0]
                print(f"{project.name}/{edit['path']}:{edit['line']} {finding['rule']}: {finding['message']}")
                for mark, code in (("-", edit["excerpt"]["code"]), ("+", edit["replacement"])):
                    print("\n".join(f"{mark} {line}" for line in code.splitlines()))
        print(f"after {project.name}: {verified} of {tried} verified\n", flush=True)


if __name__ == "__main__":
    main()
