"""Importing readings into a study, and taking an import back."""

from collections.abc import Mapping, Sequence
from dataclasses import astuple, replace
from typing import Any

import pandas as pd

from napari_concord.api.arguments import Names, Paths, chosen, name_list, path_list
from napari_concord.api.study_base import StudyBase
from napari_concord.api.transaction import all_or_nothing
from napari_concord.formats import ReadOptions
from napari_concord.formats.names import mapped
from napari_concord.model.annotations import Annotations
from napari_concord.model.entities import Kind
from napari_concord.model.progress import stage
from napari_concord.model.reporting import current_progress, tell
from napari_concord.store import import_log
from napari_concord.store.importing import (
    Existing,
    Imported,
    ImportOptions,
    import_annotations,
    read_for,
)
from napari_concord.store.placing import Completed


class ImportActions(StudyBase):
    def import_points(
        self,
        points: Paths | pd.DataFrame,
        *,
        rater: str | None = None,
        image: str | None = None,
        round: int | None = None,
        mpp: float | None = None,
        pattern: str | None = None,
        class_map: Mapping[str, str] | None = None,
        completed: str | None = None,
        existing: str = "refuse",
        **more: Any,
    ) -> int:
        """As `import_readings`, with any of its options. Returns the number of readings stored."""
        result = self.import_readings(
            points,
            rater=rater,
            image=image,
            round=round,
            mpp=mpp,
            pattern=pattern,
            class_map=class_map,
            completed=completed,
            existing=existing,
            **more,
        )
        tell(*[f"Imported {result}."] * bool(result.outside or result.kept))
        return result.new + result.replaced

    def import_readings(
        self,
        points: Paths | pd.DataFrame | Annotations,
        *,
        rater: str | None = None,
        image: str | None = None,
        round: int | None = None,
        mpp: float | None = None,
        pattern: str | None = None,
        format: str | None = None,
        columns: Mapping[str, str | Sequence[str]] | None = None,
        cell_class: str | None = None,
        units: str | None = None,
        sheet: str | None = None,
        allow_empty: bool = False,
        class_map: Mapping[str, str] | None = None,
        add_classes: bool = False,
        models: Names = (),
        references: Names = (),
        people: Names = (),
        assisted: bool = False,
        completed: str | None = None,
        existing: str = "refuse",
        dry_run: bool = False,
    ) -> Imported:
        """Import files or a points table, all or nothing, and say what came in.

        The options up to `class_map` are those of `read_points`. `completed` says which of a
        slide's patches each rater finished: "regions", "marked" or "all". `existing` is for a
        reading that the study has with other points: "refuse", "keep" or "replace". A `dry_run`
        saves nothing. A new rater is a person, with a vote, unless the files, `models` or
        `references` say otherwise. A notice asks about a name such as "ground truth", unless it is
        among `people`.

        The result counts the readings that were `new`, `replaced`, `unchanged` or `kept`, and has
        the `readings` and `points` of each rater.
        """
        options = ImportOptions(
            existing=chosen(Existing, existing, "existing"),
            completed=chosen(Completed, completed, "completed") if completed else None,
            add_classes=add_classes,
            kinds=dict.fromkeys(name_list(people), Kind.PERSON)
            | dict.fromkeys(name_list(models), Kind.MODEL)
            | dict.fromkeys(name_list(references), Kind.REFERENCE),
            assisted=assisted,
            dry_run=dry_run,
        )
        reading, storing = (stage(current_progress(), number, 2) for number in range(2))
        if isinstance(points, Annotations):  # a preview has read the files already
            classes = mapped(points.points["class"], class_map or {}, [])
            annotations = replace(points, points=points.points.assign(**{"class": classes}))
        else:
            about = ReadOptions(
                rater=rater,
                image=image,
                round=round,
                mpp=mpp,
                pattern=pattern,
                format=format,
                columns=columns or {},
                cell_class=cell_class,
                units=units,
                sheet=sheet,
                allow_empty=allow_empty,
                class_map=class_map or {},
            )
            given = points if isinstance(points, pd.DataFrame) else path_list(points)
            annotations = read_for(self._store, given, about, reading)
        # It is all or nothing by itself, and a dry run needs the transaction to be its own.
        result = import_annotations(self._store, annotations, options, storing)
        tell(*result.notices)
        return result

    def imports(self) -> pd.DataFrame:
        """The imports that were not undone, newest first: id, at_utc, actor, files, readings."""
        rows = map(astuple, import_log.past_imports(self._store))
        return pd.DataFrame(rows, columns=["id", "at_utc", "actor", "files", "readings"])

    def undo_import(self, import_id: int) -> None:
        """Drop the readings that an import made, and bring back those that it replaced.

        It is refused if any of them has been edited since.
        """
        with all_or_nothing(self._store):
            import_log.undo_import(self._store, int(import_id))
