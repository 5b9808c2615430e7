"""Random 1024² reads against OpenSlide, with both caches off."""

import sys
from pathlib import Path

import numpy as np
import openslide

from benchmarks.timing import medians_s, verdict
from napari_concord.slides import open_slide

SLIDES = Path(__file__).resolve().parents[2] / "shared" / "data" / "slides"
TARGETS = {"CMU-1-Small-Region.svs": ("JPEG", 2), "tcga-no-mpp.svs": ("JPEG 2000", 1)}
SIDE_PX = 1024
READS = 8


def compare_reads(path: Path, codec: str, target: float) -> None:
    with open_slide(path, cache_bytes=0) as ours, openslide.OpenSlide(path) as theirs:
        theirs.set_cache(openslide.OpenSlideCache(0))
        room = ours.width - SIDE_PX, ours.height - SIDE_PX
        corners = np.random.default_rng(0).integers(0, room, (READS, 2)).tolist()

        def read_ours() -> None:
            for x, y in corners:
                ours.read(x, y, SIDE_PX, SIDE_PX)

        def read_theirs() -> None:
            for corner in corners:
                theirs.read_region(corner, 0, (SIDE_PX, SIDE_PX))

        ours_s, theirs_s = medians_s(read_ours, read_theirs, rounds=7)
    print(f"{path.name}: {ours_s / READS * 1e3:.1f} ms, OpenSlide {theirs_s / READS * 1e3:.1f} ms")
    verdict(f"{codec} reads, times as fast as OpenSlide", theirs_s / ours_s, at_least=target)


def main() -> None:
    if not SLIDES.is_dir():
        sys.exit(f"The comparison with OpenSlide needs the real slides in {SLIDES}.")
    for name, (codec, target) in TARGETS.items():
        compare_reads(SLIDES / name, codec, target)


if __name__ == "__main__":
    main()
