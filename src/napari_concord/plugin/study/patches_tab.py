"""The Patches tab: adding images, cutting patches from them, and sorting those into sets."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
from qtpy.QtCore import QItemSelectionModel, Qt
from qtpy.QtWidgets import QAbstractItemView, QHeaderView, QLineEdit

from napari_concord.api.arguments import NO_SET
from napari_concord.api.images import NewPatchCount
from napari_concord.api.patches import InAnotherSet
from napari_concord.model.entities import Image, PatchSet
from napari_concord.model.progress import Progress
from napari_concord.model.words import counted, listed
from napari_concord.plugin import files
from napari_concord.plugin.context import WindowContext
from napari_concord.plugin.dock_parts.job_bar import JobBar
from napari_concord.plugin.study.drawing import Drawing
from napari_concord.plugin.study.patch_dialogs import PixelSizeDialog, SampleDialog
from napari_concord.plugin.study.tab import StudyTab
from napari_concord.plugin.widgets import fields
from napari_concord.plugin.widgets.table import FrameTable
from napari_concord.plugin.widgets.text import confirm, label, row
from napari_concord.slides.opening import IMAGE_SUFFIXES
from napari_concord.store.images import PixelSizeMissing
from napari_concord.store.study import batches
from napari_concord.store.tallies import patch_tally

_TIPS = {"Read": "People who finished it", "µm/px": "The image's pixel size"}


def _rows(tally: pd.DataFrame) -> pd.DataFrame:
    note = pd.Series("", tally.index).mask(tally["path"].isna(), "no picture")
    note = note.mask(tally["exposed"] == 1, "exposed").mask(tally["excluded"] == 1, "excluded")
    columns = {"Patch": tally["name"], "Set": tally["set"].fillna(""), "Read": tally["people"]}
    return pd.DataFrame({**columns, "µm/px": tally["mpp_x"], "Note": note})


class PatchesTab(StudyTab):
    def __init__(self, context: WindowContext, bar: JobBar) -> None:
        super().__init__(context, bar)
        self._job = context.job()
        self._tally: pd.DataFrame | None = None
        self.add = self.menu_button(
            "Add images", {"Files or a list…": self._add_files, "A folder…": self._add_folder}
        )
        self.sample = self.button("Sample…", self._sample, "Cut patches from each slide's tissue.")
        self.drawing = Drawing(context)
        self.whole = self.button("Whole slide", self.drawing.fit_slide, "Zoom out to the slide.")
        self.summary = label()
        self.search = QLineEdit(
            placeholderText="Find by name, set or note", clearButtonEnabled=True
        )
        self.search.textChanged.connect(self._fill)
        self.table = FrameTable()
        self.table.setSelectionMode(QAbstractItemView.SelectionMode.ExtendedSelection)
        self.table.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        # Sharing the table's, the header asks of every selected row whether its column is too.
        self.table.horizontalHeader().setSelectionModel(QItemSelectionModel(self.table.model()))
        self.table.chosen.connect(bar.guarded(self._go_to))
        self.table.selectionModel().selectionChanged.connect(self._offer_actions)
        sets = {each.value: partial(self._put_in, each.value) for each in PatchSet}
        self.set = self.menu_button("Set", sets | {fields.NO_SET: partial(self._put_in, NO_SET)})
        self.exclude = self.button(
            "Exclude", self._exclude, "Leave out of queues, scores and exports. Readings are kept."
        )
        self.pixel_size = self.button("Pixel size…", self._correct_pixel_size)
        self.remove = self.button("Remove", self._remove, "Only patches that nobody has begun.")
        self._actions = row(self.set, self.exclude, self.pixel_size, self.remove)
        self.body.addWidget(row(self.add, self.sample, self.drawing.toggle, self.whole))
        for widget in (self.drawing, self.summary, self.search, self.table, self._actions):
            self.body.addWidget(widget, int(widget is self.table))
        self.take_drops(self.add_paths)
        self.workspace.closing.connect(self._forget)
        self.workspace.patch_shown.connect(self._mark_shown)
        self._offer_actions()

    def set_active(self, active: bool) -> None:
        super().set_active(active)
        self.drawing.set_active(active)
        self._mark_shown()

    def refresh(self) -> None:
        study = self.study
        self._job.start(lambda _: patch_tally(study), self._on_loaded)

    def add_paths(self, paths: Sequence[Path]) -> None:
        """Add images, folders and lists, asking for a pixel size if some have none."""
        add = partial(self.workspace.actions.add_images, paths)

        def attempt(_: Progress) -> NewPatchCount | PixelSizeMissing:
            try:
                return add()
            except PixelSizeMissing as missing:
                return missing

        def finish(outcome: NewPatchCount | PixelSizeMissing) -> None:
            if isinstance(outcome, NewPatchCount):
                self.changed(f"Added {outcome.summary}.")
                if self.workspace.patch is None and (images := self.study.images()):
                    self.workspace.show(next(iter(self.study.patches(image_id=images[0].id)), None))
                return
            intro = (
                f"No believable pixel size is stated by {counted(len(outcome.names), 'image')}: "
                f"{listed((Path(name).name for name in outcome.names), 5)}.\n\n"
                "It sets how far apart two points may be and match, so it is never guessed. "
                "Images that state their own size keep it."
            )
            PixelSizeDialog(
                self.context, intro, "Add", lambda mpp: add(missing_mpp=mpp), finish
            ).open()

        if paths:
            self.bar.run("Adding images…", attempt, finish)

    def _add_files(self) -> None:
        kinds = {"Images, slides and lists": (*IMAGE_SUFFIXES, ".csv", ".tsv", ".txt")}
        self.add_paths(files.choose_files(self, "Add images", files.home_of(self.workspace), kinds))

    def _add_folder(self) -> None:
        if folder := files.choose_folder(self, "Add images", files.home_of(self.workspace)):
            self.add_paths([folder])

    def _sample(self) -> None:
        def finish(added: pd.DataFrame) -> None:
            slides = added["image"].nunique()
            self.changed(f"Added {counted(len(added), 'patch')} on {counted(slides, 'slide')}.")
            if len(added):
                self.workspace.show(self.study.patch(added["patch"].iloc[0]))
                self.drawing.fit_slide()

        pictured = [image.name for image in self._selected_images() if image.path]
        SampleDialog(self.context, pictured, finish).open()

    def _forget(self) -> None:
        self._tally = None
        self.search.clear()
        self.table.set_frame(pd.DataFrame())

    def _on_loaded(self, tally: pd.DataFrame) -> None:
        if self._tally is not None and tally.equals(self._tally):
            return
        self._tally = tally
        kept = tally[tally["excluded"] == 0]
        sizes = [f"{count:,} {name}" for name, count in kept["set"].value_counts().items()]
        sizes += [f"{len(tally) - len(kept):,} excluded"] * (len(kept) < len(tally))
        counts = (
            f"{counted(len(tally), 'patch')} on {counted(tally['image_id'].nunique(), 'image')}"
        )
        self.summary.setText(
            f"{counts}{': ' * bool(sizes)}{', '.join(sizes)}."
            if len(tally)
            else "Add slides or images, or drop them here. The study keeps only their paths."
        )
        self.sample.setEnabled(bool(tally["path"].notna().any()))
        self._fill()

    def _fill(self, *_: object) -> None:
        if self._tally is None:
            return
        rows = _rows(self._tally)
        if len(rows) and (wanted := self.search.text().strip()):
            text = rows["Patch"] + "\n" + self._tally["image"] + "\n" + rows["Set"] + "\n"
            rows = rows[(text + rows["Note"]).str.contains(wanted, case=False, regex=False)]
        self.table.set_frame(rows, header_tips=_TIPS)
        header = self.table.horizontalHeader()
        header.setStretchLastSection(False)
        header.setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        header.setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        self.table.setColumnHidden(rows.columns.size - 1, not rows["Note"].any())
        self._offer_actions()

    def _mark_shown(self) -> None:
        patch = self.workspace.patch
        self.whole.setEnabled(bool(patch and patch.image.path))
        if self.active and (patch and patch.id) != self.table.current:
            self.table.select(patch.id if patch else None)

    def _go_to(self, patch_id: int) -> None:
        if self._selected() == [patch_id]:
            self.workspace.show(self.study.patch(patch_id))

    def _selected(self) -> list[int]:
        index = self.table.frame.index
        spans: Any = self.table.selectionModel().selection()  # its stub omits that it iterates
        return list({key: 0 for s in spans for key in index[s.top() : s.bottom() + 1].tolist()})

    def _selected_column(self, name: str) -> pd.Series:
        return pd.Series() if self._tally is None else self._tally[name].reindex(self._selected())

    def _selected_images(self) -> list[Image]:
        one_each = self._selected_column("image_id").drop_duplicates().index.tolist()
        found = (self.study.patches(with_excluded=True, id=ids) for ids in batches(one_each))
        return [patch.image for patches in found for patch in patches]

    def _offer_actions(self, *_: object) -> None:
        excluded = self._selected_column("excluded")
        self._actions.setEnabled(len(excluded) > 0)
        self.exclude.setText("Include" if len(excluded) and excluded.all() else "Exclude")

    def _put_in(self, patch_set: str) -> None:
        names = self._selected_column("name").tolist()
        change = partial(self.workspace.actions.change_patches, names, set=patch_set)

        def attempt(_: Progress) -> int | InAnotherSet:
            try:
                return change()
            except InAnotherSet as refusal:
                return refusal

        def finish(outcome: int | InAnotherSet) -> None:
            if isinstance(outcome, int):
                where = fields.NO_SET if patch_set == NO_SET else patch_set
                self.changed(f"Put {counted(outcome, 'patch')} in {where}.", readings=True)
            elif confirm(self, f"{outcome.cause} This cannot be undone.", "Move them"):
                self.bar.run("Saving…", lambda _: change(replace_set=True), finish)

        self.bar.run("Saving…", attempt, finish)

    def _exclude(self) -> None:
        actions, names = self.workspace.actions, self._selected_column("name").tolist()
        excluded = not self._selected_column("excluded").all()
        outcome = "Excluded {}." if excluded else "Included {} again."
        self.bar.run(
            "Saving…",
            lambda _: actions.change_patches(names, excluded=excluded),
            lambda count: self.changed(outcome.format(counted(count, "patch")), readings=True),
        )

    def _remove(self) -> None:
        actions, names = self.workspace.actions, self._selected_column("name").tolist()
        question = (
            f"Remove {counted(len(names), 'patch')}? "
            "A whole image leaves the study; its file stays."
        )
        if confirm(self, question, "Remove"):
            self.bar.run(
                "Removing…",
                lambda _: actions.remove_patches(names),
                lambda count: self.changed(f"Removed {counted(count, 'patch')}.", readings=True),
            )

    def _correct_pixel_size(self) -> None:
        actions, images = self.workspace.actions, self._selected_images()
        sizes = listed(sorted({f"{image.mpp_x:g}" for image in images}), 3).replace("'", "")
        intro = (
            f"The pixel size of {listed((image.name for image in images), 3)} is now {sizes} µm. "
            "Points stay on their pixels, and every patch there is scored anew."
        )
        PixelSizeDialog(
            *(self.context, intro, "Correct"),
            lambda mpp: actions.set_pixel_size([image.name for image in images], mpp),
            lambda _: self.changed(f"Corrected the pixel size of {counted(len(images), 'image')}."),
        ).open()
