"""A study's settings and records, short of the points in its readings."""

import uuid
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from dataclasses import asdict, dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, TypedDict, TypeVar, Unpack

import sqlalchemy as sa

from napari_concord.model import events
from napari_concord.model.entities import (
    TRIAL_ROUND,
    CellClass,
    DecisionKind,
    Image,
    Kind,
    Patch,
    PatchSet,
    Rater,
    Reading,
    State,
)
from napari_concord.model.errors import ConcordError
from napari_concord.model.indices import MAX_TARGET_CELLS
from napari_concord.model.messages import Remedy
from napari_concord.model.names import checked_name, folded, unknown_name
from napari_concord.model.person import person_name
from napari_concord.model.units import DEFAULT_RADIUS_UM, checked_radius_um
from napari_concord.store import schema
from napari_concord.store.damage import damaged_reading_rows, damaged_rows
from napari_concord.store.database import RESTORE_IT, Damaged, Database
from napari_concord.store.postgres import image_root

T = TypeVar("T")
MAX_MARGIN_UM = 500
_STATES = {state.value: state for state in State}
_rejected_count = ContextVar("rejected_count", default=False)


@dataclass(frozen=True)
class Settings:
    radius_um: float = DEFAULT_RADIUS_UM
    anchor_id: int | None = None  # None until the lead confirms one
    quorum: float = 0.5  # a consensus cell needs more than this share of the votes
    round: int = 1  # the round that new readings join
    prefill: bool = True
    margin_um: float = 32.0  # the context that annotators see around a patch
    campaign: Mapping[str, Any] = field(default_factory=dict)
    indices: Sequence[Mapping[str, Any]] = field(default_factory=list)  # see `store.indices`
    target_cells: int | None = None


class SettingsChanges(TypedDict, total=False):
    radius_um: float
    anchor_id: int | None
    quorum: float
    round: int
    prefill: bool
    margin_um: float
    campaign: Mapping[str, Any]
    indices: Sequence[Mapping[str, Any]]
    target_cells: int | None


def new_uuid() -> str:
    return uuid.uuid4().hex


def batches(items: Sequence[T]) -> list[Sequence[T]]:
    """Slices that stay far below either database's limit on a statement's parameters."""
    return [items[start : start + 500] for start in range(0, len(items), 500)]


@contextmanager
def counting_rejected(asked: bool = True) -> Iterator[None]:
    """If `asked`, the work in this block takes rejected readings like any others."""
    token = _rejected_count.set(asked or _rejected_count.get())
    try:
        yield
    finally:
        _rejected_count.reset(token)


def rejected_counts() -> bool:
    return _rejected_count.get()


def is_rejected(reading_uuid: sa.ColumnElement[str]) -> sa.ColumnElement[bool]:
    """A condition: the reading is to be left out, since a rejection of it is in force."""
    if rejected_counts():
        return sa.false()
    decided = schema.decided.alias().c
    rejects = decided.in_force & (decided.kind == DecisionKind.REJECT)
    return sa.exists().where(decided.reading == reading_uuid, rejects)


def as_reading(row: Sequence[Any]) -> Reading:
    """A whole row of the reading table, whose columns are in the order of the fields."""
    uuid, patch_id, rater_id, round, repeat, position, state, *rest = row
    return Reading(uuid, patch_id, rater_id, round, repeat, position, _STATES[state], *rest)


class Records:
    """It caches nothing, and may be used from several threads. `Study` adds opening and closing."""

    def __init__(self, database: Database, actor: str | None = None) -> None:
        """`actor` is who the log says made the changes."""
        self.database = database
        self.path = database.path  # None on PostgreSQL
        self.label = database.label  # as the user named it, without any password
        self.location = str(self.path or self.label)
        self.actor = actor or person_name()
        with self.connection() as db:
            self.uuid: str = db.execute(sa.select(schema.study.c.uuid)).scalar_one()

    @property
    def root(self) -> Path:
        """The folder that image paths start from."""
        root = self.path.parent if self.path else image_root(self.uuid)
        if root is None:
            raise ConcordError(
                "This computer does not know where the study's images are.",
                Remedy(
                    command=f"Run: concord relink {self.location} FOLDER",
                    window="Choose their folder with “Find images…” in the Study dock's Settings.",
                ),
            )
        return root

    def image_path(self, image: Image) -> Path:
        return image.file_under(self.root)

    def connection(self) -> AbstractContextManager[sa.Connection]:
        """For reading. Inside a transaction, it sees that transaction's changes."""
        return self.database.transaction(write=False)

    def transaction(self) -> AbstractContextManager[sa.Connection]:
        """For writing: all that is done inside is kept, or none of it."""
        return self.database.transaction(write=True)

    def log(self, action: str, **detail: object) -> int:
        """Record a change to anything but points; returns the event's id."""
        row = {"at_utc": datetime.now(UTC), "actor": self.actor, "action": action, "detail": detail}
        with self.transaction() as db:
            return db.execute(schema.event.insert().returning(schema.event.c.id), row).scalar_one()

    def _record(self, event: events.Event) -> None:
        self.log(event.action, **event.detail())

    def revision(self) -> int:
        """Grows when the classes, raters, patches or settings change."""
        with self.connection() as db:
            # A count, since on PostgreSQL ids commit out of order.
            return db.execute(sa.select(sa.func.count(schema.event.c.id))).scalar_one()

    def pulse(self) -> int:
        """Changes whenever a score could: poll it to learn of work finished elsewhere."""
        reading, patch = schema.reading, schema.patch
        is_control = (patch.c.set == PatchSet.CONTROL) & ~patch.c.excluded
        heads = sa.select(reading.c.head).where(reading.c.state == State.FINISHED)
        with self.connection() as db:
            if db.scalar(sa.select(sa.exists().where(is_control))):
                heads = heads.where(reading.c.patch_id.in_(sa.select(patch.c.id).where(is_control)))
            return hash((self.revision(), frozenset(db.scalars(heads))))

    @property
    def settings(self) -> Settings:
        with self.connection() as db:
            stored = db.execute(sa.select(schema.study.c.settings)).scalar_one()
        try:
            return Settings(**stored)
        except TypeError as error:
            raise Damaged("The study's settings are damaged.", RESTORE_IT) from error

    def configure(self, **changes: Unpack[SettingsChanges]) -> None:
        """Change some of the `Settings`."""
        with self.transaction() as db:
            _wait_for_turn(db)
            settings = replace(self.settings, **changes)
            checked_radius_um(settings.radius_um)
            if not 0 <= settings.quorum < 1:
                raise ConcordError("The quorum is a share of the raters, from 0 to below 1.")
            if not 0 <= settings.margin_um <= MAX_MARGIN_UM:
                raise ConcordError(f"The margin is from 0 to {MAX_MARGIN_UM} µm.")
            if not 0 <= (settings.target_cells or 0) <= MAX_TARGET_CELLS:
                raise ConcordError(f"A target is from 1 to {MAX_TARGET_CELLS:,} cells.")
            db.execute(schema.study.update().values(settings=asdict(settings)))
            self._record(events.Configure(changes))

    def classes(self) -> list[CellClass]:
        return [CellClass(**row._mapping) for row in self._rows(schema.cell_class)]

    def cell_class(self, name: str) -> CellClass:
        classes = {folded(each.name): each for each in self.classes()}
        if folded(name) not in classes:
            raise unknown_name(name, "class", (each.name for each in classes.values()))
        return classes[folded(name)]

    def raters(self) -> list[Rater]:
        rows = self._rows(schema.rater)
        with self._decoding():
            return [Rater(r.id, r.name, Kind(r.kind), r.paused) for r in rows]

    def rater(self, name: str) -> Rater:
        raters = {folded(each.name): each for each in self.raters()}
        if folded(name) not in raters:
            raise unknown_name(name, "rater", (each.name for each in raters.values()))
        return raters[folded(name)]

    def ensure_rater(self, name: str, kind: Kind = Kind.PERSON) -> Rater:
        """The rater of that name and kind, added if new."""
        name = checked_name(name, "rater")
        with self.transaction() as db:
            if not self._has_rater(name):
                _wait_for_turn(db)  # another client may be adding the same one
                if not self._has_rater(name):
                    db.execute(schema.rater.insert().values(name=name, kind=kind))
                    self._record(events.AddRater(name, kind))
            rater = self.rater(name)
        if rater.kind != kind:
            raise ConcordError(f"'{name}' is a {rater.kind} in this study, not a {kind}.")
        return rater

    def _has_rater(self, name: str) -> bool:
        return any(folded(each.name) == folded(name) for each in self.raters())

    def anchor_name(self) -> str | None:
        """The anchor that the lead confirmed, if any."""
        anchor_id = self.settings.anchor_id
        return next((rater.name for rater in self.raters() if rater.id == anchor_id), None)

    def images(self) -> list[Image]:
        image, plane = schema.image, schema.image_plane
        query = sa.select(image, plane.c.plane).outerjoin_from(image, plane).order_by(image.c.id)
        with self.connection() as db:
            return [Image(**row._mapping) for row in db.execute(query).all()]

    def patches(self, *, with_excluded: bool = False, **equal: object) -> list[Patch]:
        """In the order added. Filter by column, as in `set="control"` or `image_id=3`."""
        patch, image, plane = schema.patch, schema.image, schema.image_plane
        query = sa.select(patch, image, plane.c.plane)
        query = query.select_from(patch.join(image).outerjoin(plane)).order_by(patch.c.id)
        query = query.where(*_conditions(patch, equal))
        if not with_excluded:
            query = query.where(~patch.c.excluded)
        with self.connection() as db:
            rows = db.execute(query).all()
        split = len(patch.c)
        with self._decoding():
            return [
                Patch(id_, name, Image(*row[split:]), x, y, w, h, set_ and PatchSet(set_), *rest)
                for row in rows
                for id_, name, _, x, y, w, h, set_, *rest in [row[:split]]
            ]

    def patch(self, key: int | str) -> Patch:
        """By id or by name."""
        column = "name" if isinstance(key, str) else "id"
        found = self.patches(with_excluded=True, **{column: key})
        if not found:
            raise unknown_name(str(key), "patch", (each.name for each in self.patches()))
        return found[0]

    def readings(
        self, *, with_trials: object = False, with_rejected: object = False, **equal: object
    ) -> list[Reading]:
        """Without their points. Filter by column, as in `rater_id=2, state=State.FINISHED`.

        Practice and test readings come only when asked for, also by `round` or `uuid`. Whoever
        filters by `state` is after work to use, and so gets none that the lead has rejected.
        """
        table = schema.reading
        query = table.select().where(*_conditions(table, equal))
        if not (with_trials or "round" in equal or "uuid" in equal):
            query = query.where(table.c.round != TRIAL_ROUND)
        if "state" in equal and not with_rejected:
            query = query.where(~is_rejected(table.c.uuid))
        query = query.order_by(table.c.patch_id, table.c.rater_id, table.c.round, table.c.repeat)
        with self.connection() as db:
            try:
                with self.database.explaining():
                    return [as_reading(row) for row in db.execute(query).all()]
            except (Damaged, KeyError, TypeError, ValueError):
                if not self.path:
                    raise
                # A row past reading must not take the others with it. `damaged_rows` reports it.
                whole = sa.literal_column("rowid").not_in(damaged_reading_rows(db))
                return [as_reading(row) for row in db.execute(query.where(whole)).all()]

    def refuse_damaged_rows(self) -> None:
        """Before rows are copied one by one, which would make the damage look like data."""
        if problems := damaged_rows(self.database).problems:
            raise Damaged(problems[0], RESTORE_IT)

    def readings_on(self, patches: Sequence[Patch], **equal: object) -> list[Reading]:
        """Like `readings`, for any number of patches."""
        chosen = batches([patch.id for patch in patches])
        with self.connection():
            return [each for ids in chosen for each in self.readings(patch_id=ids, **equal)]

    def reading(
        self, patch_id: int, rater_id: int, round: int | None = None, repeat: int = 0
    ) -> Reading:
        """The stored reading, or a blank one that is stored with its first edit."""
        key: dict[str, Any] = {
            "patch_id": patch_id,
            "rater_id": rater_id,
            "round": self.settings.round if round is None else round,
            "repeat": repeat,
        }
        stored = self.readings(**key)
        return stored[0] if stored else Reading(new_uuid(), **key)

    @contextmanager
    def _decoding(self) -> Iterator[None]:
        try:
            yield
        except ValueError as error:
            self.refuse_damaged_rows()
            raise self.database.damaged() from error

    def _rows(self, table: sa.Table) -> Iterable[sa.Row[Any]]:
        with self.connection() as db:
            return db.execute(table.select().order_by(table.c.id)).all()


def _wait_for_turn(db: sa.Connection) -> None:
    """On PostgreSQL, let other clients that come this way finish first. SQLite has one writer."""
    db.execute(sa.select(schema.study.c.uuid).with_for_update())


def _conditions(table: sa.Table, equal: Mapping[str, object]) -> list[sa.ColumnElement[bool]]:
    """A list, tuple or set stands for any of its values."""
    return [
        table.c[name].in_(list(value))
        if isinstance(value, list | tuple | set)
        else table.c[name] == value
        for name, value in equal.items()
    ]
