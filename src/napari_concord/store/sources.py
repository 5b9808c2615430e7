"""Readings to score, from whatever the user names: a study, files of points or a DataFrame."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from napari_concord.formats import ReadOptions, check_table, read_annotations
from napari_concord.model.errors import ConcordError
from napari_concord.model.indices import Index
from napari_concord.model.progress import Progress, no_progress
from napari_concord.model.reading_set import ReadingSet
from napari_concord.store.caveats import caveats
from napari_concord.store.database import is_study
from napari_concord.store.decision_tables import DecisionRecord, decision_record
from napari_concord.store.decisions import left_out_notices
from napari_concord.store.exporting import finished_readings
from napari_concord.store.indexing import reading_set_of
from napari_concord.store.indices import indices_of
from napari_concord.store.qualification import pass_mark
from napari_concord.store.records import rejected_counts
from napari_concord.store.releases import version_notices
from napari_concord.store.study import Settings, Study

Source: TypeAlias = str | Path | Study | pd.DataFrame


@dataclass(frozen=True)
class Loaded:
    """`settings` and `anchor` are the study's, to use unless the user gives others."""

    readings: ReadingSet
    settings: Settings = field(default_factory=Settings)
    anchor: str | None = None
    notices: list[str] = field(default_factory=list)
    study_location: str | None = None
    indices: list[Index] = field(default_factory=list)
    decisions: DecisionRecord | None = None  # None until the lead has made one
    pass_mark: float | None = None


def load_readings(
    sources: Source | Sequence[str | Path],
    options: ReadOptions | None = None,
    progress: Progress = no_progress,
    *,
    for_counts: bool = False,
) -> Loaded:
    """One study, or any number of files. `options.mpp` sizes the pixels of files only.

    Counts take every finished reading, not only those to compare, and need no pixel size.
    """
    options = options or ReadOptions()
    if isinstance(sources, Study):
        return _from_study(sources, options, progress, for_counts)
    if isinstance(sources, pd.DataFrame):
        annotations = check_table(sources, options)
    else:
        paths = [sources] if isinstance(sources, str | Path) else list(sources)
        if any(map(is_study, paths)):
            if len(paths) > 1:
                raise ConcordError("Name one study alone, or only files of points.")
            with Study(paths[0]) as study:
                return _from_study(study, options, progress, for_counts)
        annotations = read_annotations(paths, options, progress)
    readings = ReadingSet.from_table(annotations.points, options.mpp, sized=not for_counts)
    return Loaded(readings, notices=annotations.notices)


def _from_study(study: Study, options: ReadOptions, progress: Progress, for_counts: bool) -> Loaded:
    unused = "A study knows its pixel sizes, so the one given was not used."
    notices = [*[unused] * (options.mpp is not None), *caveats(study), *version_notices(study)]
    if for_counts:
        notices += left_out_notices(study, rejected_counts())
    readings = reading_set_of(study, finished_readings(study) if for_counts else None, progress)
    settings = study.settings
    indices = indices_of(settings, study.classes())
    return Loaded(
        *(readings, settings, study.anchor_name(), notices, study.location, indices),
        *(decision_record(study), pass_mark(study)),
    )
