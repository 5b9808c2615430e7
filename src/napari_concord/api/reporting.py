"""Where an action's progress and notices go."""

from napari_concord.model.reporting import current_progress as current_progress
from napari_concord.model.reporting import reporting as reporting
from napari_concord.model.reporting import tell as tell
