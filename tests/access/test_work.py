"""Each role's work, through the store and the library."""

import io
import shutil
from contextlib import closing, contextmanager
from pathlib import Path

import pytest
import sqlalchemy as sa

from napari_concord.api.logins import telltale_words
from napari_concord.api.study import Study as Library
from napari_concord.api.study import around
from napari_concord.api.upkeep import restore
from napari_concord.model.errors import ConcordError
from napari_concord.model.progress import no_progress
from napari_concord.model.reporting import reporting
from napari_concord.store import Study, history, journal, repairs, schema
from napari_concord.store.conflicts import readings_in_conflict
from napari_concord.store.database import Database, Disconnected
from napari_concord.store.editor import Editor
from napari_concord.store.logins import shared_login_notices
from napari_concord.store.prefill import offered_models
from napari_concord.store.table_copy import copy_tables
from tests.campaign.lab import add_model, mark, queue_of, work
from tests.postgres_server import PASSWORD, own_login


@contextmanager
def offline(study):
    """Edits go to the journal, and are sent at the end."""
    study.database.link.down = True
    yield
    assert study.unsent_edits
    study.database.link.down = False
    journal.send(study)


def marks(study, uuid):
    points = history.points_of(study, study.readings(uuid=uuid)[0])
    return sorted(zip((points["x"] % 32).tolist(), points["class_id"].tolist(), strict=True))


def add(editor, x, class_id=1):
    editor.add((editor.patch.x + x, editor.patch.y + 1), class_id)


def test_an_annotator_works_through_their_queue_with_prefill(team):
    alice, store = team.open("alice"), team.store
    alice.actor = "bob"
    queue, true = queue_of(alice, "alice"), queue_of(store, "alice").readings()
    assert [each.uuid for each in queue.readings()] == [each.uuid for each in true]
    editor = Editor(alice, queue.resume())
    assert alice.image_path(editor.patch.image).is_file()

    propose = around(alice).propose
    store.configure(prefill=True)
    model = add_model(store, store.patches()[1:])
    with pytest.raises(ConcordError, match="No proposals"):  # a gap could give a control away
        propose(editor.patch.name)
    add_model(store, store.patches()[:1])
    newer = add_model(store, store.patches(), "newer")
    assert propose(editor.patch.name).model_id == offered_models(store)[0].id == newer.id
    team.lead.prefill_all(rater=model.name)
    proposals = propose(editor.patch.name)
    assert proposals.model_id == offered_models(store)[0].id == model.id

    # The server works out the reading's row as the editor does.
    for step in (
        lambda: editor.accept(proposals.points, model.id),
        lambda: editor.remove(editor.points["id"][:1]),
        editor.undo,
        lambda: editor.mark_unusable("Folded"),
        lambda: editor.comment("Is it?"),
        editor.finish,
        lambda: add(editor, 9),
    ):
        editor.active_s += 1
        step()
        assert alice.readings(uuid=editor.reading.uuid) == [editor.reading]
    assert marks(store, editor.reading.uuid) == [(5, 1), (9, 1), (20, 2)]
    assert {e.actor for e in history.edits_of(store, editor.reading.uuid).values()} == {"alice"}

    stale = Editor(alice, editor.reading)
    add(editor, 11)
    with pytest.raises(history.ReadingMoved):
        add(stale, 12)
    team.lead.campaign.plan()  # dealt again
    assert len(work(alice, "alice")) == queue_of(store, "alice").counts()[0] - 1 > 1
    with pytest.raises(ConcordError, match="only work on their own queue"):
        around(alice).add_raters("eve")
    assert team.lead.check() == []


def test_unsent_edits_find_their_place_under_an_annotators_login(team):
    alice, store = team.open("alice"), team.store
    queue = queue_of(alice, "alice")
    first = Editor(alice, queue.resume())
    second = Editor(alice, queue.after(first.reading))
    third = Editor(alice, queue.after(second.reading))
    add(first, 1, 2)
    add(second, 1)
    with offline(alice):
        add(first, 2, 2)
        first.finish()
        add(second, 2)
        add(third, 3)
        repairs.merge_classes(store, 2, 3)
        add(Editor(store, store.readings(uuid=second.reading.uuid)[0]), 4)
        team.lead.campaign.pause("alice", hand_over=True)
        assert store.readings(uuid=third.reading.uuid) == []
    assert (alice.unsent_edits, alice.database.link.notice) == (0, "")
    assert marks(store, first.reading.uuid) == [(1, 3), (2, 3)]
    assert marks(store, second.reading.uuid) == [(1, 1), (4, 1)]
    assert readings_in_conflict(store) == [second.reading.uuid]
    assert marks(store, third.reading.uuid) == [(3, 1)]

    # They wait for their own login, which follows its rater into another.
    alice.database.link.down = True
    add(third, 5)
    bob = team.open("bob")
    assert "another person's" in bob.database.link.notice
    repairs.merge_raters(store, store.rater("alice").id, store.ensure_rater("Alice Ng").id)
    again = team.open("alice")
    assert (again.login.person, marks(again, third.reading.uuid)) == ("Alice Ng", [(3, 1), (5, 1)])


def test_a_reviewer_adjudicates_under_their_own_name(team):
    store, patch = team.store, team.store.patch("control-0")
    for name, xy in (("alice", [(3, 4), (25, 25)]), ("bob", [(3, 4)])):
        mark(store, store.reading(patch.id, store.rater(name).id), *xy)
    rita = team.open("rita", "reviewer")
    steps, cell = around(rita).adjudication, (patch.x + 25, patch.y + 25)
    steps.keep_agenda(steps.gather_agenda(with_blind=True))
    assert steps.accept_quorum(patch.name) == 1
    opened = steps.open(patch.name)
    opened.record.actor = "someone else"
    with offline(rita):
        opened.accept(opened.nearest(cell, 1))
    assert steps.finish_all()["finished"].tolist() == [True]
    assert steps.save_example(patch.name, cell)
    assert steps.expose(patch.name) == [patch.name]
    assert team.lead.adjudication.status()["cells"].tolist() == [2]
    assert {e.actor for e in history.edits_of(store, opened.record.reading.uuid).values()} == {
        "rita"
    }
    with pytest.raises(ConcordError, match="only read and adjudicate"):
        mark(rita, rita.reading(patch.id, rita.rater("bob").id), (9, 9))
    with pytest.raises(ConcordError, match="Only a lead"):
        own_login(around(rita), "eve")


def test_one_command_adds_and_revokes_and_prints_no_password(team, concord, tmp_path, monkeypatch):
    assert "one shared login" in concord("login", "list", team.url).err
    lead, letter = team.url_of("lena", "lead"), tmp_path / "alice.txt"
    backup = tmp_path / "before.concord"
    added = concord("login", "add", lead, "alice", "-o", letter)
    address, password = (line.split()[1] for line in letter.read_text().splitlines()[2:4])
    assert (letter.stat().st_mode & 0o077, address in added.out) == (0, True)
    assert "'control'" in added.err  # is in the name of the controls' slide
    monkeypatch.setattr("sys.stdin", io.StringIO("pässword: 1\n"))
    piped = concord("login", "add", lead, "Zoë O'Neill; --", "--role", "reviewer")
    listed = concord("login", "list", lead, "--json")
    assert {row["person"]: row["role"] for row in listed.json} == {
        "alice": "annotator", "lena": "lead", "Zoë O'Neill; --": "reviewer",
    }  # fmt: skip
    with Study(address.replace("@", f":{password}@")) as alice:
        editor = mark(alice, queue_of(alice, "alice").resume(), (1, 1), finish=False)
        concord("backup", lead, "-o", backup)
        revoked = concord("login", "revoke", lead, "ALICE")
        restore(backup, lead)  # which brings no login back
        with pytest.raises(ConcordError, match="revoked"):
            add(editor, 2)
    with pytest.raises(Disconnected, match="password authentication failed"):
        Study(address)
    assert marks(team.store, editor.reading.uuid) == [(1, 1)]
    refusals = [
        concord("login", "revoke", lead, "alice", ok=False),
        concord("login", "revoke", lead, "lena", ok=False),
        concord("login", "add", lead, "bob", ok=False),
        concord("login", "add", lead, "bob", "-o", backup, ok=False),
        concord("login", "add", backup, "bob", "-o", letter, ok=False),
    ]
    assert len(team.lead.logins()) == 2
    said = "".join(each.out + each.err for each in (added, piped, listed, revoked, *refusals))
    assert not any(secret in said for secret in (password, PASSWORD, "pässword"))


def test_a_second_add_changes_the_role_and_the_password(team):
    notices, reviewer, patches = [], team.psql("bob", "reviewer"), team.store.patches()
    assert telltale_words(patches) == ["control", "train"]
    assert telltale_words(patches[:4]) == []
    with reporting(notify=notices.append):
        address = team.lead.add_login("bob", password="another one")
    assert any("may know the controls" in each for each in notices)
    with pytest.raises(Exception, match="permission denied"):
        reviewer.execute("TABLE public.patch")
    with pytest.raises(Disconnected):
        team.open("bob")
    with Study(address.replace("@", ":another%20one@")) as bob:
        assert bob.is_blind
    with pytest.raises(ConcordError, match="from 8"):
        team.lead.add_login("bob", password="short")


def test_a_server_that_cannot_keep_the_rules_is_refused(postgres, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for rights, advice in (("", "CREATEROLE"), ("CREATEROLE", "REVOKE ALL ON ALL TABLES")):
        with Library.create(url := postgres.new_owned_database(rights)) as study:
            with study._store.transaction() as db:
                db.exec_driver_sql("GRANT SELECT (set) ON patch TO PUBLIC")
            with pytest.raises(ConcordError, match=advice):
                own_login(study, "alice")
            assert study.raters().empty
            assert shared_login_notices(study._store)
        postgres.drop_database(url)


def test_a_study_of_version_1_is_migrated_on_its_server_and_then_takes_logins(postgres, tmp_path):
    old = shutil.copy(Path(__file__).parents[1] / "fixtures/v1/study.concord", tmp_path)
    url = postgres.new_owned_database()
    with (
        closing(Database(old)) as file,
        closing(Database(url)) as server,
        file.transaction(write=False) as rows,
        server.transaction(write=True) as db,
    ):
        names = sa.inspect(rows).get_table_names()
        tables = [table for table in schema.metadata.sorted_tables if table.name in names]
        for table in tables:
            db.execute(sa.schema.CreateTable(table))
        copy_tables(rows, db, tables, no_progress)
        db.exec_driver_sql("CREATE TABLE alembic_version AS SELECT '1'::varchar AS version_num")
    with Library(url) as lead, Study(own_login(lead, "Zoë 李")) as zoe, Study(old) as expected:
        queues = [queue_of(study, "Zoë 李").readings() for study in (zoe, expected)]
        assert [each.uuid for each in queues[0]] == [each.uuid for each in queues[1]]
        assert marks(zoe, queues[0][0].uuid) == marks(expected, queues[0][0].uuid) != []
        assert len(work(zoe, "Zoë 李")) == 4
    postgres.drop_database(url)
