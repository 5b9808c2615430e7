"""Detecting in many regions: sharing them out, skipping glass, resuming, and counting."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from napari_concord.detector.appearance import difference, warning
from napari_concord.detector.detections import Detections
from napari_concord.detector.journal import Journal
from napari_concord.detector.model_info import ModelInfo
from napari_concord.detector.regions import Region
from napari_concord.detector.tiled import TiledDetector
from napari_concord.formats.registry import for_writing
from napari_concord.model.names import checked_name
from napari_concord.model.progress import Progress, no_progress
from napari_concord.model.words import listed
from napari_concord.slides.tissue import TissueMask, tissue_mask

_MOST_TILES_IN_A_PATCH = 9  # anything larger is treated as a slide
_AREA_GRID = 300  # squares along each side, to measure tissue outside the regions left out


@dataclass(frozen=True)
class DetectionTask:
    """What to detect with, and where the points go. A bad `output` is refused before any work."""

    detector: TiledDetector
    rater: str | None = None  # in place of the model's own name
    output: Path | None = None
    format: str | None = None
    skip_glass: bool = True
    progress: Progress = no_progress
    notify: Callable[[str], object] = lambda notice: None

    def __post_init__(self) -> None:
        if self.rater is not None:
            checked_name(self.rater, "rater")
        if self.output:
            for_writing(self.output, self.format)


@dataclass(frozen=True)
class Finding:
    name: str
    cells: Detections
    area_mm2: float  # of the tissue on a slide, and otherwise of the whole region
    journal: Journal | None = None
    unfamiliar: str | None = None  # how the image is unlike those that the model learned from

    def settle(self) -> None:
        """Call once the cells are safely stored."""
        if self.journal:
            self.journal.discard()


def find_cells(
    detector: TiledDetector, region: Region, progress: Progress, skip_glass: bool = True
) -> Finding:
    """All of a region's cells. On a slide, a second call takes up where the first was stopped."""
    tissue = slide_tissue(detector, region, progress) if skip_glass else None
    journal = Journal(region, detector.info) if _is_slide(detector, region) else None
    cells = detector.detect(region, progress, tissue=tissue, journal=journal)
    return Finding(
        region.name, cells, area_mm2(region, tissue), journal, difference(detector.info, region)
    )


def unfamiliar_notices(info: ModelInfo, differences: Mapping[str, str | None]) -> list[str]:
    """One for each kind of difference, from that of each image by name."""
    notices: list[str] = []
    for how in dict.fromkeys(filter(None, differences.values())):
        names = [name for name, own in differences.items() if own == how]
        verb = "is" if len(names) == 1 else "are"
        notices.append(warning(f"{listed(names, 4)} {verb}", how, info))
    return notices


def slide_tissue(detector: TiledDetector, region: Region, progress: Progress) -> TissueMask | None:
    """The tissue, for a region so large that looking for it pays."""
    if not _is_slide(detector, region):
        return None
    return tissue_mask(region.slide(), lambda done, total: progress(0, 1))


def area_mm2(region: Region, tissue: TissueMask | None) -> float:
    """A region that someone drew to count in is taken for tissue throughout."""
    if tissue is None or region.counted is None:
        return region.counted_mm2 * (float(tissue.share(*region.box)) if tissue else 1.0)
    if not all(each.leave_out for each in region.counted.regions):
        return region.counted_mm2
    step = np.array(region.box[2:]) / _AREA_GRID
    corners = np.indices((_AREA_GRID, _AREA_GRID)).reshape(2, -1).T * step + region.box[:2]
    x, y = corners[region.counts(corners + step / 2 - 0.5)].T
    tissue_px = tissue.share(x, y, step[0], step[1]).sum() * step.prod()
    return float(tissue_px) * region.mpp_x * region.mpp_y / 1e6


def _is_slide(detector: TiledDetector, region: Region) -> bool:
    return len(detector.grid(region).tiles) > _MOST_TILES_IN_A_PATCH
