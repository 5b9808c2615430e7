"""How early "Odd ones first" shows mistakes that are planted in BRCA-M2C's validation patches."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

from napari_concord.slides import open_slide
from napari_concord.slides.cell_looks import looks_of, oddness

DATA = Path(__file__).resolve().parents[2] / "shared" / "data" / "brca"
PLANTED, SEEN, DRAWS = 0.03, 0.2, 10


def main(which: str = "validation") -> None:
    if not DATA.is_dir():
        print("Skipped: the real data in ../shared/data is absent.")
        return
    images, points = pd.read_csv(DATA / "images.csv"), pd.read_csv(DATA / "points.csv")
    rng, early = np.random.default_rng(0), {"wrong class": [], "no cell": []}
    for name, mpp in images.loc[images["set"] == which, ["image", "mpp"]].to_numpy():
        own = points[points["image"] == Path(name).name]
        xy, true = own[["x", "y"]].to_numpy(float), pd.factorize(own["class"])[0]
        with open_slide(DATA / name) as slide:
            anywhere = rng.uniform(0, (slide.width, slide.height), xy.shape)
            looks, strays = (looks_of(slide, each, (mpp, mpp)) for each in (xy, anywhere))
        for _ in range(DRAWS):
            planted = rng.random(len(true)) < PLANTED
            wrong = (true + planted * rng.integers(1, 3, len(true))) % 3
            moved = np.where(planted[:, None], strays, looks)
            for kind, seen, labels in (("wrong class", looks, wrong), ("no cell", moved, true)):
                odd = pd.Series(oddness(seen, labels, 3)[np.arange(len(labels)), labels])
                early[kind] += (odd.rank(ascending=False, pct=True) <= SEEN)[planted].tolist()
    for kind, found in early.items():
        print(f"{kind}: {np.mean(found):.0%} of {len(found):,} lie in the first {SEEN:.0%} of all")


if __name__ == "__main__":
    main(*sys.argv[1:])
