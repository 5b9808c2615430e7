"""Each patch's split: its set in the study, unless its patient would then span two."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from napari_concord.campaign.sets import related_patches
from napari_concord.model.entities import Patch, PatchSet
from napari_concord.model.messages import Message, Remedy
from napari_concord.model.words import counted

SPLITS = (PatchSet.TRAIN, PatchSet.VALIDATION, PatchSet.TEST, PatchSet.CONTROL)
SECRET = "a control"
_SPANNING = "its patient or slide is in another split"


@dataclass
class Splits:
    """All by patch id."""

    split: dict[int, PatchSet] = field(default_factory=dict)
    case: dict[int, int] = field(default_factory=dict)  # shared by a patient's or slide's patches
    barred: dict[int, str] = field(default_factory=dict)  # why a patch has no split

    def notices(self, written: Sequence[Patch]) -> list[str]:
        notices: list[str] = []
        if spanning := sum(reason == _SPANNING for reason in self.barred.values()):
            notices.append(
                Message(
                    f"Left out {counted(spanning, 'patch')} whose patient or slide has more "
                    "patches in another set, so that none spans two splits.",
                    Remedy("'concord campaign status' names them.", "The Campaign tab names them."),
                )
            )
        if any(patch.set is None for patch in written):
            notices.append("The study has no training set, so the patches in no set are 'train'.")
        controls = [patch for patch in written if patch.set == PatchSet.CONTROL]
        if controls:
            notices.append("The controls' answers are in it: keep it from a campaign's raters.")
        if joined := sum(self.split[patch.id] != PatchSet.CONTROL for patch in controls):
            notices.append(
                f"{counted(joined, 'control')} went to the split that has the rest of the "
                "patient or slide."
            )
        return notices


def splits_of(patches: Sequence[Patch], training_set: PatchSet | None, controls: bool) -> Splits:
    """Readings play no part, so that a patch keeps its split as the work goes on."""
    named: dict[PatchSet | None, PatchSet] = {each: each for each in SPLITS}
    named[training_set], splits = PatchSet.TRAIN, Splits()
    groups = sorted(related_patches(patches), key=lambda own: min(patch.id for patch in own))
    for case, group in enumerate(groups, 1):
        sizes = Counter(named[p.set] for p in group if p.set in named and p.set != PatchSet.CONTROL)
        # A tie goes to the set that is held out.
        kept = max(sizes, key=lambda s: (sizes[s], SPLITS.index(s)), default=PatchSet.CONTROL)
        for patch in group:
            if patch.set == PatchSet.CONTROL and not controls:
                splits.barred[patch.id] = SECRET
            elif patch.set not in named:
                splits.barred[patch.id] = "the patch is in no set"
            elif named[patch.set] not in (kept, PatchSet.CONTROL):
                splits.barred[patch.id] = _SPANNING
            else:
                splits.split[patch.id], splits.case[patch.id] = kept, case
    return splits
