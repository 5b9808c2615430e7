"""Clients that vanish, dawdle or act at the same moment."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import sqlalchemy as sa

from napari_concord.store import Study, history, postgres
from napari_concord.store.database import Disconnected, StoreError
from napari_concord.store.editor import Editor
from tests.postgres_server import Relay
from tests.store.test_postgres import stored_xs, wait_until_up

pytestmark = pytest.mark.parametrize("location", ["postgresql"], indirect=True)


@pytest.fixture
def relay(location):
    with Relay(location) as relay:
        yield relay


@pytest.fixture
def short_silence(monkeypatch):
    monkeypatch.setattr(postgres, "SILENCE_S", 1.0)
    monkeypatch.setattr(postgres, "_heartbeat", postgres._Heartbeat())


def wait_for_a_blocked_client(study):
    for _ in range(1000):
        with study.connection() as db:
            if db.scalar(sa.text("SELECT count(*) FROM pg_locks WHERE NOT granted")):
                return
        time.sleep(0.02)
    pytest.fail("nobody waits for a lock")


def test_a_vanished_clients_lock_is_freed(study, editor, relay, short_silence):
    editor.add((1, 1), 1)
    with Study(relay.url) as away:
        vanishing = Editor(away, editor.reading)
        relay.withhold_next_commit()
        with pytest.raises(Disconnected), away.transaction():
            vanishing.add((2, 2), 1)
    editor.add((3, 3), 1)
    assert stored_xs(study) == [1, 3]


def test_a_slow_client_keeps_its_transaction_and_others_are_told(study, location, short_silence):
    study.ensure_rater("r1")
    with Study(location) as slow, Study(location) as other, slow.transaction():
        slow.configure(radius_um=5)
        with pytest.raises(StoreError, match="Another window or command is writing"):
            other.configure(radius_um=6)  # which waits for twice the silence
    assert study.settings.radius_um == 5


@pytest.mark.parametrize("begun", [False, True])
@pytest.mark.parametrize("at_once", [False, True])
def test_a_resend_never_races_the_commit_that_was_under_way(study, editor, relay, begun, at_once):
    if begun:
        editor.add((1, 1), 1)
    with Study(relay.url) as away, ThreadPoolExecutor(1) as pool:
        clicking = Editor(away, editor.reading)
        if at_once:  # the link is back before the edit can be put in the journal
            away.database.link.drop = lambda: None
        relay.withhold_next_commit()
        click = pool.submit(clicking.add, (2, 2), 1)
        wait_for_a_blocked_client(study)
        relay.deliver_commit()
        click.result()
        wait_until_up(away)
        clicking.add((3, 3), 1)
        assert away.database.link.notice == ""
    assert stored_xs(study) == [1] * begun + [2, 3]
    assert len(history.edits_of(study, clicking.reading.uuid)) == begun + 2


def test_a_read_of_several_tables_sees_one_state(study, editor, location):
    with Study(location) as reader, reader.connection():
        before = reader.raters(), reader.readings(), reader.revision()
        study.ensure_rater("r2")
        editor.add((1, 1), 1)
        assert (reader.raters(), reader.readings(), reader.revision()) == before


@pytest.mark.parametrize("spelling", ["Ann", "ANN"])
def test_two_clients_that_add_one_rater_get_the_same(study, location, spelling):
    added, waited = threading.Event(), threading.Event()

    def add_slowly():
        with study.transaction():
            rater = study.ensure_rater("Ann")
            added.set()
            waited.wait(30)
        return rater

    with Study(location) as other, ThreadPoolExecutor(2) as pool:
        first = pool.submit(add_slowly)
        added.wait(30)
        second = pool.submit(other.ensure_rater, spelling)
        try:
            wait_for_a_blocked_client(study)
        finally:
            waited.set()
        assert [first.result()] == [second.result()] == study.raters()
