"""Times the `audit` tool of `cordon mcp-server` beside `cordon audit`, in turns, on each path.

Usage: mcp_calls.py CORDON PATH...
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

FLAGS = ["--no-model", "--no-analyzers", "--no-history"]
ROUNDS = 7


class Server:
    def __init__(self, cordon: str, root: Path) -> None:
        command = [cordon, "mcp-server", "--root", str(root), *FLAGS]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        self.calls = 0
        client = {"name": "bench", "version": "1"}
        self.ask("initialize", {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client})
        self.send({"method": "notifications/initialized"})

    def send(self, message: dict[str, Any]) -> None:
        print(json.dumps({"jsonrpc": "2.0", **message}), file=self.process.stdin, flush=True)

    def ask(self, method: str, params: dict[str, Any]) -> Any:
        self.calls += 1
        self.send({"id": self.calls, "method": method, "params": params})
        assert self.process.stdout
        return json.loads(self.process.stdout.readline())["result"]

    def audit(self, path: Path) -> int:
        result = self.ask("tools/call", {"name": "audit", "arguments": {"paths": [str(path)]}})
        return int(result["structuredContent"]["total_findings"])


def audit(cordon: str, path: Path) -> int:
    run = subprocess.run([cordon, "audit", str(path), "--format", "json", *FLAGS], capture_output=True)
    return len(json.loads(run.stdout)["findings"])


def timed(work: Callable[[], Any]) -> tuple[Any, float]:
    start = time.perf_counter()
    return work(), (time.perf_counter() - start) * 1000


def compare(cordon: str, path: Path) -> None:
    server, start = timed(partial(Server, cordon, path if path.is_dir() else path.parent))
    findings, first = timed(partial(server.audit, path))
    rounds = [(timed(partial(audit, cordon, path)), timed(partial(server.audit, path))) for _ in range(ROUNDS)]
    assert all(count == findings for pair in rounds for count, _ in pair)
    command, call = (statistics.median(pair[side][1] for pair in rounds) for side in (0, 1))
    server.process.communicate()
    print(
        f"{path.name}: {findings} findings; command {command:.1f} ms; server start {start:.1f} ms, "
        f"first call {first:.1f} ms, later calls {call:.1f} ms ({command / call:.2f} times as fast)"
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        os.environ["CORDON_HOME"] = home
        for given in sys.argv[2:]:
            compare(sys.argv[1], Path(given).resolve())
