"""Detecting in image files that belong to no study."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from napari_concord.detector.counts import Count
from napari_concord.detector.processes import gathered, own_share, process_group
from napari_concord.detector.region_detection import (
    DetectionTask,
    Finding,
    find_cells,
    unfamiliar_notices,
)
from napari_concord.detector.regions import Box, Region
from napari_concord.formats import ImageInfo, WriteOptions, write_annotations
from napari_concord.model.annotations import POINT_COLUMNS, Annotations
from napari_concord.model.entities import Kind
from napari_concord.model.errors import ConcordError
from napari_concord.model.outputs import check_output
from napari_concord.model.progress import Progress, stage
from napari_concord.model.units import checked_mpp
from napari_concord.slides import is_image, open_slide
from napari_concord.store.images import images_under


@dataclass(frozen=True)
class ImageFile:
    name: str
    path: Path
    box: Box
    mpp_x: float
    mpp_y: float
    bounds_offset: tuple[int, int]

    @property
    def info(self) -> ImageInfo:
        return ImageInfo(*self.box[2:], self.mpp_x, self.mpp_y, self.bounds_offset)


def checked_images(paths: Sequence[Path], mpp: float | None = None) -> list[ImageFile]:
    """Read every header first, so that a bad file is refused before hours of work."""
    paths = list({path.resolve(): path for given in paths for path in _images_at(given)}.values())
    namesakes = Counter(path.name for path in paths)
    images = []
    for path in paths:
        with open_slide(path) as slide:
            sizes = (mpp, mpp) if mpp is not None else slide.mpp or (None, None)
            mpp_x, mpp_y = (checked_mpp(size, path) for size in sizes)
            name = path.name if namesakes[path.name] == 1 else path.as_posix()
            box = Box(0, 0, slide.width, slide.height)
            images.append(ImageFile(name, path, box, mpp_x, mpp_y, slide.bounds_offset))
    return images


def _images_at(path: Path) -> list[Path]:
    found = list(images_under(path)) if path.is_dir() and not is_image(path) else [path]
    if not found:
        raise ConcordError(f"The folder {path} holds no images.")
    return found


def detect_in_images(images: Sequence[ImageFile], job: DetectionTask) -> list[Count]:
    """Count the cells of each image. Under `torchrun`, the first process writes and returns all."""
    if job.output:
        check_output(job.output, [image.path for image in images])
    findings, classes = _findings(images, job), job.detector.info.classes
    if findings and job.output:
        annotations = _annotations(job, images, findings)
        known = {image.name: image.info for image in images}
        options = WriteOptions(format=job.format, image_info=known.get)
        for notice in write_annotations(annotations, job.output, options):
            job.notify(notice)
    counts = []
    for finding in findings:
        finding.settle()
        cells = np.bincount(finding.cells.labels, minlength=len(classes)).tolist()
        counts.append(Count(finding.name, dict(zip(classes, cells, strict=True)), finding.area_mm2))
    return counts


def points_in_images(images: Sequence[ImageFile], job: DetectionTask) -> Annotations:
    """The points table. Under `torchrun`, it is empty for all but the first process."""
    findings = _findings(images, job)
    if not findings:
        return Annotations(pd.DataFrame(columns=list(POINT_COLUMNS)))
    annotations = _annotations(job, images, findings)
    for finding in findings:
        finding.settle()
    return annotations


def _findings(images: Sequence[ImageFile], job: DetectionTask) -> list[Finding]:
    own = own_share([i.box.width * i.mpp_x * i.box.height * i.mpp_y for i in images])
    with process_group(job.detector.predictor.device):
        findings = gathered(
            {
                position: _finding_in(images[position], job, stage(job.progress, done, len(own)))
                for done, position in enumerate(own)
            }
        )
    for notice in unfamiliar_notices(job.detector.info, {f.name: f.unfamiliar for f in findings}):
        job.notify(notice)
    return findings


def _finding_in(image: ImageFile, job: DetectionTask, progress: Progress) -> Finding:
    with open_slide(image.path) as slide:
        region = Region(image.name, image.box, image.mpp_x, image.mpp_y, lambda: slide)
        return find_cells(job.detector, region, progress, job.skip_glass)


def _annotations(
    job: DetectionTask, images: Sequence[ImageFile], findings: Sequence[Finding]
) -> Annotations:
    """The cells as a points table, in which an image with none has a row that says so."""
    rater, classes = job.rater or job.detector.name, job.detector.info.classes
    tables = []
    for position, (image, finding) in enumerate(zip(images, findings, strict=True)):
        xy, labels, scores = finding.cells
        table = pd.DataFrame(xy, columns=["x", "y"])
        table["class"] = pd.Categorical.from_codes(labels, classes)
        table["score"] = scores
        table = table if len(table) else table.reindex([0])
        mpp = image.mpp_x if image.mpp_x == image.mpp_y else np.nan
        tables.append(table.assign(image=position, mpp=mpp))
    points = pd.concat(tables, ignore_index=True)
    points["image"] = pd.Categorical.from_codes(points["image"], [image.name for image in images])
    for column, name in {"rater": rater, "kind": Kind.MODEL.value}.items():
        points[column] = pd.Categorical.from_codes(np.zeros(len(points), np.int8), [name])
    return Annotations(points)
