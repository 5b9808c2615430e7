"""The report in the dock, and the files that it writes."""

from dataclasses import replace

import pandas as pd
from qtpy.QtCore import Qt, QTimer
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QApplication, QLineEdit, QTableView

from napari_concord.model.entities import PatchSet
from napari_concord.model.points import new_points
from napari_concord.plugin.review.chart_view import ChartView
from napari_concord.store import history
from napari_concord.store.patches import update_patches


def answer(*steps):
    """Deal with the dialogs that are about to open, each by one step."""
    steps = list(steps)

    def look():
        if dialog := QApplication.activeModalWidget():
            try:
                steps.pop(0)(dialog)
            finally:
                if dialog.isVisible():  # or a failure would wait for ever
                    dialog.reject()
        if steps:
            QTimer.singleShot(20, look)

    QTimer.singleShot(20, look)


def pick(path):
    def step(dialog):
        field = dialog.findChild(QLineEdit, "fileNameEdit")
        field.setText(str(path))
        QTest.keyClick(field, Qt.Key.Key_Return)

    return step


def test_figures_and_files(study, context, hand, review, use, tmp_path, qtbot):
    a, b, c = study.patches()
    update_patches(study, [a.id, b.id], set=PatchSet.CONTROL)
    update_patches(study, [c.id], set=PatchSet.TRAIN)
    for rater in study.raters():
        reading = replace(study.reading(c.id, rater.id), active_s=1800.0)
        points = new_points([(9, 9), (50, 50)], 1)
        history.store(study, [history.replacement(reading, points, rater.name)])
    dock = review(study.location, "rater_1")
    report, files = dock.report, dock.report.files
    assert report.page is None  # nothing is computed until it is looked at

    def table():
        return report.view.widget().findChild(QTableView)

    use.tab(dock, "Report")
    assert "too few controls" in use.words(report.view)
    use.choose(report.section, "Conformity groups")
    everyone = use.cells(table())[-1]
    figures = [everyone[name] for name in ("group", "raters", "patches", "cells", "hours")]
    assert figures == ["p0-100", "3", "3", "6", "1.500"]
    use.choose(report.section, "Raters")
    worst = use.cells(table())[-1]
    figures = [worst[name] for name in ("rater", "missed", "extra", "class conflicts")]
    assert figures == ["rater_3", "2", "2", "2"]
    use.row(table(), "rater_2")
    assert dock.scores.rater == files.rater.currentData() == "rater_2"

    def paper():
        return report.view.widget().findChild(ChartView).pixmap().toImage().pixelColor(0, 0)

    assert paper().lightness() < 128
    context.viewer.theme = "light"
    qtbot.waitUntil(lambda: paper().lightness() > 128, timeout=30_000)

    use.choose(dock.terms.anchor, "The consensus")
    assert len(use.cells(table())) == 3
    use.choose(dock.terms.anchor, "rater_1")
    reading = study.reading(a.id, study.rater("rater_2").id)
    history.store(study, [history.replacement(reading, new_points(), "rater_2")])
    qtbot.waitUntil(lambda: report.renew.text() == "Out of date: update", timeout=30_000)
    hand.press(report.renew)
    hand.settle()
    assert use.cells(table())[-1]["missed"] == "6"

    hand.press(report.masking)
    assert "rater_" not in use.words(dock)
    hand.settle()
    for position in range(report.section.count()):
        use.choose(report.section, report.section.itemText(position))
        assert "rater_" not in use.words(dock)

    answer(pick(tmp_path / "qa"))
    hand.press(files.report)
    hand.settle()
    page = (tmp_path / "qa.html").read_text()
    assert context.workspace.rater_name("rater_3") in page
    assert "rater_3" not in page
    hand.press(report.masking)
    (tmp_path / "tables").mkdir()
    answer(pick(tmp_path))
    hand.press(files.tables)
    hand.settle()
    assert set(pd.read_csv(tmp_path / "tables-2" / "raters.csv")["rater"]) == {"rater_2", "rater_3"}

    warnings = []
    use.choose(files.rater, "rater_3")
    answer(lambda box: (warnings.append(box.text()), box.reject()))
    hand.press(files.feedback)
    assert "exposed" in warnings[0]
    assert not any(patch.exposed for patch in study.patches())

    def agree(box):
        next(b for b in box.buttons() if b is not box.defaultButton()).click()

    answer(agree, pick(tmp_path / "sheet.html"))
    hand.press(files.feedback)
    hand.settle()
    assert "rater_2" not in (tmp_path / "sheet.html").read_text()
    assert any(patch.exposed for patch in study.patches())
    assert "marked as exposed" in files.writing.text
