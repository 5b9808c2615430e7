"""The long mode of tests/stateful: python -m benchmarks.stateful [FILE_RUNS [SERVER_RUNS]]"""

import json
import subprocess
import sys
from collections import Counter

from tests.postgres_server import running_server

_AT_ONCE = 4  # a run spends most of its time waiting


def measure(label: str, runs: int, urls: list[list[str]]) -> bool:
    """Whether every run passed. Each has a seed of its own, counted from 0."""
    starts = [runs * number // _AT_ONCE for number in range(_AT_ONCE + 1)]
    program = [sys.executable, "-m", "tests.stateful.runs"]
    workers = [
        subprocess.Popen([*program, str(first), str(end - first), *url], stdout=subprocess.PIPE)
        for first, end, url in zip(starts, starts[1:], urls, strict=False)
    ]
    outcomes = [json.loads(worker.communicate()[0]) for worker in workers]
    steps = sum((Counter(each["steps"]) for each in outcomes), Counter())
    edits = sum(each["edits"] for each in outcomes)
    failed = [seed for each in outcomes for seed in each["failed"]]
    print(f"{label}: {runs:,} runs, {edits:,} acknowledged edits; failed seeds: {failed or 'none'}")
    print("  " + ", ".join(f"{name} {count:,}" for name, count in sorted(steps.items())))
    return not failed


def main(file_runs: int = 1000, server_runs: int = 200) -> int:
    passed = not file_runs or measure("SQLite", file_runs, [[]] * _AT_ONCE)
    if server_runs:
        with running_server() as server:
            urls = [[server.new_database()] for _ in range(_AT_ONCE)]
            passed &= measure("PostgreSQL", server_runs, urls)
    return int(not passed)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
