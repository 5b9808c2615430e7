"""Between the regions of a study's patches and those of whole images, which files hold."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from napari_concord.formats.drawing import COUNT_CLASS
from napari_concord.model.entities import Patch
from napari_concord.model.errors import ConcordError
from napari_concord.model.messages import Remedy
from napari_concord.model.regions import CountedArea, Region, polygons_in
from napari_concord.model.reporting import tell
from napari_concord.model.words import counted
from napari_concord.store.image_names import ImageNames
from napari_concord.store.regions import counted_areas
from napari_concord.store.study import Study

_NAME_IT = Remedy("Name the image with --image.", "Choose it under “Image”.", about="image")


def image_ids(study: Study, names: Iterable[str]) -> dict[str, int]:
    """For the names that files give to images."""
    known, ids = ImageNames(study.images()), {}
    for name in names:
        if (image := known.find(name)) is None:
            raise ConcordError(f"The study has no image '{name}'.", _NAME_IT)
        ids[name] = image.id
    return ids


def shares_by_patch(
    study: Study, drawn: Mapping[int, Sequence[tuple[str, Region]]]
) -> dict[Patch, list[Region]]:
    """Each patch's share of its image's regions, which come by image id and with their class."""
    patches = defaultdict(list)
    for patch in study.patches(with_excluded=True):
        patches[patch.image.id].append(patch)
    shares: dict[Patch, list[Region]] = {}
    for image_id, own in drawn.items():
        regions = _without_outlines(own, patches[image_id])
        if regions and not any(
            CountedArea.of(p).touches(each.shape) for each in regions for p in patches[image_id]
        ):
            raise ConcordError(f"No region lies on a patch of '{patches[image_id][0].image.name}'.")
        shares |= {p: CountedArea.of(p).share_of(regions) for p in patches[image_id] if regions}
    if not shares:
        raise ConcordError("The files hold only the outlines of patches, which limit nothing.")
    return shares


def _without_outlines(
    drawn: Sequence[tuple[str, Region]], patches: Sequence[Patch]
) -> list[Region]:
    """A patch's own outline says that a rater worked there. As a region, all of it would count."""
    frames = {frame.normalize() for p in patches if (frame := CountedArea.of(p).shape)}
    kept = [
        region
        for label, region in drawn
        if region.leave_out or label == COUNT_CLASS or region.shape.normalize() not in frames
    ]
    if skipped := len(drawn) - len(kept):
        tell(f"Skipped {counted(skipped, 'outline of a patch', 'outlines of patches')}.")
    return kept


def regions_by_image(study: Study) -> dict[str, list[Region]]:
    """By the name of each image that has any. They leave the same area of each of its patches."""
    with study.connection():
        patches, names = study.patches(), ImageNames(study.images())
        areas = counted_areas(study, patches)
    limited = {
        patch.image.id
        for patch in patches
        if patch.id in areas and not all(each.leave_out for each in areas[patch.id].regions)
    }
    found: dict[str, list[Region]] = defaultdict(list)
    for patch in patches:
        own, frame = (
            areas[patch.id].regions if patch.id in areas else (),
            CountedArea.of(patch).shape,
        )
        if frame and not patch.is_whole:
            own = tuple(replace(r, shape=polygons_in(r.shape.intersection(frame))) for r in own)
        if frame and patch.image.id in limited and all(each.leave_out for each in own):
            own = (Region(frame), *own)  # or its neighbours' regions would leave it out
        if own:
            found[names.shortest(patch.image)] += own
    return found
