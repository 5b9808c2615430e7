"""Detecting in many regions: sharing them out, skipping glass, resuming, and counting."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import TypeVar

import numpy as np
from torch import distributed

from napari_concord.detector.detections import Detections
from napari_concord.detector.inference import Detector
from napari_concord.detector.journal import Journal
from napari_concord.detector.model_file import check_writable
from napari_concord.detector.processes import rank_and_count
from napari_concord.detector.regions import Region
from napari_concord.formats.registry import for_writing
from napari_concord.model.names import checked_name
from napari_concord.model.progress import Progress, no_progress
from napari_concord.slides.tissue import TissueMask, tissue_mask

T = TypeVar("T")

_MOST_TILES_IN_A_PATCH = 9  # anything larger is treated as a slide


@dataclass(frozen=True)
class DetectionTask:
    """What to detect with, and where the points go. A bad `output` is refused before any work."""

    detector: Detector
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
            check_writable(self.output)


@dataclass(frozen=True)
class Finding:
    name: str
    cells: Detections
    area_mm2: float  # of the tissue on a slide, and otherwise of the whole region
    journal: Journal | None = None

    def settle(self) -> None:
        """Call once the cells are safely stored."""
        if self.journal:
            self.journal.discard()


def find_cells(
    detector: Detector, region: Region, progress: Progress, skip_glass: bool = True
) -> Finding:
    """All of a region's cells. On a slide, a second call takes up where the first was stopped."""
    tissue = slide_tissue(detector, region, progress) if skip_glass else None
    journal = Journal(region, detector.info) if _is_slide(detector, region) else None
    cells = detector.detect(region, progress, tissue=tissue, journal=journal)
    return Finding(region.name, cells, area_mm2(region, tissue), journal)


def slide_tissue(detector: Detector, region: Region, progress: Progress) -> TissueMask | None:
    """The tissue, for a region so large that looking for it pays."""
    if not _is_slide(detector, region):
        return None
    return tissue_mask(region.slide(), lambda done, total: progress(0, 1))


def area_mm2(region: Region, tissue: TissueMask | None) -> float:
    return region.area_mm2 * (float(tissue.share(*region.box)) if tissue else 1.0)


def _is_slide(detector: Detector, region: Region) -> bool:
    return len(detector.grid(region).tiles) > _MOST_TILES_IN_A_PATCH


def own_share(sizes: Sequence[float]) -> list[int]:
    """The positions that fall to this process, when the largest goes first to the least busy."""
    rank, count = rank_and_count()
    loads, own = np.zeros(count), []
    for position in np.argsort(np.negative(sizes), kind="stable").tolist():
        taker = loads.argmin()
        loads[taker] += sizes[position]
        if taker == rank:
            own.append(position)
    return sorted(own)


def gathered(own: dict[int, T]) -> list[T]:
    """Every process's results, in order of position, for the first process; none for the others."""
    shares: list = [own]
    if distributed.is_initialized():
        shares = [{}] * distributed.get_world_size()
        distributed.gather_object(own, shares if distributed.get_rank() == 0 else None)
    results = dict(chain.from_iterable(share.items() for share in shares))
    return [results[position] for position in sorted(results)]
