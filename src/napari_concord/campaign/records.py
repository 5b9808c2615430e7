"""What packets and results say, and the bounds on each value.

Points in these files count from their patch's first pixel, so they tell nothing of the slide.
Their `model_id` is 1 for the packet's pre-fill, and otherwise 0.
"""

from collections.abc import Collection
from typing import Annotated, Literal

import numpy as np
from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, JsonValue

from napari_concord.campaign.archive import Reader
from napari_concord.model.errors import ConcordError
from napari_concord.model.indices import MAX_INDICES, MAX_TARGET_CELLS
from napari_concord.model.names import MAX_NAME_LENGTH
from napari_concord.model.points import Origin, Points, xy_of
from napari_concord.model.units import MAX_MPP, MIN_MPP
from napari_concord.store.changes import unpack_points
from napari_concord.store.classes import MAX_CLASSES

MAX_PATCHES = 10_000  # in one packet
MAX_SIDE_PX = 8192  # of a picture, margin included
MAX_EDITS = 100_000  # of one reading
MAX_AREA_VERTICES = 200_000  # of one patch
PREFILLED = 1

Uuid = Annotated[str, Field(pattern="^[0-9a-f]{32}$")]
Id = Annotated[int, Field(ge=1, lt=2**31)]
Name = Annotated[str, Field(min_length=1, max_length=MAX_NAME_LENGTH)]
Side = Annotated[int, Field(ge=1, le=MAX_SIDE_PX)]
Offset = Annotated[int, Field(ge=0, le=MAX_SIDE_PX)]
Mpp = Annotated[float, Field(ge=MIN_MPP, le=MAX_MPP)]
Position = Annotated[float, Field(ge=-0.5, le=MAX_SIDE_PX)]
Share = Annotated[float, Field(ge=0, le=1)]
Seconds = Annotated[float, Field(ge=0, le=1e8)]


class Record(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Address(Record):
    """Whose file it is."""

    study: Uuid
    campaign: Uuid
    rater_id: Id
    rater: Name


class GuideClass(Record):
    id: Id
    name: Name
    colour: Annotated[str, Field(pattern="^#[0-9a-fA-F]{6}$")]
    key: Annotated[str, Field(max_length=40)]
    code: str
    definition: str


class GuidePicture(Record):
    """`guide/<position in hex>.png` holds it."""

    class_id: Id
    caption: str


class Start(Record):
    """The rater's own work so far. `start/<reading>.points` holds its points."""

    head: Uuid
    active_s: Seconds
    assisted: bool
    sent_back: Annotated[str, Field(max_length=2000)] = ""  # the lead's comment


class PacketPatch(Record):
    """`patches/<reading>.png` is the picture, and `prefill/<reading>.points` any pre-fill."""

    reading: Uuid
    x: Offset  # where the patch lies in the picture
    y: Offset
    width: Side
    height: Side
    mpp_x: Mpp
    mpp_y: Mpp
    start: Start | None


class Area(Record):
    """`areas/<reading>.json`: what counts of a patch. A polygon is an outline, then its holes."""

    polygons: list[Annotated[list[list[tuple[Position, Position]]], Field(min_length=1)]]


class PacketIndex(Record):
    name: Name
    formula: str
    cut_off: float | None


class PacketAnswer(Record):
    """The lead's reply to a doubt about a cell or, with cell 0, the patch."""

    uuid: Uuid
    reading: Uuid
    number: Id
    cell: Annotated[int, Field(ge=-(2**63), lt=2**63)]
    question: Uuid
    text: Annotated[str, Field(min_length=1, max_length=2000, pattern=r"^[^\x00]*$")]


class PacketTrial(Record):
    """A patch of the qualification. `practice/<reading>.points` is a practice patch's reference."""

    reading: Uuid
    attempt: Id
    practice: bool


class PacketScore(Record):
    mf1: Share
    low: Share | None
    high: Share | None
    patches: Id
    pass_mark: Share


class PacketStanding(Record):
    standing: Literal["waiting", "testing", "failed", "passed", "overridden"]
    attempt: Id
    wanted: Id
    result: PacketScore | None


class Packet(Record):
    uuid: Uuid
    address: Address
    sequence: Annotated[int, Field(ge=0, lt=2**53)]  # a later packet has a higher one
    radius_um: Annotated[float, Field(gt=0, le=100)]
    margin_um: Annotated[float, Field(ge=0, le=1e5)]
    prefill: bool
    classes: Annotated[list[GuideClass], Field(min_length=1, max_length=MAX_CLASSES)]
    pictures: list[GuidePicture]
    patches: Annotated[list[PacketPatch], Field(max_length=MAX_PATCHES)]
    withdrawn: list[Uuid]  # readings of earlier packets that leave the queue
    # Version 1 has none of the rest.
    areas: list[Uuid] = []  # the readings, of earlier packets too, on which not all is counted
    indices: Annotated[list[PacketIndex], Field(max_length=MAX_INDICES)] = []
    target_cells: Annotated[int, Field(ge=1, le=MAX_TARGET_CELLS)] | None = None
    answers: list[PacketAnswer] = []
    trials: Annotated[list[PacketTrial], Field(max_length=MAX_PATCHES)] = []
    standing: PacketStanding | None = None
    scored_as: Annotated[dict[Id, Id], Field(max_length=MAX_CLASSES)] = {}  # for practice


class SentEdit(Record):
    uuid: Uuid
    at_utc: AwareDatetime
    operation: Annotated[str, Field(pattern="^[a-z][a-z _]{0,39}$")]
    state: Literal["open", "finished", "unusable"]
    active_s: Seconds
    removed: Annotated[int, Field(ge=0)]
    added: Annotated[int, Field(ge=0)]
    detail: dict[str, JsonValue] | None = None


class SentReading(Record):
    """`readings/<reading>.json`. Each edit follows the one before it, and the first `base`.

    `readings/<reading>.points` holds each edit's removed and then added points, end to end.
    """

    base: Uuid | None
    edits: Annotated[list[SentEdit], Field(min_length=1, max_length=MAX_EDITS)]


class Results(Record):
    address: Address
    packets: dict[Uuid, str]  # those that were opened, with their digests
    heads: dict[Uuid, Uuid]  # each reading → its last edit


def shifted(points: Points, x: float, y: float) -> Points:
    moved = points.copy()
    moved["x"] += x
    moved["y"] += y
    return moved


def read_points(
    reader: Reader, name: str, size_px: tuple[float, float], class_ids: Collection[int]
) -> Points:
    """A member's points, which must lie on a patch of that (width, height)."""
    content = reader.read(name)
    try:
        points = unpack_points(content)
    except ConcordError as error:
        raise reader.damaged(f"{name} does not hold points") from error
    xy = xy_of(points)
    if not ((xy >= -0.5) & (xy <= np.subtract(size_px, 0.5))).all():
        raise reader.damaged(f"{name} has a point outside its patch")
    if not set(class_ids).issuperset(np.unique(points["class_id"]).tolist()):
        raise reader.damaged(f"{name} has a point of a class that the study never had")
    known = (points["origin"] <= max(Origin)) & np.isin(points["model_id"], (0, PREFILLED))
    if not known.all() or np.isinf(points["score"]).any():
        raise reader.damaged(f"{name} has a point of unknown origin")
    return points
