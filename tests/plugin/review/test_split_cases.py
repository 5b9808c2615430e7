"""From an index, set in its dialog, to a split case on the tissue."""

import pandas as pd
from PIL import Image
from qtpy.QtCore import Qt
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QTableView

from napari_concord import Study
from napari_concord.plugin.dock_parts.index_dialog import IndexDialog


def test_a_split_case_opens_with_the_cells_that_made_the_difference(
    context, hand, review, use, tmp_path
):
    cells = ["positive", *["negative"] * 7, "stroma", "stroma"]
    # Only the changed class of the second cell and the missed third one move the index.
    changed = ["positive", "positive", None, *["negative"] * 5, "vessel", None]
    readings = {(rater, image): cells for rater in ("ref", "ann", "bob") for image in "ab"}
    rows = [
        (rater, f"{image}.png", 20 + 24 * n, 100, name)
        for (rater, image), names in (readings | {("ann", "b"): changed}).items()
        for n, name in enumerate(names)
        if name
    ]
    with Study.create(tmp_path / "ki67.concord") as study:
        for image in "ab":
            Image.new("RGB", (256, 256), "pink").save(tmp_path / f"{image}.png")
        study.add_images(tmp_path.glob("?.png"), mpp=0.5)
        study.import_points(pd.DataFrame(rows, columns=["rater", "image", "x", "y", "class"]))
    dock = review(study.location, "ref")

    (dialog := IndexDialog(context, print)).open()
    assert dialog.formula.text() == "positive / (positive + negative)"
    QTest.keyClicks(dialog.formula, "x")
    QTest.keyClick(dialog.formula, Qt.Key.Key_Return)
    assert "'x', which is not a class" in dialog.bar.text
    dialog.formula.backspace()
    QTest.keyClick(dialog.formula, Qt.Key.Key_Return)
    hand.settle()
    assert context.workspace.settings.target_cells == 500

    context.workspace.show(context.workspace.study.patch("a.png"))
    dock.scores.choose_rater("bob", stay=True)
    use.tab(dock, "Report")
    use.choose(dock.report.section, "Counts")
    use.row(dock.report.view.widget().findChild(QTableView), "b.png")
    overlay = dock.scores.overlay
    assert (context.workspace.patch.name, dock.scores.rater) == ("b.png", "ann")
    assert sorted(overlay.markers.xy[overlay.shown(), 0]) == [44, 68]
    assert overlay.detail.text() == "Ki-67 is 28.6% for ann and 12.5% for the reference."
    hand.key("P")
    hand.settle()
    assert overlay.only_class.currentText() == "All classes"
    assert overlay.shown().sum() == 10
