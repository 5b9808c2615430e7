import shutil
import threading

from napari.utils.notifications import notification_manager
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QApplication

from napari_concord.model import error_log, errors
from napari_concord.plugin.support import DoctorDialog
from napari_concord.store import Study


def test_the_window_warns_of_a_place_logs_an_error_and_has_the_doctor(
    context, study, tmp_path, monkeypatch, qtbot
):
    monkeypatch.setattr(error_log, "log_path", lambda: tmp_path / "errors.log")
    monkeypatch.setitem(errors._EXTRA_MODULES, "detector", ("absent",))  # torch is slow to load
    study.close()
    (tmp_path / "Dropbox").mkdir()
    context.workspace.open(Study(shutil.copy(study.path, tmp_path / "Dropbox")))
    assert "Dropbox synchronises" in context.banner.text()

    # napari's own pop-up is left out, and its hook is called as an uncaught error would.
    monkeypatch.setattr("napari._qt.dialogs.qt_notification.NapariQtNotification.show", lambda _: 0)
    error = ZeroDivisionError("in a worker")
    worker = threading.Thread(target=notification_manager.receive_error, args=(type(error), error))
    worker.start()
    worker.join()
    qtbot.waitUntil(lambda: "Your work is safe" in context.banner.text(), timeout=60_000)
    assert str(error_log.log_path()) in context.banner.text()
    assert "ZeroDivisionError: in a worker" in error_log.log_path().read_text()

    (entry,) = [a for a in context.viewer.window.help_menu.actions() if "doctor" in a.text()]
    entry.trigger()
    dialog = context.window.findChild(DoctorDialog)
    qtbot.waitUntil(dialog.copy.isEnabled, timeout=300_000)
    qtbot.mouseClick(dialog.copy, Qt.MouseButton.LeftButton)
    report = QApplication.clipboard().text()
    assert "ok       OpenGL: " in report
    assert "warning  Study: " in report
    assert "small.concord" not in report
    dialog.close()
