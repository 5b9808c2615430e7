"""A study's finished readings and its patches' outlines, as tables and for other tools."""

import os
from pathlib import Path

import pandas as pd

from napari_concord.api.arguments import Names, name_list
from napari_concord.api.points import editable_table
from napari_concord.api.reporting import current_progress, tell
from napari_concord.api.study_base import StudyBase
from napari_concord.model.errors import ConcordError
from napari_concord.model.messages import Message, Remedy
from napari_concord.model.outputs import check_output
from napari_concord.model.words import counted
from napari_concord.store import exporting
from napari_concord.store.groups import group_readings


class ExportActions(StudyBase):
    def points(self, *, raters: Names = (), round: int | None = None) -> pd.DataFrame:
        """The finished readings as a points table; by default of all raters and rounds."""
        readings = exporting.finished_readings(self._store, name_list(raters), round)
        return editable_table(exporting.annotations_of(self._store, readings).points)

    def export(
        self,
        path: str | os.PathLike[str],
        *,
        format: str | None = None,
        raters: Names = (),
        round: int | None = None,
        group: str | None = None,
        outlines: bool = False,
    ) -> str:
        """Write the finished readings, in the format that the suffix or `format` names.

        `group` is a conformity group, such as "p25-100". To a folder and with no `format`, it is
        written for training: images, points and a manifest. `outlines` writes the patches'
        rectangles and no points. Returns what was written, such as "12 readings".
        """
        store, target, progress = self._store, Path(path), current_progress()
        check_output(target)
        raters = name_list(raters)
        if group is not None and (raters or round or outlines):
            raise ConcordError(
                "A group chooses the readings itself.",
                Remedy("With --group, drop --rater, --round and --outlines.", "", about="group"),
            )
        if outlines:
            tell(*exporting.export_outlines(store, target, format))
            return "the outlines"
        if group is not None and not format and (target.is_dir() or not target.suffix):
            from napari_concord.experiment.export import export_group  # slow to import

            count = export_group(store, group, target, progress)
            return f"{counted(count, 'reading')}, the images and a manifest"
        readings = (
            group_readings(store, group)
            if group is not None
            else exporting.finished_readings(store, raters, round)
        )
        tell(*exporting.export_readings(store, readings, target, format, progress))
        if group is not None:
            advice = Remedy(
                "For the images and a manifest too, name a folder and no --format.",
                "For the images and a manifest too, choose “A folder of images and points”.",
            )
            tell(Message(advice))
        return counted(len(readings), "reading")
