"""`concord counts` against `concord export`, on a study of the paper's size: 9 million points.

`python -m benchmarks.counts 0.1` takes a tenth of it.
"""

import sys
import tempfile
from pathlib import Path

import pandas as pd

from benchmarks.big_study import big_study
from benchmarks.full_scale import command, points_in
from benchmarks.timing import verdict
from napari_concord import Study


def main(share: float = 1.0) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        study = big_study(folder / "study", share)
        with Study(study) as opened:
            classes = opened.classes()["class"].tolist()
            opened.set_index("share", f"{classes[0]} / {' + '.join(classes)}", cut_off=0.5)
        export_s, _ = command("export", study, "-o", folder / "points.csv")
        costs = {
            "as text": command("counts", study),
            "to CSV": command("counts", study, "-o", folder / "counts.csv"),
            "to XLSX": command("counts", study, "-o", folder / "counts.xlsx"),
            "as JSON": command("counts", study, "--json"),
        }
        points = points_in(study)
        assert pd.read_csv(folder / "counts.csv")[classes].sum().sum() == points
    print(f"{points:,} points: export {export_s:.1f} s")
    for job, (taken_s, peak_gb) in costs.items():
        label = f"counts {job} ({taken_s:.1f} s, {peak_gb:.2f} GB), in exports"
        verdict(label, taken_s / export_s, at_most=2)


if __name__ == "__main__":
    main(*map(float, sys.argv[1:]))
