"""The things that a study is made of."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from napari_concord.model.errors import ConcordError
from napari_concord.model.places import long_path
from napari_concord.model.planes import at_plane

TRIAL_ROUND = 0  # practice and test readings, which count in no score, consensus or export


class Kind(StrEnum):
    """Only people enter a kappa or a vote."""

    PERSON = "person"
    MODEL = "model"
    REFERENCE = "reference"


class PatchSet(StrEnum):
    CONTROL = "control"
    TRAIN = "train"
    VALIDATION = "validation"
    TEST = "test"


class State(StrEnum):
    QUEUED = "queued"
    OPEN = "open"
    FINISHED = "finished"
    UNUSABLE = "unusable"


class DecisionKind(StrEnum):
    """What a lead can do about someone's work. The values are stored."""

    ACCEPT = "accept"
    SEND_BACK = "send back"
    READ_AGAIN = "read again"
    REJECT = "reject"


@dataclass(frozen=True)
class CellClass:
    name: str
    colour: str = ""  # "#rrggbb"; a study fills in an empty one
    key: str = ""  # a study fills in the next free digit
    code: str = ""  # Cell Ontology, such as "CL:0000542"
    definition: str = ""
    scored: bool = True
    merged_into: int | None = None  # the id of the class that it is scored as
    id: int = 0


@dataclass(frozen=True)
class Rater:
    id: int
    name: str
    kind: Kind = Kind.PERSON
    paused: bool = False


@dataclass(frozen=True)
class Image:
    id: int
    name: str
    path: str | None  # relative to the study's root; None where only points are known
    width: int | None
    height: int | None
    mpp_x: float
    mpp_y: float
    slide: str | None = None
    patient: str | None = None
    bounds_x: int = 0  # where the scanned area starts; QuPath measures from there
    bounds_y: int = 0
    plane: str | None = None  # what is shown of a z-stack; see `model.planes`

    def file_under(self, root: Path) -> Path:
        """The path to open, which also tells `open_slide` the plane."""
        if self.path is None:
            raise ConcordError(f"The study has points but no picture for '{self.name}'. Add it.")
        return at_plane(long_path(root / self.path), self.plane)


@dataclass(frozen=True)
class Patch:
    """Pixels x … x + width − 1 and y … y + height − 1 of an image."""

    id: int
    name: str
    image: Image
    x: int
    y: int
    width: int | None  # None where the image's size is unknown
    height: int | None
    set: PatchSet | None = None
    attributes: Mapping[str, str] = field(default_factory=dict, hash=False)
    excluded: bool = False
    exposed: bool = False  # shown with its answers, so no longer blind

    @property
    def is_whole(self) -> bool:
        image = self.image
        return (self.x, self.y, self.width, self.height) == (0, 0, image.width, image.height)

    def holds(self, xy: ArrayLike) -> NDArray[np.bool_]:
        """Which of the points, shape (n, 2), lie on the patch, its outer edge included."""
        offset = np.asarray(xy, dtype=float).reshape(-1, 2) - (self.x - 0.5, self.y - 0.5)
        size = (self.width or np.inf, self.height or np.inf)
        return np.all((offset >= 0) & (offset <= size), axis=1)


@dataclass(frozen=True)
class Reading:
    """One rater's work on one patch in one round. Its points are loaded apart."""

    uuid: str
    patch_id: int
    rater_id: int
    round: int = 1
    repeat: int = 0  # 0 is the first reading; later ones count only towards intra-rater agreement
    queue_position: float | None = None
    state: State = State.QUEUED
    head: str | None = None  # the latest edit
    based_on: Mapping[str, Any] | None = field(default=None, hash=False)  # reading uuid → head
    assisted: bool = False
    assisted_by: int | None = None  # the model's rater id, where known
    active_s: float = 0.0
    finished_at: datetime | None = None
    note: str = ""  # why the patch is unusable
    cells: int = 0  # how many points it holds
