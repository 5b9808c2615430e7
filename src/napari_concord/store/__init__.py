"""The database, edits with undo, and the live scoreboard."""

from napari_concord.store.creating import create_study as create_study
from napari_concord.store.study import Study as Study
