"""Finding rows of a study's file that were harmed on disk, by comparing them with their copies."""

from dataclasses import dataclass, field
from typing import Any

import sqlalchemy as sa

from napari_concord.model.entities import Reading
from napari_concord.store import schema
from napari_concord.store.database import Database


@dataclass
class Damage:
    """The sets hold keys as both copies give them, since either may be the harmed one."""

    problems: list[str] = field(default_factory=list)
    keys: dict[str, set[Any]] = field(default_factory=lambda: {n: set() for n in schema.COPIES})


def damaged_rows(database: Database) -> Damage:
    """PostgreSQL guards its own pages, so only a file can have any."""
    damage = Damage()
    if database.file:
        with database.explaining(), database.transaction(write=False) as db:
            for name, columns in schema.COPIES.items():
                for _, *versions in _differing(db, name, columns[:3]):
                    damage.keys[name] |= {version[0] for version in versions}
                    if name == "region":
                        damage.keys["patch"] |= {version[1] for version in versions}
                    problems = (_describe(db, name, version) for version in versions)
                    damage.problems += dict.fromkeys(problems)
    return damage


def damaged_reading_rows(db: sa.Connection) -> list[int]:
    """Their rowids."""
    return [row[0] for row in _differing(db, "reading", ())]


def has_damaged_row(db: sa.Connection, reading: Reading) -> bool:
    """By its place, since a row that is past reading gives a blank reading with a new uuid."""
    place = {name: getattr(reading, name) for name in ("patch_id", "rater_id", "round", "repeat")}
    uuid = db.scalar(sa.select(schema.reading.c.uuid).filter_by(**place))
    return bool(uuid and _differing(db, "reading", (), {"uuid": uuid}))


def whose(db: sa.Connection, rater_id: object, patch_id: object) -> str:
    """How a message names a reading."""
    return f"'{_name(db, 'rater', rater_id)}' on '{_name(db, 'patch', patch_id)}'"


def damaged_regions_text(db: sa.Connection, patch_id: object) -> str:
    return f"The regions of the patch '{_name(db, 'patch', patch_id)}' are damaged."


def _differing(
    db: sa.Connection, table: str, shown: tuple[str, ...], equal: dict[str, str] | None = None
) -> list[tuple[Any, ...]]:
    """The rowid of each such row, and the `shown` columns of each of its two versions."""
    columns, equal = schema.COPIES[table], equal or {}
    # As bytes, since damaged text may be no text.
    wanted = [f'CAST({side}."{name}" AS BLOB)' for side in ("twin", "own") for name in shown]
    differs = " OR ".join(f'own."{name}" IS NOT twin."{name}"' for name in columns)
    conditions = [f"twin.{schema.copy_condition(table)}", *(f"twin.{n} = :{n}" for n in equal)]
    query = (
        f'SELECT {", ".join(["twin.rowid", *wanted])} FROM "{table}" twin INDEXED BY copy_{table} '
        f'LEFT JOIN "{table}" own NOT INDEXED ON own.rowid = twin.rowid '
        f"WHERE {' AND '.join(conditions)} AND ({differs})"
    )
    found = []
    for rowid, *values in db.execute(sa.text(query), equal):
        texts = [value and value.decode(errors="replace") for value in values]
        versions = [texts[: len(shown)], texts[len(shown) :]]
        found.append((rowid, *(version for version in versions if any(version))))
    return found


def _describe(db: sa.Connection, table: str, version: list[str]) -> str:
    if table == "reading":
        return f"{whose(db, version[2], version[1])}: Its record is damaged."
    if table == "region":
        return damaged_regions_text(db, version[1])
    if table == "study":
        return "The study's settings are damaged."
    return f"The record of the {table} '{version[1]}' is damaged."


def _name(db: sa.Connection, table: str, id_: object) -> str:
    if not str(id_).isdecimal():
        return "?"
    own = schema.metadata.tables[table].c
    as_stored = sa.cast(own.name, sa.LargeBinary) if db.dialect.name == "sqlite" else own.name
    name = db.scalar(sa.select(as_stored).where(own.id == int(str(id_)) % 2**31)) or "?"
    return name if isinstance(name, str) else name.decode(errors="replace")
