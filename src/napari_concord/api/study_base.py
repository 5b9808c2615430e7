"""What the subjects of a `Study` share: the open store."""

from pathlib import Path
from typing import TypeAlias

import pandas as pd

from napari_concord.api.arguments import Paths, path_list
from napari_concord.store import sources
from napari_concord.store import study as stored


class StudyBase:
    """Each subject's actions are the methods of one subclass, and `Study` inherits them all."""

    _store: stored.Study


Source: TypeAlias = StudyBase | pd.DataFrame | Paths


def store_of(study: StudyBase) -> stored.Study:
    return study._store


def internal_source(source: Source) -> sources.Source | list[str | Path]:
    if isinstance(source, StudyBase):
        return source._store
    return source if isinstance(source, pd.DataFrame) else path_list(source)
