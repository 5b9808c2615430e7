"""Mark cells with points, and measure how well annotators agree.

The names in `__all__` and the `concord` command are public. Every module below is internal.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from napari_concord.model.errors import ConcordError
from napari_concord.model.version import __version__

if TYPE_CHECKING:
    from napari_concord._api import (
        Agreement,
        Study,
        TextAgreement,
        detect,
        read_points,
        score,
        score_text,
        write_points,
        write_report,
    )

__all__ = [
    "Agreement",
    "ConcordError",
    "Study",
    "TextAgreement",
    "__version__",
    "detect",
    "read_points",
    "score",
    "score_text",
    "write_points",
    "write_report",
]


def __getattr__(name: str) -> object:
    # Loaded on first use, so that `concord --help` and napari's start do not wait for pandas.
    if name in __all__:
        return getattr(import_module("napari_concord._api"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
