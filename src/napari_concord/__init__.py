"""Mark cells with points, and measure how well annotators agree.

The names in `__all__` and the `concord` command are public. Every module below is internal.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from napari_concord.model.errors import ConcordError
from napari_concord.model.reporting import reporting
from napari_concord.model.version import __version__

if TYPE_CHECKING:
    from napari_concord.api.agreement import Agreement, score
    from napari_concord.api.counts import Counts, counts
    from napari_concord.api.detection import detect
    from napari_concord.api.points import convert_points, read_points, write_points
    from napari_concord.api.report import write_report
    from napari_concord.api.starting import start_study
    from napari_concord.api.study import Study
    from napari_concord.api.text import TextAgreement, score_text
    from napari_concord.api.text_model import detect_text, mark_text, train_text
    from napari_concord.api.upkeep import restore

_MODULES = {
    "Agreement": "agreement",
    "Counts": "counts",
    "Study": "study",
    "TextAgreement": "text",
    "convert_points": "points",
    "counts": "counts",
    "detect": "detection",
    "detect_text": "text_model",
    "mark_text": "text_model",
    "read_points": "points",
    "restore": "upkeep",
    "score": "agreement",
    "score_text": "text",
    "start_study": "starting",
    "train_text": "text_model",
    "write_points": "points",
    "write_report": "report",
}

__all__ = [
    "Agreement",
    "ConcordError",
    "Counts",
    "Study",
    "TextAgreement",
    "__version__",
    "convert_points",
    "counts",
    "detect",
    "detect_text",
    "mark_text",
    "read_points",
    "reporting",
    "restore",
    "score",
    "score_text",
    "start_study",
    "train_text",
    "write_points",
    "write_report",
]


def __getattr__(name: str) -> object:
    # Loaded on first use, so that `concord --help` and napari's start do not wait for pandas.
    if name in _MODULES:
        return getattr(import_module(f"napari_concord.api.{_MODULES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
