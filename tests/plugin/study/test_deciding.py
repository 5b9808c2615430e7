"""From a finding to a signed release, in the window."""

import pandas as pd

from napari_concord.model.person import given_name
from napari_concord.plugin import launch
from napari_concord.plugin.study.export_dialog import ExportDialog
from napari_concord.store import Study


def test_a_lead_decides_reverses_and_signs_and_the_rater_sees_the_comment(
    lead, study, context, hand, qtbot, tmp_path, monkeypatch
):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    lead.open(study)
    actions, raters = context.workspace.actions, lead.tab("Raters")
    lead.row(raters.table, 2)
    lead.menu(raters.decide.button, "Reject the work…")
    lead.type(lead.dialog.reason, "Misses cells.")
    lead.press(lead.dialog.ok)
    assert "Fill in your name" in lead.dialog.bar.text
    lead.type(lead.dialog.name, "The Lead")
    lead.press(lead.dialog.ok)
    assert (given_name(), set(actions.points()["rater"])) == ("The Lead", {"rater_1", "rater_2"})

    lead.press(raters.decisions)
    assert not lead.dialog.name.isVisible()  # it is asked only once
    lead.row(lead.dialog.table, 0)
    assert "The Lead: Misses cells." in lead.dialog.about.text()
    lead.type(lead.dialog.reason, "They can mend it.")
    lead.press(lead.dialog.ok)
    assert actions.decisions()["reversed_by"].tolist() == ["The Lead"]

    files = lead.tab("Files")
    lead.press(files.sign_off)
    signing = lead.dialog
    lead.type(signing.release, "First")
    lead.press(signing.ok)
    assert actions.releases()["digest"].item() in signing.bar.text
    signing.reject()

    lead.tab("Raters")
    lead.row(raters.table, 2)
    lead.menu(raters.decide.button, "Send it back…")
    lead.pick(lead.dialog.which, "Some, chosen at random")
    lead.type(lead.dialog.reason, "Mark <b>every</b> cell.")
    lead.press(lead.dialog.ok)
    lead.tab("Files")
    lead.will_choose(tmp_path / "pay.csv")
    lead.press(files.payroll)
    assert pd.read_csv(tmp_path / "pay.csv")["sent_back"].tolist() == [0, 0, 2]
    lead.press(files.sign_off)
    lead.press(lead.dialog.buttons["Check"])
    assert "Since then: 2 readings changed, 1 decision made." in lead.dialog.bar.text
    lead.will_choose(tmp_path / "first.csv")
    signing = lead.dialog
    lead.press(signing.buttons["Export it…"])
    [export] = [d for d in context.window.findChildren(ExportDialog) if d.isVisible()]
    lead.press(export.ok)
    assert "rater_3" in set(pd.read_csv(tmp_path / "first.csv")["rater"])
    signing.reject()

    own = Study(study.location)
    launch.show_study(context, own, own.rater("rater_3"))
    note = launch.find_dock(context, "Annotate").widget().sent_back.note
    qtbot.waitUntil(note.isVisible, timeout=60_000)
    assert "Mark <b>every</b> cell." in note.text()
