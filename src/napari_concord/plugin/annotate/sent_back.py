"""The lead's comment, on a reading that has come back for correction."""

from napari_concord.plugin.context import WindowContext
from napari_concord.plugin.dock_parts.slots import Slots
from napari_concord.plugin.widgets.text import label, tooltip
from napari_concord.store.sent_back import comment_on

_SHOWN = 300  # characters; the tooltip has them all


class SentBackNote:
    def __init__(self, context: WindowContext, slots: Slots) -> None:
        self._workspace = context.workspace
        self.note = label()
        self.note.setStyleSheet("QLabel { border-left: 4px solid #e09a00; padding-left: 4px }")
        self._shown_for: tuple[str, str] | None = None
        slots.note(self.note)
        self._show = context.guarded(self._follow)
        self._workspace.editor_changed.connect(self._show)
        self._workspace.edited.connect(self._show)
        self._show()

    def _follow(self, *_: object) -> None:
        """The log is read only when the reading or its state changes, and so not for a click."""
        editor = self._workspace.editor
        key = (editor.reading.uuid, editor.reading.state) if editor else ("", "")
        if key != self._shown_for:
            self._shown_for = key
            comment = comment_on(editor.study, editor.reading) if editor else ""
            cut = comment if len(comment) <= _SHOWN else f"{comment[:_SHOWN]}…"
            self.note.setText(f"Sent back to you: {cut}\nCorrect it, and Finish again.")
            self.note.setToolTip(tooltip(comment))
            self.note.setVisible(bool(comment))
