"""The lead's answers as a rater gets them. Patches go by their number in the queue."""

import json
from contextlib import suppress
from pathlib import Path

import platformdirs
from psygnal import Signal
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QListWidget, QWidget

from napari_concord.model.doubts import ON_PATCH
from napari_concord.model.errors import ConcordError
from napari_concord.model.files import replacing
from napari_concord.model.points import new_points, xy_of
from napari_concord.model.words import counted
from napari_concord.plugin.annotate.navigator import QueueNavigator
from napari_concord.plugin.context import WindowContext
from napari_concord.plugin.dock_parts.slots import Slots
from napari_concord.plugin.widgets.text import button, label, stack_in, tooltip
from napari_concord.store.answers import Answer, answers_to, replies_among
from napari_concord.store.changes import Change

_VIEW_UM = 120
_CIRCLE, _CIRCLE_SIZE = "#ffd400", 2.8
_LIST_PX = 120
_MOST_SHOWN = 220  # characters; the tooltip and the list have the rest
_READ_VERSION = 1


class Answers:
    loaded = Signal()

    def __init__(self, context: WindowContext, slots: Slots, navigator: QueueNavigator) -> None:
        self.replies: dict[tuple[str, int], Answer] = {}  # by reading and cell
        self._context, self._workspace, self._navigator = context, context.workspace, navigator
        self._loaded_for: object = None
        self._read: set[str] = set()
        self._shown: Answer | None = None
        self.note, self.text = QWidget(), label()
        self.next = button("", context.guarded(self._show_unread))
        self.next.setFocusPolicy(Qt.FocusPolicy.NoFocus)  # or Space, held to pan, would press it
        stack_in(self.note, self.text, self.next)
        slots.note(self.note)
        self.list = QListWidget(wordWrap=True)
        self.list.setFixedHeight(_LIST_PX)
        self.list.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.list.clicked.connect(context.guarded(lambda at: self._show(self._listed[at.row()])))
        self._listed: list[Answer] = []
        self._section = slots.section("Answers from the lead", self.list)
        self._section.hide()
        self.note.hide()
        navigator.moved.connect(context.guarded(self._follow))
        self._workspace.edited.connect(self._on_edited)

    def _follow(self) -> None:
        """The navigator moves whenever the study's revision does, as an answer makes it."""
        workspace = self._workspace
        study, rater = workspace.study, workspace.editing
        if (key := (study, rater, workspace.revision)) != self._loaded_for:
            had = bool(self.replies)
            self.replies = replies_among(answers_to(study, rater.id)) if study and rater else {}
            self._loaded_for = key
            if had or self.replies:
                self._read = _read_answers(self._read_file()) if self.replies else set()
                self._fill_list()
                self.loaded.emit()
        if self.replies or not self.note.isHidden():
            self._describe()

    def _on_edited(self, change: Change) -> None:
        answer = self._shown
        if answer and any(answer.cell in side["id"] for side in (change.removed, change.added)):
            self._describe()

    def _fill_list(self) -> None:
        places = {each.uuid: number for number, each in enumerate(self._navigator.readings(), 1)}
        self._listed = sorted(self.replies.values(), key=lambda each: places.get(each.reading, 0))
        self.list.clear()
        for each in self._listed:
            where = f"Patch {places[each.reading]}" if each.reading in places else "Earlier patch"
            self.list.addItem(f"{where}: {each.text}")
        self._section.setVisible(bool(self._listed))

    def _unread(self) -> list[Answer]:
        return [each for each in self._listed if each.uuid not in self._read]

    def _show_unread(self) -> None:
        for answer in self._unread()[:1]:
            self._show(answer)

    def _show(self, answer: Answer) -> None:
        uuids = [each.uuid for each in self._navigator.readings()]
        editor = self._workspace.editor
        if answer.reading in uuids and not (editor and editor.reading.uuid == answer.reading):
            self._navigator.jump(uuids.index(answer.reading))
        self._read.add(answer.uuid)
        _save_read_answers(self._read_file(), self._read)
        editor = self._workspace.editor
        if not (editor and editor.reading.uuid == answer.reading):
            self._workspace.told.emit([f"On a patch that has left your queue: {answer.text}"])
        elif len(cell := editor.points[editor.points["id"] == answer.cell]):
            self._context.canvas.view.centre_on(xy_of(cell)[0], _VIEW_UM)
        self._shown = answer
        self._describe()

    def _describe(self) -> None:
        editor, answer, text, cell = self._workspace.editor, self._shown, "", new_points()
        if editor and not (answer and answer.reading == editor.reading.uuid):
            answer = self.replies.get((editor.reading.uuid, ON_PATCH))
        if editor and answer and self.replies:
            asked = editor.doubts.comments.get(answer.cell)
            cell = editor.points[editor.points["id"] == answer.cell]
            what = "the circled cell" if len(cell) else "a cell that you have removed"
            what = "this patch" if answer.cell == ON_PATCH else what
            text = f"The lead, on {what}: {answer.text}" + (
                f"\nYou wrote: {asked}" if asked else ""
            )
        self._context.canvas.markers("answer").show(xy_of(cell), _CIRCLE, size=_CIRCLE_SIZE)
        unread = len(self._unread())
        self.text.setText(text if len(text) <= _MOST_SHOWN else f"{text[:_MOST_SHOWN]}…")
        self.text.setToolTip(tooltip(text))
        self.text.setVisible(bool(text))
        self.next.setText(f"Read {counted(unread, 'new answer')}")
        self.next.setVisible(unread > 0)
        self.note.setVisible(bool(text or unread))

    def _read_file(self) -> Path:
        """On this computer, since an annotator's login writes nothing but their own points."""
        study, rater = self._workspace.study, self._workspace.editing
        assert study
        assert rater
        folder = platformdirs.user_data_path("napari-concord", appauthor=False) / "read-answers"
        return folder / f"{study.uuid}-{rater.id}.json"


def _read_answers(path: Path) -> set[str]:
    """If the file is lost, the answers only show as new once more."""
    with suppress(OSError, ValueError, LookupError, TypeError):
        stored = json.loads(path.read_bytes())
        if stored["version"] == _READ_VERSION:
            return set(stored["answers"])
    return set()


def _save_read_answers(path: Path, uuids: set[str]) -> None:
    with suppress(OSError, ConcordError):
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as draft:
            content = json.dumps({"version": _READ_VERSION, "answers": sorted(uuids)})
            draft.write_text(content, encoding="utf-8")
