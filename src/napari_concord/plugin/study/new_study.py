"""Making a study, in a file or on a server."""

from pathlib import Path

from qtpy.QtWidgets import QLineEdit

from napari_concord.api import study as library
from napari_concord.model.errors import ConcordError
from napari_concord.model.progress import Progress
from napari_concord.plugin import files, launch
from napari_concord.plugin.context import WindowContext
from napari_concord.plugin.dock_parts.form_dialog import FormDialog
from napari_concord.plugin.start.presets import PRESET_TITLES, described, typed_classes
from napari_concord.plugin.widgets import fields
from napari_concord.plugin.widgets.text import label
from napari_concord.store import Study
from napari_concord.store.creating import PRESETS
from napari_concord.store.database import STUDY_SUFFIX

_OWN = "own"
_CLASS_CHOICES = (
    ("Tumor, lymphocyte, other", "three"),
    *((title, preset) for preset, title in PRESET_TITLES.items()),
    ("The paper's six classes", "paper"),
    ("My own", _OWN),
    ("Those of the first import", None),
)


def _described(preset: str) -> str:
    if preset in PRESET_TITLES:
        return described(preset)
    classes, merges = PRESETS[preset]
    lines = []
    for each in classes:
        note = f", scored as {merges[each.name]}" if each.name in merges else ""
        lines.append(f"{each.name} ({each.code}){note}{'' if each.scored else ', not scored'}")
    return "\n".join(lines)


class NewStudyDialog(FormDialog):
    def __init__(self, context: WindowContext) -> None:
        super().__init__(context, "New study", "Create")
        home, form = files.home_of(context.workspace), self.form
        self.on_server = fields.choice(
            [("In a file", False), ("On a PostgreSQL server, for a team working at once", True)]
        )
        self.file = fields.PathField(
            lambda: files.choose_target(self, "New study", home / "study.concord"),
            "Choose where the study's file goes. Beside the images is best.",
        )
        self.file.edit.setPlaceholderText("best in the folder above the images")
        self.image_root = fields.PathField(
            lambda: files.choose_folder(self, "The folder that holds the images", home),
            "Choose the folder that holds the images. Each computer says where its copy is.",
        )
        self.classes = fields.choice(_CLASS_CHOICES)
        self.names = QLineEdit(placeholderText="tumor, lymphocyte, stroma")
        self.radius = fields.radius_field()
        self._preset = label()
        self._preset.setWordWrap(False)
        form.addRow("Keep it", self.on_server)
        form.addRow("File", self.file)
        self.server = fields.ServerFields(form)
        form.addRow("Images' folder", self.image_root)
        form.addRow("Classes", self.classes)
        form.addRow("", self._preset)
        form.addRow("Names", self.names)
        form.addRow("Match radius", self.radius)
        for box in (self.on_server, self.classes):
            box.currentIndexChanged.connect(self._arrange)
        self.submit = self._create
        self._arrange()
        self.file.edit.setFocus()

    def _arrange(self, *_: object) -> None:
        on_server, classes = self.on_server.currentData(), self.classes.currentData()
        self.form.setRowVisible(self.file, not on_server)
        for widget in (self.server.address, self.server.password, self.image_root):
            self.form.setRowVisible(widget, on_server)
        self.form.setRowVisible(self.names, classes == _OWN)
        self.form.setRowVisible(self._preset, classes in PRESETS)
        self._preset.setText(_described(classes) if classes in PRESETS else "")

    def _create(self) -> None:
        location: str | Path
        if self.on_server.currentData():
            location, root = self.server.url(), self.image_root.path()
            if not root.is_dir():
                raise ConcordError(f"There is no folder {root}.")
        else:
            location, root = files.with_suffix(self.file.path(), STUDY_SUFFIX), None
        preset, names, radius_um = self.classes.currentData(), [], self.radius.value()
        if preset == _OWN:
            preset, names = None, typed_classes(self.names.text())

        def create(_: Progress) -> None:
            with library.Study.create(location, names, radius_um=radius_um, preset=preset) as study:
                if root:
                    study.relink(root)

        self.run("Creating…", create, lambda _: self._show(location))

    def _show(self, location: str | Path) -> None:
        launch.show_study(self.context, Study(location))
        launch.show_dock(self.context, "Study")
