"""Scores on a qualification's patches, and what they say about the test itself."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from napari_concord.agreement import exam_errors
from napari_concord.agreement.coefficients import mean_f1
from napari_concord.agreement.crowd import Crowd, Ints, patch_reaches
from napari_concord.agreement.exam_errors import GAP, MOST_PATCHES, TOLERATED
from napari_concord.agreement.intervals import percentile_interval, resampled_mf1
from napari_concord.agreement.patch_score import score_patch
from napari_concord.agreement.scores import FEW_PATCHES_BELOW
from napari_concord.model.entities import Kind, PatchSet, Reading, State
from napari_concord.model.reporting import current_progress
from napari_concord.model.words import counted
from napari_concord.store import Study
from napari_concord.store.indexing import compared_readings, reading_set_of
from napari_concord.store.qualification import ExamScore

USUAL_PASS_MARK = 0.7  # the median annotator of the paper
TEAM_COLUMNS = ("rater", "patches", "mf1", "low", "high", "would_pass")


def references(study: Study, anchor_id: int | None = None) -> dict[int, Reading]:
    """By patch id, the latest finished reading of the anchor, by default the study's."""
    if (anchor_id := anchor_id or study.settings.anchor_id) is None:
        return {}
    return {
        r.patch_id: r for r in study.readings(rater_id=anchor_id, state=State.FINISHED, repeat=0)
    }


def counts_by_rater(
    study: Study, readings: Iterable[Reading], known: Mapping[int, Reading]
) -> dict[int, Ints]:
    """By rater id, [patch, scored class, TP/FP/FN] on the patches whose reference is `known`."""
    readings = [each for each in readings if each.patch_id in known]
    answers = {each.patch_id: known[each.patch_id] for each in readings}
    # The anchor's may be among `readings` too, and is loaded once.
    wanted = {each.uuid: each for each in (*answers.values(), *readings)}
    loaded = reading_set_of(study, list(wanted.values()), current_progress())
    rows = {uuid: row for row, uuid in enumerate(loaded.readings["uuid"])}
    reaches = patch_reaches(loaded, study.settings.radius_um)
    scored = loaded.classes["scored"].to_numpy(bool)
    on_patch, counts = defaultdict(list), defaultdict(list)
    for each in readings:
        if each.uuid in rows and answers[each.patch_id].uuid in rows:  # else it is damaged
            on_patch[each.patch_id].append(each)
    for patch_id, own in sorted(on_patch.items()):
        answer = rows[answers[patch_id].uuid]
        crowd = Crowd.from_set(loaded, [rows[each.uuid] for each in own])
        reach = reaches[loaded.readings["patch"].iat[answer]]
        result = score_patch(loaded.points(answer), crowd, reach, scored, [False] * len(own))
        for each, found in zip(own, result.counts[:, scored], strict=True):
            counts[each.rater_id].append(found)
    return {rater_id: np.array(own) for rater_id, own in counts.items()}


def exam_score(counts: Ints, pass_mark: float) -> ExamScore | None:
    """None if neither the rater nor the reference marked any cell that is scored."""
    if math.isnan(mf1 := float(mean_f1(counts.sum(0)))):
        return None
    few = len(counts) < FEW_PATCHES_BELOW
    low, high = (None, None) if few else percentile_interval(resampled_mf1(counts))
    return ExamScore(mf1, low, high, len(counts), pass_mark)


def passes(score: ExamScore) -> bool:
    """A mean of fractions that equals the mark may fall short of it by a rounding error."""
    return score.mf1 >= score.pass_mark - 1e-12


@dataclass(frozen=True)
class Evidence:
    """What the study knows of how scores scatter on some patches."""

    team: dict[int, Ints]  # the people's unassisted first readings, as `counts_by_rater` has them
    cells: Ints | None  # the reference's by [patch, class], if it has enough patches

    @classmethod
    def on(cls, study: Study, patch_ids: Iterable[int], anchor_id: int | None) -> "Evidence":
        ids, known = set(patch_ids), references(study, anchor_id)
        people = {r.id for r in study.raters() if r.kind == Kind.PERSON and r.id != anchor_id}
        firsts: dict[tuple[int, int], Reading] = {}
        for each in sorted(compared_readings(study), key=lambda each: each.round):
            if each.rater_id in people and not (each.assisted or each.repeat):
                firsts.setdefault((each.patch_id, each.rater_id), each)
        readings = [r for r in (*firsts.values(), *known.values()) if r.patch_id in ids]
        team = counts_by_rater(study, readings, known)
        own = team.pop(anchor_id or 0, None)
        enough = own is not None and len(own) >= exam_errors.FEWEST_PATCHES and own.any()
        return cls(team, own[:, :, 0] if own is not None and enough else None)

    def raters_near(self, level: float) -> tuple[list[Ints], str]:
        """Whose patches to resample, and a sentence that says so."""
        if real := exam_errors.usable(list(self.team.values())):
            whose = counted(len(real), "person's", "people's")
            return real, f"That is from resampling {whose} own patches."
        simulated = exam_errors.simulated_raters(self.cells, level)
        rough = "That is a rough guess, from simulated raters on"
        if simulated and self.cells is not None:
            return simulated, f"{rough} the anchor's cells, since too few others have read them."
        return exam_errors.simulated_raters(None, level), (
            f"{rough} patches of 20 cells, since the anchor has read too few of yours."
        )


@dataclass(frozen=True)
class Outlook:
    """What a test would do."""

    pass_mark: float
    test_patches: int
    practice: list[str]  # the patches' names
    pool: int  # how many patches the tests draw on
    team: pd.DataFrame  # `TEAM_COLUMNS`: what each person scored on the pool's patches
    wrongly_passed: float  # of those who are truly 0.05 below the mark
    wrongly_failed: float  # of those who are truly 0.05 above it
    patches_needed: int | None  # to bring both to 5%; None if it takes over 500
    basis: str

    def __str__(self) -> str:
        needed = (
            f"{counted(self.patches_needed, 'patch')} would keep"
            if self.patches_needed
            else f"Not even {MOST_PATCHES} patches would keep"
        )
        return (
            f"On {counted(self.test_patches, 'patch')}, someone {GAP} below the mark passes "
            f"{self.wrongly_passed:.0%} of the time, and someone {GAP} above it fails "
            f"{self.wrongly_failed:.0%} of the time. {needed} both within {TOLERATED:.0%}. "
            f"{self.basis}"
        ) + f" But tests have only {self.pool:,} to draw on." * (self.pool < self.test_patches)


def outlook(
    study: Study,
    pass_mark: float,
    test_patches: int,
    practice: list[str],
    pool: Sequence[int],
    anchor_id: int,
) -> Outlook:
    evidence = Evidence.on(study, pool, anchor_id)
    names = {rater.id: rater.name for rater in study.raters()}
    scores = {names[id_]: exam_score(own, pass_mark) for id_, own in evidence.team.items()}
    rows = [(n, s.patches, s.mf1, s.low, s.high, passes(s)) for n, s in scores.items() if s]
    team = pd.DataFrame(rows, columns=TEAM_COLUMNS).astype({"low": float, "high": float})
    raters, basis = evidence.raters_near(pass_mark)
    rates = exam_errors.error_rates(raters, pass_mark, test_patches)
    return Outlook(
        *(pass_mark, test_patches, practice, len(pool)),
        team.sort_values("mf1", ascending=False, ignore_index=True),
        *(rates.wrongly_passed, rates.wrongly_failed, rates.patches_needed, basis),
    )


@dataclass(frozen=True)
class Precision:
    """What so many controls buy."""

    controls: int
    level: float  # the team's median score or, with no team, the paper's
    width: float  # of the 95% interval, from end to end
    basis: str

    def __str__(self) -> str:
        return (
            f"With {counted(self.controls, 'control')}, a score near {self.level:.2f} is known to "
            f"about ±{self.width / 2:.2f} (95% interval). {self.basis}"
        )


def precision(study: Study, controls: int) -> Precision:
    patches = study.patches(set=PatchSet.CONTROL) or study.patches()
    evidence = Evidence.on(study, (patch.id for patch in patches), study.settings.anchor_id)
    scores = [mean_f1(own.sum(0)) for own in exam_errors.usable(list(evidence.team.values()))]
    level = float(np.median(scores)) if scores else USUAL_PASS_MARK
    raters, basis = evidence.raters_near(level)
    return Precision(controls, level, exam_errors.interval_width(raters, level, controls), basis)
