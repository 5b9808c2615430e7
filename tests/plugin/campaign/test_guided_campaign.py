"""From a study with images to packets in the post, and on to a candidate's practice."""

import numpy as np
from qtpy.QtCore import QPoint, Qt
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QFileDialog, QLineEdit

from napari_concord.api.study import around
from napari_concord.campaign.to_do import Step
from napari_concord.model.entities import PatchSet
from napari_concord.model.points import new_points
from napari_concord.plugin import launch
from napari_concord.plugin.annotate.practice import Practice
from napari_concord.plugin.campaign.exam_dialog import ExamDialog
from napari_concord.plugin.campaign.set_up import SetUpDialog
from napari_concord.plugin.dock_parts.form_dialog import FormDialog
from napari_concord.store import Study, history
from napari_concord.store.classes import update_class
from tests.campaign.lab import add_slide, make_study, mark, queue_of

LEFT = Qt.MouseButton.LeftButton
CELLS = np.array([(6, 6), (6, 26), (26, 6), (26, 26)])


def test_set_up_qualification_and_practice(context, hand, qtbot, tmp_path, monkeypatch):
    actions = []

    def click(widget, position=None):
        actions.append(widget)
        QTest.mouseClick(widget, LEFT, pos=position or widget.rect().center())

    def fill(field, text):
        """A click into the field, and the typing."""
        click(field)
        actions.append(text)
        QTest.keyClicks(field, text)

    def offered(step):
        qtbot.waitUntil(lambda: step in panel.to_do.buttons, timeout=120_000)
        hand.settle()
        return panel.to_do.buttons[step]

    def wait(condition):
        qtbot.waitUntil(condition, timeout=120_000)
        hand.settle()

    with make_study(tmp_path / "lead.concord", tmp_path, mpp=2.0) as made:
        for n in range(9):
            add_slide(made, tmp_path, f"s{n}", 2, None, mpp=2.0)
        for each in made.classes():
            update_class(made, each.id, definition=f"How a {each.name} cell looks.")
    study = Study(made.location)
    context.workspace.open(study)
    dock = launch.show_dock(context, "Study").widget()
    panel, tabs = dock.campaign, dock.tabs.tabBar()
    monkeypatch.setattr(
        QFileDialog, "getExistingDirectory", lambda *_: actions.append("folder") or str(tmp_path)
    )
    hand.settle()

    click(
        tabs,
        tabs.tabRect([tabs.tabText(n) for n in range(tabs.count())].index("Campaign")).center(),
    )
    click(offered(Step.SET_UP))
    dialog = context.window.findChild(SetUpDialog)
    fill(dialog.team, "ann, bo")
    fill(dialog.anchor.lineEdit(), "expert")
    wait(lambda: "is known to about ±" in dialog.width_bought.text)
    click(dialog.ok)
    click(offered(Step.WRITE))
    wait(lambda: "Wrote 1 packet" in panel.packets.bar.text)
    assert len(actions) == 9  # as the manual says; the aim is at most 12
    assert [path.name for path in tmp_path.glob("*.concord-packet")] == ["expert-1.concord-packet"]
    offered(Step.MERGE)
    assert panel.to_do.lines[0] == "Have 'expert' read 10 more controls."

    # Once the anchor is done, the tests are dealt without a click.
    patches = {patch.id: patch for patch in study.patches(set=PatchSet.CONTROL)}
    for reading in queue_of(study, "expert").readings():
        corner = patches[reading.patch_id].x, patches[reading.patch_id].y
        history.store(study, [history.replacement(reading, new_points(CELLS + corner, 1), "")])
    section = panel.qualification
    panel.unfold(section)
    wait(lambda: list(section.table.frame["Standing"]) == ["testing"] * 2)
    for reading in queue_of(study, "bo").readings():
        mark(study, reading, *CELLS[:2])
    wait(lambda: list(section.table.frame["Standing"]) == ["testing", "failed, close"])
    click(offered(Step.QUALIFICATION))
    hand.settle()
    click(section.override_button)
    [asking] = [each for each in context.window.findChildren(FormDialog) if each.isVisible()]
    fill(asking.findChild(QLineEdit), "Retrained")
    click(asking.ok)
    wait(lambda: list(section.table.frame["Note"])[1:] == ["Retrained"])

    click(section.set_button)
    dialog = context.window.findChild(ExamDialog)
    dialog.pass_mark.setValue(0.6)
    last = dialog.practice.item(9)
    dialog.practice.scrollToItem(last)
    wait(lambda: "below the mark passes" in dialog.outlook.text)
    click(dialog.practice.viewport(), dialog.practice.visualItemRect(last).topLeft() + QPoint(9, 8))
    wait(lambda: "below the mark passes" in dialog.outlook.text)
    click(dialog.ok)
    wait(lambda: section.rules.text().startswith("2 practice patches, then 3 blind ones"))
    assert around(study).qualification.preview().pass_mark == 0.6

    study = Study(made.location)
    launch.show_study(context, study, study.rater("ann"))
    annotate = launch.find_dock(context, "Annotate").widget()
    practice = annotate.findChild(Practice)
    wait(lambda: context.canvas.tissue.slide is not None)
    assert practice.heading.text().startswith("Practice")
    patch = context.workspace.patch
    for xy, key in zip(np.add(CELLS[:3], (patch.x, patch.y)), "112", strict=True):
        hand.key(key)
        hand.click(xy)
    assert "practice" not in context.viewer.layers
    hand.key("Return")
    wait(lambda: practice.feedback is not None)
    assert context.workspace.patch == patch
    assert practice.heading.text() == "You match 2 of 4 cells: 1 missed, 1 of another class."
    assert len(context.viewer.layers["practice"].data) == 4 + 2
    hand.key("N")
    hand.key("N")
    assert "You: lymphocyte. Reference: tumor.\ntumor: How a tumor" in practice.detail.text()
    assert annotate.guideline.definition.text().startswith("tumor")
    hand.key("Return")
    wait(lambda: context.workspace.patch != patch)
    assert practice.feedback is None
    hand.key("S")
    wait(lambda: practice.heading.text().startswith("Test"))
    patch = context.workspace.patch
    hand.click(CELLS[0] + (patch.x, patch.y))
    hand.key("Return")
    wait(lambda: context.workspace.patch != patch)
    assert practice.feedback is None
