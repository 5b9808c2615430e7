"""Reading a slide's simulated QuPath cells, against `json.load` of the same file.

    python -m benchmarks.large_geojson [CELLS]

Each runs in a process of its own, and is timed by its CPU time. 455,000 cells make about 500 MB.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

CELLS = 45_500
_OURS = "from napari_concord import read_points; assert len(read_points(path, rater='r')) == cells"
_BASELINE = "import json; json.load(open(path))"


def write_cells(path: Path, cells: int) -> None:
    rng = np.random.default_rng(0)
    angles = np.linspace(0, 2 * np.pi, 16, endpoint=False)
    circle = np.column_stack([np.cos(angles), np.sin(angles)])[[*range(16), 0]]

    def feature(number: int) -> str:
        centre = rng.uniform(50, 90_000, 2)
        cell, nucleus = (
            {"type": "Polygon", "coordinates": [(centre + r * circle).round(2).tolist()]}
            for r in (20, 9)
        )
        values = rng.uniform(0, 100, 6).round(4).tolist()
        properties = {
            "objectType": "cell",
            "classification": {"name": ("Tumor", "Stroma")[number % 2], "color": [200, 0, 0]},
            "measurements": {f"Nucleus: Measure {n}": value for n, value in enumerate(values)},
        }
        shapes = {"geometry": cell, "nucleusGeometry": nucleus, "properties": properties}
        return json.dumps(
            {"type": "Feature", "id": f"{number:036}"} | shapes, separators=(",", ":")
        )

    distinct = [feature(number) for number in range(min(cells, 5_000))]
    with path.open("w") as file:
        file.write('{"type":"FeatureCollection","features":[')
        file.writelines("," * bool(n) + distinct[n % len(distinct)] for n in range(cells))
        file.write("]}")


def cost(code: str, path: Path, cells: int) -> tuple[float, float]:
    """CPU seconds, and the peak of memory in MB."""
    command = [sys.executable, "-c", f"path, cells = {str(path)!r}, {cells}; {code}"]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def main(cells: int = CELLS) -> None:
    with tempfile.TemporaryDirectory() as folder:
        write_cells(path := Path(folder, "cells.geojson"), cells)
        print(f"{cells:,} cells, {path.stat().st_size / 1e6:.0f} MB")
        (ours_s, ours_mb), (json_s, json_mb) = (cost(c, path, cells) for c in (_OURS, _BASELINE))
    print(f"read_points: {ours_s:.1f} s, {ours_mb:.0f} MB")
    print(f"json.load: {json_s:.1f} s, {json_mb:.0f} MB")
    print(f"Ratio to json.load: time {ours_s / json_s:.2f}, memory {ours_mb / json_mb:.2f}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
