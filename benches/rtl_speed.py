#!/usr/bin/env python3
"""Time `cordon audit` against `verilator --lint-only -Wall` on four processor cores.

Usage: rtl_speed.py CORPUS CORDON VERILATOR

CORPUS holds the folders named in DESIGNS. Both tools get the same files and the same top.
Verilator also gets the compile order and the include path, which Cordon finds by itself.
Name `verilator_bin`, so that the start-up of its Perl wrapper is not counted against it.
"""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

RUNS = 15
HEADERS = (".svh", ".vh", ".h")
PRIM = "vendor/lowrisc_ip/ip/prim/rtl"


@dataclass(frozen=True)
class Design:
    name: str
    folder: str
    top: str
    globs: tuple[str, ...]
    left_out: tuple[str, ...] = ()


DESIGNS = (
    Design(
        "cv32e40p",
        "pythondata-cpu-cv32e40p",
        "cv32e40p_core",
        ("**/*.sv",),
        ("fp_wrapper", "register_file_latch"),
    ),
    Design("VexRiscv", "pythondata-cpu-vexriscv", "VexRiscv", ("**/VexRiscv_Linux.v",)),
    Design(
        "biriscv",
        "ultraembedded+biriscv",
        "riscv_top",
        ("**/*.v",),
        ("xilinx", "trace_sim"),
    ),
    Design(
        "ibex",
        "lowRISC+ibex",
        "ibex_core",
        (
            *(f"{PRIM}/prim_{name}_pkg.sv" for name in ("util", "mubi", "secded", "cipher")),
            f"{PRIM}/prim_assert.sv",
            f"{PRIM}/prim_flop_macros.sv",
            "rtl/*.sv",
            "**/*.svh",
        ),
        ("tracer", "ibex_top", "lockstep", "trvk"),
    ),
)


def stage(design: Design, corpus: Path, folder: Path) -> list[str]:
    """Copy a design's files into one folder, and return its sources with packages first."""
    found = [path for glob in design.globs for path in sorted((corpus / design.folder).glob(glob))]
    kept = [path for path in found if not any(word in path.name for word in design.left_out)]
    if not kept:
        sys.exit(f"no files of {design.name} in {corpus / design.folder}")
    for path in kept:
        shutil.copy(path, folder)
    sources = [path.name for path in kept if path.suffix not in HEADERS]
    return sorted(sources, key=lambda name: (not name.startswith("prim"), "_pkg" not in name))


def measure(command: list[str], folder: Path, statuses: tuple[int, ...]) -> tuple[float, float]:
    """One whole process: its seconds, and its peak resident megabytes."""
    environment = {**os.environ, "CORDON_HOME": str(folder.parent / "home")}
    start = time.perf_counter()
    process = subprocess.Popen(
        command,
        cwd=folder,
        env=environment,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - start
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode not in statuses:
        sys.exit(f"{' '.join(command)} ended with {process.returncode}")
    return seconds, usage.ru_maxrss / 1024


def main(corpus: Path, cordon: Path, verilator: Path) -> None:
    print("| Design | Cordon | Verilator | Ratio | Cordon memory | Verilator memory |")
    print("|---|---|---|---|---|---|")
    for design in DESIGNS:
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name) / "rtl"
            folder.mkdir()
            sources = stage(design, corpus, folder)
            audit = [str(cordon), "audit", ".", "--no-model", "--top", design.top]
            lint = [str(verilator), "--lint-only", "-Wall", "-Wno-fatal"]
            lint += ["-DSYNTHESIS", "-Uverilator", "--top-module", design.top, *sources]
            # The tools take turns, so that a busy moment falls on both.
            runs = [(*measure(audit, folder, (0, 2)), *measure(lint, folder, (0,))) for _ in range(RUNS)]
        ours, our_memory, theirs, their_memory = map(statistics.median, zip(*runs, strict=True))
        print(
            f"| {design.name} | {ours * 1000:.0f} ms | {theirs * 1000:.0f} ms "
            f"| {theirs / ours:.1f} | {our_memory:.0f} MB | {their_memory:.0f} MB |"
        )


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    main(*(Path(argument).resolve() for argument in sys.argv[1:]))
