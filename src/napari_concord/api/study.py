"""A study, for scripts."""

import os
from collections.abc import Mapping
from typing import Self

import pandas as pd

from napari_concord.api.arguments import Names, Paths, chosen, name_list, path_list
from napari_concord.api.points import plain_table
from napari_concord.api.reporting import tell
from napari_concord.api.study_base import Source as Source
from napari_concord.api.study_base import StudyBase
from napari_concord.api.study_base import internal_source as internal_source
from napari_concord.formats import ReadOptions
from napari_concord.model.entities import PatchSet
from napari_concord.model.units import DEFAULT_RADIUS_UM
from napari_concord.store import exporting, importing
from napari_concord.store import study as stored
from napari_concord.store.creating import create_study
from napari_concord.store.images import add_images
from napari_concord.store.placing import Completed


class Study(StudyBase):
    """An open study: a .concord file, or a postgresql:// URL. Use it in a `with` block."""

    def __init__(self, location: str | os.PathLike[str]) -> None:
        self._store = stored.Study(os.fspath(location))

    @classmethod
    def create(
        cls,
        location: str | os.PathLike[str],
        classes: Names = (),
        *,
        radius_um: float = DEFAULT_RADIUS_UM,
    ) -> Self:
        """Make a study and open it. With no classes, it takes those of its first import."""
        create_study(os.fspath(location), name_list(classes), radius_um=radius_um).close()
        return cls(location)

    def __repr__(self) -> str:
        return f"Study({self._store.location!r})"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        """Let go of the file or the server. Everything is already saved."""
        self._store.close()

    def add_images(self, paths: Paths, *, mpp: float | None = None, set: str | None = None) -> int:
        """Add images, folders or image lists, all or none. Returns the number of new patches."""
        its_set = chosen(PatchSet, set, "set") if set else None
        added = add_images(self._store, path_list(paths), mpp=mpp, set=its_set)
        tell(*added.notices)
        return added.patches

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
    ) -> int:
        """Import files or a points table, all or nothing. Returns the number of readings stored.

        `completed` says which of a slide's patches each rater finished: "regions", "marked" or
        "all". `existing` is for a reading that the study has with other points: "refuse", "keep"
        or "replace".
        """
        options = importing.ImportOptions(
            existing=chosen(importing.Existing, existing, "existing"),
            completed=chosen(Completed, completed, "completed") if completed else None,
        )
        reading = ReadOptions(
            rater=rater,
            image=image,
            round=round,
            mpp=mpp,
            pattern=pattern,
            class_map=class_map or {},
        )
        given = points if isinstance(points, pd.DataFrame) else path_list(points)
        annotations = importing.read_for(self._store, given, reading)
        result = importing.import_annotations(self._store, annotations, options)
        tell(*result.notices, *[f"Imported {result}."] * bool(result.outside or result.kept))
        return result.new + result.replaced

    def points(self, *, raters: Names = (), round: int | None = None) -> pd.DataFrame:
        """The finished readings as a points table; by default of all raters and rounds."""
        readings = exporting.finished_readings(self._store, name_list(raters), round)
        return plain_table(exporting.annotations_of(self._store, readings).points)

    def patches(self) -> pd.DataFrame:
        """One row a patch: patch, image, x, y, width, height, set, slide, patient, attributes."""
        columns = ["patch", "image", "x", "y", "width", "height", "set", "slide", "patient"]
        rows = [
            (
                *(p.name, p.image.name, p.x, p.y, p.width, p.height, p.set and p.set.value),
                *(p.image.slide, p.image.patient, dict(p.attributes)),
            )
            for p in self._store.patches()
        ]
        return pd.DataFrame(rows, columns=[*columns, "attributes"])


def around(store: stored.Study) -> Study:
    """The actions on a study that is already open, as in a window."""
    study = object.__new__(Study)
    study._store = store
    return study
