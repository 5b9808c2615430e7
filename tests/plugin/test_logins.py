"""The window under each role's own login, on a server that enforces it."""

import numpy as np
from qtpy.QtCore import Qt
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QFileDialog

from napari_concord.api.study import around
from napari_concord.plugin import launch, opening
from napari_concord.plugin.adjudication.panel import AdjudicatePanel
from napari_concord.plugin.study.logins_dialog import LoginsDialog
from napari_concord.store import Study, history, journal
from napari_concord.store.copying import copy_study
from napari_concord.store.postgres import local_folder
from tests.campaign.lab import add_model
from tests.plugin.adjudication.window import answering
from tests.postgres_server import PASSWORD

WAIT_MS = 120_000


def test_a_lead_gives_out_logins_and_each_person_works_with_theirs(
    study, context, hand, postgres, tmp_path, monkeypatch, qtbot
):
    workspace, url, letter = context.workspace, postgres.new_owned_database(), tmp_path / "ann.txt"
    add_model(study, study.patches())
    around(study).campaign.plan(["Ann"], readers="all")
    copy_study(study, url)
    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_, **__: (str(letter), ""))
    monkeypatch.setattr(QFileDialog, "getExistingDirectory", lambda *_: str(tmp_path))

    def logins_dialog():
        workspace.open(Study(url))
        (dialog := LoginsDialog(context)).open()
        hand.settle()
        return dialog

    def add(name, role_index, password, again):
        QTest.keyClicks(dialog.person.lineEdit(), name)
        dialog.role.setCurrentIndex(role_index)
        dialog.password.setText(password)
        dialog.again.setText(again)
        QTest.mouseClick(dialog.ok, Qt.MouseButton.LeftButton)
        hand.settle()

    dialog = logins_dialog()
    add("Ann", 0, "", "")
    address, password = (line.split()[1] for line in letter.read_text().splitlines()[2:4])
    assert str(letter) in dialog.bar.text
    assert password not in dialog.bar.text
    add("Rita", 1, PASSWORD, "a slip")
    assert "differ" in dialog.bar.text
    add("", 1, PASSWORD, PASSWORD)
    assert dialog.table.frame["Role"].to_dict() == {"Ann": "annotator", "Rita": "reviewer"}
    reviewer = dialog.table.frame["Address"]["Rita"].replace("@", f":{PASSWORD}@")
    dialog.reject()

    # Nobody is asked who they are. On her own computer, Ann is asked where the images are.
    (local_folder(study.uuid) / "image-root.v1.txt").unlink()
    opening.open_location(context, address.replace("@", f":{password}@"))
    hand.settle()
    assert (workspace.annotator.name, workspace.is_in_charge) == ("Ann", False)
    assert context.canvas.tissue.slide is not None
    annotate, first = launch.find_dock(context, "Annotate").widget(), workspace.editor.reading
    hand.click((100, 100))
    hand.key("P")
    qtbot.waitUntil(lambda: len(annotate.prefill.offered) == 2, timeout=WAIT_MS)
    hand.key("A")
    qtbot.waitUntil(lambda: len(workspace.editor.points) == 3, timeout=WAIT_MS)
    hand.settle()
    workspace.study.database.link.down = True
    hand.click((160, 100))
    assert workspace.study.unsent_edits == 1
    workspace.study.database.link.down = False
    journal.send(workspace.study)
    assert len(workspace.editor.points) == 4

    def finish():  # which may ask for a second press
        hand.key("Return")
        return workspace.editor.reading.uuid != first.uuid

    qtbot.waitUntil(finish, timeout=WAIT_MS)
    with Study(url) as lead:
        [stored] = lead.readings(uuid=first.uuid)
        assert (stored.state, stored.assisted, stored.cells) == ("finished", True, 4)
        assert np.abs(history.points_of(lead, stored)["x"] - 160).min() < 1

    opening.open_location(context, reviewer)
    hand.settle()
    workspace.show(workspace.study.patch("a.png"))
    review = launch.find_dock(context, "Review").widget()
    panel, bar = review.findChild(AdjudicatePanel), review.tabs.tabBar()
    hand.press(bar, bar.tabRect(review.tabs.indexOf(panel)).center())
    hand.settle()
    hand.key("Q")
    hand.settle()
    assert set(workspace.actions.adjudication.log()["by"]) == {"Rita"}

    dialog = logins_dialog()
    dialog.table.select("Ann")
    with answering("Revoke"):
        QTest.mouseClick(dialog.revoke, Qt.MouseButton.LeftButton)
    hand.settle()
    assert dialog.table.frame["Person"].tolist() == ["Rita"]
    assert "keeps their queue" in dialog.bar.text
    workspace.close()
    postgres.drop_database(url)
