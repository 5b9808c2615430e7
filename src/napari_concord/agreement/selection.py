"""Which readings count towards a score: the controls, the round, the anchor and assistance."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from napari_concord.agreement.crowd import Ints, Mask
from napari_concord.model.entities import Kind, PatchSet
from napari_concord.model.errors import ConcordError
from napari_concord.model.reading_set import ReadingIndex
from napari_concord.model.words import counted, listed

CONSENSUS = "consensus"
"""As the anchor, the people's majority vote, unless a rater has this name."""

NONE = -1
MAX_CLASSES = 100


class PatchReadings(NamedTuple):
    """The readings of one patch that count, as rows of `ReadingIndex.readings`."""

    patch: int
    anchor: int  # -1 against the consensus
    others: Ints  # in the order of their raters
    people: Mask  # which of `others` a person made, and the lead has not rejected


@dataclass(frozen=True)
class Selection:
    """What `select` chose. Numbers are rows of the index's frames."""

    anchor: str | None  # None if there is nobody to be the anchor
    anchor_rater: int  # -1 for the consensus, or for nobody
    automatic: bool
    round: int
    rounds: tuple[int, ...]  # all that have controls
    assisted: bool
    set_aside: int  # the round's readings of the other kind: unassisted if `assisted`, and so on
    raters: Ints  # those who get a row of scores
    rows: Ints  # their readings of controls, whether or not the anchor has finished those
    patches: dict[int, PatchReadings]  # every control that the anchor finished
    prefills: dict[int, int]  # an assisted reading → the reading that it started from
    lacking: tuple[str, ...]  # the controls that the anchor has not finished
    notices: tuple[str, ...]

    @property
    def by_consensus(self) -> bool:
        return self.anchor is not None and self.anchor_rater == NONE

    @property
    def anchor_rows(self) -> Ints:
        return np.array([own.anchor for own in self.patches.values() if own.anchor >= 0], np.int64)

    @property
    def all_rows(self) -> Ints:
        return np.concatenate([self.rows, self.anchor_rows])


def control_patches(index: ReadingIndex) -> Mask:
    """The control set or, if there is none, every patch."""
    controls = (index.patches["set"] == PatchSet.CONTROL).to_numpy(bool)
    return controls if controls.any() else ~controls


def first_readings(index: ReadingIndex) -> pd.DataFrame:
    """The readings that are no repeats, indexed by row, with `person` and `control` columns."""
    readings = index.readings.reset_index(drop=True)
    readings = readings.astype({"rater": int, "patch": int, "round": int, "assisted": bool})
    readings = readings.assign(
        person=index.by_person(),
        rejected=index.is_rejected(),
        control=control_patches(index)[readings["patch"].to_numpy()],
    )
    return readings[readings["repeat"] == 0]


def select(
    index: ReadingIndex,
    anchor: str | None = None,
    round: int | None = None,
    assisted: bool | None = None,
    *,
    among_models: bool = False,
) -> Selection:
    """Choose the readings to score, from the frames alone.

    By default the anchor is automatic, the round is the earliest with anyone to score, and
    assisted readings are scored only if that round has no others. With `among_models`, where the
    raters are several models and nobody else, one of them is the anchor.
    """
    _check_classes(index)
    readings = first_readings(index)
    controls = readings[readings["control"]]
    rounds = tuple(sorted(map(int, controls["round"].unique())))
    if round is not None and rounds and round not in rounds:
        raise ConcordError(f"Round {round} has nothing to score. Choose from {_numbers(rounds)}.")

    automatic, notices = anchor is None, []
    if anchor is None:
        is_model = (index.raters["kind"] == Kind.MODEL).to_numpy(bool)
        eligible = ~is_model | (among_models and is_model.all() and len(is_model) > 1)
        able = controls[eligible[controls["rater"].to_numpy()] & ~controls["rejected"]]
        tied = _most_controls(index, able, _first_shared(controls) if round is None else round)
        anchor = tied[0] if tied else None
        if len(tied) > 1:
            notices.append(
                f"{listed(tied)} finished equally many controls. '{anchor}' is the anchor only "
                "for coming first by name; choose the anchor yourself."
            )
    virtual = anchor == CONSENSUS and CONSENSUS not in set(index.raters["name"])
    anchor_rater = NONE if anchor is None or virtual else index.rater_position(anchor)

    theirs = readings[readings["rater"] != anchor_rater]
    if round is None:
        round = int(min(theirs["round"][theirs["control"]], default=min(rounds, default=1)))
    theirs = theirs[theirs["round"] == round]
    voters = theirs[theirs["person"] & theirs["control"]]
    if assisted is None:
        alone = voters["rater"][~voters["assisted"]].nunique()
        assisted = bool(voters["assisted"].any()) and alone < (2 if virtual else 1)
    theirs = theirs[~theirs["person"] | (theirs["assisted"] == assisted)]
    others = theirs[theirs["control"]].drop_duplicates(["patch", "rater"])

    anchors = _voted_patches(others) if virtual else _anchor_rows(controls, anchor_rater, round)
    rows, others = others.index.to_numpy(np.int64), others[others["patch"].isin(list(anchors))]
    declared = index.patches["set"] == PatchSet.CONTROL
    wanted = np.flatnonzero(declared) if declared.any() else np.unique(theirs["patch"])
    lacking = tuple(index.patches["name"].iloc[[p for p in wanted if p not in anchors]])
    prefills, prefill_notices = _prefills(index, controls, others) if assisted else ({}, [])
    set_aside = int(np.sum(voters["assisted"] != assisted))

    if anchor is not None:
        notices += _anchor_notices(anchor, virtual, round, lacking, controls, anchors)
    notices += _scope_notices(round, rounds, assisted, set_aside) + prefill_notices
    return Selection(
        anchor=anchor,
        anchor_rater=anchor_rater,
        automatic=automatic,
        round=round,
        rounds=rounds,
        assisted=assisted,
        set_aside=set_aside,
        raters=np.unique(theirs["rater"]),
        rows=rows,
        patches=_by_patch(anchors, others),
        prefills=prefills,
        lacking=lacking,
        notices=tuple(notices),
    )


def against_consensus(index: ReadingIndex, selection: Selection) -> Selection:
    """The same readings, with the anchor as one more rater and the consensus in its place."""
    everyone = first_readings(index).loc[selection.all_rows]
    return replace(
        selection,
        anchor=CONSENSUS,
        anchor_rater=NONE,
        automatic=False,
        raters=np.unique(everyone["rater"]),
        rows=everyone.index.to_numpy(np.int64),
        patches=_by_patch(_voted_patches(everyone), everyone),
        prefills={},
        lacking=(),
        notices=(),
    )


def with_panels(selection: Selection, size: int, seed: int) -> Selection:
    """The same readings, of which at most `size` on each patch have a vote."""
    rng, patches = np.random.default_rng(seed), {}
    for patch, own in selection.patches.items():
        votes = np.zeros_like(own.people)
        votes[rng.permutation(np.flatnonzero(own.people))[:size]] = True
        patches[patch] = own._replace(people=votes)
    return replace(selection, patches=patches)


def _check_classes(index: ReadingIndex) -> None:
    if len(index.classes) > MAX_CLASSES:
        raise ConcordError(
            f"There are {len(index.classes):,} classes, and at most {MAX_CLASSES} can be scored. "
            "Check that the class column holds cell types, or merge classes."
        )


def _numbers(rounds: tuple[int, ...]) -> str:
    return listed(rounds).replace("'", "")


def _first_shared(controls: pd.DataFrame) -> int | None:
    """The round by which a second rater has started."""
    starts = sorted(controls.groupby("rater")["round"].min())
    return int(starts[1]) if len(starts) > 1 else None


def _most_controls(index: ReadingIndex, controls: pd.DataFrame, round: int | None) -> list[str]:
    if "provisional" in controls:
        controls = controls[~controls["provisional"].astype(bool)]
    if controls["person"].any():
        controls = controls[controls["person"]]
    if round is not None and (controls["round"] <= round).any():
        controls = controls[controls["round"] <= round]
    finished = controls.groupby("rater")["patch"].nunique()
    return sorted(index.raters["name"].iloc[finished.index[finished == finished.max()]])


def _anchor_rows(controls: pd.DataFrame, rater: int, round: int) -> dict[int, int]:
    """For each patch, the anchor's reading in this round or else its latest earlier one."""
    own = controls[(controls["rater"] == rater) & (controls["round"] <= round)].sort_values("round")
    return dict(zip(own["patch"], own.index, strict=True))


def _votes(readings: pd.DataFrame) -> Mask:
    return readings["person"].to_numpy(bool) & ~readings["rejected"].to_numpy(bool)


def _voted_patches(others: pd.DataFrame) -> dict[int, int]:
    people = others["patch"][_votes(others)].value_counts()
    return dict.fromkeys(people.index[people >= 2], NONE)


def _by_patch(anchors: dict[int, int], others: pd.DataFrame) -> dict[int, PatchReadings]:
    others = others.sort_values(["patch", "rater"])
    rows, people = others.index.to_numpy(np.int64), _votes(others)
    patches = sorted(anchors)
    starts, stops = (np.searchsorted(others["patch"], patches, side) for side in ("left", "right"))
    return {
        patch: PatchReadings(patch, anchors[patch], rows[start:stop], people[start:stop])
        for patch, start, stop in zip(patches, starts, stops, strict=True)
    }


def _prefills(
    index: ReadingIndex, controls: pd.DataFrame, others: pd.DataFrame
) -> tuple[dict[int, int], list[str]]:
    """The model's reading behind each assisted one: of the same round, or the latest before."""
    helped = others[others["assisted"] & others["person"]]
    source, notices = helped["assisted_by"].astype(int), []
    models = np.flatnonzero(index.raters["kind"] == Kind.MODEL)
    present = np.intersect1d(models, others["rater"])
    if (source == NONE).any() and len(present) == 1:
        source = source.replace(NONE, present[0])
        name = index.raters["name"].iloc[present[0]]
        notices.append(f"The pre-fill is taken to be '{name}', the only model in this round.")

    prefills: dict[int, int] = {}
    for model, own in helped.groupby(source):
        proposed = _anchor_rows(controls, model, own["round"].iloc[0])
        prefills |= {row: proposed[p] for row, p in own["patch"].items() if p in proposed}
    if len(prefills) < len(helped):
        notices.append(
            f"The pre-fill behind {counted(len(helped) - len(prefills), 'assisted reading')} is "
            "unknown, so its own score cannot be shown. Add its points as a rater of kind 'model'."
        )
    return prefills, notices


def _anchor_notices(
    anchor: str,
    virtual: bool,
    round: int,
    lacking: tuple[str, ...],
    controls: pd.DataFrame,
    anchors: dict[int, int],
) -> list[str]:
    notices = []
    if lacking:
        who = "Fewer than two people have" if virtual else f"The anchor '{anchor}' has not"
        notices.append(
            f"{who} finished {counted(len(lacking), 'control patch')} by round {round}, which "
            f"will therefore count for nobody: {listed(lacking)}."
        )
    helped = 0 if virtual else int(controls["assisted"].loc[list(anchors.values())].sum())
    if helped:
        notices.append(
            f"The anchor '{anchor}' started from a pre-fill on {counted(helped, 'patch')}, which "
            "favours whoever agrees with that pre-fill."
        )
    return notices


def _scope_notices(
    round: int, rounds: tuple[int, ...], assisted: bool, set_aside: int
) -> list[str]:
    notices = []
    if len(rounds) > 1:
        notices.append(f"These scores are of round {round}; the rounds are {_numbers(rounds)}.")
    if assisted:
        notices.append("These readings started from a pre-fill: compare them with its own score.")
    if set_aside:
        kind = "unassisted" if assisted else "assisted"
        notices.append(
            f"{counted(set_aside, f'{kind} reading is', f'{kind} readings are')} scored apart, "
            "since assisted and unassisted readings are never pooled."
        )
    return notices
