"""Pre-fill in the Annotate dock, through real mouse and key events."""

import threading

import numpy as np
import pytest
from qtpy.QtCore import QPoint
from qtpy.QtWidgets import QPushButton

from napari_concord.campaign.opened_packet import open_packet
from napari_concord.campaign.packets import write_packets
from napari_concord.campaign.plan import Plan
from napari_concord.campaign.planning import plan_campaign
from napari_concord.detector.prefill import Prefiller
from napari_concord.model import errors
from napari_concord.model.entities import PatchSet
from napari_concord.model.points import Origin, xy_of
from napari_concord.plugin.prefill.class_dialog import ClassDialog
from napari_concord.simulate.pyramid import write_repeated_pyramid
from napari_concord.store import Study, history
from napari_concord.store.classes import update_class
from napari_concord.store.images import add_images
from napari_concord.store.patches import update_patches
from tests.plugin.prefill.conftest import XY, prefill, store_proposals


def test_filtering_accepting_correcting_and_undoing(detector, study, context, hand, panel_on):
    panel, workspace = panel_on(study.location), context.workspace
    editor = workspace.editor
    hand.click((42, 41))
    hand.press(panel.run_button)
    hand.settle()
    assert xy_of(panel.offered).tolist() == XY[1:].tolist()  # the first is the rater's own
    assert [name for name, _ in detector.calls] == ["a.png", "b.png"]
    for _ in range(4):
        hand.press(panel.slider, QPoint(panel.slider.width() - 4, panel.slider.height() // 2))
    assert panel.slider.value() == 40
    assert len(panel.offered) == 2
    hand.key("A")
    model_id = study.rater("known").id
    assert editor.points["origin"].tolist() == [Origin.PLACED, Origin.ACCEPTED, Origin.ACCEPTED]
    assert editor.points["model_id"].tolist() == [0, model_id, model_id]
    symbols = context.viewer.layers["new · tumor"].symbol
    assert symbols[0] != symbols[1]
    hand.key("Ctrl+Z")
    assert len(editor.points) == 1
    assert (editor.reading.assisted, editor.reading.assisted_by) == (True, model_id)
    hand.key("Ctrl+Shift+Z")
    hand.drag((120, 40), (120, 60), (120, 80))
    stored = history.points_of(study, study.reading(editor.patch.id, study.rater("new").id))
    assert sorted(stored["origin"]) == [Origin.PLACED, Origin.ACCEPTED, Origin.CORRECTED]
    hand.drag((120, 80), (120, 60), (120, 41))

    prefill(hand)
    hand.key("A")
    assert (len(editor.points), len(detector.calls)) == (3, 2)

    seen = np.zeros((256, 256), bool)
    for _ in range(4):
        hand.key("F")
        (left, top), (right, bottom) = context.canvas.view.box().clip(0).round().astype(int)
        assert min(right - left, bottom - top) < 200
        seen[top:bottom, left:right] = True
    assert seen.all()


def test_cancelling_then_mapping_classes_then_a_slide(
    detector, study, context, hand, panel_on, qtbot
):
    tile = np.full((256, 256, 3), (228, 180, 210), np.uint8)
    write_repeated_pyramid(path := study.root / "slide.tif", (6000, 6000), tile, 0.5)
    add_images(study, [path])
    panel, workspace = panel_on(study.location), context.workspace
    detector.free.clear()
    hand.key("P")
    qtbot.waitUntil(lambda: bool(detector.calls), timeout=60_000)
    hand.press(panel.bar.findChild(QPushButton))
    ended = threading.Event()
    panel.bar.job.after(ended.set)
    assert ended.wait(60)
    detector.free.set()
    hand.settle()
    assert (len(panel.offered), workspace.editor.reading.assisted) == (0, False)

    update_class(study, 2, name="<b>immune</b>")
    workspace.refresh()
    hand.key("P")
    dialog = panel.findChild(ClassDialog)
    assert [each.currentText() for each in dialog.choices] == ["tumor", "(leave out)", "other"]
    dialog.choices[1].setCurrentText("<b>immune</b>")
    dialog.choices[2].setCurrentIndex(0)
    dialog.ok.click()
    hand.settle()
    assert panel.offered["class_id"].tolist() == [1, 1, 2]

    workspace.show(study.patch("slide.tif"))
    hand.settle()
    assert len(panel.offered) == 0
    prefill(hand)  # too much is in view, so it goes to a field
    assert context.canvas.view.magnification == pytest.approx(20)
    context.canvas.view.fit(np.array([(3000.0, 3000), (3400, 3400)]))
    prefill(hand)
    assert "the view" in panel.run_button.text()
    assert detector.calls[-1][1].holds(np.array([(3001, 3001), (100, 100)])).tolist() == [1, 0]
    assert len(panel.offered) == 3


def test_without_torch_stored_proposals_work_alike_until_turned_off(
    study, context, hand, panel_on, tmp_path, monkeypatch
):
    monkeypatch.setattr(errors, "find_spec", lambda name: name.startswith("Py"))
    panel, workspace = panel_on(study.location), context.workspace
    prefill(hand)
    assert "pip install" in panel.bar.text

    store_proposals(study)
    prefill(hand)
    assert len(panel.offered) == 4
    study.configure(prefill=False)
    workspace.refresh()
    prefill(hand)
    assert (len(panel.offered), panel.run_button.isVisible()) == (0, False)

    update_patches(study, [1], set=PatchSet.CONTROL)
    update_patches(study, [3], set=PatchSet.TRAIN)
    plan_campaign(study, Plan(onboarding=1), ["remote"], "rater_1", prefill=True)
    packet, rater = open_packet(write_packets(study, tmp_path / "out").files["remote"])
    workspace.open(packet, annotator=rater)
    hand.settle()
    for _ in range(2):
        prefill(hand)
        hand.key("A")
        assert xy_of(workspace.editor.points).tolist() == XY.tolist()
        hand.key("Return")
        hand.settle()
    assert [each.assisted for each in packet.readings(rater_id=rater.id)] == [True, True]


def test_in_a_campaign_a_control_takes_as_long_as_any_patch(detector, study):
    def propose(prefiller):
        thread = threading.Thread(target=prefiller.propose, args=[study.patch("a.png")])
        thread.start()
        thread.join()
        return len(detector.calls)

    update_patches(study, [1], set=PatchSet.CONTROL)
    update_patches(study, [3], set=PatchSet.TRAIN)
    plan_campaign(study, Plan(), ["one", "two"], "rater_1")
    with Study(study.location) as colleagues:
        first, second = Prefiller(study), Prefiller(colleagues)
        assert [propose(each) for each in (first, first, second, second)] == [1, 1, 2, 2]
