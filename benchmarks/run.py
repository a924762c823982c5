"""Measures a JavaScript call through the whole pipeline. docs/performance.md has the method."""

import asyncio
import json
import os
import platform
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

from toolcrib import Runtime

ROUNDS = 20
CALLS_PER_ROUND = 200
NODE_RUNS_PER_ROUND = 3
MEMORY_CALLS = 10_000
LEAST_SPEED_UP = 25
MOST_GROWTH_MIB = 5

ADD = {
    "name": "add",
    "codeType": "Javascript",
    "code": "return a + b",
    "params": [
        {"name": name, "type": "INTEGER", "required": True, "testValue": "1"} for name in "ab"
    ],
}


async def time_call(runtime: Runtime, number: int) -> float:
    started = time.perf_counter()
    result = await runtime.call("add", {"a": number, "b": 1})
    elapsed = time.perf_counter() - started
    assert result.output == number + 1, result
    return elapsed


def time_node(number: int) -> float:
    # Extra certificates are parsed at every start, which would flatter the comparison.
    environment = {k: v for k, v in os.environ.items() if not k.startswith("NODE_")}
    command = ["node", "-e", f"console.log({number} + 1)"]
    started = time.perf_counter()
    answer = subprocess.run(command, capture_output=True, check=True, env=environment).stdout
    elapsed = time.perf_counter() - started
    assert int(answer) == number + 1, answer
    return elapsed


def report(label: str, seconds: list[float]) -> None:
    median, p99 = statistics.median(seconds), statistics.quantiles(seconds, n=100)[98]
    print(f"{label:<24} median {median * 1000:7.3f} ms   p99 {p99 * 1000:7.3f} ms")


async def is_faster_than_node(runtime: Runtime) -> bool:
    ours: list[float] = []
    node: list[float] = []
    for _ in range(ROUNDS):
        ours += [await time_call(runtime, number) for number in range(CALLS_PER_ROUND)]
        node += [time_node(number) for number in range(NODE_RUNS_PER_ROUND)]
    report("toolcrib, whole pipeline", ours)
    report("node -e", node)
    ratio = statistics.median(node) / statistics.median(ours)
    print(f"{ratio:.0f} times faster (must be at least {LEAST_SPEED_UP})\n")
    return ratio >= LEAST_SPEED_UP


async def is_memory_flat(runtime: Runtime) -> bool:
    process = psutil.Process()
    sizes = []
    for number in range(MEMORY_CALLS + 1):
        if number % (MEMORY_CALLS // 5) == 0:
            sizes.append(process.memory_info().rss / 2**20)
            print(
                f"after {number:>6,} calls: {sizes[-1]:6.1f} MiB, {process.num_threads()} threads"
            )
        await time_call(runtime, number)
    print(f"grew by {sizes[-1] - sizes[0]:.1f} MiB (must be under {MOST_GROWTH_MIB})")
    return sizes[-1] - sizes[0] < MOST_GROWTH_MIB


async def measure(spec: Path) -> bool:
    async with Runtime.open(spec) as runtime:
        for number in range(1000):
            await time_call(runtime, number)
        return all([await is_faster_than_node(runtime), await is_memory_flat(runtime)])


def main() -> None:
    if not shutil.which("node"):
        sys.exit("The benchmark compares against Node.js. Install it and run again.")
    print(f"Python {platform.python_version()}, {platform.machine()}, {os.cpu_count()} cores\n")
    with tempfile.TemporaryDirectory() as folder:
        spec = Path(folder, "add.json")
        spec.write_text(json.dumps(ADD))
        sys.exit(0 if asyncio.run(measure(spec)) else 1)


if __name__ == "__main__":
    main()
