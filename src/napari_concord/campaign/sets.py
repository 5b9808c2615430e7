"""Splitting patches into sets, so that no slide or patient spans two."""

import math
import random
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from scipy.cluster.hierarchy import DisjointSet

from napari_concord.campaign.planning import deal_again
from napari_concord.model.entities import Image, Patch, PatchSet, State
from napari_concord.model.errors import ConcordError
from napari_concord.model.messages import Message, Remedy
from napari_concord.model.names import folded
from napari_concord.model.words import listed
from napari_concord.store import Study
from napari_concord.store.patches import update_patches
from napari_concord.store.queues import locked_queues, patches_in_use

_HELD_OUT = (PatchSet.VALIDATION, PatchSet.TEST)


@dataclass(frozen=True)
class SetSizes:
    sizes: Counter[PatchSet | None]  # how many patches each set now holds
    moved: int  # how many patches changed their set

    def __str__(self) -> str:
        return sizes_text(self.sizes)


def split(
    study: Study,
    *,
    control: float | None = None,
    validation: float = 0.1,
    test: float = 0.0,
    seed: int = 0,
    redo: bool = False,
) -> SetSizes:
    """Whole patients or slides move together, so sizes are met as nearly as that allows."""
    with locked_queues(study):
        patches = study.patches()
        control = usual_controls(len(patches)) if control is None else control
        asked = {PatchSet.CONTROL: control, PatchSet.VALIDATION: validation, PatchSet.TEST: test}
        targets = _targets(asked, len(patches))
        settled = patches_in_use(study) if redo else None
        sets = {p.id: p.set for p in patches if p.set and (settled is None or p.id in settled)}
        free = []
        for group in related_patches(patches):
            if known := Counter(sets[p.id] for p in group if p.id in sets):
                sets |= {p.id: known.most_common(1)[0][0] for p in group if p.id not in sets}
            else:
                free.append(group)
        random.Random(seed).shuffle(free)
        sets |= _fill(free, targets, Counter(sets.values()))
        for each in PatchSet:
            if ids := [p.id for p in patches if sets[p.id] == each != p.set]:
                update_patches(study, ids, set=each)
        deal_again(study)
    return SetSizes(Counter(sets.values()), sum(sets[p.id] != p.set for p in patches))


def usual_controls(patches: int) -> int:
    """A tenth, but no more than the paper's 150: the anchor has to read them all."""
    return min(math.ceil(patches / 10), 150)


def _targets(asked: dict[PatchSet, float], patches: int) -> dict[PatchSet, float]:
    if not patches:
        raise ConcordError("The study has no patches to split. Add images first.")
    if not all(size >= 0 for size in asked.values()):
        raise ConcordError("The size of a set is a share below 1, or a number of patches.")
    targets = {each: size * patches if size < 1 else size for each, size in asked.items()}
    if sum(targets.values()) > patches + 1e-9:
        raise ConcordError(
            f"Those sets need {sum(targets.values()):,.0f} patches, and the study has "
            f"{patches:,}. Ask for fewer."
        )
    return targets


def _fill(
    groups: list[list[Patch]], targets: dict[PatchSet, float], sizes: Counter[PatchSet]
) -> dict[int, PatchSet]:
    """Each group joins the first set that it brings nearer to its target."""
    total = sizes.total() + sum(map(len, groups))
    wanted = {**targets, PatchSet.TRAIN: total - sum(targets.values())}
    # With few slides, a set that is too large is better than none.
    empty = [each for each, size in wanted.items() if size > 1e-9 and not sizes[each]]
    empty.sort(key=lambda each: (each != PatchSet.TRAIN, each != PatchSet.CONTROL))
    sets: dict[int, PatchSet] = {}
    for done, group in enumerate(groups):
        empty = [each for each in empty if not sizes[each]]
        fitting = (e for e, size in targets.items() if sizes[e] + len(group) / 2 <= size)
        chosen = empty[0] if len(groups) - done <= len(empty) else next(fitting, PatchSet.TRAIN)
        sizes[chosen] += len(group)
        sets |= dict.fromkeys((patch.id for patch in group), chosen)
    return sets


def _origins(image: Image) -> list[tuple[str, str]]:
    """Where an image comes from, the widest first."""
    named = [("patient", image.patient), ("slide", image.slide)]
    return [(kind, folded(name)) for kind, name in named if name] + [("image", image.name)]


def related_patches(patches: Sequence[Patch]) -> list[list[Patch]]:
    """Groups that share a patient, a slide or an image, in an order that the ids don't sway."""
    links = DisjointSet()
    for image in {patch.image for patch in patches}:
        origins = _origins(image)
        for origin in origins:
            links.add(origin)
            links.merge(origin, origins[0])
    groups = defaultdict(list)
    for patch in sorted(patches, key=lambda each: each.name):
        groups[links["image", patch.image.name]].append(patch)
    return list(groups.values())


def leaks(patches: Sequence[Patch]) -> list[str]:
    """A sentence for each patient or slide whose patches lie in more than one set."""
    found = []
    for group in related_patches(patches):
        sets = sorted({patch.set for patch in group if patch.set})
        if len(sets) > 1:
            images = [patch.image for patch in group]
            patients = sorted({image.patient for image in images if image.patient})
            slides = sorted({image.slide or image.name for image in images})
            source = f"Patient {listed(patients)}" if patients else f"Slide {listed(slides)}"
            found.append(f"{source} has patches in {' and '.join(sets)}.")
    return found


def leak_notices(patches: Sequence[Patch], most: int = 5) -> list[str]:
    found = [f"Leak between sets: {leak}" for leak in leaks(patches)]
    rest = [f"There are {len(found) - most:,} more leaks."] if len(found) > most else []
    return found[:most] + rest


def make_controls(
    study: Study, names: Iterable[str] = (), read_by: str | None = None
) -> tuple[SetSizes, list[str]]:
    """Also returns notices. An expert has often read the held-out patches too, and those stay."""
    with locked_queues(study):
        named = {patch.id: patch for patch in map(study.patch, names)}
        read = [] if read_by is None else _finished_by(study, read_by)
        if not (named or read):
            raise ConcordError(
                "Name the patches, or the rater who read them."
                if read_by is None
                else f"'{study.rater(read_by).name}' has finished no patch. Choose another rater."
            )
        chosen = {patch.id: patch for patch in read if patch.set not in _HELD_OUT} | named
        if ids := sorted(id_ for id_, patch in chosen.items() if patch.set != PatchSet.CONTROL):
            update_patches(study, ids, set=PatchSet.CONTROL)
        deal_again(study)
        sizes = SetSizes(Counter(patch.set for patch in study.patches()), len(ids))
    notices: list[str] = []
    if kept := Counter(patch.set for patch in read if patch.id not in chosen):
        remedy = Remedy(
            command="Name such a patch to make it a control too.",
            window="Use “Set” in the Patches tab to make such a patch a control too.",
        )
        notices.append(Message(f"Left alone: {sizes_text(kept)}.", remedy))
    held_out = (patch for patch in named.values() if patch.set in _HELD_OUT)
    if taken := Counter(patch.set for patch in held_out):
        notices.append(f"Taken from the held-out sets, as named: {sizes_text(taken)}.")
    return sizes, notices


def _finished_by(study: Study, name: str) -> list[Patch]:
    readings = study.readings(rater_id=study.rater(name).id, state=State.FINISHED)
    ids = {reading.patch_id for reading in readings}
    return [patch for patch in study.patches(with_excluded=True) if patch.id in ids]


def sizes_text(sets: Mapping[PatchSet | None, int]) -> str:
    """Such as "150 control, 2,000 train, 12 with no set"."""
    named = [
        f"{sets[each]:,} {each or 'with no set'}" for each in (*PatchSet, None) if sets.get(each)
    ]
    return ", ".join(named) or "none"
