"""A study's file beside programs that open, copy and replace files."""

import shutil
import signal
import sqlite3
import subprocess
import sys
import threading
import time
from contextlib import closing
from pathlib import Path, PureWindowsPath

import pytest

from napari_concord.model.errors import ConcordError
from napari_concord.store import Study
from napari_concord.store.backups import back_up
from napari_concord.store.checking import check_study

pytestmark = pytest.mark.parametrize("location", ["sqlite"], indirect=True)


def open_and_close_every_file(folder):
    for path in folder.iterdir():
        if path.is_file():
            path.open("rb").close()


def plain_sqlite(location, statement):
    """Run a statement in another program, which waits for no lock. Returns its error."""
    script = """
import sqlite3, sys
db = sqlite3.connect(sys.argv[1], timeout=0, isolation_level=None)
db.execute(sys.argv[2]).fetchall()
db.close()
"""
    command = [sys.executable, "-S", "-c", script, location, statement]
    return subprocess.run(command, capture_output=True, text=True, check=False).stderr


def as_after_a_crash(location, folder):
    """The study's files as they are now, with no program at work on them."""
    folder.mkdir()
    # The log first: the file only gains from it.
    for suffix in ("-wal", "-shm", ""):
        if Path(location + suffix).exists():
            shutil.copy(location + suffix, folder)
    return folder / Path(location).name


def cells_in(path):
    with Study(path) as study:
        assert [each for each in check_study(study) if ".png" not in each] == []
        return sum(reading.cells for reading in study.readings())


def test_clicks_outlive_a_stray_close_and_a_visit(study, editor, location, tmp_path):
    editor.add((1, 1), 1)
    open_and_close_every_file(tmp_path)
    assert plain_sqlite(location, "SELECT * FROM reading") == ""
    for x in range(20):
        editor.add((x, 2), 1)
    assert plain_sqlite(location, "UPDATE rater SET name = 'renamed'") == ""
    assert cells_in(as_after_a_crash(location, tmp_path / "crash")) == 21
    study.close()
    with Study(location) as again:
        assert [each.name for each in again.raters()] == ["renamed"]
    assert cells_in(location) == 21


def test_a_stray_close_in_a_transaction_lets_no_other_writer_in(study, editor, location, tmp_path):
    with study.transaction():
        editor.add((1, 1), 1)
        stray = threading.Thread(target=open_and_close_every_file, args=[tmp_path])
        stray.start()
        stray.join()
        assert "locked" in plain_sqlite(location, "UPDATE rater SET name = 'renamed'")
    assert cells_in(location) == 1


def test_a_long_read_keeps_its_state_and_holds_up_no_click(study, editor, location, tmp_path):
    editor.add((1, 1), 1)
    with Study(location) as reader, reader.connection():
        assert reader.raters()
        open_and_close_every_file(tmp_path)
        editor.add((2, 2), 1)
        plain_sqlite(location, "PRAGMA wal_checkpoint(TRUNCATE)")
        editor.add((3, 3), 1)
        assert [each.cells for each in reader.readings()] == [1]
    assert cells_in(location) == 3


def test_the_file_alone_soon_holds_all_the_work(study, editor, location, tmp_path):
    editor.add((1, 1), 1)
    give_up = time.monotonic() + 10  # two seconds, on a machine that is not overloaded
    while Path(f"{location}-wal").stat().st_size and time.monotonic() < give_up:
        time.sleep(0.05)
    assert cells_in(shutil.copy(location, tmp_path / "copy.concord")) == 1


def test_a_killed_program_leaves_all_its_work_in_the_file(study, location, tmp_path):
    study.close()
    script = """
import os, sys
from napari_concord.store import Study
Study(sys.argv[1]).ensure_rater("last")
os.kill(os.getpid(), 9)
"""
    # Its standard error ends when the process that held its connections does.
    run = subprocess.run([sys.executable, "-c", script, location], capture_output=True, check=False)
    assert run.returncode == -signal.SIGKILL
    with Study(shutil.copy(location, tmp_path / "copy.concord")) as copy:
        assert copy.rater("last")


@pytest.mark.parametrize("made_by", ["backup", "hand"])
def test_an_older_file_beside_a_crashs_log_is_left_as_it_is(
    study, editor, location, tmp_path, made_by
):
    editor.add((1, 1), 1)
    older = tmp_path / "older.concord"
    if made_by == "backup":
        back_up(study, older)
    else:
        assert plain_sqlite(location, "PRAGMA wal_checkpoint") == ""
        shutil.copy(location, older)
    editor.add([(x, 5) for x in range(190)], 1)
    plain_sqlite(location, "PRAGMA wal_checkpoint(TRUNCATE)")
    with Study(location) as reader, reader.connection():  # which keeps the log from being emptied
        reader.raters()
        editor.add((2, 2), 1)
        editor.finish()
        crashed, untouched = (as_after_a_crash(location, tmp_path / name) for name in "xy")
    shutil.copy(older, crashed)
    assert (cells_in(crashed), cells_in(untouched)) == (1, 192)
    assert len(list(crashed.parent.glob("*-wal.set-aside-*"))) == 1


def test_a_backup_beside_another_programs_journal_is_left_as_it_is(study, editor, tmp_path):
    editor.add((1, 1), 1)
    back_up(study, tmp_path / "older.concord")
    editor.add([(x, 5) for x in range(190)], 1)
    back_up(study, tmp_path / "newer.concord")
    with closing(sqlite3.connect(tmp_path / "newer.concord")) as other:
        other.execute("PRAGMA cache_size = 1")  # so that the journal is in use before the commit
        other.execute("DELETE FROM reading")
        other.execute("UPDATE edit SET payload = zeroblob(100000)")
        shutil.copy(tmp_path / "newer.concord-journal", tmp_path / "older.concord-journal")
    assert cells_in(tmp_path / "older.concord") == 1


def test_no_click_goes_into_a_file_that_has_been_replaced(study, editor, location, tmp_path):
    back_up(study, tmp_path / "older.concord")
    editor.add((1, 1), 1)
    (tmp_path / "older.concord").replace(location)
    with pytest.raises(ConcordError, match="replaced"):
        editor.add((2, 2), 1)
    study.close()
    assert cells_in(location) == 0


def test_work_goes_on_when_the_process_that_holds_the_connections_dies(study, editor):
    from napari_concord.store.sqlite_client import holder

    editor.add((1, 1), 1)
    holder.process.kill()
    holder.process.wait()
    with pytest.raises(ConcordError):
        editor.add((2, 2), 1)
    editor.add((3, 3), 1)
    assert cells_in(study.location) == 2


def test_windows_paths_and_odd_names_make_uris_that_sqlite_takes(location, tmp_path):
    from napari_concord.store.sqlite_file import uri_of

    assert uri_of(PureWindowsPath(r"\\host\share\a b")) == "file:////host/share/a%20b"
    assert uri_of(PureWindowsPath(r"C:\a#1")) == "file:///C:/a%231"
    odd = tmp_path / ("李 100%#.concord" if sys.platform == "win32" else "李 100%?.concord")
    sqlite3.connect(uri_of(odd), uri=True).close()
    assert odd.exists()
