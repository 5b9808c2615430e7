"""What a candidate is shown: where they stand, and their errors on a finished practice patch."""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np

from napari_concord.agreement.crowd import Floats, Reach
from napari_concord.agreement.matching import MatchStatus, compare
from napari_concord.campaign.plan import packet_of
from napari_concord.model.entities import Patch, Reading, State
from napari_concord.model.points import Points, xy_of
from napari_concord.model.words import counted
from napari_concord.store import Study, history
from napari_concord.store.merged_ids import current_class_ids
from napari_concord.store.qualification import Candidate, ExamScore, Standing, answer_to, trials
from napari_concord.store.regions import counted_area


@dataclass(frozen=True)
class Slip:
    """One cell on which the rater and the reference differ. Classes are ids; None is no mark."""

    xy: Floats
    true: int | None
    given: int | None


@dataclass(frozen=True)
class PracticeFeedback:
    reference: Points  # what counts of it
    matched: int
    slips: list[Slip]  # the commonest kind first

    def __str__(self) -> str:
        missed = sum(each.given is None for each in self.slips)
        extra = sum(each.true is None for each in self.slips)
        confused = len(self.slips) - missed - extra
        found = f"You match {self.matched:,} of {counted(len(self.reference), 'cell')}"
        kinds = (missed, "missed"), (confused, "of another class"), (extra, "extra")
        errors = ", ".join(f"{count:,} {words}" for count, words in kinds if count)
        return f"{found}: {errors}." if errors else f"{found}."


def scored_as(study: Study) -> dict[int, int]:
    """By the id of each class that is scored, the id of the one that it counts as."""
    if (opened := packet_of(study.settings)) and opened.scored_as:
        return {int(id_): whole for id_, whole in opened.scored_as.items()}
    classes = {each.id: each for each in study.classes()}
    wholes = {id_: classes[each.merged_into or id_] for id_, each in classes.items()}
    return {id_: whole.id for id_, whole in wholes.items() if whole.scored}


def practice_feedback(
    study: Study, reading: Reading, patch: Patch, points: Points
) -> PracticeFeedback | None:
    """None unless it is a finished practice reading. It is matched as a test would be."""
    if (answer := answer_to(study, reading)) is None:
        return None
    with study.connection():
        wholes, now, area = scored_as(study), current_class_ids(study), counted_area(study, patch)
        reach = Reach.of(study.settings.radius_um, patch.image.mpp_x, patch.image.mpp_y)

    def counting(own: Points) -> Points:
        own = area.counted(own).copy()
        own["class_id"] = [wholes.get(now.get(id_, id_), 0) for id_ in own["class_id"].tolist()]
        return own[own["class_id"] > 0]

    answer, points = counting(answer), counting(points)
    true, given = answer["class_id"].astype(np.int32), points["class_id"].astype(np.int32)
    answer_xy, own_xy = xy_of(answer), xy_of(points)
    result = compare((answer_xy, true), (own_xy, given), reach)
    slips = [
        Slip(answer_xy[row], int(true[row]), None if partner < 0 else int(given[partner]))
        for row in np.flatnonzero(result.anchor_status != MatchStatus.MATCHED)
        for partner in [result.anchor_partner[row]]
    ]
    matched = len(answer) - len(slips)
    extras = np.flatnonzero(result.rater_status == MatchStatus.EXTRA)
    slips += [Slip(own_xy[row], None, int(given[row])) for row in extras]
    kinds = Counter((each.true, each.given) for each in slips)
    slips.sort(key=lambda each: (-kinds[each.true, each.given], each.true or 0, each.given or 0))
    return PracticeFeedback(answer, matched, slips)


def first_tries(study: Study, rater_id: int) -> list[Reading]:
    """The rater's finished practice readings, as they were before the reference was shown."""
    found = []
    for own in trials(study, [rater_id])[rater_id]:
        if own.practice and own.reading.state == State.FINISHED:
            line = history.lineage(history.edits_of(study, own.reading.uuid), own.reading.head)
            end = next(n for n, edit in enumerate(line, 1) if edit.state == State.FINISHED)
            cells = len(history.replay(study, line[:end]).points)
            found.append(replace(own.reading, head=line[end - 1].uuid, cells=cells))
    return found


def score_text(score: ExamScore) -> str:
    """Such as "0.74 (0.66 to 0.80) on 20 patches"."""
    # Rounding must not lift a score to a mark that it missed.
    digits = 4 if round(score.mf1, 2) >= score.pass_mark > score.mf1 else 2
    interval = "" if score.low is None else f" ({score.low:.2f} to {score.high:.2f})"
    return f"{score.mf1:.{digits}f}{interval} on {counted(score.patches, 'patch')}"


def verdict_text(candidate: Candidate) -> str:
    """In words for the candidate, or "" with no verdict."""
    score = candidate.result
    if score is None or candidate.standing not in (Standing.PASSED, Standing.FAILED):
        return ""
    verdict = "passed" if candidate.standing == Standing.PASSED else "did not pass"
    close = score.is_close and candidate.standing == Standing.FAILED
    return (
        f"You {verdict} the test, with {score_text(score)}. The pass mark is {score.pass_mark:g}."
        + " That is close, so ask the study's lead for more patches." * close
    )
