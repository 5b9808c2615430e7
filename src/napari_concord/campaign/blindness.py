"""What could tell a control from another patch: margins, sizes, regions and pre-fill."""

import math
from collections import Counter
from collections.abc import Collection, Sequence

from scipy.spatial import KDTree

from napari_concord.campaign.plan import Plan, Scheme, campaign_of
from napari_concord.model.entities import Patch, PatchSet, State
from napari_concord.model.errors import ConcordError
from napari_concord.model.messages import Remedy
from napari_concord.model.words import counted
from napari_concord.store import Study
from napari_concord.store.prefill import offered_models
from napari_concord.store.regions import counted_areas, patches_with_regions

ALIKE_MPP = 1.15  # pixel sizes within this ratio look the same
ALIKE_SIDE = 1.1  # and so do patches' sides: a person sees one at a time, fitted to the window
_TELLING_RATIO = 3  # how much commoner among controls a feature may be


def common_margin_um(patches: Sequence[Patch], plan: Plan) -> float | None:
    """The widest margin that every patch has on some side, or None if there is nothing to hide.

    Any patch may lie at its slide's edge, but one that is a whole image has no margin at all.
    """
    if plan.scheme != Scheme.BLIND or all(patch.set != PatchSet.CONTROL for patch in patches):
        return None
    return min(map(_room_um, patches))


def _room_um(patch: Patch) -> float:
    image = patch.image
    right = (image.width or 0) - patch.x - (patch.width or 0)
    below = (image.height or 0) - patch.y - (patch.height or 0)
    return max(max(patch.x, right) * image.mpp_x, max(patch.y, below) * image.mpp_y)


def telltale_controls(patches: Sequence[Patch]) -> list[Patch]:
    """The controls that a person could tell from every other patch by size or magnification."""
    controls = [patch for patch in patches if patch.set == PatchSet.CONTROL]
    others = {_look(patch) for patch in patches if patch.set != PatchSet.CONTROL}
    if not (controls and others):
        return []
    looks = [_look(patch) for patch in controls]
    steps, _ = KDTree(list(others)).query(looks, p=math.inf)
    return [patch for patch, far in zip(controls, steps, strict=True) if far > 1]


def _look(patch: Patch) -> tuple[float, float, float]:
    """Its width, height and pixel size, each in steps that are just noticeable."""
    width, height = (math.log(side or 1, ALIKE_SIDE) for side in (patch.width, patch.height))
    return width, height, math.log(patch.image.mpp_x, ALIKE_MPP)


def region_notices(study: Study) -> list[str]:
    """Whether a patch's having regions, or none, says that it is a control."""
    campaign = campaign_of(study.settings)
    if (campaign and campaign.plan.scheme != Scheme.BLIND) or not patches_with_regions(study):
        return []
    patches = study.patches()
    # A packet shows only what is counted, so regions that leave nothing out cannot be seen.
    limited = {id_ for id_, area in counted_areas(study, patches).items() if not area.is_whole}
    controls = [p.id in limited for p in patches if p.set == PatchSet.CONTROL]
    others = [p.id in limited for p in patches if p.set != PatchSet.CONTROL]
    if not (controls and others):
        return []
    share, usual = sum(controls) / len(controls), sum(others) / len(others)
    if share <= _TELLING_RATIO * usual and 1 - share <= _TELLING_RATIO * (1 - usual):
        return []
    return [
        f"Regions limit {sum(controls):,} of {counted(len(controls), 'control')} and "
        f"{sum(others):,} of {counted(len(others), 'other patch')}, which is a giveaway. Draw "
        "regions on controls as you do on the rest."
    ]


def is_alike(mpp: float, other: float) -> bool:
    return abs(math.log(mpp / other)) <= math.log(ALIKE_MPP)


def told_mpps(patches: Sequence[Patch]) -> dict[float, float]:
    """Each pixel size → the one that packets state. Those that look the same share one.

    An exact pixel size is a scanner's fingerprint, and controls often share a scanner.
    """
    sizes = Counter(mpp for patch in patches for mpp in (patch.image.mpp_x, patch.image.mpp_y))
    usual: list[float] = []
    told = {}
    for mpp, _ in sizes.most_common():
        if not any(is_alike(mpp, each) for each in usual):
            usual.append(mpp)
        told[mpp] = float(f"{next(each for each in usual if is_alike(mpp, each)):.2g}")
    return told


def prefill_model(study: Study, patch_ids: Collection[int]) -> int | None:
    """The preferred model that has read all these patches. None with no model, or pre-fill off.

    A model that is the anchor holds the answers, so it never pre-fills.
    """
    models = offered_models(study)
    if not (study.settings.prefill and models):
        return None
    wanted, lacking = set(patch_ids), {}
    for model in models:
        read = study.readings(rater_id=model.id, state=State.FINISHED)
        lacking[model] = len(wanted.difference(reading.patch_id for reading in read))
    best = min(lacking, key=lacking.__getitem__)
    if lacking[best]:
        raise ConcordError(
            f"Pre-fill is on, but '{best.name}' has not read {lacking[best]:,} of the patches, and "
            "a gap could give the controls away.",
            Remedy(
                command="Run the detector on all with 'concord prefill', or turn pre-fill off with "
                "'concord campaign prefill --off'.",
                window="Press “Pre-fill all patches”, or untick “Offer pre-fill”.",
            ),
        )
    return best.id
