"""Correcting proposals must be quicker than marking, and must be recorded for what it is."""

import numpy as np
import shapely
from PIL import Image
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QMessageBox

from napari_concord.model.points import Origin, xy_of
from napari_concord.plugin import launch
from napari_concord.plugin.dock_parts.seen_area import SeenArea
from napari_concord.store import Study, create_study
from napari_concord.store.images import add_images
from tests.plugin.prefill.conftest import prefill, store_proposals

# Three in each of the first two fields of a patch of 400 µm, and one in its far corner.
SPREAD = np.array([(40, 40), (100, 40), (40, 100), (300, 40), (360, 40), (300, 100), (760, 760)])


def wide_study(folder):
    study = create_study(folder / "wide.concord", preset="three")
    for name in ("a.png", "b.png", "c.png"):
        Image.new("RGB", (800, 800), (228, 180, 210)).save(folder / name)
        add_images(study, [folder / name], mpp=0.5)
    study.ensure_rater("me")
    store_proposals(study, SPREAD, np.zeros(len(SPREAD), int), np.nan)
    return study


def drawn(context):
    """The layers that have markers on the tissue."""
    layers = context.viewer.layers
    return {each.name for each in layers if hasattr(each, "symbol") and len(each.data)}


def test_rejecting_reclassifying_and_accepting_only_what_is_seen(context, hand, panel_on, tmp_path):
    panel, workspace = panel_on(wide_study(tmp_path)), context.workspace
    editor = workspace.editor
    prefill(hand)
    hand.key("F")
    hand.settle()
    context.canvas.view.fit([(0, 0), (140, 140)])
    hand.settle()

    hand.right_click((41, 41))
    hand.key("2")
    hand.hover((100, 40))
    hand.key("C")
    assert panel.offered["class_id"].tolist() == [2, 1, 1, 1, 1, 1]
    hand.key("Ctrl+Z")
    hand.key("Ctrl+Z")
    assert panel.offered["class_id"].tolist() == [1] * 7
    hand.key("Ctrl+Y")
    hand.key("Ctrl+Y")
    assert (len(panel.offered), len(editor.points)) == (6, 0)

    hand.click((52, 100))  # a missed cell, within the match radius of a proposal
    assert len(panel.offered) == 6
    around = (20, 80), (80, 80), (80, 120), (20, 120)
    hand.lasso(*around)
    hand.key("X")
    assert (len(panel.offered), len(editor.points)) == (5, 0)
    hand.key("Ctrl+Z")
    assert (len(panel.offered), len(editor.points)) == (6, 1)
    hand.lasso(*around)
    hand.key("3")
    hand.lasso(*around)
    hand.key("A")
    assert editor.points["class_id"].tolist() == [3, 3]

    assert "Accept 1 on screen" in panel.accept_button.text()
    hand.key("A")
    assert xy_of(editor.points)[1:].tolist() == [[40, 100], [100, 40]]
    assert editor.points["origin"][1:].tolist() == [Origin.CORRECTED] * 2
    hand.key("A")
    assert "Only proposals on screen" in context.banner.text()
    hand.right_click((100, 40))
    prefill(hand)  # brings back neither that one nor the rejected one
    assert xy_of(panel.offered).tolist() == SPREAD[3:].tolist()

    hand.key("W")
    hand.settle()
    hand.key("A")
    hand.key("Return")
    assert "4 accepted proposals were never on screen close up" in context.banner.text()
    assert workspace.editor is editor
    for _ in range(2):
        hand.key("F")
        hand.settle()
    assert panel.doubt().startswith("1 accepted proposal was never")
    context.canvas.view.centre_on(SPREAD[-1], 100)
    hand.settle()
    panel.after_finish.setChecked(False)
    hand.key("Return")
    assert workspace.editor is not editor

    # With regions, the crosses and the fields keep to what is counted.
    for corners in ((280, 20, 380, 60), (700, 700, 790, 790)):
        workspace.actions.add_regions(workspace.patch.name, [shapely.box(*corners)])
    workspace.refresh()
    prefill(hand)
    assert xy_of(panel.offered).tolist() == SPREAD[[3, 4, 6]].tolist()
    for count in (2, 1):
        hand.key("F")
        assert len(panel.offer.in_view) == count


def test_a_model_stays_out_of_review_until_asked_and_then_counts_as_help(
    context, hand, tmp_path, monkeypatch
):
    monkeypatch.setattr(SeenArea, "unseen_share", lambda _: 0)  # so that one press finishes
    launch.open_window(wide_study(tmp_path), viewer=context.viewer)
    workspace, location = context.workspace, context.workspace.study.location
    review, annotate = (launch.find_dock(context, name).widget() for name in ("Review", "Annotate"))
    hand.settle()
    assert (review.live.board.scores.anchor, drawn(context)) == (None, set())

    launch.show_dock(context, "Annotate")
    annotate.edit_as(workspace.study.rater("me"))
    annotate.prefill.after_finish.setChecked(False)
    hand.settle()
    prefill(hand)
    assert (review.in_front, review.live.board.scores.anchor) == (False, None)
    assert drawn(context) == {"proposals"}
    annotate.prefill.dismiss()
    hand.click((40, 40))
    hand.key("Return")

    # Beside the scores, the model is the only rater to show, and still it is not drawn.
    launch.annotate_beside_review(context)
    hand.settle()
    hand.click((40, 40))
    hand.settle()
    assert (review.live.board.scores.anchor, review.scores.rater) == ("me", "stored")
    assert (drawn(context), workspace.editor.reading.assisted) == ({"me · tumor"}, False)
    hand.key("Return")

    annotate.edit_as(None)
    review.scores.raters.chosen.emit("stored")
    workspace.show(workspace.study.patch("c.png"))
    hand.settle()
    assert drawn(context) == {"stored · tumor"}

    launch.show_study(context, study := Study(location), study.rater("me"))
    hand.settle()
    assert workspace.patch.name == "c.png"
    question = context.window.findChild(QMessageBox)
    question.button(QMessageBox.StandardButton.Yes).click()
    QTest.qWait(1)
    assert "counts as assisted" in context.banner.text()
    assert not workspace.editor.reading.assisted
    hand.click((40, 40))
    readings = study.readings(rater_id=study.rater("me").id)
    model_id = study.rater("stored").id
    assert {each.patch_id: each.assisted_by for each in readings} == {
        1: model_id,
        2: None,
        3: model_id,
    }
    assert study.settings.anchor_id is None
