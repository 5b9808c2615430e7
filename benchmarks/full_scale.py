"""Export, import and `concord score` at a tenth of the paper's size and at all of it."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.big_study import big_study, empty_study
from benchmarks.timing import verdict
from napari_concord.store import Study


def command(*args: object) -> tuple[float, float]:
    """The seconds and peak gigabytes of one run of `concord`, start-up included."""
    start_s = time.perf_counter()
    line = [sys.executable, "-m", "napari_concord", *map(str, args)]
    process = subprocess.Popen(line, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, line
    return time.perf_counter() - start_s, usage.ru_maxrss / 1e6


def points_in(location: Path | str) -> int:
    with Study(location) as study:
        return sum(reading.cells for reading in study.readings())


def measure(share: float) -> dict[str, tuple[float, float]]:
    with tempfile.TemporaryDirectory() as name:
        folder, table = Path(name), Path(name) / "points.csv"
        full = big_study(folder / "full", share)
        with empty_study(folder / "empty", share) as empty:
            costs = {
                "export": command("export", full, "-o", table),
                "import": command("import", empty.location, table),
                "score a study": command("score", full),
                "score a table": command("score", table),
            }
        assert points_in(empty.location) == points_in(full)
        taken = (f"{job} {s:.1f} s and {gb:.2f} GB" for job, (s, gb) in costs.items())
        print(f"{points_in(full):,} points: {', '.join(taken)}", flush=True)
    return costs


def main() -> None:
    measure(0.01)  # compiles the scoring loops
    tenth, full = measure(0.1), measure(1)
    for job, (taken_s, peak_gb) in full.items():
        verdict(f"{job}, time for ten times the data", taken_s / tenth[job][0], at_most=10)
        verdict(f"{job}, peak memory in GB", peak_gb, at_most=4)


if __name__ == "__main__":
    main()
