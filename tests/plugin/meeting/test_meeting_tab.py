import html
import re

import numpy as np
from qtpy.QtCore import QPoint, QPointF, Qt
from qtpy.QtGui import QWheelEvent
from qtpy.QtWidgets import (
    QAbstractButton,
    QAbstractItemView,
    QApplication,
    QComboBox,
    QDockWidget,
    QFileDialog,
    QLabel,
    QWidget,
)

from napari_concord.campaign.queue import RaterQueue
from napari_concord.plugin import napari_private
from napari_concord.plugin.meeting.panel import MeetingPanel
from napari_concord.plugin.meeting.voting import Voting
from tests.adjudication.panel import LYMPHOCYTE, MAJORITY, TIE, reference
from tests.plugin.adjudication.window import answering, open_tab, type_in

A_NAME = re.compile(r"\b(r_a|r_b|r_c|Zoë)\b|=1\+1")


def arrangement(context):
    window = context.window
    parts = [*window.findChildren(QDockWidget), window.menuBar(), window.statusBar()]
    parts.append(napari_private.canvas_widget(context.viewer))
    return [(p.objectName(), p.geometry() if p.isVisible() else None) for p in parts]


def texts(context):
    """All that the window says, in labels, lists, tables, tooltips and layer names."""
    found = [layer.name for layer in context.viewer.layers]
    for widget in context.window.findChildren(QWidget):
        if not widget.isVisible():
            continue
        found.append(html.unescape(widget.toolTip()))
        if isinstance(widget, QLabel | QAbstractButton):
            found.append(widget.text())
        elif isinstance(widget, QComboBox):
            found += map(widget.itemText, range(widget.count()))
        elif isinstance(widget, QAbstractItemView) and hasattr(widget, "frame"):
            found += map(str, widget.frame.to_numpy().ravel())
    return found


def test_a_meeting_from_agenda_to_minutes(context, hand, tmp_path, monkeypatch):
    study, panel = open_tab(context, hand, tmp_path, MeetingPanel)
    adjudicator, newcomer = panel.presenter.adjudicator, study.ensure_rater("newcomer")

    def served():
        return [study.patch(r.patch_id).name for r in RaterQueue(study, newcomer).readings()]

    for box, answer in zip(panel.form.answers, ("tumor", "lymphocyte"), strict=True):
        box.setCurrentText(answer)
    hand.press(panel.gather)
    hand.settle()
    assert [(item.x, item.y) for item in panel.presenter.agenda.items] == [TIE, MAJORITY] * 2
    with answering("Cancel") as asked:
        hand.key("N")
    assert "2 controls still blind" in asked[0]
    assert adjudicator.adjudication is None
    assert served() == ["a.png", "b.png", "c.png"]
    with answering("Go on"):
        hand.key("N")
    hand.settle()
    assert adjudicator.case.xy == TIE
    assert served() == ["b.png", "c.png"]
    assert panel.verticalScrollBar().maximum() == panel.horizontalScrollBar().maximum() == 0

    before = arrangement(context)
    hand.key("F5")
    hand.settle()
    view = panel.presentation.view
    assert view.size() == context.window.size()
    assert all(place is None for _, place in arrangement(context))
    assert view.place.fontMetrics().height() > 1.3 * panel.place.fontMetrics().height()
    assert [s.heading.text().split(": ")[0] for s in view.rater_panes] == ["tumor", "lymphocyte"]

    hand.key("]")
    last = view.rater_panes[2]
    last.choice.setCurrentText("Zoë 李")
    last.choice.activated.emit(last.choice.currentIndex())
    hand.settle()
    assert (last.heading.text(), len(last.pane.points)) == ("not marked: Zoë 李", 3)

    first, spot = view.rater_panes[0].pane, QPointF(60, 90)
    under_cursor, span_um = first.at(spot), view.scene.span_um
    idle = Qt.MouseButton.NoButton, Qt.KeyboardModifier.NoModifier, Qt.ScrollPhase.NoScrollPhase
    QApplication.sendEvent(first, QWheelEvent(spot, spot, QPoint(), QPoint(0, 240), *idle, False))
    assert view.scene.span_um < span_um
    for rater_pane in view.rater_panes:
        assert np.allclose(rater_pane.pane.at(spot), under_cursor, atol=0.5)

    panel.voting.setCurrentText(Voting.BY_NAME)
    assert not [text for text in texts(context) if re.search("tumor [23]|tumor:", text)]
    assert not any(len(each.pane.points) for each in view.rater_panes)
    assert set(panel.items.frame["Votes"]) == {"hidden"}
    assert view.controls.state.text() == "What does =1+1 say now? (1 of 5)"
    # Before, these five said lymphocyte, tumor, tumor, lymphocyte and nothing.
    for key in ("2", "X", "Ctrl+Z", "2", "1", "S", "2", "A"):
        hand.key(key)
    assert reference(study) == {}
    assert "lymphocyte 3, tumor 1; 2 of 4 changed their mind" in view.controls.state.text()
    assert [len(each.pane.points) for each in view.rater_panes] == [1, 1, 0]
    panel.voting.setCurrentText(Voting.NONE)

    assert any(A_NAME.search(text) for text in texts(context))
    hand.key("M")
    hand.key("2")
    hand.key("C")
    type_in(hand, "r_b was right")
    hand.key("Return")
    assert reference(study) == {TIE: LYMPHOCYTE}
    assert not [text for text in texts(context) if A_NAME.search(text)]
    hand.key("S")
    hand.key("N")
    hand.settle()
    assert (context.workspace.patch.name, adjudicator.case.xy) == ("b.png", TIE)
    assert tuple(view.scene.centre) == TIE
    assert view.scene.tissue is not None
    assert served() == ["c.png"]

    hand.key("Esc")
    hand.settle()
    assert arrangement(context) == before
    assert panel.mask_names.isChecked()
    hand.key("X")
    assert panel.items.frame["Decision"].tolist() == ["lymphocyte", "", "rejected", ""]

    path = tmp_path / "minutes.html"
    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_, **__: (str(path), ""))
    hand.press(panel.export)
    hand.settle()
    minutes = re.sub('base64,[^"]+', "", path.read_text())
    assert "1. lymphocyte" in minutes
    assert " was right" in minutes
    assert "People changed their mind in 2 of 4 votes." in minutes
    assert not A_NAME.search(minutes)

    tabs = context.viewer.window.dock_widgets["Review (Concord)"].tabs
    for tab in range(tabs.count()):
        tabs.setCurrentIndex(tab)
        hand.settle()
        assert not [text for text in texts(context) if A_NAME.search(text)], tabs.tabText(tab)
