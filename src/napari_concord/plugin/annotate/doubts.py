"""Marking a cell as unsure, and commenting on a cell or the patch."""

import numpy as np
from qtpy.QtWidgets import QLineEdit

from napari_concord.model.doubts import MAX_TEXT_LENGTH, ON_PATCH, Doubts
from napari_concord.model.errors import ConcordError
from napari_concord.model.points import Points, new_points, xy_of
from napari_concord.plugin.annotate.answers import Answers
from napari_concord.plugin.annotate.marking import Marking
from napari_concord.plugin.annotate.navigator import QueueNavigator
from napari_concord.plugin.canvas.modes import XY, Action
from napari_concord.plugin.context import WindowContext
from napari_concord.plugin.dock_parts.form_dialog import FormDialog
from napari_concord.plugin.dock_parts.slots import Slots
from napari_concord.plugin.doubts.marks import show_doubts
from napari_concord.plugin.widgets.text import button
from napari_concord.store.changes import Change
from napari_concord.store.editor import Editor

_TIP = "On this patch, or on one lassoed cell. With the key, on the cell under the cursor."


class AnnotatorDoubts:
    def __init__(
        self, context: WindowContext, slots: Slots, marking: Marking, navigator: QueueNavigator
    ) -> None:
        self._context, self._workspace, self._marking = context, context.workspace, marking
        self._doubts: Doubts | None = None  # as last drawn
        self._cells: set[int] = set()  # that have a doubt or an answer
        self._drawn: Points = new_points()
        self._hovered: int | None = None
        self.answers = Answers(context, slots, navigator)
        self.comment_button = button("Comment…", context.guarded(self.comment), _TIP)
        slots.tool(self.comment_button)
        slots.keys(
            Action("annotate.unsure", "Unsure, or sure again", ("Z", "?"), self.switch_unsure),
            Action("annotate.comment", "Comment", ("Shift+C",), self.comment),
            Action("annotate.hide", "Hide the chosen class", ("Shift+H",), marking.switch_hidden),
        )
        self.answers.loaded.connect(self._draw)
        self._workspace.editor_changed.connect(self._draw)
        self._workspace.edited.connect(self._on_edited)
        context.canvas.raters.hidden_changed.connect(self._draw)
        context.canvas.view.settled.connect(self._on_settled)  # a large reading is drawn in part
        context.mouse.hovered.connect(self._on_hovered)
        self._draw()

    def switch_unsure(self) -> None:
        """The lassoed cells, or else the one under the cursor."""
        if editor := self._workspace.editor:
            ids = self._marking.own_targets()["id"]
            if len(ids):
                editor.set_unsure(ids, not editor.doubts.unsure.issuperset(ids.tolist()))
            else:
                self._workspace.hint.emit(
                    "Point at a cell that you have marked, and press it again."
                )

    def comment(self) -> None:
        if editor := self._workspace.editor:
            ids = self._marking.own_targets()["id"].tolist()
            if len(ids) > 1:
                self._workspace.hint.emit("A comment goes on one cell. Drop the lasso first.")
            else:
                CommentDialog(self._context, editor, ids[0] if ids else ON_PATCH).open()

    def _on_edited(self, change: Change) -> None:
        editor = self._workspace.editor
        if editor and editor.doubts is not self._doubts:
            self._draw()
        elif self._cells:
            touched = np.concatenate([change.removed["id"], change.added["id"]])
            if not self._cells.isdisjoint(touched.tolist()):
                self._draw()

    def _on_settled(self) -> None:
        if self._cells:
            self._draw()

    def _draw(self) -> None:
        editor = self._workspace.editor
        self._doubts = doubts = editor.doubts if editor else Doubts()
        uuid = editor.reading.uuid if editor else ""
        answered = {cell for reading, cell in self.answers.replies if reading == uuid}
        self._cells = (doubts.cells | answered) - {ON_PATCH}
        if self._cells or len(self._drawn):
            points = self._context.canvas.raters.editable
            self._drawn = points[np.isin(points["id"], list(self._cells))]
            ids = self._drawn["id"].tolist()
            flags = ([i in own for i in ids] for own in (doubts.unsure, doubts.comments, answered))
            show_doubts(self._context.canvas.markers("doubts"), xy_of(self._drawn), *flags)
        self.comment_button.setEnabled(editor is not None)
        self.comment_button.setText("Comment •" if ON_PATCH in doubts.comments else "Comment…")

    def _on_hovered(self, xy: XY | None) -> None:
        editor = self._workspace.editor
        if xy is None or editor is None or not len(self._drawn):
            return
        cell = next(iter(self._marking.nearest(self._drawn, xy)["id"].tolist()), None)
        if cell is not None and cell != self._hovered:
            comment = editor.doubts.comments.get(cell)
            reply = self.answers.replies.get((editor.reading.uuid, cell))
            said = [f"“{comment}”"] * bool(comment) + ([f"The lead: {reply.text}"] if reply else [])
            if said:
                self._workspace.hint.emit(" ".join(said))
        self._hovered = cell


class CommentDialog(FormDialog):
    def __init__(self, context: WindowContext, editor: Editor, cell: int) -> None:
        title = f"Comment on this {'patch' if cell == ON_PATCH else 'cell'}"
        super().__init__(context, title, "Save", f"{title}. An empty one is taken away.")
        self._editor, self._cell = editor, cell
        earlier = " ".join(editor.doubts.comments.get(cell, "").splitlines())
        self.text = QLineEdit(earlier, maxLength=MAX_TEXT_LENGTH)
        self.form.addRow(self.text)
        self.submit = self._save

    def _save(self) -> None:
        editor = self.workspace.editor
        if editor is None or editor.reading.uuid != self._editor.reading.uuid:
            raise ConcordError("That patch is no longer open.")
        editor.comment(self.text.text(), self._cell)
        self.accept()
