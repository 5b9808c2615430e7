"""The form for a study's indices and its target."""

from collections.abc import Callable

from qtpy.QtWidgets import QLineEdit, QSpinBox

from napari_concord.model.indices import MAX_TARGET_CELLS, PRESETS, Index
from napari_concord.model.words import listed
from napari_concord.plugin.context import WindowContext
from napari_concord.plugin.dock_parts.form_dialog import FormDialog
from napari_concord.plugin.widgets import fields
from napari_concord.plugin.widgets.text import button, label, row
from napari_concord.store.indices import counts_by_name, indices_of

_INTRO = "An index is shown with the counts while marking, on a case's sheet and in the report."


class IndexDialog(FormDialog):
    """Adds, changes or removes one index. `done` is given a line that says what changed."""

    def __init__(self, context: WindowContext, done: Callable[[str], object]) -> None:
        super().__init__(context, "Indices", "Save", _INTRO)
        self._on_done, workspace = done, self.workspace
        self._own = indices_of(workspace.settings, workspace.classes)
        names = [index.name for index in self._own]
        self._presets = {key: p for key, p in PRESETS.items() if p.index.name not in names}
        self.which = fields.choice(
            [(name, position) for position, name in enumerate(names)]
            + [(f"Add: {preset.index.name}", key) for key, preset in self._presets.items()]
            + [("Add: a formula of your own", None)]
        )
        self.remove = button("Remove", self.bar.guarded(self._remove))
        self.remove.setAutoDefault(False)
        self.name = QLineEdit()
        self.formula = QLineEdit(placeholderText="a / (a + b), or a / 2 mm2")
        self.cut_off = QLineEdit(placeholderText="none, or such as 20%")
        self.target = QSpinBox(maximum=MAX_TARGET_CELLS, suffix=" cells", specialValueText="none")
        self.target.setSingleStep(100)
        self._about = label()
        choice = row(self.which, self.remove)
        choice.layout().setStretch(0, 1)
        self.form.addRow("Index", choice)
        self.form.addRow("Name", self.name)
        self.form.addRow("Formula", self.formula)
        self.form.addRow("Cut-off", self.cut_off)
        self.form.addRow("Target", self.target)
        self.form.addRow(self._about)
        self.which.currentIndexChanged.connect(self._fill)
        self.submit = self._save
        self._fill()

    def _existing(self) -> Index | None:
        chosen = self.which.currentData()
        return self._own[chosen] if isinstance(chosen, int) else None

    def _fill(self) -> None:
        workspace, preset = self.workspace, self._presets.get(self.which.currentData())
        classes = list(counts_by_name(workspace.classes, {}))
        index = preset.index_over(classes) if preset else self._existing()
        self.name.setText(index.name if index else "")
        self.formula.setText(index.formula if index else "")
        self.cut_off.setText(index.cut_off_text if index else "")
        self.target.setValue(
            workspace.settings.target_cells or (preset and preset.target_cells) or 0
        )
        self.remove.setEnabled(self._existing() is not None)
        self._lacking = [name for name in index.classes if name not in classes] if index else []
        added = f" Saving adds {listed(self._lacking)}." * bool(self._lacking)
        self._about.setText(f"Classes: {listed(classes, 12) or 'none'}.{added}")

    def _save(self) -> None:
        old, name, formula = self._existing(), self.name.text(), self.formula.text()
        target = self.target.value()
        if old or name.strip() or formula.strip():
            self.workspace.actions.set_index(
                name,
                formula,
                cut_off=self.cut_off.text(),
                replacing=old.name if old else None,
                new_classes=[each for each in self._lacking if each in formula],
            )
        if target != (self.workspace.settings.target_cells or 0):
            self.workspace.actions.set_target(target)
        self._finish("Saved.")

    def _remove(self) -> None:
        if old := self._existing():
            self.workspace.actions.remove_index(old.name)
            self._finish(f"Removed {old.name}.")

    def _finish(self, outcome: str) -> None:
        self.accept()
        self.workspace.refresh()
        self._on_done(outcome)
