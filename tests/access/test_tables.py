"""Every table, through a person's own login and plain SQL."""

from datetime import UTC, datetime

import psycopg
import pytest
import sqlalchemy as sa
from psycopg import errors

from napari_concord.model.regions import Region, polygon
from napari_concord.store import own_queue, schema
from napari_concord.store.access import rules
from napari_concord.store.changes import Change
from napari_concord.store.regions import change_regions
from napari_concord.store.study import new_uuid
from tests.access.team import Team
from tests.campaign.lab import add_model, mark, queue_of, work

SECRET = "secret"  # is in every text that alice must not see
TABLES = list(schema.metadata.tables)
REFUSED = (
    errors.InsufficientPrivilege,
    errors.ObjectNotInPrerequisiteState,  # a write to a view
    errors.WrongObjectType,
)
# How many rows alice sees: she has finished one reading and begun another, with one point in each.
QUEUE, EVERY = "one for each place in her queue", "all"
SEEN = {
    "study": EVERY, "class": EVERY, "class_example": EVERY, "told_channel": EVERY, "event": EVERY,
    "reading": QUEUE, "patch": QUEUE, "image": QUEUE, "trial": QUEUE, "answer": QUEUE,
    "image_plane": 2, "region": 2, "edit": 3, "snapshot": 1, "practice_answer": 1, "candidate": 1,
    "rater": 2, "image_channels": 0, "handout": 0, "conflict": 0, "decided": 0, "release": 0,
    "release_part": 0,
}  # fmt: skip


@pytest.fixture(scope="module")
def team(postgres, tmp_path_factory):
    """With rows of everyone's in every table."""
    team = Team(postgres, tmp_path_factory.mktemp("access"))
    store, alice = team.store, team.open("alice")
    store.actor = f"{SECRET} lead"
    add_model(store, store.patches())
    for name in ("expert", "bob"):
        work(store, name)
    work(alice, "alice", 1)
    mark(alice, queue_of(alice, "alice").resume(), (5, 5), finish=False)
    for patch in store.patches():
        corners = [(patch.x + x, patch.y + y) for x, y in [(0, 0), (20, 0), (0, 20)]]
        change_regions(store, patch.id, [Region(polygon(corners), name=SECRET)])
    decision = store.log("decide", score=SECRET)
    own, now = store.rater("alice").id, datetime.now(UTC)
    readings = [(r.uuid, "own" if r.rater_id == own else SECRET) for r in store.readings()]
    rows = {
        "class_example": [{"class_id": 1, "png": b"", "caption": "round"}],
        "told_channel": [{"position": 0, "name": "DAPI", "colour": "#0000ff", "sources": []}],
        "image_plane": [{"image_id": each.id, "plane": "max"} for each in store.images()],
        "image_channels": [{"image_id": each.id, "channels": [SECRET]} for each in store.images()],
        "candidate": [
            {"rater_id": r.id, "standing": "passed", "attempt": 1, "wanted": 1,
             "result": {} if r.id == own else {"score": SECRET}}
            for r in store.raters()
        ],
        "answer": [
            {"uuid": new_uuid(), "reading": uuid, "number": 1, "cell": 0, "question": new_uuid(),
             "text": text, "actor": "lead", "at_utc": now}
            for uuid, text in readings
        ],
        "trial": [{"reading": uuid, "attempt": 1, "practice": True} for uuid, _ in readings],
        "practice_answer": [{"reading": uuid, "points": text.encode()} for uuid, text in readings],
        "conflict": [{"reading": uuid} for uuid, _ in readings],
        "decided": [{"decision": decision, "reading": u, "kind": SECRET} for u, _ in readings],
        "release": [{"id": 1, "name": SECRET, "digest": "", "manifest": ""}],
        "release_part": [{"release_id": 1, "name": SECRET, "number": 0, "content": b""}],
    }  # fmt: skip
    with store.transaction() as db:
        for name, values in rows.items():
            db.execute(schema.metadata.tables[name].insert(), values)
        db.exec_driver_sql(
            f"""UPDATE patch SET name = '{SECRET}' || id, attributes = '{{"a": "{SECRET}"}}';
            UPDATE image SET name = '{SECRET}' || id, slide = '{SECRET}', patient = '{SECRET}';
            UPDATE rater SET name = '{SECRET}' || id WHERE kind = 'person' AND name <> 'alice';
            ANALYZE"""
        )
    yield team
    team.close()


@pytest.fixture(scope="module")
def alice(team):
    return team.psql("alice")


def rows_of(connection, table):
    return connection.execute(f'SELECT * FROM "{table}"').fetchall()


def everything(team):
    with team.store.connection() as db:
        tables = schema.metadata.sorted_tables
        return {t.name: db.execute(t.select().order_by(*t.primary_key)).all() for t in tables}


def writes(table, where):
    column = schema.metadata.tables[table].c[0].name
    names = ", ".join(f'"{each.name}"' for each in schema.metadata.tables[table].c)
    yield f'INSERT INTO {where}."{table}" ({names}) SELECT {names} FROM {where}."{table}"'
    yield f'UPDATE {where}."{table}" SET "{column}" = "{column}"'
    yield f'DELETE FROM {where}."{table}"'
    yield f'TRUNCATE {where}."{table}" CASCADE'


def test_every_table_and_column_has_a_rule(team):
    with team.store.connection() as db:
        stored = set(sa.inspect(db).get_table_names()) - {"alembic_version"}
    assert stored == set(rules.ANNOTATOR) == set(SEEN)
    for name, rule in rules.ANNOTATOR.items():
        if rule:
            named = [*rule.same.split(), *rule.instead]
            assert sorted(named) == sorted(schema.metadata.tables[name].c.keys()), name


@pytest.mark.parametrize("table", TABLES)
def test_an_annotator_sees_only_their_share_of_a_table_and_changes_none(team, alice, table):
    with team.store.connection() as db:
        stored, seen = (
            db.execute(schema.metadata.tables[table].select()).all(),
            rows_of(alice, table),
        )
    assert stored, "fill it in the fixture"
    own = len(team.store.readings(rater_id=team.store.rater("alice").id))
    assert len(seen) == {EVERY: len(stored), QUEUE: own}.get(SEEN[table], SEEN[table])
    assert SECRET not in str(seen)
    direct = [f'SELECT FROM public."{table}"', f'EXPLAIN SELECT FROM public."{table}"']
    for statement in (*direct, *writes(table, "public"), *writes(table, "concord_annotator")):
        with pytest.raises(REFUSED):
            alice.execute(statement)
    plan = alice.execute(f'EXPLAIN (ANALYZE, FORMAT JSON) SELECT * FROM "{table}"').fetchone()
    assert "Function Scan" in str(plan)
    assert "Relation Name" not in str(plan)  # so it counts no hidden row


def test_what_an_annotator_sees_is_the_same_whichever_patches_are_controls(team, alice):
    before = {table: rows_of(alice, table) for table in TABLES}
    swap = """UPDATE patch SET set = CASE set WHEN 'control' THEN 'train' ELSE 'control' END,
            attributes = json_build_object('a', 'secret ' || set);
        UPDATE reading SET queue_position = queue_position * 1.5;
        UPDATE study SET settings = jsonb_set(settings::jsonb, '{campaign,plan,seed}', '%d')"""
    for seed in (2, 1):
        with team.store.transaction() as db:
            db.exec_driver_sql(swap % seed)
        assert {table: rows_of(alice, table) for table in TABLES} == before
    [(_, settings)] = before["study"]
    assert settings["campaign"]["plan"] == {"scheme": "blind"}
    assert (settings["anchor_id"], len(settings["campaign"]["team"])) == (None, 1)


def test_a_patch_shows_neither_its_id_nor_its_place_before_it_is_claimed(team, alice):
    query = """SELECT patch.id, path, x FROM reading JOIN patch ON patch.id = patch_id
        JOIN image ON image.id = image_id ORDER BY queue_position"""
    rows, store = alice.execute(query).fetchall(), team.store
    true = [store.patch(each.patch_id) for each in queue_of(store, "alice").readings()]
    assert [row[1:] for row in rows[:2]] == [(each.image.path, each.x) for each in true[:2]]
    assert {row[1:] for row in rows[2:]} == {(None, 0)}
    assert not {row[0] for row in rows} & {each.id for each in true}


def test_the_catalogue_gives_an_annotator_nothing_more(alice):
    assert alice.execute("SELECT FROM pg_stats WHERE schemaname = 'public'").fetchall() == []
    assert {each for (each,) in alice.execute("SELECT last_value FROM pg_sequences")} == {None}
    for statement in ("TABLE concord_access.login", "TABLE concord_access.login_now"):
        with pytest.raises(errors.InsufficientPrivilege):
            alice.execute(statement)
    functions = alice.execute(
        """SELECT proname, proconfig, prosrc FROM pg_proc
        WHERE pronamespace::regnamespace::text ~ '^concord'
            AND has_function_privilege(oid, 'EXECUTE')"""
    ).fetchall()
    assert {name for name, *_ in functions if not name.startswith("rows_of_")} == {
        "own_login", "is_reviewer", "is_adjudicated",
        "own_readings", "claim_reading", "append_edit", "prefill",
    }  # fmt: skip
    for name, settings, source in functions:
        assert "search_path=public, pg_temp" in settings, name
        assert "notify" not in source.lower()


def test_the_functions_say_nothing_of_another_persons_reading(team, alice):
    bobs = team.store.readings(rater_id=team.store.settings.campaign["team"][1])[0].uuid
    for table, rule in rules.ANNOTATOR.items():
        if isinstance(rule, rules.ShownByReading):
            assert alice.execute(f"SELECT * FROM rows_of_{table}(%s)", [bobs]).fetchall() == []
    assert alice.execute("SELECT claim_reading(%s)", [bobs]).fetchone() == (False,)


def test_an_annotator_can_only_append_and_only_as_themselves(team, alice):
    store, own = team.store, team.open("alice")
    [begun] = own.readings(state="open")
    bobs = store.readings(rater_id=store.settings.campaign["team"][1])[0]
    first = own.readings(state="finished")[0]
    usual = {
        "uuid": new_uuid(), "reading": begun.uuid, "parent": begun.head, "operation": "add",
        "payload": Change().pack(), "detail": None, "state": "open", "active_s": 1.0,
        "at_utc": datetime(2999, 1, 1, tzinfo=UTC),
    }  # fmt: skip
    before = everything(team)
    for late in (False, True):
        # Someone else's reading is answered as one that does not exist.
        for reading, parent in ((bobs.uuid, bobs.head), (bobs.uuid, None), (new_uuid(), None)):
            edit = usual | {"reading": reading, "parent": parent}
            assert own_queue.append(own, edit, 1, late=late) == "not theirs"
        assert own_queue.append(own, usual | {"parent": bobs.head}, 1, late=late) == "not theirs"
    assert own_queue.append(own, usual | {"parent": None}, 1) == "moved"
    assert own_queue.append(own, usual | {"uuid": begun.head}, 1) == "stored"  # as it was
    for wrong in (
        {"operation": "replace"},
        {"operation": "reopen"},
        {"detail": '{"repair": true}'},
        {"detail": '{"based_on": {}}'},
        {"detail": '{"assisted_by": "x"}'},
        {"state": "queued"},
        {"active_s": float("nan")},
        {"payload": None},
        {"uuid": first.head},
        {"uuid": bobs.head},
    ):
        values = [*(usual | wrong | {"at_utc": None}).values(), 1, None, False]
        with pytest.raises(errors.InsufficientPrivilege) as refusal:
            alice.execute(f"SELECT append_edit({', '.join(['%s'] * 12)})", values)
        assert refusal.value.diag.message_primary == "An annotator cannot make that edit"
        assert refusal.value.diag.message_detail is None
    assert everything(team) == before
    query = "SELECT actor, at_utc FROM edit WHERE uuid = :uuid"
    with own.transaction() as db:
        assert own_queue.append(own, usual, 1) == "stored"
        actor, at_utc = db.execute(sa.text(query), {"uuid": usual["uuid"]}).one()
        db.rollback()
    assert (actor, at_utc.year < 2999) == ("alice", True)


def test_a_reviewer_reads_every_table_and_changes_no_persons_work(team):
    reviewer, before = team.psql("rita", "reviewer"), everything(team)
    own = team.store.rater("alice").id
    statements = [
        "INSERT INTO rater (name, kind, paused) VALUES ('new', 'person', false)",
        "INSERT INTO event (at_utc, actor, action, detail) VALUES (now(), '', 'configure', '{}')",
        f"UPDATE reading SET cells = 0 WHERE rater_id = {own}",
        "UPDATE patch SET exposed = false",
        "UPDATE study SET settings = '{}'",
        "SELECT concord_access.drop_login('any')",
    ]
    for table in TABLES:
        assert len(rows_of(reviewer, table)) == len(before[table])
        statements += writes(table, "public")
    # A copy of an example has its key, and there is no conflict of the adjudication's to delete.
    harmless = ('INSERT INTO public."class_example"', 'DELETE FROM public."conflict"')
    for statement in statements:
        try:
            reviewer.execute(statement)
        except errors.InsufficientPrivilege:
            continue
        except psycopg.IntegrityError:
            pass
        assert statement.startswith((*harmless, 'INSERT INTO public."event"')), statement
    assert everything(team) == before
