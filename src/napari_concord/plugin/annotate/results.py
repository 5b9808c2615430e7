"""The one button by which the work on a packet goes back to the study's lead."""

from pathlib import Path

import platformdirs
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QWidget

from napari_concord.campaign.opened_packet import (
    is_packet_study,
    results_name,
    unsent,
)
from napari_concord.model.words import counted
from napari_concord.plugin.context import WindowContext
from napari_concord.plugin.dock_parts.job_bar import JobBar
from napari_concord.plugin.files import choose_target
from napari_concord.plugin.widgets.text import button, stack_in
from napari_concord.store.handouts import DONE

_TIP = "Write one small file with all your work so far, to send to the study's lead."


class SaveResults(QWidget):
    """Shown only in an opened packet."""

    def __init__(self, context: WindowContext) -> None:
        super().__init__()
        self.in_packet = False
        self._workspace = context.workspace
        self._folder = platformdirs.user_documents_path()
        self.button = button("Save results", context.guarded(self._choose), _TIP)
        self.button.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.bar = JobBar(context)
        stack_in(self, self.button, self.bar)
        context.workspace.opened.connect(self._on_opened)
        context.workspace.editor_changed.connect(self._count)
        context.workspace.edited.connect(self._on_edited)
        self._on_opened()

    def save(self, path: Path) -> None:
        campaign = self._workspace.actions.campaign
        self._folder = path.parent

        def on_done(patches: int) -> None:
            self._count()
            self.bar.say(
                f"Saved {path}, with {counted(patches, 'patch')}. Send it to the study's lead."
            )

        self.bar.run("Saving…", lambda _: campaign.save_results(path), on_done)

    def _choose(self) -> None:
        study = self._workspace.study
        assert study
        if path := choose_target(self, "Save results", self._folder / results_name(study)):
            self.save(path)

    def _on_opened(self) -> None:
        study = self._workspace.study
        self.in_packet = study is not None and is_packet_study(study)
        self.setHidden(not self.in_packet)
        self.bar.say("")
        self._count()

    def _on_edited(self) -> None:
        editor = self._workspace.editor
        if editor and editor.reading.state in DONE:
            self._count()

    def _count(self) -> None:
        if self.in_packet and self._workspace.study:
            count = unsent(self._workspace.study)
            self.button.setText(f"Save results  ({counted(count, 'patch')} unsent)")
            if count and not self.bar.job.running:
                self.bar.say("")  # the file that it names is no longer the whole of the work
