"""The public library: thin, plain signatures that let everything beneath them change."""

from napari_concord._api.agreement import Agreement, score
from napari_concord._api.detection import detect
from napari_concord._api.points import read_points, write_points
from napari_concord._api.report import write_report
from napari_concord._api.study import Study
from napari_concord._api.text import TextAgreement, score_text

__all__ = [
    "Agreement",
    "Study",
    "TextAgreement",
    "detect",
    "read_points",
    "score",
    "score_text",
    "write_points",
    "write_report",
]
