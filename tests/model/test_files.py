import os
import shutil
import subprocess
import sys
from pathlib import Path, PureWindowsPath

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from napari_concord.model.errors import ConcordError
from napari_concord.model.files import file_name, name_in, new_folder, replacing
from napari_concord.model.outputs import check_output

V1 = Path(__file__).parents[1] / "fixtures" / "v1"
MODEL = (2).to_bytes(8, "little") + b"{}"


def write(path, content=b"rater,image\n", **options):
    with replacing(path, **options) as draft:
        draft.write_bytes(content)


@pytest.mark.parametrize("name", [None, "disguised.csv"])
@pytest.mark.parametrize(
    ("original", "kind"),
    [
        ("study.concord", "a study"),
        ("packet.concord-packet", "a packet"),
        ("results.concord-results", "a results file"),
        ("train-slide.png", "an image"),
    ],
)
def test_work_is_known_by_its_content_and_never_replaced(tmp_path, original, kind, name):
    path = Path(shutil.copy(V1 / original, tmp_path / (name or original)))
    (tmp_path / "soft.csv").symlink_to(path)
    (tmp_path / "hard.csv").hardlink_to(path)
    for each in (path, tmp_path / "soft.csv", tmp_path / "hard.csv"):
        with pytest.raises(ConcordError, match=f"is {kind}, so it was not replaced"):
            write(each)
        assert each.read_bytes() == (V1 / original).read_bytes()
    assert len(list(tmp_path.iterdir())) == 3
    write(path, b"restored", over_work=True)
    assert path.read_bytes() == b"restored"


def test_parts_of_a_study_or_an_image_and_damaged_work_are_spared(tmp_path):
    (tmp_path / "s.concord").write_bytes(bytes(100))
    (tmp_path / "a.ome.zarr").mkdir()
    (tmp_path / "a.ome.zarr" / "zarr.json").write_text("{}")
    Image.new("RGB", (2, 2)).save(tmp_path / "a.svs", "TIFF")
    os.mkfifo(tmp_path / "pipe")
    sides = [f"s.concord{end}" for end in ("", "-wal", "-SHM", "-journal")]
    for name in (*sides, "a.ome.zarr/zarr.json", "a.svs", "pipe"):
        for attempt in (write, check_output, lambda path: new_folder(path).__enter__()):
            with pytest.raises(ConcordError, match="not replaced"):
                attempt(tmp_path / name)
    write(tmp_path / "lab-journal")


def test_only_a_model_replaces_a_model_and_only_results_replace_results(tmp_path):
    results = (V1 / "results.concord-results").read_bytes()
    for name, own, other in [
        ("a.safetensors", MODEL, results),
        ("a.concord-results", results, b""),
    ]:
        write(tmp_path / name, own)
        check_output(tmp_path / name)
        write(tmp_path / name, own)
        with pytest.raises(ConcordError, match="not replaced"):
            write(tmp_path / name, other)


def test_a_study_that_appears_during_the_write_is_spared(tmp_path):
    with pytest.raises(ConcordError, match="is a study"), replacing(tmp_path / "a") as draft:  # noqa: PT012
        draft.write_text("late")
        shutil.copy(V1 / "study.concord", tmp_path / "a")


def test_an_input_is_known_by_any_of_its_names(tmp_path):
    (folder := tmp_path / "in").mkdir()
    write(points := folder / "a.CSV")
    write(folder / "report.html")
    (tmp_path / "soft.csv").symlink_to(points)
    (tmp_path / "hard.csv").hardlink_to(points)
    for output in (points, folder / ".." / "soft.csv", tmp_path / "hard.csv"):
        for source in (str(points), folder, tmp_path / "soft.csv"):
            with pytest.raises(ConcordError, match="one of the files to read"):
                check_output(output, [None, "postgresql://a/b", source], [".csv"])
    check_output(folder / "report.html", [folder], [".csv"])
    check_output(folder / "new.csv", [folder])


WRITER = """
import sys
from pathlib import Path
from napari_concord.model.files import new_folder, replacing
with replacing(Path("a.csv")) as draft, new_folder(Path("export")) as folder:
    for path in (draft, Path(f"{draft}-wal"), folder / "a.csv"):
        path.write_text("half")
    print(flush=True)
    sys.stdin.read()
"""


def test_a_killed_write_leaves_the_old_file_and_the_next_clears_its_draft(tmp_path):
    write(tmp_path / "a.csv", b"old")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", WRITER], cwd=tmp_path, **pipes) as writer:
        writer.stdout.readline()
        write(tmp_path / "b.csv")
        assert len(list(tmp_path.glob(".*"))) == 3  # its writer lives
        writer.kill()
    assert (tmp_path / "a.csv").read_bytes() == b"old"
    recent, old = (tmp_path / f".concord-draft-00000000-1-{end}" for end in "ab")  # from elsewhere
    recent.touch()
    old.touch()
    os.utime(old, (0, 0))
    write(tmp_path / "a.csv")
    assert sorted(path.name for path in tmp_path.iterdir()) == [recent.name, "a.csv", "b.csv"]


@given(
    st.text(min_size=1) | st.from_regex(r"(aux|NUL|Com1|LPT²|a) ?\.?(csv)?[ .]?", fullmatch=True)
)
def test_any_name_is_a_file_name_on_windows_and_comes_back(name):
    part = file_name(name)
    assert not PureWindowsPath(part).is_reserved()
    assert not part.endswith((".", " "))
    assert not set(part) & set('<>:"/\\|?*')
    assert name_in(part) == name


def test_names_that_version_1_wrote_are_still_read():
    old = {"AUX": "AUX", "A%2FB Jr.": "A/B Jr.", "aux.%3F": "aux.?", "50%41": "50%41"}
    assert {part: name_in(part) for part in old} == old
