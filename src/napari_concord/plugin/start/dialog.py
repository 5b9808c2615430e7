"""The one question between an image and marking it: what is counted?"""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from qtpy.QtWidgets import QLineEdit, QPushButton

from napari_concord.api.starting import earlier_studies, new_study_path, start_study
from napari_concord.model.entities import Patch
from napari_concord.model.errors import ConcordError
from napari_concord.model.names import checked_name
from napari_concord.model.person import given_name, person_name, remember_name
from napari_concord.model.progress import Progress
from napari_concord.plugin import launch, opening
from napari_concord.plugin.context import WindowContext
from napari_concord.plugin.dock_parts.form_dialog import FormDialog
from napari_concord.plugin.start.presets import PRESET_TITLES, described, typed_classes
from napari_concord.plugin.start.source import ImageSource
from napari_concord.plugin.widgets.fields import PixelSizeField
from napari_concord.plugin.widgets.text import button, label, path_label
from napari_concord.store import Study
from napari_concord.store.images import PixelSizeMissing

_CHOICE_STYLE = "text-align: left; padding: 7px 10px"
_TAUGHT = "Pre-fill knows breast H&E. For other cells or stains, it learns from your first fields."


class AnnotateImageDialog(FormDialog):
    """A click on a preset starts at once. `on_shown` follows, once the image is in a study."""

    def __init__(
        self, context: WindowContext, source: ImageSource, on_shown: Callable[[], object]
    ) -> None:
        super().__init__(context, "Annotate this image", "Start")
        self._source, self._on_shown, form = source, on_shown, self.form
        self.mpp = PixelSizeField("µm per pixel, such as 0.25; the image does not say")
        self.names = QLineEdit(placeholderText="tumor, stroma, immune")
        self.reader = QLineEdit(person_name())
        self._asks_mpp = not source.has_mpp
        form.addRow("Pixel size", self.mpp)
        form.setRowVisible(self.mpp, not source.has_mpp)
        self.earlier = [
            self._choice(f"Continue {path.name}", "Your earlier work", partial(self._go_on, path))
            for path in (earlier_studies(source.paths[0])[-1:] if source.paths else [])
        ]
        self.add = None
        if (study := self.workspace.study) and self.workspace.is_informal:
            self.add = self._choice("Add it to the open study", Path(study.label).name, self._add)
        form.addRow(label("What do you count?", bold=True))
        self.presets = {
            key: self._choice(title, described(key), partial(self._start, key))
            for key, title in PRESET_TITLES.items()
        }
        form.addRow("Your own classes", self.names)
        form.addRow("Your name", self.reader)
        form.addRow(label(_TAUGHT))
        form.addRow("Saved as you go in", path_label(self._place()))
        if not source.paths:
            form.addRow("", label("No file holds this image, so a copy is saved there too."))
        self.names.textChanged.connect(lambda text: self.ok.setEnabled(bool(text.strip())))
        self.ok.setEnabled(False)
        self.submit = partial(self._start, None)

    def _choice(self, title: str, detail: str, on_click: Callable[[], object]) -> QPushButton:
        widget = button(f"{title}\n{detail}", self.bar.guarded(on_click))
        widget.setStyleSheet(_CHOICE_STYLE)
        widget.setAutoDefault(False)
        widget.setMinimumWidth(1)
        self.form.addRow(widget)
        return widget

    def _place(self) -> Path:
        if self._source.paths:
            return new_study_path(self._source.paths[0])
        return self._source.copy_path().with_suffix(".concord")

    def _sizes(self) -> dict[str, Any]:
        asked = self.form.isRowVisible(self.mpp)
        if asked:
            self.mpp.setFocus()
        return {"mpp": self._source.mpp, "missing_mpp": self.mpp.required() if asked else None}

    def _with_files(self, use: Callable[[list[Path]], str]) -> None:
        """`use` runs in a worker, and returns the location of the study that now has the files."""
        source = self._source

        def work(_: Progress) -> str | PixelSizeMissing:
            copies = [] if source.paths else [source.write_copy()]
            try:
                return use([*source.paths, *copies])
            except ConcordError as error:
                for each in copies:
                    each.unlink()
                if isinstance(error, PixelSizeMissing) and not self._asks_mpp:
                    return error  # of a further image that was dropped with the first
                raise

        self.fields.setEnabled(False)
        self.bar.run("Starting…", work, self._on_done)

    def _start(self, preset: str | None) -> None:
        classes = [] if preset else typed_classes(self.names.text())
        sizes, name = self._sizes(), checked_name(self.reader.text(), "person")
        if not given_name():
            remember_name(name)

        def start(paths: list[Path]) -> str:
            with start_study(paths, classes, preset=preset, reader=name, **sizes) as study:
                return study.location

        self._with_files(start)

    def _add(self) -> None:
        sizes, actions = self._sizes(), self.workspace.actions

        def add(paths: list[Path]) -> str:
            actions.add_images(paths, **sizes)
            return actions.location

        self._with_files(add)

    def _go_on(self, path: Path) -> None:
        self.accept()
        opening.open_location(self.context, path)
        if self.workspace.study and self.workspace.study.location == str(path.resolve()):
            self._on_shown()

    def _on_done(self, outcome: str | PixelSizeMissing) -> None:
        if isinstance(outcome, PixelSizeMissing):
            self._asks_mpp = True
            self.form.setRowVisible(self.mpp, True)
            raise outcome
        name, workspace = self.reader.text(), self.workspace
        self.accept()
        with workspace.reporting():
            if workspace.study and workspace.study.location == outcome:
                workspace.refresh()
                workspace.show(self._added_patch(workspace.study))
            else:
                study = Study(outcome)
                launch.show_study(self.context, study, study.rater(name))
            self._on_shown()

    def _added_patch(self, study: Study) -> Patch:
        patches, first = study.patches(), self._source.paths[:1]
        own = [each for each in patches if first and each.image.name == first[0].name]
        return (own or patches)[-1]
