import os


def test_the_window_runs_on_the_binding_that_was_asked_for(qapp):
    """qtpy falls back to another binding, which would pass for a run on this one."""
    asked = os.environ.get("PYTEST_QT_API", "pyqt6")
    assert type(qapp).__module__.lower().startswith(f"{asked}.")
