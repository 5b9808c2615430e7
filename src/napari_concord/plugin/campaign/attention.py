"""What waits for the lead's decision: readings in conflict, and patches flagged as unusable."""

import pandas as pd

from napari_concord.api.study import Study
from napari_concord.campaign.conflicts import Conflict, Version
from napari_concord.campaign.status import CampaignStatus, Flag
from napari_concord.model.points import xy_of
from napari_concord.plugin.campaign.section import CampaignSection, fit
from napari_concord.plugin.context import WindowContext
from napari_concord.plugin.widgets.table import FrameTable
from napari_concord.plugin.widgets.text import button, label

_CHOSEN, _OTHER = "chosen version", "other version"


class ConflictsSection(CampaignSection):
    def __init__(self, context: WindowContext) -> None:
        super().__init__(context)
        self._versions: dict[object, tuple[Conflict, Version]] = {}  # by head
        self.table = FrameTable()
        self.table.chosen.connect(context.guarded(self._show_version))
        self.keep_button = button("Keep this version", self._keep, "The other stays in the log.")
        self.form.addRow(
            label(
                "These readings were edited in two places. Click a version to see it as rings, "
                "with the other as squares. The ticked one counts until you choose."
            )
        )
        self.form.addRow(self.table)
        self.form.addRow(self.keep_button)

    def show_status(self, status: CampaignStatus) -> None:
        self._versions = {v.head: (each, v) for each in status.conflicts for v in each.versions}
        rows = [
            (
                ("✓ " if version is each.versions[0] else "")
                + self.workspace.rater_name(each.rater.name),
                *(len(version.points), version.state.value, version.source),
                *(f"{version.at_utc.astimezone():%d %b %H:%M}", each.patch.name),
            )
            for each, version in self._versions.values()
        ]
        columns = ["Rater", "Cells", "State", "From", "Edited", "Patch"]
        self.table.set_frame(pd.DataFrame(rows, list(self._versions), columns))
        fit(self.table, 6)
        self.keep_button.setEnabled(self.table.current in self._versions)
        if self.table.current is not None and self.table.current not in self._versions:
            self.put_away()

    def put_away(self) -> None:
        """Take the versions off the canvas."""
        self.table.select(None)
        self.keep_button.setEnabled(False)
        for name in (_CHOSEN, _OTHER):
            markers = self.context.canvas.markers(name)
            markers.clear()
            markers.remove()

    def _show_version(self, head: str) -> None:
        conflict, chosen = self._versions[head]
        if self.workspace.patch != conflict.patch:
            self.workspace.show(conflict.patch)
        other = next(each for each in conflict.versions if each is not chosen)
        colours = {each.id: each.colour for each in self.workspace.classes}
        for name, version, symbol, size in (
            (_OTHER, other, "square", 1.5),
            (_CHOSEN, chosen, "disc", 1.0),
        ):
            shades = [colours[each] for each in version.points["class_id"].tolist()]
            self.context.canvas.markers(name).show(xy_of(version.points), shades, symbol, size)
        self.keep_button.setEnabled(True)

    def _keep(self) -> None:
        _, version = self._versions[self.table.current]

        def work(study: Study) -> str:
            study.campaign.keep_versions(version.id)
            return ""

        self.run("Saving…", work)


class FlagsSection(CampaignSection):
    def __init__(self, context: WindowContext) -> None:
        super().__init__(context)
        self._flags: list[Flag] = []
        self.table = FrameTable()
        self.table.chosen.connect(context.guarded(self._show_patch))
        self.exclude_button = button(
            "Exclude patch", self._exclude, "It leaves all queues and scores."
        )
        self.form.addRow(self.table)
        self.form.addRow(self.exclude_button)

    def show_status(self, status: CampaignStatus) -> None:
        if status.flags != self._flags:
            self._flags = status.flags
            self.table.select(None)
        name = self.workspace.rater_name
        rows = [(flag.reason, name(flag.rater), flag.patch) for flag in self._flags]
        self.table.set_frame(pd.DataFrame(rows, columns=["Reason", "Rater", "Patch"]))
        fit(self.table, 5)
        self.exclude_button.setEnabled(self.table.current is not None)

    def _show_patch(self, position: int) -> None:
        self.exclude_button.setEnabled(True)
        if study := self.workspace.study:
            self.workspace.show(study.patch(self._flags[position].patch))

    def _exclude(self) -> None:
        if isinstance(position := self.table.current, int):
            names = [self._flags[position].patch]
            self.run(
                "Excluding…",
                lambda study: f"Excluded {study.change_patches(names, excluded=True)} patch.",
            )
