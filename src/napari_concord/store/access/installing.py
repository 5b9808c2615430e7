"""Turning the rules into a database's views, functions and policies.

No view names a table: it reads only what a function returns. A view on the table itself, even with
a security barrier, would let EXPLAIN ANALYZE count the hidden rows that meet any condition.
"""

from collections.abc import Iterator
from importlib.resources import files
from typing import Any, cast

import sqlalchemy as sa

from napari_concord.store import schema
from napari_concord.store.access.rules import ANNOTATOR, REVIEWER, Shown, ShownByReading
from napari_concord.store.changes import Change
from napari_concord.store.queues import is_served

# A caller can read the counts of rows that their own transaction has fetched. If they could ask for
# a scan that stops at a patch, its length would say when the patch was added.
_PINNED = (
    "search_path FROM CURRENT",
    "enable_indexscan = on",
    "enable_nestloop = on",
    "enable_seqscan = off",
    "enable_hashjoin = off",
    "enable_mergejoin = off",
    "jit = off",
    "client_min_messages = error",
)
_OURS = "pronamespace::regnamespace::text IN ('concord_access', 'concord_annotator')"
_OWN = "own."


def install(db: sa.Connection) -> None:
    """As the owner of the study's tables, in a write transaction."""
    tables = db.scalar(sa.text("SELECT quote_ident(current_schema())"))
    # Unless it is named last, a caller's temporary table would be taken for one of the study's.
    _run(db, f"SET LOCAL search_path = {tables}, pg_temp; SET LOCAL check_function_bodies = off")
    for name in ("logins", "annotator", "reviewer"):
        _run(db, files(__package__).joinpath(f"{name}.sql").read_text(encoding="utf-8"))
    _run(db, ";".join([*_shared_with_python(db), *_views(db), *_policies()]))
    definers = sa.text(f"SELECT oid::regprocedure::text FROM pg_proc WHERE prosecdef AND {_OURS}")
    pinned = " ".join(f"SET {setting}" for setting in _PINNED)
    _run(db, ";".join(f"ALTER FUNCTION {name} {pinned}" for name in db.scalars(definers)))
    _run(
        db,
        "REVOKE ALL ON ALL FUNCTIONS IN SCHEMA concord_access, concord_annotator FROM PUBLIC;"
        # The policies call the last two for any login, a shared one too.
        "GRANT EXECUTE ON FUNCTION concord_access.own_login, concord_access.is_reviewer, "
        "concord_access.is_adjudicated TO PUBLIC",
    )


def _run(db: sa.Connection, statements: str) -> None:
    db.exec_driver_sql(statements, execution_options={"no_parameters": True})


def _shared_with_python(db: sa.Connection) -> Iterator[str]:
    anchor_id = cast(Any, sa.literal_column("(SELECT concord_access.anchor_id())"))
    query = sa.select(schema.patch.c.id).join_from(schema.reading, schema.patch)
    query = query.where(schema.reading.c.uuid == sa.literal_column("$1"), is_served(anchor_id))
    served = query.compile(db, compile_kwargs={"literal_binds": True})
    yield (
        "CREATE FUNCTION concord_access.is_served(text) RETURNS boolean LANGUAGE plpgsql STABLE "
        f"AS $$ BEGIN RETURN EXISTS ({served}); END $$"
    )
    yield _constant("no_change", "bytea", f"decode('{Change().pack().hex()}', 'hex')")
    rights = [f"{rule.rights} ON {name}" for name, rule in REVIEWER.items()]
    rights += [
        f"USAGE ON SEQUENCE {db.scalar(sa.func.pg_get_serial_sequence(name, 'id'))}"
        for name, rule in REVIEWER.items()
        if "INSERT" in rule.rights and "id" in schema.metadata.tables[name].c
    ]
    yield _constant("reviewer_rights", "text[]", f"ARRAY[$q${'$q$, $q$'.join(rights)}$q$]")


def _constant(name: str, kind: str, value: str) -> str:
    return (
        f"CREATE FUNCTION concord_access.{name}() RETURNS {kind} LANGUAGE sql STABLE "
        f"AS $$ SELECT {value} $$"
    )


def _views(db: sa.Connection) -> Iterator[str]:
    """A table or a column with no rule raises KeyError."""
    version = {"version_num": "text"}
    yield from _view(schema.version.name, version, Shown("version_num"))
    for name, table in schema.metadata.tables.items():
        types = {column.name: column.type.compile(db.dialect) for column in table.c}
        nothing = Shown(instead=dict.fromkeys(types, "NULL"), where="false")
        yield from _view(name, types, ANNOTATOR[name] or nothing)


def _view(table: str, types: dict[str, str], rule: Shown) -> Iterator[str]:
    given = {name: f'"{table}"."{name}"' for name in rule.same.split()} | dict(rule.instead)
    fetched = [name for name in types if not given[name].startswith(_OWN)]
    function = f"concord_annotator.rows_of_{table}"
    if isinstance(rule, ShownByReading):
        takes, call = "text", f"concord_annotator.own_readings() own, {function}(own.uuid) found"
        source = (
            "reading JOIN patch ON patch.id = reading.patch_id "
            f"{rule.join and f'JOIN {rule.join}'} "
            "WHERE reading.uuid = $1 AND reading.rater_id = (SELECT concord_access.me()) AND"
        )
    else:
        takes, call, source = "", f"{function}() found", f'"{table}" WHERE'
    returned = ", ".join(f'"{name}" {types[name]}' for name in fetched)
    values = ", ".join(f"({given[name]})::{types[name]}" for name in fetched)
    yield (
        f"CREATE FUNCTION {function}({takes}) RETURNS TABLE ({returned}) LANGUAGE sql STABLE "
        f"SECURITY DEFINER ROWS 1 AS $$ SELECT {values} FROM {source} ({rule.where}) $$"
    )
    shown = (f'found."{name}"' if name in fetched else f'{given[name]} "{name}"' for name in types)
    yield f'CREATE VIEW concord_annotator."{table}" AS SELECT {", ".join(shown)} FROM {call}'


def _policies() -> Iterator[str]:
    """They bind only reviewers. The owner, and the functions that act as it, are exempt."""
    for table, rule in REVIEWER.items():
        allowed = f"NOT (SELECT concord_access.is_reviewer()) OR ({rule.check})"
        yield f"ALTER TABLE {table} ENABLE ROW LEVEL SECURITY"
        yield f"CREATE POLICY reads ON {table} FOR SELECT USING (true)"
        yield f"CREATE POLICY inserts ON {table} FOR INSERT WITH CHECK ({allowed})"
        # On the new row, so that a refusal is an error and not a statement that does nothing.
        yield f"CREATE POLICY updates ON {table} FOR UPDATE USING (true) WITH CHECK ({allowed})"
        yield f"CREATE POLICY deletes ON {table} FOR DELETE USING ({allowed})"
