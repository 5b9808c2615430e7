"""The gallery of one count of the confusion table, across all patches."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from psygnal import Signal

from napari_concord.adjudication.agenda import verdict
from napari_concord.adjudication.ballot import NO_CELL
from napari_concord.adjudication.progress import adjudicated_readings
from napari_concord.adjudication.session import Adjudication
from napari_concord.agreement.confused_cells import UNMARKED, confused_cells
from napari_concord.agreement.crowd import Ints
from napari_concord.agreement.mistakes import NOT_MARKED
from napari_concord.model.entities import Kind, Patch
from napari_concord.model.errors import ConcordError
from napari_concord.model.progress import Progress, tracked
from napari_concord.model.words import counted
from napari_concord.plugin.adjudication.across_patches import AcrossPatches, Places
from napari_concord.plugin.canvas.modes import XY, Action
from napari_concord.plugin.context import WindowContext
from napari_concord.plugin.gallery.dock import GalleryDock
from napari_concord.plugin.gallery.source import GallerySource, Group, Tile, Tiles
from napari_concord.plugin.live_scores import LiveScores
from napari_concord.plugin.prefill.seen_answers import SeenAnswers
from napari_concord.store import Study
from napari_concord.store.scoreboard import Scoreboard
from napari_concord.store.study import batches

_UNDECIDED = "#8a8f98"


class _Pair(NamedTuple):
    true: str
    given: str
    rater: str | None  # everyone, if None


class ConfusedGallery(GallerySource):
    """The cells stay as they were found, so that settling one moves none of the others.

    Its keys decide for the adjudicated reference. No rater's reading is changed from here.
    """

    rater_wanted = Signal(str)  # by true name

    removal = ("adjudicate.reject", "Reject")

    def __init__(self, context: WindowContext, live: LiveScores) -> None:
        super().__init__()
        self._context, self._workspace, self._live = context, context.workspace, live
        self._pair = _Pair("", "", None)
        self._terms: object = None
        self.cells = pd.DataFrame()  # as from `confused_cells`, with ids and names for its rows
        self._patches: dict[int, Patch] = {}
        self._verdicts: dict[int, str] = {}  # by row
        self._job, self._deciding = context.job(), AcrossPatches(context)
        self._job.failed.connect(lambda: GalleryDock.withdraw(context, self))
        self._deciding.decided.connect(self._on_decided)
        live.changed.connect(self._on_scores_changed)

    def open(self, true: str, given: str, rater: str | None = None) -> None:
        self._pair = _Pair(true, given, rater)
        GalleryDock.of(self._context).present(self)

    def renew(self) -> None:
        self._job.cancel()
        study, board = self._workspace.study, self._live.board
        self.publish(Tiles(note="Gathering the cells…"))
        if self.shown and study and board:
            self._terms = self._live.terms
            self._job.start(partial(_gather, study, board, self._pair), self._on_gathered)

    def actions(self, selected: Callable[[], Ints]) -> list[Action]:
        return [
            Action("adjudicate.undo", "Undo", ("Ctrl+Z",), self._deciding.undo),
            Action("adjudicate.redo", "Redo", ("Ctrl+Shift+Z", "Ctrl+Y"), self._deciding.redo),
        ]

    def go_to(self, row: int) -> XY:
        patch_id, shown = int(self.cells["patch"].iat[row]), self._workspace.patch
        if self._workspace.study and (shown is None or shown.id != patch_id):
            self._workspace.show(self._workspace.study.patch(patch_id))
        self.rater_wanted.emit(self.cells["rater"].iat[row])
        return np.array([self.cells["x"].iat[row], self.cells["y"].iat[row]])

    def set_class(self, rows: Ints, class_id: int) -> None:
        self._deciding.decide(_places(self.cells.iloc[rows]), class_id)

    def remove(self, rows: Ints) -> None:
        self.set_class(rows, NO_CELL)

    def _on_scores_changed(self) -> None:
        if self.shown and self._live.terms != self._terms:
            self.renew()

    def _on_gathered(self, found: tuple[pd.DataFrame, dict[int, Patch], dict[int, str]]) -> None:
        self.cells, self._patches, self._verdicts = found
        board, seen = self._live.board, SeenAnswers.of(self._context)
        names = {*self.cells["rater"], board.selection.anchor if board else None}
        raters = [each for each in self._workspace.raters.values() if each.name in names]
        for patch_id in self._patches:
            seen.note(patch_id, *(each.id for each in raters if each.kind == Kind.MODEL))
        self._publish()

    def _on_decided(self, opened: Mapping[int, Adjudication]) -> None:
        if self.shown and self.tiles.groups:
            self._verdicts |= _verdicts(self.cells, opened)
            self._publish()

    def _publish(self) -> None:
        cells, (true, given, rater) = self.cells, self._pair
        colours = {each.name: each.colour for each in self._workspace.classes}
        patches, verdicts = self._patches, self._verdicts

        def tile(row: int) -> Tile:
            patch, x, y, raters, of = (
                cells[c].iat[row] for c in ("patch", "x", "y", "raters", "of")
            )
            said, share = verdicts.get(row, ""), f"{raters} of {of}"
            tip = f"{patches[patch].name}\nAnchor: {true}\n{share}: {given}"
            tip += f"\nAdjudicated: {said}" * bool(said)
            colour = colours.get(said, _UNDECIDED)
            return Tile(
                patches[patch], (float(x), float(y)), colour, f"✓ {said}" if said else share, tip
            )

        rows = np.arange(len(cells))
        who = "this rater" if rater else "the raters"
        group = Group(f"{true} for the anchor, {given} for {who}", len(cells), lambda: rows)
        note = (
            f"{counted(int(cells['raters'].sum()), 'time')}, on {counted(len(patches), 'patch')}. "
            "Select cells and press a class's key to adjudicate them."
        )
        self.publish(Tiles((self._pair, self._terms), rows, [group], tile, note))


def _gather(
    study: Study, board: Scoreboard, pair: _Pair, progress: Progress
) -> tuple[pd.DataFrame, dict[int, Patch], dict[int, str]]:
    scores, index = board.scores, board.index
    labels = {name: row for row, name in enumerate(index.classes["name"])} | {NOT_MARKED: UNMARKED}
    if not {pair.true, pair.given} <= labels.keys():
        raise ConcordError("The classes have changed since that table was made.")
    everyone = np.flatnonzero(scores.raters["kind"] == Kind.PERSON).tolist()
    raters = [row for row, name in enumerate(scores.rater_names) if name == pair.rater]
    raters = raters if pair.rater else everyone or list(range(len(scores.rater_names)))
    true, given = labels[pair.true], labels[pair.given]
    cells = confused_cells(board.reading_set(), scores, true, given, set(raters), progress)
    cells["patch"] = index.patches["id"].to_numpy()[cells["patch"]]
    cells["rater"] = np.array(scores.rater_names, object)[cells["rater"]]
    ids = set(cells["patch"].tolist())
    patches = {each.id: each for some in batches(sorted(ids)) for each in study.patches(id=some)}
    cells = cells[cells["patch"].isin(patches)].reset_index(drop=True)
    verdicts: dict[int, str] = {}
    for id_ in tracked(sorted(patches.keys() & adjudicated_readings(study)), progress):
        verdicts |= _verdicts(cells, {id_: Adjudication(study, patches[id_])})
    return cells, patches, verdicts


def _places(cells: pd.DataFrame) -> Places:
    return {
        int(patch): list(zip(own["x"].tolist(), own["y"].tolist(), strict=True))
        for patch, own in cells.groupby("patch")
    }


def _verdicts(cells: pd.DataFrame, opened: Mapping[int, Adjudication]) -> dict[int, str]:
    own = cells.loc[cells["patch"].isin(opened), ["patch", "x", "y"]]
    return {
        row: verdict(opened[patch], opened[patch].case_marked_at((x, y)))
        for row, patch, x, y in own.itertuples()
    }
