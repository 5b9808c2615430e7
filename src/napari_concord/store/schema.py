"""The tables of a study. A change here needs a revision in `migrations/versions`.

Until version 2 is released, its revision adds any new table or index by itself. A new table or
column also needs its rule in `access/rules.py`.
"""

from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa

VERSION = "2"  # the newest revision


class UtcTime(sa.TypeDecorator[datetime]):
    """SQLite has no time zones, so times are stored bare and are always UTC."""

    impl = sa.DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


# Migrations can only alter a constraint that has a name.
metadata = sa.MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "uq": "uq_%(table_name)s_%(column_0_name)s",
        "ix": "ix_%(table_name)s_%(column_0_name)s",
    }
)
_UUID = sa.String(32)
_JSON = sa.JSON(none_as_null=True)


def _required(name: str, *args: Any, **options: Any) -> sa.Column[Any]:
    return sa.Column(name, *args, nullable=False, **options)


def _numbered(name: str, *columns: Any) -> sa.Table:
    """Stored points and packets hold these ids, so a deleted one must never come back."""
    key = sa.Column("id", sa.Integer, primary_key=True)
    return sa.Table(name, metadata, key, *columns, sqlite_autoincrement=True)


study = sa.Table(
    "study",
    metadata,
    sa.Column("uuid", _UUID, primary_key=True),
    _required("settings", _JSON),
)

image = _numbered(
    "image",
    _required("name", sa.Text, unique=True),
    sa.Column("path", sa.Text),
    sa.Column("width", sa.Integer),
    sa.Column("height", sa.Integer),
    _required("mpp_x", sa.Double),
    _required("mpp_y", sa.Double),
    sa.Column("slide", sa.Text),
    sa.Column("patient", sa.Text),
    _required("bounds_x", sa.Integer, default=0),
    _required("bounds_y", sa.Integer, default=0),
)

# What is shown of a z-stack: a plane's number from 1, or "max", "min" or "mean".
image_plane = sa.Table(
    "image_plane",
    metadata,
    sa.Column("image_id", sa.ForeignKey("image.id", ondelete="CASCADE"), primary_key=True),
    _required("plane", sa.Text),
)

# The names and colours that a fluorescence or 16-bit image had when it was added.
image_channels = sa.Table(
    "image_channels",
    metadata,
    sa.Column("image_id", sa.ForeignKey("image.id", ondelete="CASCADE"), primary_key=True),
    _required("channels", _JSON),
)

# The one list of channels that annotators see on every patch, so that none stands out.
told_channel = sa.Table(
    "told_channel",
    metadata,
    sa.Column("position", sa.Integer, primary_key=True, autoincrement=False),
    _required("name", sa.Text),
    _required("colour", sa.Text),
    _required("sources", _JSON),
)

patch = _numbered(
    "patch",
    _required("name", sa.Text, unique=True),
    _required("image_id", sa.ForeignKey("image.id"), index=True),
    _required("x", sa.Integer),
    _required("y", sa.Integer),
    sa.Column("width", sa.Integer),
    sa.Column("height", sa.Integer),
    sa.Column("set", sa.Text, index=True),
    _required("attributes", _JSON, default={}),
    _required("excluded", sa.Boolean, default=False),
    _required("exposed", sa.Boolean, default=False),
)

# Each change to a patch's regions is a step, counted from 1. A row outlives its removal and its
# undoing, so that steps can be undone and redone. Its shape never changes.
region = _numbered(
    "region",
    _required("patch_id", sa.ForeignKey("patch.id", ondelete="CASCADE"), index=True),
    _required("name", sa.Text),
    _required("leave_out", sa.Boolean),
    _required("state", sa.Text),  # "active", "removed" or "undone"
    _required("added_step", sa.Integer),
    sa.Column("removed_step", sa.Integer),
    _required("shape", sa.LargeBinary),
)

cell_class = _numbered(
    "class",
    _required("name", sa.Text, unique=True),
    _required("colour", sa.Text),
    _required("key", sa.Text),
    _required("code", sa.Text),
    _required("definition", sa.Text),
    _required("scored", sa.Boolean),
    sa.Column("merged_into", sa.ForeignKey("class.id")),
)

class_example = _numbered(
    "class_example",
    _required("class_id", sa.ForeignKey("class.id")),
    _required("png", sa.LargeBinary),
    _required("caption", sa.Text),
)

rater = _numbered(
    "rater",
    _required("name", sa.Text, unique=True),
    _required("kind", sa.Text),
    _required("paused", sa.Boolean, default=False),
)

# Changes to anything but points. Their count tells other windows that they are out of date.
event = _numbered(
    "event",
    _required("at_utc", UtcTime),
    _required("actor", sa.Text),
    _required("action", sa.Text),
    _required("detail", _JSON),
)

reading = sa.Table(
    "reading",
    metadata,
    sa.Column("uuid", _UUID, primary_key=True),
    _required("patch_id", sa.ForeignKey("patch.id")),
    _required("rater_id", sa.ForeignKey("rater.id")),
    _required("round", sa.Integer, default=1),
    _required("repeat", sa.Integer, default=0),
    sa.Column("queue_position", sa.Double),
    _required("state", sa.Text, default="queued"),
    sa.Column("head", _UUID),
    sa.Column("based_on", _JSON),
    _required("assisted", sa.Boolean, default=False),
    sa.Column("assisted_by", sa.ForeignKey("rater.id")),
    _required("active_s", sa.Double, default=0.0),
    sa.Column("finished_at", UtcTime),
    _required("note", sa.Text, default=""),
    _required("cells", sa.Integer, default=0),
    sa.UniqueConstraint("patch_id", "rater_id", "round", "repeat"),
    sa.Index("ix_reading_queue", "rater_id", "state", "queue_position"),
)

edit = sa.Table(
    "edit",
    metadata,
    sa.Column("uuid", _UUID, primary_key=True),
    _required("reading", sa.ForeignKey("reading.uuid", ondelete="CASCADE"), index=True),
    sa.Column("parent", _UUID),
    _required("actor", sa.Text),
    _required("at_utc", UtcTime),
    _required("operation", sa.Text),
    _required("payload", sa.LargeBinary),
    sa.Column("detail", _JSON),
    _required("state", sa.Text),
    _required("active_s", sa.Double),
)

IS_DOUBT = sa.text("operation = 'doubt'")  # spelt out, or SQLite would not use the index
sa.Index("ix_edit_doubt", edit.c.reading, sqlite_where=IS_DOUBT, postgresql_where=IS_DOUBT)

snapshot = sa.Table(
    "snapshot",
    metadata,
    sa.Column("edit", sa.ForeignKey("edit.uuid", ondelete="CASCADE"), primary_key=True),
    _required("reading", sa.ForeignKey("reading.uuid", ondelete="CASCADE"), index=True),
    _required("points", sa.LargeBinary),
)

# A queued reading that its rater has been shown or sent. The row outlives a reading that is handed
# over, so that work which arrives late still finds its place.
handout = sa.Table(
    "handout",
    metadata,
    sa.Column("reading", _UUID, primary_key=True),
    sa.Column("patch_id", sa.ForeignKey("patch.id", ondelete="SET NULL"), index=True),
    _required("rater_id", sa.Integer, index=True),  # as it then was; raters can be merged since
    _required("round", sa.Integer),
    _required("repeat", sa.Integer),
    _required("packed", sa.Boolean, default=False),
    sa.Column("model_id", sa.ForeignKey("rater.id", ondelete="SET NULL")),  # the pre-fill's
    sa.Column("saved_head", _UUID),  # in an opened packet: the newest edit in a results file
)

# A reading whose edits end in several versions, until the lead picks one.
conflict = sa.Table(
    "conflict",
    metadata,
    sa.Column("reading", sa.ForeignKey("reading.uuid", ondelete="CASCADE"), primary_key=True),
)

# The lead's answer to a doubt. Rows are only added; the newest for a question holds.
answer = sa.Table(
    "answer",
    metadata,
    sa.Column("uuid", _UUID, primary_key=True),
    _required("reading", sa.ForeignKey("reading.uuid", ondelete="CASCADE"), index=True),
    _required("number", sa.Integer),  # counts a reading's answers from 1
    _required("cell", sa.BigInteger),  # the point's id, or 0 for the patch
    _required("question", _UUID),  # the edit that raised the doubt
    sa.Column("class_id", sa.Integer),  # as the cell then was
    _required("text", sa.Text),  # "" closes a doubt with no reply
    _required("actor", sa.Text),
    _required("at_utc", UtcTime),
    _required("packed", sa.Boolean, default=False),
)

# Where a person stands in the qualification.
candidate = sa.Table(
    "candidate",
    metadata,
    sa.Column("rater_id", sa.ForeignKey("rater.id", ondelete="CASCADE"), primary_key=True),
    _required("standing", sa.Text),  # "waiting", "testing", "failed", "passed" or "overridden"
    _required("attempt", sa.Integer),
    _required("wanted", sa.Integer),  # how many test patches this attempt has
    sa.Column("result", _JSON),  # the score, once there is one
)

# A reading of a practice or test patch. In a lead's study it is in round 0.
trial = sa.Table(
    "trial",
    metadata,
    sa.Column("reading", sa.ForeignKey("reading.uuid", ondelete="CASCADE"), primary_key=True),
    _required("attempt", sa.Integer),
    _required("practice", sa.Boolean),
)

# A copy of the reference for one practice reading, which its rater may see once it is finished.
practice_answer = sa.Table(
    "practice_answer",
    metadata,
    sa.Column("reading", sa.ForeignKey("reading.uuid", ondelete="CASCADE"), primary_key=True),
    _required("points", sa.LargeBinary),
)

# The readings that a decision of the lead is about. The decision itself is an event.
decided = sa.Table(
    "decided",
    metadata,
    sa.Column("decision", sa.ForeignKey("event.id"), primary_key=True),
    sa.Column(
        "reading", sa.ForeignKey("reading.uuid", ondelete="CASCADE"), primary_key=True, index=True
    ),
    _required("kind", sa.Text),
    _required("in_force", sa.Boolean, default=True),
    sa.Column("first", _JSON),  # of a reading that is sent back: the version that conformity keeps
)

# A signed release. Its digest is that of its manifest, which lists the digests of its parts.
release = _numbered(
    "release",
    _required("name", sa.Text, unique=True),
    _required("digest", sa.Text),
    _required("manifest", sa.Text),
)

release_part = sa.Table(
    "release_part",
    metadata,
    sa.Column("release_id", sa.ForeignKey("release.id"), primary_key=True),
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("number", sa.Integer, primary_key=True),
    _required("content", sa.LargeBinary),
)

# Alembic's own table, which is no part of `metadata`.
version = sa.table("alembic_version", sa.column("version_num", sa.Text))

# In a file, an index keeps a second copy of each value that a score rests on, and `damage.py`
# compares the two. Unlike a checksum, SQLite keeps it up to date whoever writes. Points and shapes,
# which are too large to copy, carry a checksum. A table's key comes first, then what names a row.
COPIES = {
    "study": ("uuid", "settings"),
    "image": ("id", "name", "width", "height", "mpp_x", "mpp_y", "slide", "patient", "bounds_x",
              "bounds_y"),
    "patch": ("id", "name", "image_id", "x", "y", "width", "height", "set", "attributes",
              "excluded", "exposed"),
    "region": ("id", "patch_id", "leave_out", "state"),
    "class": ("id", "name", "scored", "merged_into"),
    "rater": ("id", "name", "kind"),
    "reading": ("uuid", "patch_id", "rater_id", "round", "repeat", "state", "head", "based_on",
                "assisted", "assisted_by", "active_s", "finished_at", "cells"),
}  # fmt: skip


def copy_condition(table: str) -> str:
    """Always true. Only a query that states it can use the copy, so others read the table."""
    return f"{COPIES[table][0]} <> ''"


for _name, _columns in COPIES.items():
    sa.Index(
        f"copy_{_name}",
        *(metadata.tables[_name].c[column] for column in _columns),
        sqlite_where=sa.text(copy_condition(_name)),
    ).ddl_if(dialect="sqlite")
