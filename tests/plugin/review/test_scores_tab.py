"""The lead at the Scores tab, through real mouse and key events."""

import json
import threading

import numpy as np
import pytest
from PIL import Image
from qtpy.QtCore import QPoint, Qt

from napari_concord.model.entities import Image as StudyImage
from napari_concord.model.points import new_points
from napari_concord.plugin import launch
from napari_concord.plugin.live_scores import LiveScores
from napari_concord.plugin.review.overview import colour_of
from napari_concord.store import Study, create_study, history
from napari_concord.store.images import add_images, insert_images
from napari_concord.store.patches import NewPatch, add_patches
from napari_concord.store.postgres import set_image_root
from napari_concord.store.scoreboard import Scoreboard


def finish(study, rater, patch, xy, class_ids=1):
    reading = study.reading(study.patch(patch).id, study.ensure_rater(rater).id)
    history.store(study, [history.replacement(reading, new_points(xy, class_ids), rater)])


def mf1(use, dock):
    return {row["Rater"]: row["mF1"] for row in use.cells(dock.scores.raters)}


def legend(dock):
    return [button.text() for button in dock.scores.overlay.legend]


def centre(context):
    return context.canvas.view.box().mean(axis=0).round().tolist()


def test_annotating_and_undoing_change_the_scores(study, context, hand, review, use):
    dock = review(study.location, "rater_1")
    # Over both patches, F1 is 4/10 for tumor, 8/10 for lymphocyte and 1 for other.
    assert mf1(use, dock) == {"rater_3": "0.733", "rater_2": "1.000"}
    annotate = launch.show_dock(context, "Annotate").widget()
    annotate.edit_as(study.rater("rater_3"))
    launch.annotate_beside_review(context)
    context.workspace.show(study.patch("a.png"))
    hand.settle()
    assert legend(dock) == ["Matched: 4", "Conflict: 1", "Missed: 1", "Extra: 1"]

    hand.key("1")
    hand.click((40, 40))  # nothing is waited for: the scores follow within the click
    assert mf1(use, dock)["rater_3"] == f"{(6 / 11 + 0.8 + 1) / 3:.3f}"
    assert legend(dock) == ["Matched: 5", "Conflict: 1", "Missed: 0", "Extra: 1"]
    hand.right_click((200, 200))
    assert mf1(use, dock)["rater_3"] == "0.800"
    hand.key("Ctrl+Z")
    hand.key("Ctrl+Z")
    assert mf1(use, dock)["rater_3"] == "0.733"
    assert legend(dock) == ["Matched: 4", "Conflict: 1", "Missed: 1", "Extra: 1"]

    finish(study, "rater_1", "c.png", [(40, 40)])
    context.workspace.refresh(readings=True)
    context.workspace.show(study.patch("c.png"))
    hand.settle()
    hand.click((40, 40))
    assert mf1(use, dock)["rater_3 *"] == "0.767"  # an open reading is provisional
    hand.key("Return")
    hand.settle()
    assert mf1(use, dock)["rater_3"] == "0.767"


def test_looking_at_disagreements(study, context, hand, review, use, qtbot):
    dock = review(study.location, "rater_1")
    scores, overlay = dock.scores, dock.scores.overlay
    assert scores.title.text() == "rater_3 against rater_1"
    assert context.viewer.canvas.overlays.scale_bar.visible
    markers = context.viewer.layers["agreement"]
    assert len({str(symbol) for symbol in markers.symbol}) == 4
    assert len(context.viewer.layers["agreement partners"].data) == 5

    visited = []
    for key in ("N", "B", "Right", "N", "N"):
        hand.key(key)
        visited.append(centre(context))
    assert visited == [[40, 40], [40, 40], [118, 38], [200, 200], [200, 200]]
    assert "again for the next patch, b.png" in context.banner.text()
    hand.key("N")
    assert (context.workspace.patch.name, centre(context)) == ("b.png", [40, 40])
    for _ in range(3):
        hand.key("N")
    assert "the last patch too" in context.banner.text()
    assert overlay.callout.text() == "Extra\nrater_3: tumor\nrater_1 (anchor): not marked"
    hand.press(overlay.legend[0])
    hand.press(overlay.legend[2])
    assert len(markers.data) == 2
    hand.key("B")
    assert (centre(context), overlay.place.text()) == ([118, 38], "1 of 2")
    hand.press(overlay.legend[0])
    hand.press(overlay.legend[2])

    use.tab(dock, "Adjudicate")
    assert (len(markers.data), overlay.callout.isVisible()) == (0, False)
    assert not context.modes.is_active(scores.mode)
    use.tab(dock, "Inbox")
    assert (len(markers.data), context.modes.top) == (7, scores.mode)
    use.tab(dock, "Scores")

    hand.key("V")
    hand.key("W")
    assert legend(dock) == ["All 3: 4", "Mixed: 1", "Most: 1", "Contested: 1"]
    assert sorted(filter(None, markers.text.values)) == ["1", "2", "3"]
    hand.hover((41, 41))
    said = "Marked by 2 of 3\ntumor (2): rater_1, rater_2\nnot marked (1): rater_3"
    qtbot.waitUntil(lambda: overlay.callout.text() == said, timeout=30_000)
    assert overlay.callout.isVisible()
    hand.hover((80, 80))
    assert not overlay.callout.isVisible()  # at once, or it would trail a mouse that keeps moving
    hand.hover((41, 41))
    qtbot.waitUntil(overlay.callout.isVisible, timeout=30_000)
    context.canvas.view.centre_on((150, 160))  # the mouse keeps still, and the cell goes
    assert not overlay.callout.isVisible()
    hand.settle()
    assert not overlay.callout.isVisible()
    hand.hover((41, 41))
    qtbot.waitUntil(lambda: overlay.callout.text() == said, timeout=30_000)

    context.workspace.set_masked(True)  # nothing is waited for
    assert "rater_" not in use.words(dock) + overlay.callout.text()
    hand.press(scores.points)
    hand.settle()
    assert len(names := [each.name for each in context.viewer.layers if " · " in each.name]) == 6
    assert "rater_" not in use.words(dock) + "".join(names)
    context.workspace.set_masked(False)

    use.row(scores.raters, "rater_2")
    use.row(scores.patches, "a.png")
    assert (context.workspace.patch.name, legend(dock)[0]) == ("a.png", "Matched: 6")
    header = scores.raters.horizontalHeader()
    hand.press(header.viewport(), QPoint(20, 5))
    assert list(mf1(use, dock)) == ["rater_2", "rater_3"]

    dock.terms.radius.setValue(1.0)  # the others are 1.4 µm off
    hand.settle()
    assert (mf1(use, dock)["rater_2"], legend(dock)[0]) == ("0.000", "Matched: 0")
    dock.terms.radius.setValue(5.0)
    use.choose(dock.terms.anchor, "The consensus")
    assert set(mf1(use, dock)) == {"rater_1", "rater_2", "rater_3"}
    use.choose(dock.terms.anchor, "rater_3")
    assert mf1(use, dock) == {"rater_1": "0.733", "rater_2": "0.733"}
    assert study.anchor_name() is None
    hand.press(dock.terms.confirm)
    hand.settle()
    assert (study.anchor_name(), study.settings.radius_um) == ("rater_3", 5.0)
    assert dock.terms.confirm.text() == "Confirmed"


def test_the_real_mitosis_study(data, concord, tmp_path, context, hand, review, use, qtbot):
    path, folder = tmp_path / "m.concord", data / "mitosis"
    concord("init", path)
    concord("add", path, folder / "images.csv")
    concord("import", path, folder / "unassisted.csv")
    dock = review(path, "ground_truth")
    expected = json.loads((folder / "unassisted.expected.json").read_text())
    assert mf1(use, dock) == {each["rater"]: f"{each['mf1']:.3f}" for each in expected["raters"]}
    rows = use.cells(dock.scores.patches)
    assert {row["Patch"]: row["κ"] for row in rows} == {
        each["patch"]: "–" if each["kappa"] is None else f"{each['kappa']:.3f}"
        for each in expected["patches"]
    }
    assert rows[0]["F1"] == "0.000"
    why = dock.scores.patches.model().index(0, 3).data(Qt.ItemDataRole.ToolTipRole)
    assert "the anchor marked no cells" in why
    assert all(row["κ all"] != "–" for row in rows if row["F1"] != "–")
    assert len(dock.scores.mf1_histogram.values) == 10
    found = dock.scores.findings.list
    printed = json.loads(concord("score", path, "--anchor", "ground_truth", "--json").out)
    qtbot.waitUntil(lambda: found.count() > 1, timeout=60_000)
    hand.settle()
    for row, finding in zip(range(found.count()), printed["findings"], strict=True):
        assert finding["text"].startswith(found.item(row).text())
    assert found.verticalScrollBar().maximum() == 0
    assert context.window.width() == 1366
    assert context.window.height() == 768
    assert hand.canvas.width() > 850
    assert dock.tabs.tabBar().sizeHint().width() <= dock.tabs.width()
    assert dock.scores.overlay.detail.visibleRegion().boundingRect().height() > 20


def test_thin_studies_explain_themselves_and_follow_other_programs(
    location, tmp_path, context, hand, review, use, qtbot
):
    with create_study(location, ["mitosis"]) as study:
        if study.database.path is None:
            set_image_root(study.uuid, tmp_path)
        for name in ("a.png", "b.png"):
            Image.new("RGB", (64, 64), "pink").save(tmp_path / name)
            add_images(study, [tmp_path / name], mpp=0.5)
        dock = review(location)
        notices = dock.scores.notices.text
        assert "Nobody has finished a control patch yet" in notices.text()
        for rater, patch, explanation in (
            ("one", "a.png", "agreement needs a second rater"),
            ("two", "b.png", "Nobody finished a control patch that the anchor 'one' finished"),
            ("two", "a.png", "No reading holds a cell"),
        ):
            finish(study, rater, patch, [])
            qtbot.waitUntil(lambda text=explanation: text in notices.text(), timeout=30_000)
            assert set(mf1(use, dock).values()) <= {"–"}
        use.tab(dock, "Report")
        assert "There is nothing to score yet" in use.words(dock.report)
        use.tab(dock, "Scores")
        finish(study, "one", "b.png", [(9, 9)])
        qtbot.waitUntil(lambda: mf1(use, dock) == {"two": "0.000"}, timeout=30_000)
        assert use.cells(dock.scores.raters)[0]["95%"] == "too few"


@pytest.fixture
def slide_study(tmp_path):
    """Three patches of one image: one agreed on, one not, and one unread."""
    with create_study(tmp_path / "slide.concord", preset="three") as study:
        Image.new("RGB", (1200, 900), "pink").save(tmp_path / "slide.png")
        insert_images(study, [StudyImage(0, "slide.png", "slide.png", 1200, 900, 0.5, 0.5)])
        boxes = [(100, 100, 200, 200), (600, 100, 200, 200), (600, 600, 4, 4)]
        add_patches(study, [NewPatch(study.images()[0], box) for box in boxes])
        good, bad, _ = (patch.name for patch in study.patches())
        for rater, x in (("one", 650), ("two", 750)):
            finish(study, rater, good, [(150, 150)])
            finish(study, rater, bad, [(x, 150)])
        yield study


def test_the_overview_is_the_leads(slide_study, context, hand, review):
    good, bad, tiny = slide_study.patches()
    dock = review(slide_study.location)
    overview = dock.scores.overview
    assert context.workspace.patch == bad
    hand.key("O")
    hand.settle()
    assert (np.ptp(context.canvas.view.box(), axis=0) >= (1200, 900)).all()
    assert overview.colours == [colour_of(1), colour_of(0), colour_of(np.nan)]
    edge = context.canvas.view.position_of((700, 299.5)).toPoint()
    assert overview.grab().toImage().pixelColor(edge) == colour_of(0)
    hand.hover((200, 200))
    assert dock.scores.overlay.detail.text() == f"{good.name}: pooled F1 1.000"
    hand.click((200, 200))
    assert (context.workspace.patch, overview.isVisible()) == (good, False)
    assert legend(dock)[0] == "Matched: 1"
    hand.key("O")
    hand.click((608, 608))  # beside it, but within the least size that is drawn
    assert context.workspace.patch == tiny

    hand.key("O")
    launch.show_study(context, Study(slide_study.location), slide_study.rater("two"))
    hand.settle()
    hand.key("O")
    assert not overview.isVisible()
    assert LiveScores.of(context).board is None
    assert not [layer for layer in context.viewer.layers if "one" in layer.name.split()]


def test_tissue_shows_while_slow_scores_load(study, context, hand, monkeypatch, qtbot):
    finish(study, "rater_3", "b.png", [(9, 9)])
    load, release = Scoreboard.load, threading.Event()
    monkeypatch.setattr(Scoreboard, "load", lambda *args: release.wait(60) and load(*args))
    workspace = context.workspace
    for chosen, expected in ((None, "b.png"), ("c.png", "c.png")):
        release.clear()
        launch.open_window(study.location, anchor="rater_1", viewer=context.viewer)
        qtbot.waitUntil(lambda: workspace.patch is not None, timeout=30_000)
        assert workspace.patch.name == "a.png"
        assert not launch.find_dock(context, "Review").widget().terms.confirm.isEnabled()
        if chosen:
            workspace.show(study.patch(chosen))
        release.set()
        hand.settle()
        assert workspace.patch.name == expected  # the worst, unless the lead went elsewhere
