import os
import sys
import threading
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st

from napari_concord.model import files
from napari_concord.model.errors import ConcordError
from napari_concord.model.files import file_name, file_names, name_in, replacing
from napari_concord.model.places import extended, place_warning, plain_path

on_windows = pytest.mark.skipif(sys.platform != "win32", reason="only Windows does this")


@given(st.lists(st.text("aA\u0131Ißẞ~%7E2. ", min_size=1, max_size=5), unique=True))
def test_names_stay_apart_on_a_disk_that_ignores_case_and_come_back(names):
    parts = file_names(names)
    assert len({part.upper() for part in parts.values()}) == len(names)
    assert [name_in(parts[name]) for name in names] == names


def test_only_a_name_that_would_collide_is_numbered():
    assert list(file_names(["AUX", "Dr. B.", "a.png", "A.png", "a.png"]).values()) == [
        file_name("AUX"),
        file_name("Dr. B."),
        "a.png",
        "A.png%7E2",
    ]


@pytest.mark.parametrize(
    ("plain", "long"),
    [(r"C:\a b", r"\\?\C:\a b"), (r"\\host\share\a", r"\\?\UNC\host\share\a")],
)
def test_the_long_form_is_the_one_that_microsoft_documents(plain, long):
    assert extended(plain) == long
    assert plain_path(long) == Path(plain)


@pytest.mark.parametrize(
    ("folder", "service"),
    [
        ("OneDrive - St Mary's/Documents", "OneDrive"),
        ("Library/CloudStorage/GoogleDrive-me", "Google Drive"),
        ("Library/Mobile Documents/com~apple~CloudDocs", "iCloud"),
        ("Dropbox (Lab)", "Dropbox"),
        ("shared/deep", "Syncthing"),
        ("Box/Dropbox notes", None),
    ],
)
def test_a_synchronised_folder_is_known_by_its_name_or_its_mark(tmp_path, folder, service):
    (tmp_path / "shared" / ".stfolder").mkdir(parents=True)
    warning = place_warning(tmp_path / folder / "a.concord")
    assert f"that {service} synchronises" in warning if service else not warning


@pytest.mark.skipif(sys.platform == "win32", reason="it has drives")
def test_the_nearest_mount_says_whether_a_study_is_on_the_network(tmp_path, monkeypatch):
    kinds = {"/": "ext4", tmp_path / "lab": "cifs", tmp_path / "lab" / "usb": "vfat"}
    mounts = [SimpleNamespace(mountpoint=str(at), fstype=kind) for at, kind in kinds.items()]
    monkeypatch.setattr(psutil, "disk_partitions", lambda all: mounts)
    assert "network drive" in place_warning(tmp_path / "lab" / "a" / "a.concord")
    assert not place_warning(tmp_path / "lab" / "usb" / "a.concord")
    assert not place_warning(tmp_path / "lab2" / "a.concord")


@on_windows
def test_a_file_in_use_is_waited_for_and_then_named(tmp_path, monkeypatch):
    (path := tmp_path / "a.csv").write_text("old")
    with monkeypatch.context() as patch, path.open():
        patch.setattr(files, "_IN_USE_WAIT_S", 0.1)
        with (
            pytest.raises(ConcordError, match=r"a\.csv: It is open in another program"),
            replacing(path) as draft,
        ):
            draft.write_text("new")
    assert (os.listdir(tmp_path), path.read_text()) == (["a.csv"], "old")  # noqa: PTH208
    monkeypatch.setattr(files, "_IN_USE_WAIT_S", 60)
    with replacing(path) as draft:
        draft.write_text("new")
        threading.Timer(0.3, path.open().close).start()
    assert path.read_text() == "new"


@pytest.mark.skipif(sys.platform == "win32", reason="it has no fcntl")
def test_on_macos_a_file_and_its_folder_are_flushed_past_the_cache(tmp_path, monkeypatch):
    asked = []
    monkeypatch.setattr(files, "sys", SimpleNamespace(platform="darwin"))
    monkeypatch.setattr("fcntl.F_FULLFSYNC", 51, raising=False)
    monkeypatch.setattr("fcntl.fcntl", lambda _, request: asked.append(request))
    with replacing(tmp_path / "a.csv") as draft:
        draft.write_text("new")
    assert asked == [51, 51]
