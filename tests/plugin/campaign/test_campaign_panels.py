import shutil

import pytest
from qtpy.QtCore import QPoint, Qt
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QFileDialog, QLabel

from napari_concord.campaign.blindness import prefill_model
from napari_concord.campaign.packets import write_packets
from napari_concord.campaign.plan import campaign_of
from napari_concord.campaign.planning import plan_campaign
from napari_concord.model.entities import PatchSet
from napari_concord.plugin.campaign import progress, sets
from napari_concord.plugin.campaign.inbox import InboxPanel
from napari_concord.plugin.campaign.panel import CampaignPanel
from napari_concord.plugin.prefill.class_dialog import ClassDialog
from napari_concord.store import Study
from napari_concord.store.classes import update_class
from napari_concord.store.editor import Editor
from tests.campaign.lab import Laptop, add_slide, make_study, marks_of


@pytest.fixture
def study(tmp_path):
    with make_study(tmp_path / "lead.concord", tmp_path) as study:
        for n in range(10):
            add_slide(study, tmp_path, f"s{n}", 2, None)
        yield study


def mounted(context, panel):
    context.viewer.window.add_dock_widget(panel, area="right")
    return panel


def click_row(hand, table, row):
    hand.press(table.viewport(), table.visualRect(table.model().index(row, 0)).center())
    hand.settle()


def test_a_campaign_from_sets_to_conflicts(context, hand, study, tmp_path, monkeypatch):
    def unfold(content):
        for each, fold in panel.sections.items():
            fold.heading.setChecked(each is content)
        hand.settle()
        return content

    def press(widget):
        hand.press(widget)
        hand.settle()

    for name in ("r_a", "<b>r_b</b>", "r_c", "visitor"):
        study.ensure_rater(name)
    panel = mounted(context, CampaignPanel(context))
    context.workspace.open(study)
    hand.settle()
    unfold(panel.sets).controls.setValue(4)
    press(panel.sets.split_button)
    assert panel.sets.sizes.text() == "Patches: 4 control, 14 train, 2 validation."

    asked, before = [], study.patches()
    monkeypatch.setattr(sets, "confirm", lambda _, question, verb: asked.append(verb))
    panel.sets.seed.setValue(7)
    panel.sets.redo.setChecked(True)
    press(panel.sets.split_button)
    press(panel.sets.adopt_button)
    assert (asked, study.patches()) == (["Split afresh", "Make controls"], before)

    team = unfold(panel.team)
    team.people.item(3).setCheckState(Qt.CheckState.Unchecked)
    team.control_rate.setValue(0)
    team.onboarding.setValue(3)
    team.anchor.setCurrentText("r_a")
    assert (
        team.outlook.text() == "The team has 3 raters. Each will reach about 3 of the 4 controls."
    )
    for offered in (True, False):
        hand.press(team.prefill, QPoint(8, team.prefill.height() // 2))
        hand.settle()
        assert study.settings.prefill is offered
    press(team.deal_button)
    assert (set(campaign_of(study.settings).team), study.anchor_name()) == ({1, 2, 3}, "r_a")
    assert panel.progress.table.frame["Controls"].tolist() == ["0 of 4", "0 of 3", "0 of 3"]
    assert "fewer than 10 controls" in panel.notices.text()

    monkeypatch.setattr(QFileDialog, "getExistingDirectory", lambda *_: str(tmp_path / "out"))
    press(unfold(panel.packets).write_button)
    assert "Wrote 3 packets" in panel.packets.bar.text
    [packet] = (tmp_path / "out").glob("*r_b*")
    home, office = (Laptop(tmp_path / name, packet) for name in ("home", "office"))
    uuid = home.mark(0, (1, 1), (2, 2), active_s=1800).reading.uuid
    office.mark(0, (9, 9), active_s=360)
    Editor(office.study, office.readings()[1]).mark_unusable("a fold")
    files = [str(each.save()) for each in (home, office)]
    for each in (home, office):
        each.close()
    monkeypatch.setattr(QFileDialog, "getOpenFileNames", lambda *_: (files, ""))
    press(panel.packets.merge_button)
    assert "1 in conflict" in panel.packets.bar.text

    click_row(hand, unfold(panel.conflicts).table, 1)
    layers = context.viewer.layers
    assert [len(layers[f"{name} version"].data) for name in ("chosen", "other")] == [1, 2]
    context.workspace.set_masked(True)
    shown = [str(content.table.frame) for content in (panel.conflicts, panel.progress, panel.flags)]
    shown += [
        *(team.people.item(n).text() for n in range(4)),
        *(each.text() for each in panel.findChildren(QLabel)),
    ]
    assert "r_b" not in "".join(shown)
    context.workspace.set_masked(False)
    press(panel.conflicts.keep_button)
    assert marks_of(study, uuid) == [(9, 9)]
    assert not panel.conflicts.isVisible()
    assert "chosen version" not in layers

    click_row(hand, unfold(panel.flags).table, 0)
    press(panel.flags.exclude_button)
    assert len(study.patches(set=PatchSet.CONTROL)) == 3

    monkeypatch.setattr(progress, "confirm", lambda *_: True)
    click_row(hand, unfold(panel.progress).table, 1)
    r_b = panel.progress.table.frame.iloc[1]
    assert (r_b["Done"], str(r_b["Hours"]), r_b["Cells/h"]) == (1, "0.1", 10)
    press(panel.progress.hand_over_button)
    r_b = panel.progress.table.frame.iloc[1]
    assert (r_b["Rater"], r_b["Left"]) == ("<b>r_b</b> (paused)", 0)
    press(panel.progress.pause_button)
    press(panel.progress.round_button)
    assert not study.rater("<b>r_b</b>").paused
    assert panel.summary.text().startswith("Round 2")
    assert panel.progress.table.frame["Done"].sum() == 0
    QTest.keyClick(panel.progress.round, Qt.Key.Key_Down)
    hand.settle()
    assert panel.progress.table.frame["Done"].sum() == 1


def test_the_inbox_merges_files_as_they_arrive(context, hand, study, tmp_path, qtbot):
    plan_campaign(study, raters=["r_b"])
    own = Laptop(tmp_path / "laptop", write_packets(study, tmp_path).files["r_b"])
    uuid = own.mark(0, (1, 1)).reading.uuid
    whole, arriving = own.save(), tmp_path / "in" / "r_b.concord-results"
    own.close()
    arriving.parent.mkdir()
    panel, heard = mounted(context, InboxPanel(context)), []
    context.workspace.readings_changed.connect(lambda: heard.append(marks_of(again, uuid)))
    context.workspace.open(study)
    panel.watch(arriving.parent)
    context.workspace.open(again := Study(study.location))

    arriving.write_bytes(whole.read_bytes()[:200])
    qtbot.waitUntil(lambda: "1 refused" in panel.state.text(), timeout=60_000)
    assert panel.detail.text().startswith("r_b.concord-results is incomplete")
    context.workspace.set_masked(True)
    assert "r_b" not in panel.detail.text() + str(panel.table.frame.to_numpy())
    shutil.copy(whole, arriving)
    qtbot.waitUntil(lambda: "1 file merged." in panel.state.text(), timeout=60_000)
    assert heard[-1] == [(1, 1)]

    context.workspace.open(study := Study(study.location), annotator=study.rater("r_b"))
    assert not panel.stop_button.isEnabled()


def test_the_lead_prefills_every_patch_for_the_packets(context, hand, tmp_path):
    study = make_study(tmp_path / "few.concord", tmp_path, control=1, train=1)
    study.configure(prefill=True)
    update_class(study, 3, name="stroma")
    plan_campaign(study, raters=["r_a"], anchor="r_a")
    panel = mounted(context, CampaignPanel(context))
    context.workspace.open(study)
    hand.settle()
    panel.packets.prefill_button.menu().actions()[0].trigger()
    dialog = panel.findChild(ClassDialog)
    dialog.choices[2].setCurrentText("stroma")
    QTest.keyClick(dialog, Qt.Key.Key_Return)
    hand.settle()
    assert "All 2 patches have a pre-fill" in panel.packets.bar.text
    model = context.workspace.raters[prefill_model(study, [each.id for each in study.patches()])]
    assert model.name.endswith("(other=stroma)")
    assert write_packets(study, tmp_path / "out").notices == []
