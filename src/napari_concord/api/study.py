"""A study, with every action on it. Each subject's actions are in a file of their own."""

import os
from typing import Self

from napari_concord.api.adjudication import AdjudicationActions
from napari_concord.api.arguments import Names, name_list
from napari_concord.api.campaign import CampaignActions
from napari_concord.api.case_sheet import CountActions
from napari_concord.api.classes import ClassActions
from napari_concord.api.detection import DetectionActions
from napari_concord.api.doubts import DoubtActions
from napari_concord.api.exporting import ExportActions
from napari_concord.api.hotspots import HotspotActions
from napari_concord.api.images import ImageActions
from napari_concord.api.importing import ImportActions
from napari_concord.api.indices import IndexActions
from napari_concord.api.learning import LearningActions
from napari_concord.api.logins import LoginActions
from napari_concord.api.patches import PatchActions
from napari_concord.api.prefill import PrefillActions
from napari_concord.api.raters import RaterActions
from napari_concord.api.regions import RegionActions
from napari_concord.api.report import ScoreActions
from napari_concord.api.training import TrainingActions
from napari_concord.api.upkeep import UpkeepActions
from napari_concord.model.units import DEFAULT_RADIUS_UM
from napari_concord.store import study as stored
from napari_concord.store.creating import create_study


class Study(
    AdjudicationActions,
    CampaignActions,
    ClassActions,
    CountActions,
    DetectionActions,
    DoubtActions,
    ExportActions,
    HotspotActions,
    ImageActions,
    ImportActions,
    IndexActions,
    LearningActions,
    LoginActions,
    PatchActions,
    PrefillActions,
    RaterActions,
    RegionActions,
    ScoreActions,
    TrainingActions,
    UpkeepActions,
):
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
        preset: str | None = None,
    ) -> Self:
        """Make a study and open it. With no classes, it takes those of its first import.

        `preset` is "three" (tumor, lymphocyte, other), "paper" (six classes), or one that brings
        its index with it: "ki-67", "mitotic-count" or "lymphocyte-density".
        """
        names = name_list(classes)
        create_study(os.fspath(location), names, radius_um=radius_um, preset=preset).close()
        return cls(location)

    @property
    def location(self) -> str:
        """The file's full path, or the server's URL without its password."""
        return self._store.location

    def __repr__(self) -> str:
        return f"Study({self.location!r})"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        """Let go of the file or the server. Everything is already saved."""
        self._store.close()


def around(store: stored.Study) -> Study:
    """The actions on a study that is already open, as in a window."""
    study = object.__new__(Study)
    study._store = store
    return study
