"""Unsure cells and comments, and the lead's answers to them."""

import numpy as np
import pandas as pd

from napari_concord.api.arguments import Names, name_list
from napari_concord.api.study_base import StudyBase
from napari_concord.api.transaction import all_or_nothing
from napari_concord.campaign import questions
from napari_concord.model.doubts import ON_PATCH
from napari_concord.model.errors import ConcordError
from napari_concord.model.messages import Remedy
from napari_concord.model.reporting import tell
from napari_concord.store.editor import Editor

_COLUMNS = [
    *("id", "rater", "patch", "round", "x", "y", "class"),
    *("unsure", "comment", "state", "answer"),
]


class DoubtActions(StudyBase):
    def doubts(self, *, raters: Names = (), only_open: bool = False) -> pd.DataFrame:
        """One row for each unsure or commented cell, and for each comment on a patch.

        Columns: id, rater, patch, round, x, y and class (missing for a patch), unsure, comment,
        state ("open", "answered" or "closed") and answer.
        """
        store = self._store
        with store.connection():
            wanted = {store.rater(name).id for name in name_list(raters)}
            classes = {each.id: each.name for each in store.classes()}
            found = [q for q in questions.questions(store) if not wanted or q.rater.id in wanted]
        tell(*questions.giveaway_notices(found))
        rows = [
            (
                *(q.id, q.rater.name, q.patch.name, q.reading.round, *(q.xy or (np.nan, np.nan))),
                *(classes.get(q.class_id or 0), q.unsure, q.comment, q.standing.value, q.reply),
            )
            for q in found
            if not only_open or q.standing == questions.Standing.OPEN
        ]
        return pd.DataFrame(rows, columns=_COLUMNS)

    def answer_doubts(self, ids: Names, text: str | None) -> int:
        """Answer doubts, known by their id, or with None close them unanswered. Returns how many.

        The rater sees the answer at once on a shared study, and otherwise with their next packet.
        """
        if text is not None and not text.strip():
            raise ConcordError(
                "The answer is empty.",
                Remedy("To give none, use 'concord doubts close'.", "Type one, or press “Close”."),
            )
        with all_or_nothing(self._store):
            return questions.answer(self._store, name_list(ids), text or "")

    def set_doubt(
        self,
        patch: str,
        rater: str,
        *,
        at: tuple[float, float] | None = None,
        unsure: bool | None = None,
        comment: str | None = None,
        round: int | None = None,
    ) -> None:
        """Mark a rater's cell as unsure or not, or comment on it. An empty comment takes it away.

        The cell is the one nearest to `at`, (x, y) in pixels, within the match radius. Without
        `at`, the comment is on the patch.
        """
        if unsure is None and comment is None:
            raise ConcordError(
                "Say whether the cell is unsure, or give a comment.",
                Remedy("Add --unsure, --sure or --comment.", ""),
            )
        if unsure is not None and at is None:
            raise ConcordError("Only a cell can be unsure.", Remedy("Name it with --at X Y.", ""))
        store = self._store
        with all_or_nothing(store):
            reading = store.reading(store.patch(patch).id, store.rater(rater).id, round)
            if reading.head is None:
                raise ConcordError(f"'{rater}' has not begun '{patch}' in round {reading.round}.")
            editor = Editor(store, reading)
            cell = ON_PATCH if at is None else _cell_at(editor, at)
            if unsure is not None:
                editor.set_unsure(cell, unsure)
            if comment is not None:
                editor.comment(comment, cell)


def _cell_at(editor: Editor, xy: tuple[float, float]) -> int:
    points, image, radius_um = editor.points, editor.patch.image, editor.study.settings.radius_um
    away_um = np.hypot((points["x"] - xy[0]) * image.mpp_x, (points["y"] - xy[1]) * image.mpp_y)
    if not (away_um <= radius_um).any():
        raise ConcordError(f"No cell is marked within {radius_um:g} µm of {xy[0]:g}, {xy[1]:g}.")
    return int(points["id"][away_um.argmin()])
