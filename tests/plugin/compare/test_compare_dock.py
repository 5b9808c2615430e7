"""Comparing a user's own layers, with no study."""

import numpy as np
import pytest
from napari.layers import Image, Points
from qtpy.QtCore import Qt
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QApplication

from napari_concord.model.errors import ConcordError
from napari_concord.plugin.compare.dock import CompareDock
from napari_concord.plugin.compare.reading import Choice, Role, frame_of, read_layers
from napari_concord.store import Study
from napari_concord.store.scoreboard import Scoreboard

YX = np.array([(40.0, 40.0), (40.0, 120.0), (120.0, 200.0)])


@pytest.fixture
def dock(context):
    dock = CompareDock(context.viewer)
    context.viewer.window.add_dock_widget(dock)
    return dock


def mf1(dock, hand):
    QTest.qWait(80)
    hand.settle()
    frame = dock.scores.raters.frame
    return {} if frame.empty else {name: round(value, 3) for name, value in frame["mF1"].items()}


def table_of(layers, mpp=None, **columns):
    roles = [(each, Role.guess(each.name)) for each in layers if isinstance(each, Points)]
    return read_layers(Choice(roles, **columns), frame_of(layers, mpp), "image").table


def test_scores_follow_the_layers_into_a_study(context, hand, dock, tmp_path):
    viewer = context.viewer
    assert (mf1(dock, hand), dock.save.enabled) == ({}, False)
    viewer.add_image(np.full((256, 256, 3), 200, np.uint8), name="tissue", translate=(500, 0))
    viewer.add_points(YX, name="senior · tumor", translate=(500, 0))
    junior = viewer.add_points(YX[:2] / 2, name="junior · tumor", scale=(2, 2), translate=(500, 0))
    assert mf1(dock, hand) == {}
    assert "Enter the pixel size of 'tissue'" in dock.notices.text.text()
    dock.form.mpp.value = 0.5
    assert mf1(dock, hand) == {"junior": 0.8}
    drawn = viewer.layers["comparison"]
    assert np.allclose([drawn.data_to_world(each) for each in drawn.data], np.add(YX, (500, 0)))
    assert viewer.layers.selection.active is junior

    junior.mode = "add"
    hand.click((200, 620))
    assert mf1(dock, hand) == {"junior": 1.0}
    scored = dock.scores.scores
    assert mf1(dock, hand) == {"junior": 1.0}
    assert dock.scores.scores is scored  # drawing the overlay sets off no further scoring
    junior.translate = (500, 12)  # 6 µm
    dock.form.radius_um.value = 5
    assert mf1(dock, hand) == {"junior": 0.0}
    dock.form.radius_um.value = 8
    junior.selected_data = {0}
    junior.remove_selected()
    dock.form.roles.native.item(1, 0).setText("007")
    assert mf1(dock, hand) == {"007": 0.8}
    dock.form.anchor.value = "007"
    assert mf1(dock, hand) == {"senior": 0.8}
    hand.press(dock.scores.overlay.forward)
    assert np.allclose(viewer.scene.camera.center[-2:], (540, 40))

    dock.save_as(tmp_path / "saved.concord")
    hand.settle()
    with Study(tmp_path / "saved.concord") as study:
        board = Scoreboard.load(study)
        assert (study.anchor_name(), study.settings.radius_um) == ("007", 8)
        assert study.image_path(study.images()[0]).is_file()
    assert board.scores.raters["mf1"].tolist() == [pytest.approx(0.8)]
    assert any(np.array_equal(xy, YX[:, ::-1]) for xy, _ in board.marks)
    before = (tmp_path / "saved.concord").read_bytes()
    dock.save_as(tmp_path / "saved.concord")
    hand.settle()
    assert "exists" in dock.saving.text
    assert (tmp_path / "saved.concord").read_bytes() == before

    viewer.layers.remove(junior)
    assert mf1(dock, hand) == {}
    assert "needs a second rater" in dock.notices.text.text()


def test_a_newcomer_with_default_names(context, hand, dock):
    viewer, form = context.viewer, dock.form
    viewer.add_image(np.full((256, 256, 3), 200, np.uint8), scale=(0.5, 0.5), units=("um", "um"))
    assert mf1(dock, hand) == {}
    assert "Add a rater" in dock.notices.text.text()
    viewer.add_points(YX / 2)  # in pixels, as napari makes them, over an image in µm
    viewer.add_points(YX[:2] / 2)
    assert mf1(dock, hand) == {"Points [1]": 0.8}
    assert form.mpp.native.placeholderText() == "0.5, as the image states"
    assert (form.advice.visible, form.columns.visible) == (True, False)

    table = form.roles.native
    hand.press(table.viewport(), table.visualRect(table.model().index(1, 0)).center())
    QTest.keyClicks(editor := QApplication.focusWidget(), "Ben")
    QTest.keyClick(editor, Qt.Key.Key_Return)
    hand.press(dock.add)
    assert mf1(dock, hand) == {"Ben": 0.8, "Rater 3": 0.0}
    hand.click((40, 40))
    assert mf1(dock, hand) == {"Ben": 0.8, "Rater 3": 0.5}
    QTest.keyClicks(form.mpp.native, "0,x")
    assert mf1(dock, hand) == {}
    assert "must be a number" in dock.notices.text.text()


def test_feature_columns_and_the_planes_of_a_stack(context, hand, dock):
    data = [(0, 40, 40), (0, 41, 41), (2, 40, 40), (2, 40, 41), (2, 90, 90)]
    features = {"Rater": list("ababb"), "class": ["x", "x", "x", "y", "y"]}
    context.viewer.add_points(data, features=features, scale=(3, 0.5, 0.5), units=("um",) * 3)
    context.viewer.dims.set_point(0, 0)
    assert mf1(dock, hand) == {"b": 0.333}
    assert not dock.form.mpp.visible
    assert dock.scores.overlay.legend[0].text() == "Matched: 1"
    table = dock.scores.patches
    hand.press(table.viewport(), table.visualRect(table.model().index(0, 0)).center())
    assert context.viewer.dims.point[0] == 6
    counts = [button.text() for button in dock.scores.overlay.legend]
    assert counts == ["Matched: 0", "Conflict: 1", "Missed: 0", "Extra: 1"]
    assert "2 planes with points are scored one by one" in dock.notices.text.text()
    dock.form.planes.value = True
    assert mf1(dock, hand) == {"b": 0.333}
    assert "Depth is ignored" in dock.notices.text.text()
    assert len(dock.scores.scores.patches) == 1
    with pytest.raises(ConcordError, match="stack cannot be saved"):
        dock.save_as("stack.concord")
    context.viewer.window.remove_dock_widget(dock)
    mf1(dock, hand)
    assert len(context.viewer.layers) == 1


def test_layers_in_other_units_and_rotated_meet_in_one_frame():
    image = Image(np.zeros((256, 256)), scale=(0.25, 0.25), units=("um", "um"))
    in_nm = Points(YX * 250, name="a", units=("nm", "nm"))
    turned = Points(YX[:, ::-1] * (1, -1), name="b", rotate=90, scale=(0.25, 0.25), units="um")
    table = table_of([image, in_nm, turned])
    assert set(table["mpp"]) == {0.25}
    assert np.allclose(table[["y", "x"]], np.vstack([YX, YX]))


def test_an_empty_layer_is_an_empty_reading():
    table = table_of([Points(YX, name="a: tumor"), Points(ndim=2, name="b")], 0.5)
    assert table["rater"].tolist() == ["a", "a", "a", "b"]
    assert table["class"][:3].tolist() == ["tumor"] * 3
    assert table.iloc[3][["x", "y"]].isna().all()


@pytest.mark.parametrize(
    ("layers", "columns", "message"),
    [
        ([Points(YX), Points(np.zeros((1, 3)))], {}, "more dimensions"),
        ([Points(YX, features={"who": ["a", "", "b"]})], {"rater_column": "who"}, "no 'who'"),
        ([Points(ndim=2, features={"who": []})], {"rater_column": "who"}, "no points yet"),
    ],
)
def test_layers_that_cannot_be_compared(layers, columns, message):
    with pytest.raises(ConcordError, match=message):
        table_of(layers, 0.5, **columns)
