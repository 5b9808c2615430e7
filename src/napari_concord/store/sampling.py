"""Sampling patches from the tissue on a study's slides."""

import zlib
from collections import defaultdict
from collections.abc import Sequence

from napari_concord.model.entities import Image, Patch, PatchSet
from napari_concord.model.errors import ConcordError, message_of, refuse_all
from napari_concord.model.progress import Progress, no_progress, tracked
from napari_concord.slides import open_slide
from napari_concord.slides.sampling import sample_rectangles, size_px
from napari_concord.store.patches import NewPatch, add_patches
from napari_concord.store.study import Study


def sample_patches(
    study: Study,
    per_slide: int,
    size: float,
    *,
    in_um: bool = False,
    seed: int = 0,
    set: PatchSet | None = None,
    images: Sequence[Image] | None = None,
    progress: Progress = no_progress,
) -> list[Patch]:
    """Add square patches of side `size`, in pixels or µm, that overlap no earlier one.

    By default they come from every image that is at least twice as wide and high as a patch.
    """
    taken = defaultdict(list)
    for patch in study.patches(with_excluded=True):
        if not patch.is_whole:
            taken[patch.image.id].append((patch.x, patch.y, patch.width or 0, patch.height or 0))

    def sides_px(image: Image) -> tuple[int, int]:
        return size_px(size, (image.mpp_x, image.mpp_y)) if in_um else (round(size), round(size))

    def is_slide(image: Image) -> bool:
        width, height = sides_px(image)
        return (image.width or 0) >= 2 * width and (image.height or 0) >= 2 * height

    slides = list(filter(is_slide, study.images())) if images is None else images
    if not slides:
        raise ConcordError("No image is large enough to sample such patches from. Add slides.")
    wanted, problems = [], []
    for image in tracked(slides, progress):
        # Seeded by name, so that adding another slide moves no patch on this one.
        own_seed = zlib.crc32(f"{seed} {image.name}".encode())
        try:
            with open_slide(study.image_path(image)) as slide:
                rectangles = sample_rectangles(
                    slide, per_slide, *sides_px(image), seed=own_seed, avoid=taken[image.id]
                )
            wanted += [NewPatch(image, rectangle, set=set) for rectangle in rectangles]
        except ConcordError as error:
            problems.append(message_of(error))
    refuse_all(problems, "No patch was added.")
    return add_patches(study, wanted)
