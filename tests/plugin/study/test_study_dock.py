"""The Study dock, worked as a lead would. Each test is one sitting, since a window is dear."""

import json
import shutil
import threading

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from qtpy.QtCore import QPoint, QPointF, Qt
from qtpy.QtGui import QColor, QWheelEvent
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QApplication, QColorDialog, QComboBox, QLineEdit, QPlainTextEdit

from napari_concord.api.transaction import all_or_nothing
from napari_concord.campaign.planning import plan_campaign
from napari_concord.formats import read_regions
from napari_concord.model.entities import Kind, State
from napari_concord.model.errors import ConcordError
from napari_concord.plugin import launch
from napari_concord.plugin.annotate.dock import AnnotateDock
from napari_concord.plugin.live_scores import LiveScores
from napari_concord.plugin.study.layer_writer import write_table
from napari_concord.simulate.pyramid import write_pyramid
from napari_concord.store import Study
from napari_concord.store.classes import CLASS_KEYS, examples
from napari_concord.store.patches import update_patches

SHIFT = Qt.KeyboardModifier.ShiftModifier


def write_slide(path):
    """1600 × 1200 pixels of 0.5 µm, with tissue on the left half."""
    pixels = np.full((1200, 1600, 3), 245, np.uint8)
    pixels[:, :800] = np.random.default_rng(0).integers(-25, 25, (1200, 800, 1)) + np.array(
        [190, 110, 170]
    )
    write_pyramid(path, pixels, 0.5)


def write_qupath(path, *cells):
    features = [
        {
            "type": "Feature",
            "geometry": {"type": "Point", "coordinates": [x, y]},
            "properties": {"objectType": "annotation", "classification": {"name": name}},
        }
        for x, y, name in cells
    ]
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps({"type": "FeatureCollection", "features": features}))


def boxes(study):
    return [(p.x, p.y, p.width, p.height) for p in study.patches() if not p.is_whole]


def test_from_a_slide_and_qupath_files_to_agreement(lead, hand, tmp_path):
    (tmp_path / "images").mkdir()
    write_slide(tmp_path / "images" / "slide.tif")
    Image.new("RGB", (64, 64)).save(tmp_path / "images" / "z.png")

    lead.press(lead.dock.new)
    QTest.keyClick(lead.dialog.file.edit, Qt.Key.Key_Return)
    assert "Choose where" in lead.dialog.bar.text
    lead.type(lead.dialog.file.edit, tmp_path / "trial 2.1")
    lead.press(lead.dialog.ok)
    study, patches = lead.study, lead.dock.patches
    assert study.database.path == tmp_path / "trial 2.1.concord"
    assert [each.code for each in study.classes()] == ["CL:0001064", "CL:0000542", "CL:0000000"]

    lead.drop(patches, tmp_path / "images")
    lead.type(lead.dialog.mpp, "25")
    lead.press(lead.dialog.ok)
    assert "outside 0.05" in lead.dialog.bar.text
    assert "--" not in lead.dialog.bar.text
    assert not study.images()
    lead.type(lead.dialog.mpp, "0,25")
    lead.press(lead.dialog.ok)
    assert [image.mpp_x for image in study.images()] == [0.5, 0.25]

    lead.row(patches.table, 1)
    lead.press_and_confirm(patches.remove)
    assert [image.name for image in study.images()] == ["slide.tif"]
    assert (tmp_path / "images" / "z.png").exists()

    lead.row(patches.table, 0)
    lead.press(patches.drawing.toggle)
    view = lead.context.canvas.view.box()
    hand.drag((500, 400), (300, 300), (100, 100))
    assert np.allclose(lead.context.canvas.view.box(), view, atol=2)
    lead.type(patches.drawing.side.size, 300)
    hand.click((20, 800))
    hand.click((1200, 600))
    hand.right_click((1200, 600))
    hand.key("Esc")
    hand.click((1200, 200))
    lead.settle()
    assert np.allclose(boxes(study), [(100, 100, 400, 300), (0, 650, 300, 300)], atol=3)
    assert boxes(study)[1][2:] == (300, 300)
    lead.press(patches.drawing.toggle)
    with lead.answering(yes=False):  # about a patch that was not just drawn
        hand.right_click((300, 200))
    hand.key("Esc")
    assert len(boxes(study)) == 2
    hand.click((100, 800))
    assert lead.context.workspace.patch == study.patches()[1]

    folder = tmp_path / "qupath"
    for rater, tumor in (("r_a", "Tumour cells"), ("<b>r_b", "tumor")):
        cells = [(200, 200, tumor), (300, 300, "Immune"), (1500, 50, tumor)]
        write_qupath(folder / rater / "slide.geojson", *cells)
    (folder / "r_a" / "bad1.geojson").write_text("{ nonsense")
    (folder / "r_a" / "bad2.xml").write_text("<a><b></a>")
    files = lead.tab("Files")
    lead.will_choose(folder)
    lead.press(files.import_folder)
    assert lead.dialog.options.pattern.currentText() == "{rater}/{image}.*"
    assert "bad1.geojson" in lead.dialog.bar.text
    assert "bad2.xml" in lead.dialog.bar.text
    assert not lead.dialog.ok.isEnabled()
    QTest.keyClick(lead.dialog, Qt.Key.Key_Escape)
    for bad in folder.glob("*/bad*"):
        bad.unlink()

    lead.drop(files, folder)
    dialog = lead.dialog
    assert dialog.mapping.answers() == {"Tumour cells": "tumor", "tumor": "tumor", "Immune": None}
    lead.pick(dialog.mapping.choices["Immune"], "lymphocyte")
    assert "Completed patches" in dialog.bar.text
    assert not dialog.ok.isEnabled()
    lead.pick(dialog.options.completed, "Every patch of the slide")
    assert dialog.table.frame.to_numpy().tolist() == [["<b>r_b", 2, 2], ["r_a", 2, 2]]
    lead.pick(dialog.options.completed, "Those with a point of theirs")
    assert dialog.table.frame["Readings"].tolist() == [1, 1]
    assert "2 points outside" in dialog.bar.text
    assert not study.raters()
    lead.press(dialog.ok)
    assert [each.cells for each in study.readings(state=State.FINISHED)] == [2, 2]
    assert len(study.classes()) == 3

    write_qupath(tmp_path / "slide.geojson", (250, 250, "tumor"))
    lead.will_choose(tmp_path / "slide.geojson")
    lead.press(files.import_files)
    assert "names no rater. Give “Rater”" in lead.dialog.bar.text
    lead.type(lead.dialog.options.rater, "r_a")
    lead.pick(lead.dialog.options.completed, "Those with a point of theirs")
    assert "Differing readings" in lead.dialog.bar.text
    lead.pick(lead.dialog.options.existing, "Replace them")
    lead.press(lead.dialog.ok)
    assert sorted(each.cells for each in study.readings()) == [1, 2]
    lead.row(files.table, 0)
    lead.press_and_confirm(files.undo)
    assert [each.cells for each in study.readings()] == [2, 2]

    lead.press(files.export)
    lead.pick(lead.dialog.what, "Patch outlines, for raters in QuPath")
    lead.will_choose(tmp_path / "outlines")
    lead.press(lead.dialog.ok)
    outlines = read_regions(tmp_path / "outlines.geojson")[["x", "y", "width", "height"]]
    assert list(outlines.itertuples(index=False, name=None)) == boxes(study)

    lead.tab("Patches")
    lead.press(patches.sample)
    lead.pick(lead.dialog.side.unit, "µm")
    lead.type(lead.dialog.side.size, 50)
    lead.type(lead.dialog.count, 3)
    lead.pick(lead.dialog.set, "train")
    lead.press(lead.dialog.ok)
    sampled = study.patches(set="train")
    assert [(p.width, p.height, p.x < 800) for p in sampled] == [(100, 100, True)] * 3

    lead.press(lead.tab("Files").review)
    assert not lead.dock.in_front
    assert lead.context.canvas.lines("patches of the study").layer.data.size == 0
    assert len(LiveScores.of(lead.context).board.scores.index.readings) == 2


def test_classes_raters_and_settings(lead, hand, study, tmp_path, monkeypatch):
    lead.open(study)
    lead.row(lead.dock.patches.table, 0)
    page = lead.tab("Classes")
    lead.row(page.list, 1)
    lead.type(page.name, "TUMOR")
    QTest.keyClick(page.name, Qt.Key.Key_Return)
    assert "already a class" in lead.told
    assert page.name.text() == "lymphocyte"
    lead.type(page.name, "<i>TIL")
    lead.type(page.definition, "Small, round and dark.")
    study.ensure_rater("from another window")
    lead.context.workspace.refresh()
    lead.row(page.list, 2)
    assert (page.name.text(), page.definition.toPlainText()) == ("other", "")
    lead.pick(page.key, "Q")
    lead.pick(page.scored, "as tumor")
    monkeypatch.setattr(QColorDialog, "getColor", lambda *_: QColor("#123456"))
    lead.press(page.colour)
    _, til, other = study.classes()
    assert (til.name, til.definition) == ("<i>TIL", "Small, round and dark.")
    assert (other.key, other.merged_into, other.colour) == ("Q", 1, "#123456")
    annotate = lead.context.window.findChild(AnnotateDock)
    actions = [*annotate.mode.actions, *lead.context.modes.always.actions]
    taken = {key for a in actions if not a.name.startswith("class.") for key in a.keys}
    assert not taken & set(CLASS_KEYS)

    lead.press(page.examples.pick)
    hand.click((5, 120))
    lead.will_choose(tmp_path / "a.png", tmp_path / "small.concord")
    lead.press(page.examples.add)
    assert "not a picture" in lead.told
    lead.will_choose(tmp_path / "a.png")
    lead.press(page.examples.add)
    assert [each.class_id for each in examples(study)] == [other.id] * 2
    lead.row(page.examples.list, 1)
    lead.press_and_confirm(page.examples.remove)
    assert len(examples(study)) == 1

    lead.press(page.merge)
    lead.press(lead.dialog.ok)
    lead.press(page.add)
    lead.type(lead.dialog.findChild(QLineEdit), "stroma")
    lead.press(lead.dialog.ok)
    assert [each.name for each in study.classes()] == ["tumor", "<i>TIL", "stroma"]
    assert page.name.text() == "stroma"

    page = lead.tab("Raters")
    assert lead.context.modes.top is None
    lead.press(page.add)
    lead.dialog.findChild(QPlainTextEdit).setPlainText("Zoë 李\n\nRATER_1\n")
    lead.press(lead.dialog.ok)
    assert lead.told == "Added 1 rater."
    lead.row(page.table, 3)
    assert page.table.frame.iloc[3].tolist() == ["rater_3", "person", 2, 12]
    lead.press(page.merge)
    lead.pick(lead.dialog.findChild(QComboBox), "Zoë 李")
    lead.press(lead.dialog.ok)
    assert len(study.readings(rater_id=study.rater("Zoë 李").id)) == 2
    lead.row(page.table, 2)
    lead.press(page.edit)
    lead.type(lead.dialog.findChild(QLineEdit), "007")
    lead.dialog.findChild(QComboBox).setCurrentIndex(1)
    lead.press(lead.dialog.ok)
    assert study.rater("007").kind == Kind.MODEL

    lead.context.workspace.set_masked(True)
    lead.settle()
    assert not {"rater_1", "Zoë 李"} & set(page.table.frame["Rater"])
    names = [each.name for each in study.raters()]
    lead.row(page.table, 1)
    lead.press(page.edit)
    lead.press(lead.dialog.ok)
    assert [each.name for each in study.raters()] == names
    lead.context.workspace.set_masked(False)

    page = lead.tab("Settings")
    lead.type(page.radius, "7")
    QTest.keyClick(page.radius, Qt.Key.Key_Return)
    lead.pick(page.anchor, "rater_1")
    plain = Qt.MouseButton.NoButton, Qt.KeyboardModifier.NoModifier, Qt.ScrollPhase.NoScrollPhase
    wheel = QWheelEvent(QPointF(), QPointF(), QPoint(), QPoint(0, 120), *plain, False)
    QApplication.sendEvent(page.radius, wheel)
    assert (study.settings.radius_um, study.anchor_name()) == (7, "rater_1")


def test_repairs_exports_and_the_annotators_view(lead, study, tmp_path):
    lead.open(study)
    page = lead.dock.patches
    lead.row(page.table, 0)
    lead.row(page.table, 1, SHIFT)
    assert lead.context.workspace.patch.name == "a.png"
    lead.menu(page.set, "control")
    assert [patch.set for patch in study.patches()] == ["control", "control", None]
    lead.row(page.table, 1)
    lead.press_and_confirm(page.remove)
    assert "can only be excluded" in lead.told
    lead.press(page.exclude)
    assert [patch.name for patch in study.patches()] == ["a.png", "c.png"]
    lead.type(page.search, "EXCLUDED")
    assert page.table.frame["Patch"].tolist() == ["b.png"]
    lead.press(page.exclude)
    page.search.clear()
    lead.row(page.table, 1)
    with lead.answering(yes=False):
        lead.menu(page.set, "train")
    assert study.patch("b.png").set == "control"
    with lead.answering(yes=True):
        lead.menu(page.set, "train")
    assert study.patch("b.png").set == "train"
    lead.press(page.pixel_size)
    assert lead.dialog.focusWidget() is lead.dialog.mpp
    lead.type(lead.dialog.mpp, "0.25")
    lead.press(lead.dialog.ok)
    assert [patch.image.mpp_x for patch in study.patches()] == [0.5, 0.25, 0.5]

    reached, release = threading.Event(), threading.Event()

    def exclude_slowly(_):
        with all_or_nothing(study):
            update_patches(study, [1], excluded=True)
            reached.set()
            release.wait(30)

    lead.dock.bar.run("Saving…", exclude_slowly, print)
    assert reached.wait(30)
    assert not lead.dock.tabs.isEnabled()
    lead.dock.bar.job.cancel()
    release.set()
    lead.dock.bar.job.abandon()
    assert len(study.patches()) == 3

    page = lead.tab("Files")
    lead.press(page.export)
    lead.pick(lead.dialog.labels, "rater_3")
    lead.will_choose(tmp_path / "one.csv")
    lead.press(lead.dialog.ok)
    assert pd.read_csv(tmp_path / "one.csv")["rater"].tolist() == ["rater_3"] * 12
    lead.press(page.export)
    lead.pick(lead.dialog.what, "A conformity group, for training")
    lead.pick(lead.dialog.group, "p0-100")
    lead.will_choose(tmp_path / "group")
    lead.press(lead.dialog.ok)
    assert set(pd.read_csv(tmp_path / "group" / "points.csv")["rater"]) >= {"rater_3"}
    lead.will_choose(tmp_path / "report")
    lead.press(page.report)
    assert "rater_3" in (tmp_path / "report.html").read_text(encoding="utf-8")
    lead.context.workspace.set_masked(True)
    lead.press_and_confirm(page.report)  # to replace it, since "report" was typed with no suffix
    assert "rater_3" not in (tmp_path / "report.html").read_text(encoding="utf-8")
    lead.context.workspace.set_masked(False)

    page = lead.tab("Settings")
    (tmp_path / "moved").mkdir()
    for name in ("a.png", "b.png"):
        shutil.move(tmp_path / name, tmp_path / "moved")
    lead.press(page.check)
    assert lead.told.startswith("2 problems")
    lead.will_choose(tmp_path / "moved")
    lead.press(page.relink)
    lead.press(page.check)
    assert lead.told == "The study is whole."
    lead.will_choose(tmp_path / "backup")
    lead.press(page.back_up)
    with Study(tmp_path / "backup.concord") as backup:
        assert backup.readings() == study.readings()
    lead.press(page.back_up)
    assert "does not exist yet" in lead.told

    def save_tumor_layer():
        layer = next(each for each in lead.context.viewer.layers if each.name.endswith("· tumor"))
        write_table(str(tmp_path / "layer.csv"), [layer.as_layer_data_tuple()])
        return pd.read_csv(tmp_path / "layer.csv").to_numpy().tolist()

    lead.context.workspace.show(study.patch("a.png"))
    lead.context.workspace.edit_as(study.rater("rater_1"))
    assert save_tumor_layer() == [["rater_1", "a.png", x, 40, "tumor", 0.5] for x in (40, 120, 200)]

    lead.tab("Campaign")
    assert lead.dock.campaign.status is not None
    lead.press(lead.tab("Patches").drawing.toggle)
    lead.press(lead.dock.patches.sample)
    launch.open_window(study.location, "rater_2", viewer=lead.context.viewer)
    launch.show_dock(lead.context, "Study")
    lead.settle()
    assert lead.dialog is None
    assert not any(each.isVisible() for each in (lead.dock.tabs, lead.dock.new))
    assert not lead.dock.patches.drawing.toggle.isChecked()
    assert lead.dock.patches.table.frame.empty
    lead.context.workspace.show(lead.study.patch("a.png"))
    with pytest.raises(ConcordError, match="Its lead can export"):
        save_tumor_layer()


def test_the_queues_follow_include_and_set(lead, study):
    def queued():
        return study.readings(patch_id=study.patch("c.png").id, state=State.QUEUED)

    update_patches(study, [study.patch("c.png").id], excluded=True, set=None)
    plan_campaign(study, anchor="rater_1")
    lead.open(study)
    page = lead.dock.patches
    lead.row(page.table, 2)
    assert queued() == []
    lead.press(page.exclude)
    (as_training,) = queued()
    lead.row(page.table, 2)
    lead.menu(page.set, "control")
    assert as_training not in queued()
    assert study.rater("rater_1").id in {each.rater_id for each in queued()}


def test_a_study_on_a_server(lead, study, postgres, tmp_path):
    lead.open(study)
    lead.press(lead.tab("Settings").copy)
    url, address = postgres.new_database(), lead.dialog.findChild(QLineEdit)
    lead.type(address, "study.concord")
    lead.press(lead.dialog.ok)
    assert "looks like postgresql://" in lead.dialog.bar.text
    lead.type(address, url)
    lead.press(lead.dialog.ok)
    with Study(url) as copy:
        assert copy.readings() == study.readings()

    lead.press(lead.dock.new)
    dialog = lead.dialog
    dialog.on_server.setCurrentIndex(1)
    lead.type(dialog.server.address, url)
    lead.type(dialog.image_root.edit, tmp_path)
    lead.pick(dialog.classes, "My own")
    lead.type(dialog.names, "mitosis, look-alike,")
    lead.press(dialog.ok)
    assert "is not empty" in dialog.bar.text
    lead.type(dialog.server.address, postgres.new_database())
    lead.press(dialog.ok)
    lead.will_choose(tmp_path / "a.png")
    lead.menu(lead.dock.patches.add, "Files or a list…")
    lead.type(lead.dialog.mpp, "0.5")
    lead.press(lead.dialog.ok)
    assert lead.dock.patches.table.frame.iloc[0].tolist() == ["a.png", "", 0, 0.5, ""]
    assert lead.study.images()[0].path == "a.png"

    lead.will_choose(tmp_path / "back.concord")
    lead.press(lead.tab("Settings").copy)
    with Study(tmp_path / "back.concord") as copy:
        assert [each.name for each in copy.classes()] == ["mitosis", "look-alike"]
