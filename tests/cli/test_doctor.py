"""When the window does not start. The probe of OpenGL is stood in for by small scripts."""

import os
import sys
from types import SimpleNamespace

import pytest

from napari_concord.cli import _desktop
from napari_concord.model import error_log, errors
from napari_concord.model.errors import ConcordError
from napari_concord.plugin import display, doctor

# Remote Desktop offers OpenGL 1.1, unless software rendering is asked for.
REMOTE = """
import os
print('[[3, 0], "llvmpipe"]' if os.environ.get("IN_SOFTWARE") else '[[1, 1], "GDI Generic"]')
"""
CRASHING = "import os; os._exit(3)"


@pytest.fixture
def computer(tmp_path, monkeypatch):
    """Give it the script that answers for OpenGL."""
    probe = tmp_path / "probe.py"
    monkeypatch.setattr(os, "environ", {**os.environ, "DISPLAY": ":0", display.CHOICE: ""})
    monkeypatch.setattr(display, "opengl_probe", SimpleNamespace(__file__=str(probe)))
    monkeypatch.setattr(display, "_SOFTWARE", {"IN_SOFTWARE": "1"})
    monkeypatch.setattr(display, "sys", SimpleNamespace(**vars(sys) | {"modules": {}}))
    monkeypatch.setitem(errors._EXTRA_MODULES, "detector", ("absent",))
    monkeypatch.setattr(error_log, "log_path", lambda: tmp_path / "logs" / "errors.log")
    return probe.write_text


def test_without_usable_opengl_the_window_is_drawn_in_software(computer, monkeypatch, concord):
    chosen = []
    monkeypatch.setattr(display, "_render_in_software", lambda: chosen.append("software"))
    computer("""print('a driver talks'); print('[[4, 6], "A card"]')""")
    display.require_window()
    assert not chosen
    computer(REMOTE)
    display.require_window()
    assert chosen == ["software"]
    assert "warning  OpenGL: drawn in software (llvmpipe)" in concord("doctor").out


def test_each_failure_has_a_remedy_and_nothing_names_a_patient(
    computer, tmp_path, monkeypatch, concord
):
    computer(CRASHING)
    (folder := tmp_path / "OneDrive" / "Jane Roe").mkdir(parents=True)
    (study := folder / "Roe biopsy.concord").touch()
    monkeypatch.setattr(doctor, "can_write_in", lambda _: False)
    monkeypatch.setattr(doctor, "_COMPILED", ("absent",))
    report = concord("doctor", study, ok=False).out
    lines = report.splitlines()
    bad = [n for n, line in enumerate(lines) if line.startswith(("FAILED", "warning"))]
    assert all("What to do: " in lines[n + 1] for n in bad)
    assert {lines[n][9:].partition(":")[0] for n in bad} == {
        *("Libraries", "OpenGL", "Packet work and unsent edits", "Settings", "Error log"),
        *("Temporary files", "Study"),
    }
    assert "OneDrive synchronises" in report
    assert "Roe" not in report


def test_a_double_click_that_fails_says_why_and_logs_no_password(computer, monkeypatch):
    shown = []
    computer(CRASHING)
    assert _desktop.open_from_desktop(["a.concord"], shown.append) == 1
    assert "needs OpenGL 2.1" in shown.pop()

    def fail():
        raise KeyError("postgresql://ann:" + "s3cr@t" + "@db/study?password=" + "s3cr@t")

    monkeypatch.setattr(display, "require_window", fail)
    assert _desktop.open_from_desktop(["a.concord"], shown.append) == 1
    assert "Your work is safe" in shown[0]
    assert str(error_log.log_path()) in shown[0]
    logged = error_log.log_path().read_text(encoding="utf-8")
    assert "KeyError: 'postgresql://ann:***@db/study?password=***" in logged


def test_the_annotators_installer_points_to_the_full_one(computer, tmp_path, monkeypatch):
    (tmp_path / "concord-size.txt").write_text("annotator")
    monkeypatch.setattr(errors, "sys", SimpleNamespace(prefix=str(tmp_path / "python")))
    with pytest.raises(ConcordError, match=r"full-setup\.exe"):
        errors.require_extra("detector", "Pre-fill")
