"""From an image to a first index, with real events, as someone who has read nothing."""

import numpy as np
import pytest
from qtpy.QtCore import QPoint, Qt
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QAbstractButton, QApplication, QLabel, QScrollArea, QTabBar

from napari_concord.api import starting
from napari_concord.model.entities import State
from napari_concord.plugin import launch, napari_private, opening, recent
from napari_concord.plugin.annotate import navigator
from napari_concord.plugin.dock_parts import layout
from napari_concord.plugin.dock_parts.seen_area import SeenArea
from napari_concord.plugin.start.offer import ImageOffer
from napari_concord.plugin.start_page import StartPage
from napari_concord.simulate.pyramid import write_pyramid
from napari_concord.slides import open_slide
from tests.plugin.prefill.conftest import detector  # noqa: F401

SLOW_MS = 120_000
TISSUE = np.s_[100:800, 900:1900]  # at 1 µm a pixel; the middle of the slide is glass


@pytest.fixture(autouse=True)
def own_computer(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    monkeypatch.setenv("CONCORD_NAME", "Ana")
    monkeypatch.setattr(starting.platformdirs, "user_documents_path", lambda: tmp_path / "papers")
    monkeypatch.setattr(navigator, "_CONFIRM_WINDOW_S", (0, 3600))


def tissue_share(context):
    return napari_private.canvas_widget(context.viewer).width() / context.window.width()


def assert_nothing_is_clipped(dock):
    for area in (each for each in dock.findChildren(QScrollArea) if each.isVisible()):
        assert area.horizontalScrollBar().maximum() == 0
    for bar in (each for each in dock.findChildren(QTabBar) if each.isVisible()):
        assert bar.sizeHint().width() <= bar.width()


def words_on_screen(window):
    widgets = [*window.findChildren(QLabel), *window.findChildren(QAbstractButton)]
    return " ".join(each.text() for each in widgets if each.isVisible()).lower()


def dialog_of(qtbot):
    qtbot.waitUntil(lambda: hasattr(QApplication.activeModalWidget(), "form"), timeout=SLOW_MS)
    return QApplication.activeModalWidget()


def test_a_dropped_slide_a_first_index_and_a_second_reader(
    detector,  # noqa: F811
    context,
    hand,
    qtbot,
    tmp_path,
):
    workspace, view = context.workspace, context.canvas.view
    pixels = np.full((2000, 2000, 3), 240, np.uint8)
    pixels[TISSUE] = 200, 120, 180
    write_pyramid(slide := tmp_path / "case 7.tif", pixels, mpp=1.0)
    layout.give_tissue_the_screen(context)
    page, offer = StartPage(context), ImageOffer.of(context)
    assert page.isVisible()

    def choose_preset():
        dialog = dialog_of(qtbot)
        assert not {"lead", "anchor", "campaign"} & set(words_on_screen(dialog).split())
        QTest.mouseClick(dialog.presets["lymphocyte-density"], Qt.MouseButton.LeftButton)

    actions = [
        lambda: hand.drop(slide),
        lambda: hand.press(offer.annotate),
        choose_preset,
        lambda: hand.key("P"),
    ]
    for action in actions:
        action()
        hand.settle()
    dock = launch.find_dock(context, "Annotate").widget()
    dock.prefill.after_finish.setChecked(False)
    assert (len(actions), len(dock.prefill.offered)) == (4, 4)
    assert workspace.study.path == tmp_path / "case 7.concord"
    assert (page.isVisible(), offer.isVisible()) == (False, False)
    assert "case 7.tif" not in context.viewer.layers
    x, y = view.box().mean(axis=0)
    assert (900 < x < 1900, 100 < y < 800) == (True, True)
    assert dock.view_bar.magnification.text() == "20×"

    # One field's cells over the whole slide would be a wrong density, and the window says so.
    hand.key("A")
    assert "whole image, 4.0 mm²" in dock.slide_note.text.text()
    hand.press(dock.slide_note.button)
    hand.settle()
    field_mm2 = np.prod(np.ptp(view.box(), axis=0)) / 1e6
    assert (
        dock.count_lines.indices[0][0].text() == f"Lymphocyte density: {1 / field_mm2:.1f} per mm²"
    )
    assert not dock.slide_note.isVisible()
    assert tissue_share(context) >= 0.7
    assert_nothing_is_clipped(dock)
    assert not {"lead", "anchor", "campaign"} & set(words_on_screen(context.window).split())

    hand.key("F9")
    assert all(each.isVisible() for each in napari_private.layer_docks(context.viewer))
    hand.key("F9")
    hand.settle()
    assert tissue_share(context) >= 0.7

    minimap, seen = dock.view_bar.minimap, SeenArea.of(context)
    assert minimap.isVisible()
    assert minimap.picture.pixelColor(364, 117).green() < 140  # the tissue, where it lies
    hand.press(minimap, QPoint(*minimap.position_of(np.array([500, 1500])).astype(int).tolist()))
    assert view.box().mean(axis=0) == pytest.approx((500, 1500), abs=20)
    hand.hover(spot := view.box().mean(axis=0) + 50)
    before = hand.at(spot)
    hand.key("Ctrl+1")
    assert (view.magnification, view.zoom) == pytest.approx((10, 1))
    assert (hand.at(spot) - before).manhattanLength() <= 3
    dock.counting.take_view()  # which was never on screen as a whole at 20×
    hand.settle()
    share = seen.unseen_share()
    assert 0.4 < share < 0.85
    hand.key("Return")
    assert f"{share:.0%} of the counted area was never on screen at 20×" in context.banner.text()
    assert workspace.editor.reading.state == State.OPEN

    # Tomorrow: nobody is asked who they are, and what was seen is still known.
    [location] = recent.recent()
    workspace.close()
    opening.open_location(context, location)
    hand.settle()
    assert (workspace.annotator.name, seen.unseen_share()) == ("Ana", pytest.approx(share))
    hand.key("Return")
    hand.key("Return")
    assert (workspace.editor.reading.state, len(workspace.editor.points)) == (State.FINISHED, 4)

    hand.press(dock.readers.second)
    name = dialog_of(qtbot).name
    QTest.keyClicks(name, "Ben")
    QTest.keyClick(name, Qt.Key.Key_Return)
    hand.settle()
    assert (workspace.annotator.name, len(workspace.editor.points)) == ("Ben", 0)
    hand.press(dock.readers.agreement)
    assert "once you have both finished" in context.banner.text()
    for key in ("P", "A", "Return", "Return"):
        hand.key(key)
        hand.settle()
    hand.press(dock.readers.agreement)
    review = launch.find_dock(context, "Review").widget()
    qtbot.waitUntil(lambda: len(review.scores.raters.frame) > 0, timeout=SLOW_MS)
    hand.settle()
    assert review.live.board.scores.anchor == "Ana"
    assert review.scores.raters.frame["mF1"].to_dict() == {"Ben": 1.0}
    assert tissue_share(context) >= 0.6
    assert_nothing_is_clipped(review)
    study_dock = launch.show_dock(context, "Study").widget()
    hand.settle()
    assert_nothing_is_clipped(study_dock)
    launch.show_dock(context, "Annotate")
    qtbot.waitUntil(lambda: tissue_share(context) >= 0.7, timeout=SLOW_MS)


def test_an_image_that_is_open_in_the_users_own_napari(context, hand, qtbot, tmp_path):
    viewer, context.is_own_window = context.viewer, False
    pixels = np.random.default_rng(0).integers(100, 255, (200, 300, 3), np.uint8)
    image = viewer.add_image(pixels, name="../no file", translate=(50, 0))
    own = viewer.add_points([(70, 40)])
    dock = launch.show_dock(context, "Annotate").widget()
    hand.settle()
    hand.press(next(x for x in dock.findChildren(QAbstractButton) if "this image" in x.text()))
    dialog = dialog_of(qtbot)
    QTest.mouseClick(dialog.presets["ki-67"], Qt.MouseButton.LeftButton)
    assert "no pixel size" in dialog.bar.text
    assert not (tmp_path / "papers").exists()
    QTest.keyClicks(dialog.mpp, "0,25")
    QTest.mouseClick(dialog.presets["ki-67"], Qt.MouseButton.LeftButton)
    hand.settle()

    study = context.workspace.study
    assert study.path.parent == tmp_path / "papers" / "Concord"
    with open_slide(study.image_path(study.images()[0])) as saved:
        assert np.array_equal(saved.read(0, 0, 300, 200), pixels)
    assert all(each.isVisible() for each in napari_private.layer_docks(viewer))
    assert (image.visible, own.data_to_world(own.data[0])) == (False, pytest.approx((5, 10)))
    for key, x in (("1", 100), ("2", 150), ("2", 200), ("2", 250)):
        hand.key(key)
        hand.click((x, 100))
    assert dock.count_lines.indices[0][0].text() == "Ki-67: 25.0%"
    hand.key("Return")  # all of it was on screen, so one press is enough
    assert context.workspace.editor.reading.state == State.FINISHED
