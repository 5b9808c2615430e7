"""Version 2: checksums on stored points, and the tables and indexes that `schema.py` has added."""

import sqlalchemy as sa
from alembic import op

from napari_concord.store import schema
from napari_concord.store.changes import with_checksum

revision = "2"
down_revision = "1"

_ROWS_AT_ONCE = 500


def upgrade() -> None:
    db = op.get_bind()
    schema.metadata.create_all(db)  # only the tables that are missing
    for table in schema.metadata.sorted_tables:
        for index in table.indexes:
            index.create(db, checkfirst=True)
    _add_checksums(db, schema.edit.c.uuid, schema.edit.c.payload)
    _add_checksums(db, schema.snapshot.c.edit, schema.snapshot.c.points)


def _add_checksums(db: sa.Connection, key: sa.Column[str], packed: sa.Column[bytes]) -> None:
    page = sa.select(key, packed).order_by(key).limit(_ROWS_AT_ONCE)
    update = key.table.update().where(key == sa.bindparam("which"))
    last = ""
    while rows := db.execute(page.where(key > last)).all():
        db.execute(update, [{"which": own, packed.name: with_checksum(old)} for own, old in rows])
        last = rows[-1][0]
