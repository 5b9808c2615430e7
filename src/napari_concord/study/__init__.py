"""The database, edits with undo, and the live scoreboard."""

from napari_concord.study.creating import create_study as create_study
from napari_concord.study.store import Study as Study
