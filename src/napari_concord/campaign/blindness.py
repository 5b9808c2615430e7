"""What could tell a control from another patch: margins, sizes and pre-fill."""

import math
from collections import Counter
from collections.abc import Collection, Sequence

from napari_concord.campaign.plan import Plan, Scheme
from napari_concord.model.entities import Kind, Patch, PatchSet, State
from napari_concord.model.errors import ConcordError
from napari_concord.model.messages import Remedy
from napari_concord.store import Study

ALIKE_MPP = 1.15  # pixel sizes within this ratio look the same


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
    """The controls of a size or magnification that no other patch has."""
    others: dict[tuple[int | None, int | None], set[float]] = {}
    for patch in patches:
        if patch.set != PatchSet.CONTROL:
            others.setdefault((patch.width, patch.height), set()).add(patch.image.mpp_x)
    return [
        patch
        for patch in patches
        if others
        and patch.set == PatchSet.CONTROL
        and not any(
            is_alike(patch.image.mpp_x, mpp) for mpp in others.get((patch.width, patch.height), ())
        )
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
    """The newest model that has read all these patches. None with no model, or pre-fill off.

    A model that is the anchor holds the answers, so it never pre-fills.
    """
    settings = study.settings
    models = [r for r in study.raters() if r.kind == Kind.MODEL and r.id != settings.anchor_id]
    if not (settings.prefill and models):
        return None
    wanted, lacking = set(patch_ids), {}
    for model in reversed(models):
        read = study.readings(rater_id=model.id, state=State.FINISHED)
        lacking[model] = len(wanted.difference(reading.patch_id for reading in read))
    best = min(lacking, key=lacking.__getitem__)
    if lacking[best]:
        raise ConcordError(
            f"Pre-fill is on, but '{best.name}' has not read {lacking[best]:,} of the patches, and "
            "a gap could give the controls away.",
            Remedy(
                command="Run the detector on all with 'concord detect', or turn pre-fill off with "
                "'concord campaign prefill --off'.",
                window="Press “Pre-fill all patches”, or untick “Offer pre-fill”.",
            ),
        )
    return best.id
