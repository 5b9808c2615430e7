"""Which part of each reading's patch has been on screen large enough to count its cells."""

import json
from contextlib import suppress
from pathlib import Path

import numpy as np
import platformdirs
import shapely
from psygnal import Signal
from qtpy.QtCore import QObject, QTimer

from napari_concord.model.entities import State
from napari_concord.model.errors import ConcordError
from napari_concord.model.files import replacing
from napari_concord.plugin.canvas.canvas import patch_box
from napari_concord.plugin.canvas.modes import XY
from napari_concord.plugin.context import WindowContext

COUNTING_MAGNIFICATION = 20
_NEARLY = 0.975  # what reads as 20× on screen counts as that
_SAVE_MS = 10_000
_NOTHING = shapely.Polygon()


def seen_file(study_uuid: str) -> Path:
    return platformdirs.user_data_path("napari-concord") / "seen.v1" / f"{study_uuid}.json"


class SeenArea(QObject):
    """Follows the view whenever it comes to rest, and never a click.

    It is kept on this computer until the reading is finished, so that work can go on tomorrow.
    Shapes count from the patch's corner, since their place on the slide could betray a control.
    """

    looked = Signal()  # the view rests on the open reading, at any magnification
    changed = Signal()

    def __init__(self, context: WindowContext) -> None:
        super().__init__(context)
        self.covered: XY | None = None  # a box of the view that something else lies over
        self._workspace, self._canvas = context.workspace, context.canvas
        self._shapes: dict[str, shapely.Geometry] = {}  # by reading
        self._file: Path | None = None
        self._saving = QTimer(self, singleShot=True, interval=_SAVE_MS)
        self._saving.timeout.connect(self._save)
        context.canvas.view.settled.connect(self.look, priority=-1)  # once `covered` is known
        context.workspace.opened.connect(self._load, priority=2)
        context.workspace.closing.connect(self._save)
        context.workspace.edited.connect(self._on_edited)
        self._load()

    @classmethod
    def of(cls, context: WindowContext) -> "SeenArea":
        """The window's own, made on first use."""
        return context.findChild(cls) or cls(context)

    @property
    def shape(self) -> shapely.Geometry:
        """What was seen of the open reading, in the image's pixels."""
        editor = self._workspace.editor
        if editor is None or editor.reading.uuid not in self._shapes:
            return _NOTHING
        corner = editor.patch.x, editor.patch.y
        return shapely.transform(self._shapes[editor.reading.uuid], lambda xy: xy + corner)

    def look(self) -> None:
        editor, view = self._workspace.editor, self._canvas.view
        if editor is None or self._canvas.tissue.slide is None:
            return
        self.looked.emit()
        edges = patch_box(editor.patch)
        is_close = view.magnification >= _NEARLY * COUNTING_MAGNIFICATION
        if edges is None or not is_close or editor.reading.state == State.FINISHED:
            return
        corner = editor.patch.x, editor.patch.y
        now = _rectangle(view.box().clip(*edges) - corner)
        if self.covered is not None:
            now = now.difference(_rectangle(self.covered - corner))
        before = self._shapes.get(editor.reading.uuid, _NOTHING)
        if now.area and not before.covers(now):
            self._shapes[editor.reading.uuid] = before.union(now).simplify(0)
            if not self._saving.isActive():
                self._saving.start()
            self.changed.emit()

    def unseen_share(self) -> float:
        """Of the counted area. Of a reading that was finished before, nothing is asked again."""
        editor, area = self._workspace.editor, self._workspace.area
        if not (editor and area and area.shape) or editor.reading.state == State.FINISHED:
            return 0.0
        return float(area.shape.difference(self.shape).area / area.shape.area)

    def _on_edited(self) -> None:
        editor = self._workspace.editor
        if editor and editor.reading.state == State.FINISHED:
            self._finished.add(editor.reading.uuid)
        elif editor:
            self._finished.discard(editor.reading.uuid)

    def _load(self) -> None:
        """Without the file, nothing is lost but a reminder."""
        study = self._workspace.study
        self._shapes, self._file = {}, seen_file(study.uuid) if study else None
        self._finished: set[str] = set()
        self._saved: dict[str, shapely.Geometry] = {}
        if self._file:
            with suppress(
                OSError, ValueError, TypeError, AttributeError, shapely.errors.ShapelyError
            ):
                stored = json.loads(self._file.read_text(encoding="utf-8"))
                shapes = {uuid: shapely.from_wkt(text) for uuid, text in stored.items()}
                self._shapes = {uuid: each for uuid, each in shapes.items() if each.is_valid}
                self._saved = dict(self._shapes)

    def _save(self) -> None:
        self._saving.stop()
        kept = {uuid: each for uuid, each in self._shapes.items() if uuid not in self._finished}
        if self._file and kept != self._saved:
            self._saved = kept
            with suppress(ConcordError), replacing(self._file) as draft:
                draft.parent.mkdir(parents=True, exist_ok=True)
                stored = {uuid: each.wkt for uuid, each in kept.items()}
                draft.write_text(json.dumps(stored), encoding="utf-8")


def _rectangle(box: XY) -> shapely.Geometry:
    """Out to the edges of whole pixels, so that neighbouring views leave no slivers."""
    (left, top), (right, bottom) = np.floor(box[0] + 0.5) - 0.5, np.ceil(box[1] + 0.5) - 0.5
    return shapely.box(left, top, right, bottom) if right > left and bottom > top else _NOTHING
