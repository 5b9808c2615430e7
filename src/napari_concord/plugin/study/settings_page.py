"""The Settings tab: the terms of scoring, and the study's upkeep."""

from datetime import date
from functools import partial
from typing import Any

from qtpy.QtWidgets import QSpinBox
from superqt.utils import signals_blocked

from napari_concord.model.words import counted
from napari_concord.plugin import files
from napari_concord.plugin.context import WindowContext
from napari_concord.plugin.dock_parts.form_dialog import FormDialog
from napari_concord.plugin.dock_parts.index_dialog import IndexDialog
from napari_concord.plugin.dock_parts.job_bar import JobBar
from napari_concord.plugin.dock_parts.restore_dialog import RestoreDialog
from napari_concord.plugin.study.tab import StudyTab
from napari_concord.plugin.widgets import fields
from napari_concord.plugin.widgets.fields import fill_combo
from napari_concord.plugin.widgets.text import label, tooltip
from napari_concord.store.database import STUDY_SUFFIX
from napari_concord.store.indices import indices_of
from napari_concord.store.records import MAX_MARGIN_UM

_MOST_LISTED = 200


class SettingsPage(StudyTab):
    def __init__(self, context: WindowContext, bar: JobBar) -> None:
        super().__init__(context, bar)
        self.radius = fields.radius_field()
        self.anchor = fields.choice([], "The rater that the others are scored against.")
        self.quorum = QSpinBox(prefix="over ", suffix=" %", maximum=99, keyboardTracking=False)
        self.quorum.setToolTip(tooltip("The share of the raters that a consensus cell needs."))
        self.margin = QSpinBox(suffix=" µm", maximum=MAX_MARGIN_UM, keyboardTracking=False)
        self.margin.setToolTip(tooltip("The tissue that annotators see around a patch."))
        fields.ignore_wheel(self.radius, self.anchor, self.quorum, self.margin)
        save = bar.guarded(self._save)
        self.radius.valueChanged.connect(partial(save, "radius_um"))
        self.anchor.activated.connect(lambda _: save("anchor", self._anchor_name()))
        self.quorum.valueChanged.connect(lambda percent: save("quorum", percent / 100))
        self.margin.valueChanged.connect(lambda size: save("margin_um", float(size)))
        self.indices = self.button("Indices…", lambda: IndexDialog(context, bar.say).open())
        self._index_names = label()
        self.check = self.button("Check", self._check)
        self.relink = self.button("Find images…", self._relink)
        self.back_up = self.button("Back up…", self._back_up)
        self.restore = self.button("Restore…", self._restore)
        self.copy = self.button("Copy…", self._copy)
        self._copy_help = label()
        form = fields.form_layout()
        form.addRow("Match radius", self.radius)
        form.addRow("Anchor", self.anchor)
        form.addRow("Quorum", self.quorum)
        form.addRow("Margin", self.margin)
        self.indices.setMinimumWidth(110)
        form.addRow(self.indices, self._index_names)
        form.addRow(label("\nUpkeep", bold=True))
        for widget, text in (
            (self.check, label("Verify every reading and image file.")),
            (self.relink, label("After the images' folder has moved.")),
            (self.back_up, label("Safe while people work. Without images.")),
            (self.restore, label("Go back to a backup. A few are kept for you.")),
            (self.copy, self._copy_help),
        ):
            widget.setMinimumWidth(110)
            form.addRow(widget, text)
        self.body.addLayout(form)
        self.body.addStretch()

    def refresh(self) -> None:
        settings = self.workspace.settings
        values: dict[Any, float] = {
            self.radius: settings.radius_um,
            self.quorum: round(settings.quorum * 100),
            self.margin: round(settings.margin_um),
        }
        for box, value in values.items():
            if box.value() != value:
                with signals_blocked(box):
                    box.setValue(value)
        raters = fields.rater_items(self.workspace)
        fill_combo(self.anchor, [("Automatic", None), *raters], settings.anchor_id)
        names = ", ".join(index.name for index in indices_of(settings, self.workspace.classes))
        self._index_names.setText(names or "Such as Ki-67, or mitoses per 2 mm².")
        in_file = self.study.path is not None
        self._copy_help.setText("To a PostgreSQL server." if in_file else "To a file.")

    def _save(self, name: str, value: Any) -> None:
        self.workspace.actions.configure(**{name: value})
        self.changed("Saved.")

    def _anchor_name(self) -> str:
        rater = self.workspace.raters.get(self.anchor.currentData())
        return rater.name if rater else ""

    def _check(self) -> None:
        def finish(problems: list[str]) -> None:
            if problems:
                self.bar.refuse(f"{counted(len(problems), 'problem')}:", *problems[:_MOST_LISTED])
            else:
                self.bar.say("The study is whole.")

        actions = self.workspace.actions
        self.bar.run("Checking…", lambda _: actions.check(), finish)

    def _relink(self) -> None:
        workspace, actions = self.workspace, self.workspace.actions

        def finish(found: int) -> None:
            self.changed(f"Found {counted(found, 'image')}.")
            if self.study.path is None:  # its paths are as they were; only their root moved
                workspace.show(workspace.patch)

        if folder := files.choose_folder(
            self, "Where the images are now", files.home_of(workspace)
        ):
            self.bar.run("Searching…", lambda _: actions.relink(folder), finish)

    def _back_up(self) -> None:
        actions = self.workspace.actions
        name = f"{files.stem_of(self.workspace)}-{date.today()}{STUDY_SUFFIX}"
        if path := files.choose_target(self, "Back up", files.home_of(self.workspace) / name):
            outcome = f"Wrote {path}."
            self.bar.run(
                "Backing up…", lambda _: actions.back_up(path), lambda _: self.bar.say(outcome)
            )

    def _restore(self) -> None:
        def finish(outcome: str) -> None:
            self.workspace.revision = -1  # a damaged file's count of events says nothing
            self.changed(outcome, readings=True)

        RestoreDialog(self.context, self.workspace.actions, finish).open()

    def _copy(self) -> None:
        actions, name = self.workspace.actions, f"{files.stem_of(self.workspace)}{STUDY_SUFFIX}"

        def finish(_: object) -> None:
            self.bar.say("Copied the study. This window is still on the original.")

        if self.study.path:
            intro = "The database must exist, and be empty. The images stay where they are."
            dialog = FormDialog(self.context, "Copy to a server", "Copy", intro)
            server = fields.ServerFields(dialog.form)

            def submit() -> None:
                url = server.url()
                dialog.run("Copying…", lambda _: actions.copy(url), finish)

            dialog.submit = submit
            dialog.open()
        elif path := files.choose_target(self, "Copy", files.home_of(self.workspace) / name):
            self.bar.run("Copying…", lambda _: actions.copy(path), finish)
