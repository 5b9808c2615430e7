"""The Classes tab. Each change is saved as it is made."""

from typing import Any

from qtpy.QtCore import QEvent, QObject
from qtpy.QtGui import QColor
from qtpy.QtWidgets import (
    QColorDialog,
    QLineEdit,
    QListWidget,
    QListWidgetItem,
    QWidget,
)
from superqt.utils import signals_blocked

from napari_concord.model.entities import CellClass
from napari_concord.model.errors import ConcordError, message_of
from napari_concord.plugin.context import WindowContext
from napari_concord.plugin.dock_parts.form_dialog import FormDialog
from napari_concord.plugin.dock_parts.job_bar import JobBar
from napari_concord.plugin.study.examples import Examples
from napari_concord.plugin.study.tab import StudyTab
from napari_concord.plugin.widgets import fields
from napari_concord.plugin.widgets.fields import fill_combo
from napari_concord.plugin.widgets.text import ring, row
from napari_concord.store.classes import CLASS_KEYS

_ITSELF, _NOT_SCORED = 0, -1  # no class has either id


class ClassesTab(StudyTab):
    def __init__(self, context: WindowContext, bar: JobBar) -> None:
        super().__init__(context, bar)
        self._shown: CellClass | None = None
        self.list = QListWidget()
        self.list.setMinimumHeight(70)
        self.list.currentRowChanged.connect(bar.guarded(self._on_chosen))
        self.add = self.button("Add a class…", self._add)
        self.merge = self.button("Merge into…", self._merge, "Reclassify all its points for good.")
        self.name, self.code = QLineEdit(), QLineEdit(placeholderText="such as CL:0000542")
        self.colour = self.button("Colour…", self._choose_colour)
        self.key = fields.choice([], "The key that chooses this class while annotating.")
        self.scored = fields.choice(
            [], "Scoring one class as another leaves its points as they are."
        )
        self.definition = fields.text_area("What annotators read", lines=4)
        self.definition.installEventFilter(self)
        self.examples = Examples(context, bar)
        self._details = QWidget()
        form = fields.form_layout(self._details)
        form.addRow("Name", row(self.name, self.colour))
        form.addRow("Key", self.key)
        form.addRow("Scored", self.scored)
        form.addRow("Cell Ontology", self.code)
        form.addRow("Definition", self.definition)
        form.addRow("Pictures", self.examples)
        self.body.addWidget(self.list, 1)
        self.body.addWidget(row(self.add, self.merge))
        self.body.addWidget(self._details)
        for edit in (self.name, self.code):
            edit.editingFinished.connect(self._save_texts)
        fields.ignore_wheel(self.key, self.scored)
        self.key.activated.connect(lambda _: self._save(key=self.key.currentData()))
        self.scored.activated.connect(lambda _: bar.guarded(self._save_scoring)())
        self.workspace.closing.connect(self._on_closing, priority=1)

    def set_active(self, active: bool) -> None:
        self._save_texts()
        super().set_active(active)
        self.examples.set_active(active)

    def refresh(self) -> None:
        classes = self.workspace.classes
        names = {each.id: each.name for each in classes}
        with signals_blocked(self.list):
            if self.list.count() != len(classes):
                self.list.clear()
                for _ in classes:
                    QListWidgetItem(self.list)
            for position, each in enumerate(classes):
                note = "" if each.scored else " (not scored)"
                note = f" (scored as {names[each.merged_into]})" if each.merged_into else note
                self.list.item(position).setText(f"{each.key or '–'}   {each.name}{note}")
                self.list.item(position).setIcon(ring(each.colour))
            shown_id = self._shown.id if self._shown else None
            self.list.setCurrentRow(list(names).index(shown_id) if shown_id in names else 0)
        self.merge.setEnabled(len(classes) > 1)
        self._details.setVisible(bool(classes))
        self._show(classes[self.list.currentRow()] if classes else None)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.FocusOut:
            self._save_texts()
        return False

    def _on_chosen(self, position: int) -> None:
        chosen_id = self.workspace.classes[position].id
        self._save_texts()
        self._show(next(each for each in self.workspace.classes if each.id == chosen_id))
        self.refresh()
        self.examples.refresh()

    def _show(self, shown: CellClass | None) -> None:
        # Another window's change must not wipe what is being typed here.
        typed = self._typed() if shown and self._shown and shown.id == self._shown.id else {}
        self._shown = shown
        if shown is None:
            return
        self.examples.cell_class = shown
        for name, write in (
            ("name", self.name.setText),
            ("code", self.code.setText),
            ("definition", self.definition.setPlainText),
        ):
            if name not in typed and name in self._typed():
                write(getattr(shown, name))
        self.colour.setIcon(ring(shown.colour))
        others = [each for each in self.workspace.classes if each.id != shown.id]
        taken = {each.key.upper() for each in others}
        keys = [key for key in dict.fromkeys([*CLASS_KEYS, shown.key]) if key and key not in taken]
        fill_combo(self.key, [("none", ""), *((key, key) for key in keys)], shown.key)
        targets = [(f"as {each.name}", each.id) for each in others if each.merged_into is None]
        scoring = [("as itself", _ITSELF), ("not at all", _NOT_SCORED), *targets]
        own = _ITSELF if shown.scored else _NOT_SCORED
        fill_combo(self.scored, scoring, shown.merged_into or own)

    def _typed(self) -> dict[str, str]:
        """The texts that differ from the shown class's."""
        texts = {
            "name": self.name.text().strip(),
            "code": self.code.text().strip(),
            "definition": self.definition.toPlainText().strip(),
        }
        return {name: text for name, text in texts.items() if text != getattr(self._shown, name)}

    def _save_texts(self) -> None:
        if self._shown and self.workspace.study:
            for name, text in self._typed().items():
                self._save(**{name: text})

    def _save(self, **changes: Any) -> None:
        assert self._shown
        try:
            self.workspace.actions.change_class(self._name_now(self._shown.id), **changes)
            self.changed()
        except ConcordError as error:
            self.bar.refuse(message_of(error))
            self.name.setText(self._shown.name)
            self._show(self._shown)

    def _name_now(self, class_id: int) -> str:
        """A class may just have been renamed, here or in another window."""
        for each in self.study.classes():
            if each.id == class_id:
                return each.name
        raise ConcordError("That class has been merged into another.")

    def _save_scoring(self) -> None:
        chosen = self.scored.currentData()
        if chosen > 0:
            self._save(scored_as=self._name_now(chosen))
        else:
            self._save(scored=chosen == _ITSELF)

    def _on_closing(self) -> None:
        self._save_texts()
        self._shown = None

    def _choose_colour(self) -> None:
        assert self._shown
        colour = QColorDialog.getColor(QColor(self._shown.colour), self, "Marker colour")
        if colour.isValid():
            self._save(colour=colour.name())

    def _add(self) -> None:
        dialog, name = FormDialog(self.context, "Add a class", "Add"), QLineEdit()
        dialog.form.addRow("Name", name)

        def finish(_: object) -> None:
            self.changed()
            self.list.setCurrentRow(self.list.count() - 1)

        def add() -> None:
            actions, typed = self.workspace.actions, name.text()
            dialog.run("Adding…", lambda _: actions.add_classes(typed), finish)

        dialog.submit = add
        dialog.open()

    def _merge(self) -> None:
        shown, actions = self._shown, self.workspace.actions
        assert shown
        intro = (
            f"Every point of '{shown.name}' takes the other class, and '{shown.name}' is removed. "
            "Only the backup that is made first can undo this. To only score two classes as one, "
            "use “Scored” instead."
        )
        dialog = FormDialog(self.context, "Merge classes", "Merge", intro)
        into = fields.choice((c.name, c.name) for c in self.workspace.classes if c.id != shown.id)
        dialog.form.addRow("Merge into", into)

        def merge() -> None:
            target = into.currentData()
            dialog.run(
                "Merging…",
                lambda _: actions.merge_classes(shown.name, target),
                lambda _: self.changed(f"Merged '{shown.name}' into '{target}'.", readings=True),
            )

        dialog.submit = merge
        dialog.open()
