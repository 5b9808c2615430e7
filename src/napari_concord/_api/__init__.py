"""The public library: thin, plain signatures that let everything beneath them change."""

from napari_concord._api.agreement import Agreement, score
from napari_concord._api.detection import detect
from napari_concord._api.points import read_points, write_points
from napari_concord._api.report import write_report
from napari_concord._api.study import Study

__all__ = ["Agreement", "Study", "detect", "read_points", "score", "write_points", "write_report"]
