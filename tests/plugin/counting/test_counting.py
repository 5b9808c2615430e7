"""From an image to its result, through real mouse and key events."""

import math

import numpy as np
import pandas as pd
import pytest
import shapely
from napari.settings import get_settings
from PIL import Image
from qtpy.QtCore import Qt
from qtpy.QtGui import QDesktopServices
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QApplication, QFileDialog, QLabel

from napari_concord.api.study import Study, around
from napari_concord.model.regions import CountedArea, Region
from napari_concord.plugin import launch
from napari_concord.plugin.counting import region_picture

TUMOR = [(60, 70), (330, 50), (350, 310), (50, 340)]
FOLD = (200, 190), 65  # a centre and a radius


def annotate_dock(context, hand, location, rater):
    context.window.setUpdatesEnabled(False)  # frames would be most of the cost
    launch.open_window(location, as_rater=rater, viewer=context.viewer)
    dock = launch.show_dock(context, "Annotate").widget()
    hand.settle()
    return dock


def shown(dock):
    """What the dock says of the counts."""
    lines = [*dock.classes.findChildren(QLabel), *dock.count_lines.findChildren(QLabel)]
    return [each.text() for each in lines if each.isVisible()]


def is_hatched(context, xy):
    layer = context.viewer.layers["regions"]
    row, column = layer.world_to_data(context.canvas.view.frame.to_world(xy))
    return bool(layer.data[round(row), round(column), 3])


def type_in_dialog(text):
    field = QApplication.activeModalWidget().area.lineEdit()
    field.selectAll()
    QTest.keyClicks(field, text)
    QTest.keyClick(field, Qt.Key.Key_Return)


def test_from_a_ki67_image_to_its_sheet(data, context, hand, tmp_path, monkeypatch):
    with Study.create(tmp_path / "case.concord") as study:
        study.add_images(data / "ki67/images/ki67_00.jpg", mpp=0.25)
    dock = annotate_dock(context, hand, study.location, "pathologist")
    tools, workspace = dock.counting, context.workspace
    hand.choose(tools.indices, "Ki-67")
    assert "Ki-67: undefined" in shown(dock)

    hand.choose(tools.regions, "Count in a polygon")
    for corner in [*TUMOR[:2], TUMOR[3], TUMOR[2]]:
        hand.click(corner)
    hand.key("Return")
    assert "crosses itself" in context.banner.text()
    assert not workspace.area.regions
    hand.key("Backspace")
    hand.key("Backspace")
    hand.click(TUMOR[2])
    hand.double_click(TUMOR[3])
    hand.choose(tools.regions, "Leave out a freehand outline")
    angles = np.linspace(0, 1.08 * math.tau, 28)  # past its start, and across it
    radii = FOLD[1] + np.interp(angles, angles[[0, 1, 3, -4, -1]], [3, 0, 0, -1, 3])
    hand.drag(*(FOLD[0] + radii[:, None] * np.column_stack([np.cos(angles), np.sin(angles)])))
    wanted = shapely.Polygon(TUMOR) - shapely.Point(FOLD[0]).buffer(FOLD[1])
    assert workspace.area.shape.area == pytest.approx(wanted.area, rel=0.02)
    places = [(100, 100), FOLD[0], (500, 500)]
    assert [is_hatched(context, xy) for xy in places] == [False, True, True]
    assert not len(workspace.editor.points)

    cells = pd.read_csv(data / "ki67/points.csv").query("image == 'ki67_00.jpg'")
    cells = cells[(cells["x"] < 340) & cells["y"].between(100, 340)]
    at = shapely.points(cells[["x", "y"]])
    cells = cells.assign(inside=wanted.covers(at))[wanted.boundary.distance(at) > 6]
    picture = context.viewer.layers["regions"].data
    for key, name in (("1", "positive"), ("2", "negative")):
        hand.key(key)
        for xy in cells.loc[cells["class"] == name, ["x", "y"]].to_numpy():
            hand.click(xy)
    assert context.viewer.layers["regions"].data is picture
    positive, negative = cells[cells["inside"]]["class"].value_counts()[["positive", "negative"]]
    outside, area_mm2 = (~cells["inside"]).sum(), workspace.area.shape.area * 0.25**2 / 1e6
    index = f"{100 * positive / (positive + negative):.1f}%"
    result = shown(dock)
    assert f"Ki-67: {index}" in result
    assert f"{negative}  ·  {negative / area_mm2:,.0f}/mm²" in result
    assert f"Area: {area_mm2:.3g} mm² · {outside} not counted" in result
    assert dock.count_lines.target.text() == f"{positive + negative} of 500 cells"
    assert len(context.viewer.layers["not counted"].data) == outside > 0

    hand.choose(tools.regions, "Remove a region")
    hand.click(FOLD[0])
    hand.click((500, 500))
    assert "not counted" in context.banner.text()
    states = []
    for key in ("Ctrl+Z", "Ctrl+Z", "Ctrl+Y", "Ctrl+Y", "Ctrl+Z", "Ctrl+Z"):
        hand.key(key)
        states.append((len(workspace.area.regions), len(workspace.editor.points) - len(cells)))
    assert states == [(1, 0), (2, 0), (1, 0), (1, 1), (1, 0), (2, 0)]
    assert shown(dock) == result

    opened = []
    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *asked, **_: (asked[2], ""))
    monkeypatch.setattr(QDesktopServices, "openUrl", opened.append)
    dock.prefill.after_finish.setChecked(False)  # or a model would learn from it
    hand.key("Return")
    assert workspace.patch is None
    hand.press(tools.sheet)
    hand.settle()
    sheet = tmp_path / "ki67_00 sheet.html"
    assert [url.toLocalFile() for url in opened] == [sheet.as_posix()]
    page = sheet.read_text(encoding="utf-8")
    assert all(text in page for text in (index, "pathologist", "ki67_00.jpg", "data:image/"))
    assert "not finished" not in page


def test_the_leads_other_ways_to_a_region(study, context, hand):
    lead, workspace = around(study), context.workspace
    xy = np.vstack([np.random.default_rng(0).uniform((171, 61), (189, 79), (12, 2)), [(40, 200)]])
    found = pd.DataFrame({"x": xy[:, 0], "y": xy[:, 1], "image": "a.png", "class": "tumor"})
    lead.import_points(found.assign(rater="net", kind="model"))
    dock = annotate_dock(context, hand, study.location, None)
    tools = dock.counting
    workspace.show(study.patch("a.png"))

    hand.choose(tools.regions, "Count in a rectangle")
    hand.drag((200, 150), (100, 100), (20, 30))
    assert workspace.area.shape.bounds == pytest.approx((20, 30, 200, 150), abs=1)
    hand.key("Ctrl+Z")
    assert not workspace.area.regions
    hand.choose(tools.regions, "Count in a circle of any area…")
    type_in_dialog("0.2")
    assert "of the 0.2 mm²" in tools.advice.text()
    hand.key("Esc")
    hand.choose(tools.regions, "Count in a circle of any area…")
    type_in_dialog("0,002")
    hand.click((100, 120))
    assert workspace.area.area_mm2(0.5, 0.5) == pytest.approx(0.002)
    assert workspace.area.shape.centroid.coords[0] == pytest.approx((100, 120), abs=1)
    hand.choose(tools.regions, "Undo the last change of regions")

    hand.choose(tools.regions, "Find a hotspot…")
    type_in_dialog("0.001")
    hand.settle()
    assert "12 cells in 0.001 mm²" in tools.hotspot.text.text()
    heat = context.viewer.layers["density map"]
    peak = np.unravel_index(heat.data[..., 3].argmax(), heat.data.shape[:2])
    assert np.multiply(heat.data_to_world(peak), 2) == pytest.approx((70, 180), abs=8)
    hand.press(tools.hotspot.accept_button)
    assert workspace.area.holds(xy).sum() == 12
    assert not tools.hotspot.isVisible()
    tools.edits.undo()
    context.canvas.fit_patch()

    boxes = [[(0, 0), (0, 20), (10, 20), (10, 0)], [(30, 0), (30, 8), (34, 8), (34, 0)]]
    get_settings().experimental.triangulation_backend = "Pure python"  # numba's is slow to compile
    context.viewer.add_shapes(
        [*np.array(boxes), np.array([(0, 0), (5, 5)])],
        shape_type=["rectangle", "ellipse", "line"],
        scale=(0.002, 0.001),
        translate=(0.01, 0.03),
        units="mm",
    )
    hand.choose(tools.regions, "Leave out a Shapes layer's shapes")
    rectangle, ellipse = (each.shape for each in workspace.area.regions)
    assert rectangle.bounds == pytest.approx((60, 20, 100, 60), abs=0.01)
    assert (ellipse.area, *ellipse.centroid.coords[0]) == pytest.approx((math.pi * 64, 68, 148))
    assert "1 line" in context.banner.text()

    launch.show_dock(context, "Review")
    hand.settle()
    assert [is_hatched(context, xy) for xy in [(80, 40), (200, 200)]] == [True, False]


def test_an_annotator_sees_regions_and_no_sign_of_a_controls_scanner(
    study, context, hand, tmp_path
):
    lead, workspace = around(study), context.workspace
    Image.new("RGB", (256, 256), "pink").save(tmp_path / "d.png")
    lead.add_images(tmp_path / "d.png", mpp=0.53)
    lead.change_patches("d.png", set="control")
    lead.add_regions("a.png", [shapely.box(60, 20, 100, 60)], leave_out=True)
    dock, said = annotate_dock(context, hand, study.location, "newcomer"), []
    assert is_hatched(context, (80, 40))
    assert not dock.counting.isVisible()
    for name in ("c.png", "d.png"):
        workspace.show(study.patch(name))
        hand.click((100, 100))
        said.append(shown(dock))
    assert said[0] == said[1] == ["1  ·  ≈61.0/mm²", "0", "0"]


def test_an_island_in_a_hole_is_painted_as_counted():
    lake = shapely.box(10, 10, 90, 90) - shapely.box(25, 25, 75, 75)
    regions = [Region(shapely.box(40, 40, 60, 60)), Region(lake)]
    area, box = CountedArea(regions, 0, 0, 100, 100), np.array([(0.0, 30.0), (100.0, 70.0)])
    alpha = region_picture.painted(area, box, 2)[40, [10, 34, 64, 100], 3]
    assert (alpha > 0).tolist() == [True, False, True, False]
