"""How much of each rater's disagreement lies in the cells that they marked as unsure."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from napari_concord.agreement.crowd import Floats
from napari_concord.agreement.unsure import unsure_shares
from napari_concord.analyses.base.analysis import Analysis
from napari_concord.analyses.base.result import Finding, Note, Part, Result, Severity, Table
from napari_concord.analyses.base.scored import ScoredReadings, once
from napari_concord.analyses.base.words import joined, percent
from napari_concord.model.doubts import ON_PATCH
from napari_concord.model.errors import ConcordError, message_of
from napari_concord.model.messages import Message
from napari_concord.model.points import Points, xy_of
from napari_concord.model.words import counted
from napari_concord.store import Study, history
from napari_concord.store.answers import answers_to
from napari_concord.store.doubts import doubted_readings, unsure_ids
from napari_concord.store.merged_ids import current_class_ids
from napari_concord.store.sent_back import first_versions

_TITLE = "Unsure cells"
_ROWS_SHOWN = 30
_METHODS = "Cells that a rater marked as unsure were scored as marked."


class _Doubted(NamedTuple):
    """By row of the readings."""

    unsure: Mapping[int, Floats]
    changed: Mapping[int, int]  # cells that were removed or reclassified after an answer
    problem: str = ""  # why they are unknown


@once
def _doubted(scored: ScoredReadings) -> _Doubted:
    table = scored.readings.readings
    if "uuid" not in table:
        return _Doubted({}, {})
    scored_rows = scored.scores.rows
    rows = dict(zip(table["uuid"].to_numpy()[scored_rows], scored_rows.tolist(), strict=True))
    try:
        with scored.open_study() as study:
            return _read(study, rows) if study else _Doubted({}, {})
    except ConcordError as error:  # scores outlive their study, and the other findings must too
        return _Doubted({}, {}, Message("Unsure cells could not be read:", message_of(error)))


def _read(study: Study, rows: Mapping[str, int]) -> _Doubted:
    readings = doubted_readings(study, rows)
    if not readings:
        return _Doubted({}, {})
    firsts = first_versions(study)  # which are scored in place of their corrections
    readings = [firsts.get(each.uuid, each) for each in readings]
    ids, classes = unsure_ids(study, readings), current_class_ids(study)
    answered: dict[str, dict[int, int | None]] = {}
    for each in answers_to(study):
        if each.text and each.cell != ON_PATCH:
            then = classes.get(each.class_id or 0)
            answered.setdefault(each.reading, {}).setdefault(each.cell, then)
    unsure, changed = {}, {}
    for reading, points in zip(readings, history.stream_whole(study, readings), strict=True):
        if points is not None:
            row, own = rows[reading.uuid], list(ids.get(reading.uuid, ()))
            if len(marked := points[np.isin(points["id"], own)]):
                unsure[row] = xy_of(marked)
            if count := _changed(points, answered.get(reading.uuid, {})):
                changed[row] = count
    return _Doubted(unsure, changed)


def _changed(points: Points, classes_then: Mapping[int, int | None]) -> int:
    own = points[np.isin(points["id"], list(classes_then))]
    now = dict(own[["id", "class_id"]].tolist())
    return sum(now.get(cell) != class_id for cell, class_id in classes_then.items())


@once
def _shares(scored: ScoredReadings) -> pd.DataFrame:
    return unsure_shares(scored.readings, scored.scores, _doubted(scored).unsure, scored.step())


def _with_unsure(scored: ScoredReadings) -> pd.DataFrame:
    """The raters who marked any, the largest share first."""
    if not _doubted(scored).unsure:
        return pd.DataFrame()
    table = _shares(scored)
    return table[table["unsure"] > 0].sort_values("share", ascending=False, kind="stable")


def _result(scored: ScoredReadings) -> Result:
    found = _with_unsure(scored)
    if found.empty:
        why = _doubted(scored).problem or "Unsure cells: none is among the scored ones."
        return Result(_TITLE, absent=why)
    rows = found.head(_ROWS_SHOWN)
    table = pd.DataFrame(
        {
            "rater": rows["rater"],
            "unsure": rows["unsure"],
            "disagreements": rows["disagreements"],
            "in unsure cells": rows["in_unsure"],
            "share": rows["share"],
            "wrong if unsure": rows["unsure_error_rate"],
            "wrong if sure": rows["sure_error_rate"],
        }
    )
    parts: list[Part] = [
        Table(table, f"Raters who marked cells as unsure ({len(rows)} of {len(found):,})"),
        Note(
            "An unsure cell is scored as marked. A disagreement is a missed cell, an extra one or "
            "a class conflict; a missed cell has no point, so it cannot be unsure. The last two "
            "columns are the shares of a rater's points that disagree. Where the first is much "
            "higher, the rater knows which cells are hard, and the guideline can help."
        ),
    ]
    return Result(_TITLE, parts, {"unsure": _shares(scored)}, methods=_METHODS)


def _findings(scored: ScoredReadings) -> Iterator[Finding]:
    if len(found := _with_unsure(scored)):
        shares = (
            f"{r.rater} {r.in_unsure:,} of {r.disagreements:,}"
            + (f" ({percent(r.share)})" if r.disagreements else "")
            for r in found.itertuples()
        )
        share = percent(found["in_unsure"].sum() / max(found["disagreements"].sum(), 1))
        yield Finding(
            f"{counted(len(found), 'rater')} marked cells as unsure, and {share} of their "
            "disagreements lie there.",
            [f"Such cells count as marked. Disagreements in them: {joined(shares)}."],
            rater=found["rater"].iloc[0],
        )
    if changed := _changed_by_rater(scored):
        yield Finding(
            "Some scored cells were changed after the lead had answered a doubt about them.",
            [f"These scores are not the raters' own work alone: {joined(_tally(changed))}."],
            Severity.WARNING,
            changed[0][0],
        )


def _changed_by_rater(scored: ScoredReadings) -> list[tuple[str, int]]:
    index, counts = scored.readings, Counter[str]()
    for row, count in _doubted(scored).changed.items():
        counts[index.raters["name"].iloc[index.readings["rater"].iloc[row]]] += count
    return counts.most_common()


def _tally(changed: Sequence[tuple[str, int]]) -> list[str]:
    return [f"{name} ({counted(count, 'cell')})" for name, count in changed]


ANALYSIS = Analysis(_result, _findings, position=42)
