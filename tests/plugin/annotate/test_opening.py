"""The ways into a study: dropped files, packets and a server."""

import subprocess
import sys

import pytest
from qtpy.QtCore import QTimer
from qtpy.QtWidgets import (
    QAbstractButton,
    QAbstractItemView,
    QApplication,
    QComboBox,
    QFileDialog,
    QLabel,
)

from napari_concord.campaign.packets import write_packets
from napari_concord.campaign.plan import Plan, Scheme
from napari_concord.campaign.planning import plan_campaign
from napari_concord.model.entities import State
from napari_concord.model.errors import ConcordError
from napari_concord.model.points import new_points
from napari_concord.plugin import launch, napari_private, opening, recent
from napari_concord.plugin.server import ServerDialog
from napari_concord.plugin.who import WhoDialog
from napari_concord.store import Study, history
from napari_concord.store.copying import copy_study
from napari_concord.store.postgres import local_folder

NAME = "Zoë 李"


@pytest.fixture
def answers(qapp):
    """Pairs of a dialog's class and what to do with it, which are used up as dialogs appear."""
    waiting, failures = [], []

    def answer():
        dialog = QApplication.activeModalWidget()
        if isinstance(dialog, WhoDialog | ServerDialog):
            try:
                kind, act = waiting.pop(0)
                assert isinstance(dialog, kind)
                act(dialog)
            except Exception as error:  # or the dialog would wait for ever
                failures.append(error)
                dialog.reject()

    timer = QTimer(interval=20)
    timer.timeout.connect(answer)
    timer.start()
    yield waiting
    timer.stop()
    assert not failures
    assert not waiting


def as_annotator(dialog):
    dialog.names.setEditText(NAME)
    assert dialog.annotate.text() == "Join the study"
    dialog.annotate.click()


def on_screen(context):
    """All the text in the window."""
    shown = [each for each in context.window.findChildren(QLabel) if each.isVisible()]
    shown += [each for each in context.window.findChildren(QAbstractButton) if each.isVisible()]
    texts = [
        context.viewer.title,
        *(x.name for x in context.viewer.layers),
        *(x.text() for x in shown),
    ]
    lists = [x for x in context.window.findChildren(QAbstractItemView) if x.isVisible()]
    lists += [x for x in context.window.findChildren(QComboBox) if x.isVisible()]
    for model in (each.model() for each in lists):
        texts += [str(model.index(row, 0).data()) for row in range(model.rowCount())]
    return "\n".join(texts)


def test_a_packet_goes_out_and_its_results_come_back(
    study, context, hand, answers, tmp_path, monkeypatch
):
    workspace = context.workspace
    plan_campaign(study, Plan(Scheme.EVERYONE), [NAME])
    packet = write_packets(study, tmp_path / "out", [NAME]).files[NAME]
    cut = tmp_path / "cut.concord-packet"
    cut.write_bytes(packet.read_bytes()[:-40])
    hand.drop(cut)
    assert "cut.concord-packet is incomplete" in context.banner.text()
    assert workspace.study is None

    hand.drop(packet)
    hand.settle()
    results = launch.find_dock(context, "Annotate").widget().results
    assert workspace.annotator.name == NAME
    hand.click((40, 40))
    hand.key("Return")
    hand.click((80, 80))
    assert "1 patch unsent" in results.button.text()
    monkeypatch.setattr(
        QFileDialog, "getSaveFileName", lambda *_, **__: (str(tmp_path / "mine"), "")
    )
    hand.press(results.button)
    hand.settle()
    assert "0 patches unsent" in results.button.text()
    hand.key("PgUp")
    hand.click((120, 40))  # a correction must be sent too
    assert "1 patch unsent" in results.button.text()
    assert not results.bar.isVisible()

    sent = tmp_path / "mine.concord-results"
    hand.drop(sent)
    assert "Send it to the study's lead" in context.banner.text()
    [(home, called)] = list(recent.recent().items())[:1]
    assert called == f"The packets of {NAME}"
    packet.unlink()
    workspace.close()
    opening.open_location(context, home)  # nobody is asked who they are
    assert workspace.editor.points[["x", "y"]].tolist() == [pytest.approx((80, 80), abs=1)]
    with pytest.raises(ConcordError, match="opens only as them"):
        launch.open_window(home, anchor=NAME, viewer=context.viewer)

    workspace.open(Study(study.location))
    hand.drop(sent)
    [merged] = study.readings(rater_id=study.rater(NAME).id, state=State.FINISHED)
    assert merged.cells == 1
    assert "Merged" in context.banner.text()


def test_a_queue_that_is_done_does_not_open_on_naparis_tips(study, context):
    from napari._qt.widgets.qt_welcome import QtWelcomeWidget

    reading = study.reading(study.patch("c.png").id, study.rater("rater_1").id)
    history.store(study, [history.replacement(reading, new_points(), "rater_1")])
    napari_private.show_welcome(context.viewer, True)
    welcome = context.window.findChild(QtWelcomeWidget)
    assert welcome.isVisible()
    launch.open_window(study.location, "rater_1", viewer=context.viewer)
    assert "All done" in on_screen(context)
    assert not welcome.isVisible()


def test_an_annotator_after_the_lead_is_blind(study, context, hand, answers, tmp_path):
    (tmp_path / "notes.concord").write_text("These are no tables.")
    hand.drop(tmp_path / "notes.concord")
    assert "not a Concord study" in context.banner.text()
    answers += [(WhoDialog, WhoDialog.reject), (WhoDialog, lambda dialog: dialog.lead.click())]
    hand.drop(study.location)
    assert context.workspace.study is None
    hand.drop(study.location)
    hand.settle()
    assert "rater_2" in on_screen(context)

    workspace = context.workspace
    workspace.edit_as(study.rater("rater_2"))
    workspace.editor.add((9, 9), 1)
    before = workspace.study, workspace.patch, workspace.editor
    answers += [(WhoDialog, WhoDialog.reject), (WhoDialog, lambda dialog: dialog.lead.click())]
    hand.drop(study.location)
    hand.drop(study.location)
    assert "already open" in context.banner.text()
    assert (workspace.study, workspace.patch, workspace.editor) == before
    workspace.editor.undo()
    assert study.readings(uuid=workspace.editor.reading.uuid)[0].cells == 6

    answers.append((WhoDialog, as_annotator))
    hand.drop(study.location)
    for name in ("Review", "Study", "Compare layers"):
        dock, _ = context.viewer.window.add_plugin_dock_widget("napari-concord", name, tabify=True)
        dock.show()
        dock.raise_()
        hand.settle()
        for secret in ("rater_", ".png", "control"):
            assert secret not in on_screen(context), name
    assert [layer.name for layer in context.viewer.layers if len(layer.data)] == [
        "image",
        "patch border",
    ]


def test_a_server_that_goes_away(
    study, context, hand, answers, postgres, tmp_path, monkeypatch, qtbot
):
    workspace, url = context.workspace, postgres.new_database()
    copy_study(study, url)
    for note in local_folder(study.uuid).glob("image-root*"):
        note.unlink()  # as on the annotator's own computer
    (tmp_path / "empty").mkdir()
    folders = [tmp_path / "empty", tmp_path]
    monkeypatch.setattr(QFileDialog, "getExistingDirectory", lambda *_: str(folders.pop(0)))

    def connect_to(address):
        def act(dialog):
            dialog.address.setText(address)
            dialog.password.setText("s3cret/@")
            dialog.connect_button.click()

        return ServerDialog, act

    answers += [connect_to(f"{url}_misspelt"), connect_to(url), (WhoDialog, as_annotator)]
    opening.connect_and_open(context)
    hand.settle()
    assert not folders
    assert "s3cret" not in on_screen(context) + recent.recent_file().read_text()
    hand.click((40, 40))

    postgres.stop()
    try:
        hand.click((80, 80))
        hand.key("Return")
        context.watch.look()
        qtbot.waitUntil(lambda: "(2 so far) are kept here" in context.banner.text())
    finally:
        postgres.start()
    qtbot.waitUntil(lambda: not context.banner.isVisible(), timeout=20_000)
    [reading] = workspace.study.readings(rater_id=workspace.annotator.id)
    assert (reading.state, reading.cells) == (State.FINISHED, 2)
    hand.key("Return")
    assert workspace.patch.name == "b.png"


def test_commands_without_a_display(concord, study, tmp_path, monkeypatch):
    assert "not both" in concord("open", study.location, "--as", "a", "--anchor", "b", ok=False).err
    assert "no study at" in concord("open", tmp_path / "none.concord", ok=False).err
    assert "no rater 'b'" in concord("open", study.location, "--anchor", "b", ok=False).err
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"):
        monkeypatch.delenv(name, raising=False)
    assert "no display" in concord("open", study.location, ok=False).err
    demo = concord("demo", tmp_path / "demo")
    assert "sim_careful" in demo.out
    assert "no display" in demo.err


def test_an_annotators_window_loads_no_torch_and_none_of_the_leads_docks():
    script = """
import sys
import napari_concord.plugin.annotate.dock, napari_concord.plugin.opening
print([name for name in ("torch", "napari_concord.plugin.review.dock") if name in sys.modules])
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[]\n"
