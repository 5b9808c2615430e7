"""For each table, what an annotator sees of it, and what a reviewer may write to it.

An annotator has no right on any table. They get a view of the same name and columns, so the store
reads it as it reads an opened packet. A reviewer reads every table, and a lead also writes to it.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field

_ME = "(SELECT concord_access.me())"
_ANCHOR = "(SELECT concord_access.anchor_id())"
# Only a claimed reading stays when the queues are dealt again. If the others could be told apart,
# the controls would be those that keep coming back.
_CLAIMED = "(reading.head IS NOT NULL OR EXISTS (SELECT FROM handout h WHERE h.reading = $1))"
_IMAGE = "image ON image.id = patch.image_id"


@dataclass(frozen=True)
class Shown:
    """The columns in `same` are shown as they are stored, and each other one needs its SQL."""

    same: str = ""
    instead: Mapping[str, str] = field(default_factory=dict)
    where: str = "true"


@dataclass(frozen=True)
class ShownByReading(Shown):
    """Rows for each of the annotator's own readings, reached by a `join` from it or its patch.

    A column that is given as one of `own_readings()`, such as `own.uuid`, is quick to search by.
    """

    join: str = ""


@dataclass(frozen=True)
class Writable:
    """The `rights` as GRANT takes them, on the rows that meet the `check`."""

    rights: str
    check: str = "true"


def _if_claimed(value: str, otherwise: str = "NULL") -> str:
    return f"CASE WHEN {_CLAIMED} THEN {value} ELSE {otherwise} END"


def _rounded(mpp: str) -> str:
    """To two digits, since an exact pixel size is a scanner's fingerprint."""
    return f"round({mpp}::numeric, 1 - floor(log({mpp}))::integer)"


def _of_reading(table: str, same: str, where: str = "true") -> ShownByReading:
    join = f"{table} ON {table}.reading = reading.uuid"
    return ShownByReading(same, {"reading": "own.uuid"}, where, join=join)


# There is always a campaign, since without one the window would act for the lead as well.
_SETTINGS = f"""(
    SELECT jsonb_object_agg(key, value) || jsonb_build_object(
        'margin_um', least(
            (settings ->> 'margin_um')::float, (settings -> 'campaign' ->> 'margin_um')::float
        ),
        'anchor_id', CASE WHEN {_ANCHOR} = {_ME} THEN {_ME} END,
        'campaign', jsonb_build_object(
            'uuid', study.uuid,
            'plan', jsonb_build_object('scheme', 'blind'),
            'team', ARRAY(
                SELECT {_ME} FROM json_array_elements_text(settings -> 'campaign' -> 'team') member
                WHERE concord_access.rater_now(member::integer) = {_ME} LIMIT 1
            )
        )
    )
    FROM json_each(settings)
    WHERE key IN ('radius_um', 'round', 'prefill', 'indices', 'target_cells')
)"""
_IS_CLASS_MERGE = "action = 'merge classes'"

# None: the view has no rows.
ANNOTATOR: dict[str, Shown | None] = {
    "study": Shown("uuid", {"settings": _SETTINGS}),
    "class": Shown("id name colour key code definition scored merged_into"),
    "class_example": Shown("id class_id png caption"),
    "told_channel": Shown("position name colour sources"),
    "rater": Shown(
        "id name kind paused",
        where=f"id = {_ME} OR kind = 'model' AND id IS DISTINCT FROM {_ANCHOR}",
    ),
    "candidate": Shown("rater_id standing attempt wanted result", where=f"rater_id = {_ME}"),
    # Their count tells a window to catch up, and undo must follow a merge of classes.
    "event": Shown(
        instead={
            "id": "row_number() OVER (ORDER BY id)",
            "at_utc": "'epoch'",
            "actor": "''",
            "action": f"CASE WHEN {_IS_CLASS_MERGE} THEN action ELSE '' END",
            "detail": f"CASE WHEN {_IS_CLASS_MERGE} THEN detail ELSE '{{}}' END",
        }
    ),
    # Each reading has a patch and an image of its own, so a repeat looks like any other.
    "reading": ShownByReading(
        "rater_id round state head assisted assisted_by active_s finished_at note cells",
        {
            "uuid": "own.uuid",
            "patch_id": "own.blind_id",
            "queue_position": "own.place",
            "repeat": "0",
            "based_on": "NULL",
        },
    ),
    "patch": ShownByReading(
        instead={
            "id": "own.blind_id",
            "name": "own.uuid",
            "image_id": "own.blind_id",
            "x": _if_claimed("patch.x", "0"),
            "y": _if_claimed("patch.y", "0"),
            "width": _if_claimed("patch.width"),
            "height": _if_claimed("patch.height"),
            "set": "NULL",
            "attributes": "'{}'",
            "excluded": "NOT concord_access.is_served($1)",  # for whatever reason
            "exposed": "false",
        }
    ),
    "image": ShownByReading(
        instead={
            "id": "own.blind_id",
            "name": "own.uuid",
            "path": _if_claimed("image.path"),
            "width": _if_claimed("image.width"),
            "height": _if_claimed("image.height"),
            "mpp_x": _rounded("image.mpp_x"),
            "mpp_y": _rounded("image.mpp_y"),
            "slide": "NULL",
            "patient": "NULL",
            "bounds_x": "0",
            "bounds_y": "0",
        },
        join=_IMAGE,
    ),
    "image_plane": ShownByReading(
        "plane",
        {"image_id": "own.blind_id"},
        _CLAIMED,
        join="image_plane ON image_plane.image_id = patch.image_id",
    ),
    "region": ShownByReading(
        "leave_out state shape",
        {
            "id": "row_number() OVER (ORDER BY region.id)",
            "patch_id": "own.blind_id",
            "name": "''",
            "added_step": "1",
            "removed_step": "NULL",
        },
        f"region.state = 'active' AND {_CLAIMED}",
        join="region ON region.patch_id = patch.id",
    ),
    "edit": _of_reading("edit", "uuid parent actor at_utc operation payload detail state active_s"),
    "snapshot": _of_reading("snapshot", "edit points"),
    "answer": _of_reading("answer", "uuid number cell question class_id text actor at_utc packed"),
    "trial": _of_reading("trial", "attempt practice"),
    "practice_answer": _of_reading("practice_answer", "points", "reading.state = 'finished'"),
    "image_channels": None,
    "handout": None,
    "conflict": None,
    "decided": None,
    "release": None,
    "release_part": None,
}

_ADJUDICATED = "concord_access.is_adjudicated((SELECT r.rater_id FROM reading r WHERE r.uuid = {}))"

# What adjudicating writes. Any other table is read-only.
REVIEWER: dict[str, Writable] = {
    "study": Writable("UPDATE (uuid)", "false"),  # the right to lock a row is that to update it
    "rater": Writable("INSERT", "kind = 'reference'"),
    "reading": Writable(
        "INSERT, UPDATE "
        "(head, state, active_s, finished_at, assisted, assisted_by, note, based_on, cells)",
        "concord_access.is_adjudicated(rater_id)",
    ),
    "edit": Writable("INSERT", _ADJUDICATED.format("edit.reading")),
    "snapshot": Writable(
        "INSERT",
        _ADJUDICATED.format("snapshot.reading")
        + " AND reading = (SELECT e.reading FROM edit e WHERE e.uuid = snapshot.edit)",
    ),
    "conflict": Writable("INSERT, DELETE", _ADJUDICATED.format("conflict.reading")),
    "patch": Writable("UPDATE (exposed)", "exposed"),
    "class_example": Writable("INSERT"),
    "event": Writable(
        "INSERT", "action IN ('add rater', 'add example', 'change patches', 'open agenda')"
    ),
}
