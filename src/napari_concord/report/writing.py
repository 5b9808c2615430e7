"""The former path of `api.report.write_report`."""

from pathlib import Path
from types import SimpleNamespace
from typing import Any

from napari_concord.api import report
from napari_concord.api.reporting import reporting
from napari_concord.api.study import around


def write_report(study: Any, path: Any, options: Any = None, progress: Any = None) -> Any:
    notices: list[str] = []
    with reporting(progress, notices.append):
        found = report.write_report(around(study), path, **(options or {}))
    return SimpleNamespace(path=Path(path), findings=found, notices=notices)
