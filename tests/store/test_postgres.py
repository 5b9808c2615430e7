import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from napari_concord.model.errors import ConcordError
from napari_concord.store import Study, history, journal
from napari_concord.store.database import Disconnected
from napari_concord.store.editor import Editor
from napari_concord.store.postgres import local_folder

pytestmark = pytest.mark.parametrize("location", ["postgresql"], indirect=True)


@contextmanager
def outage(postgres):
    postgres.stop()
    try:
        yield
    finally:
        postgres.start()


def wait_until_up(study):
    for _ in range(600):
        if not study.database.link.down:
            return
        time.sleep(0.05)
    pytest.fail("the link never came back")


def stored_xs(study):
    return sorted(history.points_of(study, study.readings()[0])["x"])


def test_a_dropped_connection_shows_and_loses_no_edit(study, editor, postgres):
    editor.add((1, 1), 1)
    with outage(postgres):
        editor.add((2, 2), 1)
        editor.add((3, 3), 1)
        editor.undo()
        editor.finish()
        assert (study.database.link.down, study.database.link.unsent) == (True, 4)
        with pytest.raises(Disconnected):
            study.raters()
    wait_until_up(study)
    assert study.readings() == [editor.reading]
    editor.add((4, 4), 1)
    assert (stored_xs(study), study.database.link.unsent) == ([1, 2, 4], 0)


def test_unsent_edits_outlive_the_window_and_are_sent_once(study, editor, postgres, location):
    with outage(postgres):
        editor.add((1, 1), 1)
        study.close()
    (entry,) = (local_folder(study.uuid) / "unsent").rglob("*.json")
    text = entry.read_text()
    with Study(location) as reopened:
        entry.write_text(text)  # as if the reply to its commit had been lost
        journal.send(reopened)
        assert stored_xs(reopened) == [1]
    assert not entry.exists()


def test_an_unsent_edit_never_overwrites_work_done_elsewhere(study, editor, postgres, location):
    editor.add((1, 1), 1)
    with Study(location) as elsewhere:
        with outage(postgres):
            editor.add((2, 2), 1)
            study.close()
        Editor(elsewhere, editor.reading).add((3, 3), 1)
        journal.send(elsewhere)
        edits = history.edits_of(elsewhere, editor.reading.uuid)
        kept = history.replay(elsewhere, history.lineage(edits, editor.reading.head))
        assert (stored_xs(elsewhere), sorted(kept.points["x"])) == ([1, 3], [1, 2])


def test_people_working_at_once_lose_no_edit(study, location):
    def work(rater):
        with Study(location) as own:
            editor = Editor(own, own.reading(1, rater.id))
            for x in range(20):
                editor.add((x, 1), 1)

    raters = [study.ensure_rater(f"r{number}") for number in range(6)]
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(work, raters))
    assert [len(history.points_of(study, each)) for each in study.readings()] == [20] * 6


def test_a_password_is_never_shown(location, concord):
    secret = location.replace("concord@", "concord:hunter2@")
    outcomes = [
        concord("init", secret),
        concord("init", secret, ok=False),
        concord("check", f"{location}?password=hunter2"),
        concord("check", f"{secret}_absent", ok=False),
        concord("check", location.replace("concord@", "concord:p@hunter2@"), ok=False),
        concord("score", secret),
    ]
    assert all("hunter2" not in each.out + each.err for each in outcomes)
    with Study(secret) as study:
        assert study.location == location


def test_each_computer_is_told_where_the_images_are(study, tmp_path, monkeypatch, concord):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "another computer"))
    with pytest.raises(ConcordError, match="concord relink"):
        study.image_path(study.images()[0])
    concord("relink", study.location, tmp_path)
    assert study.image_path(study.images()[0]) == tmp_path / "a.png"
