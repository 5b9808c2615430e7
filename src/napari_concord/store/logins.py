"""Making, listing and revoking people's own logins to a study on PostgreSQL."""

import re
import unicodedata
from itertools import count

import sqlalchemy as sa

from napari_concord.model.access import Login, Role
from napari_concord.model.errors import ConcordError
from napari_concord.model.messages import Message, Remedy
from napari_concord.store.access.installing import install
from napari_concord.store.postgres import has_access_rules, login_from
from napari_concord.store.study import Study

_MAX_NAME_LENGTH = 58  # the server cuts a name at 63, and a number may follow
_SHARED = Message(
    "This study is used through one shared login, so anyone who has it can read which patches "
    "are controls, read everyone's points, and write under any name.",
    Remedy(
        command="Give each person their own with 'concord login add'.",
        window="Give each person their own with “Logins…” in the Study dock's Raters tab.",
    ),
)
_OWNER = """
    SELECT quote_ident(rolname), pg_has_role(relowner, 'USAGE'), rolcreaterole OR rolsuper
    FROM pg_class JOIN pg_roles ON pg_roles.oid = relowner WHERE pg_class.oid = 'study'::regclass
"""
# Rights that the server's administrator has given to everyone, and that would undo the rules.
_OPEN_TO_ALL = """
    SELECT 'REVOKE CREATE ON SCHEMA ' || quote_ident(current_schema()) || ' FROM PUBLIC'
    WHERE has_schema_privilege('public', current_schema(), 'CREATE')
    UNION
    SELECT 'REVOKE ALL ON ALL TABLES IN SCHEMA ' || relnamespace::regnamespace || ' FROM PUBLIC'
    FROM pg_class
    WHERE relnamespace IN (
            SELECT oid FROM pg_namespace WHERE nspname IN (current_schema(), 'concord_access')
        )
        AND relkind IN ('r', 'v')
        AND (has_any_column_privilege('public', oid, 'SELECT, INSERT, UPDATE, REFERENCES')
             OR has_table_privilege('public', oid, 'DELETE, TRUNCATE, TRIGGER'))
"""


def logins(study: Study) -> list[Login]:
    """By person."""
    _require_server(study)
    with study.connection() as db:
        if not has_access_rules(db):
            return []
        rows = db.execute(
            sa.text("SELECT * FROM concord_access.all_logins() ORDER BY person, name")
        )
        return [login_from(row, study.location) for row in rows]


def shared_login_notices(study: Study) -> list[str]:
    """Empty once anyone has their own: the owner's login is then the lead's."""
    return [] if study.path or study.login or logins(study) else [_SHARED]


def put_login(
    study: Study, person: str, role: Role, rater_id: int | None, password: str, old: Login | None
) -> Login:
    """Make a login, or give the `old` one this role and password. The first installs the rules."""
    with study.transaction() as db:
        if not has_access_rules(db):
            study.database.lock_out_writers()
            if not has_access_rules(db):  # another lead may have been first
                install(db)
        if mends := db.scalars(sa.text(_OPEN_TO_ALL)).all():
            raise ConcordError(
                "Every login on this server has rights here that would undo the roles. Ask its "
                f"administrator to run this in the study's database: {'; '.join(mends)}"
            )
        name = old.name if old else _free_name(db, person)
        # Only this hash is sent, so the password cannot reach the server's log.
        client = db.connection.driver_connection.pgconn  # type: ignore[union-attr]
        verifier = client.encrypt_password(password.encode(), name.encode(), b"scram-sha-256")
        put = sa.func.concord_access.put_login(name, role, person, rater_id, verifier.decode())
        db.execute(sa.select(put))
        return next(each for each in logins(study) if each.name == name)


def drop_login(study: Study, login: Login) -> None:
    with study.transaction() as db:
        db.execute(sa.select(sa.func.concord_access.drop_login(login.name)))


def _require_server(study: Study) -> None:
    if study.path:
        raise ConcordError(
            "Only a study on PostgreSQL has logins. Whoever can open a file can read all of it.",
            Remedy(
                command="Move it to a server with 'concord copy', or use packets.",
                window="Move it to a server in the Study dock's Settings, or use packets.",
            ),
        )


def require_lead(study: Study) -> None:
    """Or the database's owner, as whom the server's functions act. The server checks it again."""
    _require_server(study)
    with study.connection() as db:
        owner, is_owner, makes_roles = db.execute(sa.text(_OWNER)).one()
    if not (is_owner or (study.login and study.login.role == Role.LEAD)):
        raise ConcordError("Only a lead, or the database's owner, can manage logins.")
    if not makes_roles:
        raise ConcordError(
            f"The database's owner {owner} may not make logins. Ask the server's administrator "
            f"to run: ALTER ROLE {owner} CREATEROLE"
        )


def _free_name(db: sa.Connection, person: str) -> str:
    """Logins belong to the whole server, so the name begins with that of the database."""
    wish = unicodedata.normalize("NFKD", f"{db.engine.url.database or 'concord'} {person}")
    words = re.findall("[a-z0-9]+", wish.encode("ascii", "ignore").decode().lower())
    stem = re.sub("^pg_", "pg", "_".join(words or ["concord"]))[:_MAX_NAME_LENGTH]  # is reserved
    taken = "SELECT rolname::text FROM pg_roles UNION SELECT name FROM concord_access.all_logins()"
    names = {"public", "none", *db.scalars(sa.text(taken))}
    return next(name for n in count(1) if (name := f"{stem}_{n}" if n > 1 else stem) not in names)
