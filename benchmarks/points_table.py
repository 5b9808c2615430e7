"""Reading and checking a large points table, against pandas reading it unchecked."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.timing import medians_s
from napari_concord.formats import read_annotations

RATERS, PATCHES, CELLS = 120, 150, 218


def write_table(path: Path) -> None:
    rng = np.random.default_rng(0)
    xy = rng.uniform(0, 1023, (PATCHES * CELLS, 2)).round(2).tolist()
    labels = rng.choice(["tumor", "lymphocyte", "other"], len(xy))
    rows = "".join(
        f"RATER,patch_{row // CELLS:03}.png,{x},{y},{labels[row]}\n"
        for row, (x, y) in enumerate(xy)
    )
    with path.open("w") as file:
        file.write("rater,image,x,y,class\n")
        file.writelines(rows.replace("RATER", f"rater_{rater:03}") for rater in range(RATERS))


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "points.csv")
        write_table(path)
        ours_s, pandas_s = medians_s(
            lambda: read_annotations(path), lambda: pd.read_csv(path), rounds=3, warm_up=False
        )
    print(f"{RATERS * PATCHES * CELLS:,} rows: {ours_s:.2f} s, pandas.read_csv {pandas_s:.2f} s")
    print(f"Checked reading / pandas.read_csv: {ours_s / pandas_s:.2f}")


if __name__ == "__main__":
    main()
