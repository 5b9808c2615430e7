"""An unsure cell's round trip, and the look of the tissue, through real mouse and key events."""

import numpy as np
import tifffile
from PIL import Image
from qtpy.QtCore import QPoint, Qt
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QApplication

from napari_concord.api.study import around
from napari_concord.campaign.merging import merge_results
from napari_concord.campaign.opened_packet import write_results
from napari_concord.campaign.packets import write_packets
from napari_concord.campaign.plan import Plan
from napari_concord.campaign.planning import plan_campaign
from napari_concord.plugin import launch
from napari_concord.plugin.annotate.doubts import CommentDialog
from napari_concord.plugin.stain.panel import StainPanel
from napari_concord.slides.looks import Stain, stain_alone
from napari_concord.store import create_study
from tests.campaign.lab import make_study


def typed(widget, text):
    QTest.keyClicks(widget, text)
    QTest.keyClick(widget, Qt.Key.Key_Return)


def test_an_unsure_cell_goes_to_the_lead_and_the_answer_comes_back(context, hand, qtbot, tmp_path):
    workspace, canvas = context.workspace, context.canvas

    def open_dock(location, name):
        launch.open_window(str(location), viewer=context.viewer)
        hand.settle()
        return launch.find_dock(context, name).widget()

    def comment(text):
        hand.key("Shift+C")
        [dialog] = [each for each in context.window.findChildren(CommentDialog) if each.isVisible()]
        typed(dialog.text, text)

    with make_study(tmp_path / "s.concord", tmp_path, control=2, train=2) as study:
        plan_campaign(study, Plan(control_rate=0.5, seed=1), ["r_a", "r_b"], anchor="r_a")
        dock = open_dock(write_packets(study, tmp_path, ["r_b"]).files["r_b"], "Annotate")
        editor, cell, empty = workspace.editor, (16, 16), (34, 34)
        hand.click(cell)
        hand.key("2")
        hand.click((18, 17))  # on its marker
        assert editor.points["class_id"].tolist() == [2]
        hand.hover(cell)
        hand.key("Z")
        assert len(canvas.markers("doubts").xy) == 1
        hand.key("Ctrl+Z")
        assert not len(canvas.markers("doubts").xy)
        hand.key("?")
        comment("<b>Plasma</b> cell?")
        hand.hover(empty)
        comment("Pale")
        hand.key("Return")
        assert workspace.editor is not editor
        write_results(workspace.study, results := tmp_path / "r_b.concord-results")
        merge_results(study, [results])

        review = open_dock(study.location, "Review")
        panel, bar = review.doubts, review.tabs.tabBar()
        hand.press(bar, bar.tabRect(review.tabs.indexOf(panel)).center())
        qtbot.waitUntil(lambda: len(panel.table.frame) == 2, timeout=60_000)
        assert panel.table.frame["Doubt"].tolist() == ["Pale", "unsure: <b>Plasma</b> cell?"]
        hand.press(panel.next)
        hand.press(panel.dismiss)
        hand.settle()
        patch = workspace.patch
        np.testing.assert_allclose(canvas.markers("doubt").xy, [(patch.x + 8, patch.y + 8)], atol=1)
        typed(panel.text, "Yes, so mark it as other.")
        qtbot.waitUntil(lambda: panel.summary.text() == "0 open, of 2 doubts", timeout=60_000)

        dock = open_dock(write_packets(study, tmp_path, ["r_b"]).files["r_b"], "Annotate")
        answers = dock.doubts.answers
        assert answers.next.text() == "Read 1 new answer"
        hand.press(answers.next)
        assert workspace.editor.reading.uuid == editor.reading.uuid
        assert "Yes, so mark it as other.\nYou wrote: <b>Plasma</b> cell?" in answers.text.text()
        assert not answers.next.isVisible()
        np.testing.assert_allclose(canvas.view.box().mean(axis=0), cell, atol=1)
        assert workspace.patch.name != patch.name


def test_the_look_lasts_and_the_plane_is_recorded(context, hand, tmp_path):
    stack = np.zeros((2, 2, 64, 64), np.uint16)
    stack[:, 0, :32], stack[1, 1, :, :32] = 4000, 400
    about = {"axes": "ZCYX", "Channel": {"Name": ["DAPI", "CD8"]}}
    study = create_study(tmp_path / "alone.concord", preset="three")
    for name in ("y.ome.tif", "z.ome.tif"):
        tifffile.imwrite(tmp_path / name, stack, photometric="minisblack", metadata=about)
    for name in ("a.png", "b.png"):
        Image.new("RGB", (64, 64), (228, 180, 210)).save(tmp_path / name)
    pictures = [tmp_path / name for name in ("a.png", "b.png", "y.ome.tif", "z.ome.tif")]
    around(study).add_images(pictures, mpp=0.5, plane=2)
    launch.open_window(study, "rater_1", viewer=context.viewer)
    workspace, tissue, panel = context.workspace, context.canvas.tissue, StainPanel.of(context)

    def corner(name=None):
        if name:
            workspace.show(study.patch(name))
        hand.settle()
        return tissue.image.layer.data[0, 0].tolist()

    def open_panel():
        hand.press(panel.opener)
        QApplication.processEvents()

    def use(widget):
        assert widget.isVisible()
        at = QPoint(8, widget.height() // 2)
        QTest.mouseClick(widget, Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier, at)

    stored = corner()
    hand.click((40, 40))
    hand.key("Shift+D")
    alone = stain_alone(np.array([[stored]], np.uint8), Stain.HEMATOXYLIN)[0, 0].tolist()
    assert corner() == corner("b.png") == alone != stored
    open_panel()
    use(panel.stains[Stain.ALL])
    QTest.keyClick(panel.sliders["brightness"], Qt.Key.Key_Home)
    use(panel.class_boxes[1])
    panel.window().close()
    for darker in (corner(), corner("a.png")):
        np.testing.assert_allclose(darker, np.subtract(stored, 127.5), atol=0.51)
    assert not len(context.viewer.layers["rater_1 · tumor"].data)
    hand.right_click((40, 40))
    assert len(workspace.editor.points) == 1
    hand.key("Shift+H")
    assert len(context.viewer.layers["rater_1 · tumor"].data) == 1
    open_panel()
    use(panel.reset)
    assert corner() == stored
    panel.window().close()

    assert corner("y.ome.tif") == [255, 0, 255]  # the dim channel is fitted too
    hand.key("Alt+1")
    assert corner() == corner("z.ome.tif") == [255, 0, 0]
    open_panel()
    use(panel.channels.switches[0])
    assert corner() == [255, 0, 255]
    assert not panel.stains[Stain.DAB].isVisible()
    QTest.keyClick(panel.plane.planes, Qt.Key.Key_Up)
    assert corner() == [0, 0, 255]
    assert [image.plane for image in study.images()[-2:]] == ["2", "1"]
    panel.window().close()
