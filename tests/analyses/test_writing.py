"""`concord report` and the library calls behind it."""

import re
import subprocess
import sys
from datetime import timedelta

import pandas as pd
import pytest

from napari_concord import reporting, write_report
from napari_concord.adjudication.session import Adjudication
from napari_concord.api.report import report_document
from napari_concord.api.study import around
from napari_concord.model.errors import Cancelled
from napari_concord.simulate.crowd import simulate_crowd
from napari_concord.store import create_study, schema
from napari_concord.store.editor import Editor
from napari_concord.store.importing import ImportOptions, import_annotations, read_for
from napari_concord.store.patches import update_patches
from tests.analyses.reading import finding, frames, section

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


@pytest.fixture
def table(tmp_path):
    path = tmp_path / "crowd.csv"
    simulate_crowd(4, 3, 20, size_px=400).table().to_csv(path, index=False)
    return path


@pytest.fixture
def study(tmp_path):
    """Four raters read 20 controls, a day apart, and each has two training patches of an hour."""
    points = simulate_crowd([0.95, 0.9, 0.5, 0.8], 28, 15, size_px=300).table()
    number = points["image"].astype(str).str[6:9].astype(int)
    points = points[(number <= 20) | (number % 4 == points["rater"].cat.codes)]
    with create_study(tmp_path / "study.concord") as study:
        import_annotations(study, read_for(study, points), ImportOptions())
        ids = [patch.id for patch in sorted(study.patches(), key=lambda patch: patch.name)]
        update_patches(study, ids[:20], set="control")
        update_patches(study, ids[20:], set="train")
        for each in study.readings():
            editor = Editor(study, each)
            editor.add([(1, 1)], study.classes()[0].id)
            editor.undo()
            editor.finish()
        with study.transaction() as db:
            for each in study.readings():
                when = each.finished_at + timedelta(days=ids.index(each.patch_id))
                own = schema.reading.update().where(schema.reading.c.uuid == each.uuid)
                db.execute(own.values(active_s=3600, finished_at=when))
        yield study


def test_a_table_gives_a_report_without_pictures_and_its_tables_as_csv(concord, table, tmp_path):
    outcome = concord("report", table, "-o", tmp_path / "r.html", "--csv", tmp_path / "tables")
    html = (tmp_path / "r.html").read_text(encoding="utf-8")
    assert outcome.out.splitlines()[0] in html
    assert "<img" not in html
    assert "there are no images" in html
    assert str(tmp_path) not in html
    scored = {own["rater"]: own["mf1"] for own in concord("score", table, "--json").json["raters"]}
    written = pd.read_csv(tmp_path / "tables/raters.csv").set_index("rater")["mf1"]
    assert written.to_dict() == pytest.approx(scored)
    linked = set(re.findall(r'download="(.*?)"', html))
    assert linked == {path.name for path in (tmp_path / "tables").iterdir()}


def test_the_methods_state_the_parameters_in_use(table):
    options = {"anchor": "consensus", "radius_um": 7.5, "quorum": 0.6, "seed": 4}
    text = section(report_document(table, **options), "Methods").parts[0]
    wanted = ("napari-concord 1.", "7.5 µm", "60%", "seed 4", "0.25 µm per pixel", "4 people")
    assert [words for words in wanted if words not in text] == []


def test_the_mitosis_table_with_pictures_from_a_folder(data):
    options = {"anchor": "ground_truth", "images": data / "mitosis"}
    page = report_document(data / "mitosis/unassisted.csv", **options)
    pictured = section(page, "Most evenly split cells").parts[1].cards
    assert len(pictured) == 12
    assert sorted(re.findall(r"\d+", pictured[0].heading)) == ["5", "6"]
    assert finding(page, "sound").headline.endswith("but the ranking would change with another.")


def test_groups_show_raters_patches_cells_and_hours(study):
    page = report_document(around(study))
    groups = frames(page, "Conformity groups")[0].set_index("group")
    cells = sum(each.cells for each in study.readings_on(study.patches(set="train")))
    assert groups.loc["p0-100", ["raters", "patches", "cells", "hours"]].tolist() == [
        4,
        8,
        cells,
        8,
    ]
    assert groups["who, lowest first"][["p0-25", "p75-100"]].tolist() == ["rater_003", "rater_001"]
    assert len(frames(page, "Over time")[0]) == 3


def test_aliases_leave_no_true_name(study, tmp_path):
    aliases = {
        rater.name: f"Person {letter}" for rater, letter in zip(study.raters(), "DCBA", strict=True)
    }
    options = {"aliases": aliases, "csv_folder": tmp_path / "tables"}
    page, notices = tmp_path / "r.html", []
    with reporting(notify=notices.append):
        findings = write_report(around(study), page, **options)
    texts = [path.read_text("utf-8") for path in (page, *options["csv_folder"].iterdir())]
    assert "The anchor, Person D, appears sound." in findings
    assert not re.search(r"rater_\d", " ".join([*texts, *notices]))


def test_adjudicated_patches_are_done_until_they_are_read_again(study):
    def states():
        page = report_document(around(study), anchor="rater_001")
        return page.tables["patches"].set_index("patch")["adjudication"], finding(page, "adjudic")

    for name in ("patch_001.png", "patch_002.png"):
        session = Adjudication(study, name)
        for case in session.must_decide():
            session.reject(case)
        session.finish(rest_by_consensus=True)
    editor = Editor(study, study.reading(study.patch(name).id, study.rater("rater_002").id))
    editor.add([(5, 5)], study.classes()[0].id)
    editor.finish()
    by_patch, found = states()
    assert by_patch[["patch_001.png", "patch_002.png"]].tolist() == ["adjudicated", "new readings"]
    assert "Read again since adjudication: patch_002.png." in found.evidence
    voted = frames(report_document(around(study), anchor="adjudicated"), "Raters")[0]["note"]
    assert voted.str.contains("voted in the anchor").all()


@pytest.mark.parametrize("anchor", [(), ("--anchor", "consensus")])
@pytest.mark.parametrize(
    ("rows", "explanation"),
    [
        (["a,p,0,0,t"], "needs a second rater|no consensus"),
        (["a,p,0,0,t", "b,q,0,0,t"], "Nobody finished a control patch that|no consensus"),
        (["a,p,,,", "b,p,,,", "c,p,,,"], "No reading holds a cell"),
        (["a,p,0,0,t", "b,p,0,0,t"], "no classes can be confused"),
        (["a,p,0,0,t", "b,p,,,", "c,q,,,"], "no patch in common"),
    ],
)
def test_thin_data_is_explained(concord, tmp_path, rows, explanation, anchor):
    (tmp_path / "t.csv").write_text("\n".join(["rater,image,x,y,class", *rows]))
    concord("report", tmp_path / "t.csv", "--mpp", 1, "-o", tmp_path / "r.html", *anchor)
    text = re.sub(r"<.*?>", " ", (tmp_path / "r.html").read_text("utf-8"))
    assert re.search(explanation, text)
    assert not re.search(r"\b(nan|inf|None|NA)\b", text)


def test_a_new_study_has_nothing_to_report(concord, tmp_path):
    concord("init", tmp_path / "new.concord")
    outcome = concord("report", tmp_path / "new.concord", "-o", tmp_path / "r.html")
    assert "nothing to score" in outcome.out


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (("-o", "crowd.csv"), "ends in .html"),
        (("-o", "missing/r.html"), "no folder"),
        (("-o", "r.html", "--images", "missing"), "no folder"),
        (("-o", "r.html", "--csv", "crowd.csv"), "Cannot make the folder"),
        (("-o", "r.html", "--anchor", "nobody"), "no rater named"),
        (("-o", "r.html", "--rater", "nobody"), "Those who have"),
        (("-o", "r.html", "--rater", "rater_001"), "is the anchor"),
    ],
)
def test_a_bad_flag_writes_nothing(concord, table, tmp_path, monkeypatch, flags, message):
    monkeypatch.chdir(tmp_path)
    before = table.read_bytes()
    assert message in concord("report", table, *flags, ok=False).err
    assert list(tmp_path.iterdir()) == [table]
    assert table.read_bytes() == before


def test_the_tables_never_replace_the_input(concord, table, tmp_path):
    source = table.rename(tmp_path / "raters.csv")
    before = source.read_bytes()
    outcome = concord("report", source, "-o", tmp_path / "r.html", "--csv", tmp_path, ok=False)
    assert "another folder" in outcome.err
    assert source.read_bytes() == before


@pytest.mark.parametrize("at", [0.5, 0.95])
def test_progress_rises_and_cancelling_leaves_no_file(table, tmp_path, at):
    shares = []

    def progress(done, total):
        shares.append(done / total)
        if shares[-1] > at:
            raise Cancelled

    with pytest.raises(Cancelled), reporting(progress):
        write_report(table, tmp_path / "r.html", csv_folder=tmp_path)
    assert shares == sorted(shares)
    assert list(tmp_path.iterdir()) == [table]


def test_the_report_loads_neither_qt_nor_torch(study, tmp_path):
    command = [sys.executable, "-X", "importtime", "-m", "napari_concord", "report"]
    command += [study.location, "-o", tmp_path / "r.html"]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    loaded = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    assert "matplotlib" in loaded
    assert not loaded & {"torch", "qtpy", "napari", "PyQt6", "PySide6"}
