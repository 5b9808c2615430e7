"""Opening a study in a window, with the docks that its user may see."""

from importlib import import_module
from pathlib import Path

from napari import Viewer, run
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QDockWidget

from napari_concord.api import study as library
from napari_concord.api.study_base import store_of
from napari_concord.campaign.opened_packet import (
    is_packet,
    is_packet_study,
    packet_rater,
)
from napari_concord.model.entities import Rater
from napari_concord.model.errors import ConcordError
from napari_concord.model.names import folded
from napari_concord.plugin import napari_private
from napari_concord.plugin.context import WindowContext
from napari_concord.plugin.server import locate_images
from napari_concord.store import Study

_DOCKS = {
    "Review": ("review.dock", "ReviewDock"),
    "Annotate": ("annotate.dock", "AnnotateDock"),
    "Study": ("study.dock", "StudyDock"),
}
_LEAD_WIDTH_PX, _ANNOTATOR_WIDTH_PX = 430, 300


def study_at(location: str | Path) -> Study:
    """The study in a file or on a server, or the one that a packet opens as."""
    return store_of(library.Study.open_packet(location)) if is_packet(location) else Study(location)


def joined(study: Study, name: str) -> Rater:
    """The person of that name, who joins the study if new."""
    library.around(study).add_raters(name)
    return study.rater(name)


def open_window(
    study: Study | str | Path,
    as_rater: str | None = None,
    anchor: str | None = None,
    viewer: Viewer | None = None,
) -> WindowContext:
    """Show a study to the lead, or blind to the annotator `as_rater`, who joins it if new.

    A packet is always shown to its own annotator. The window closes the study when done with it.
    """
    study = study if isinstance(study, Study) else study_at(study)
    try:
        if is_packet_study(study):
            name = packet_rater(study).name
            if anchor or folded(as_rater or name) != folded(name):
                raise ConcordError(f"This packet is for '{name}', and opens only as them.")
        annotator = joined(study, as_rater) if as_rater else None
        anchor_rater = study.rater(anchor) if anchor else None
    except BaseException:
        study.close()
        raise
    context = WindowContext.of(viewer or Viewer(title="Concord"))
    show_study(context, study, annotator, anchor_rater)
    return context


def run_until_closed() -> None:
    """Hand a script or command over to the open windows."""
    run()


def show_study(
    context: WindowContext,
    study: Study,
    annotator: Rater | None = None,
    anchor: Rater | None = None,
) -> None:
    """Put a study in a window in place of its last, and arrange the docks around the tissue."""
    if is_packet_study(study):
        annotator = packet_rater(study)
    locate_images(context.window, study)
    context.workspace.open(study, annotator, anchor)
    context.viewer.title = f"{annotator.name if annotator else study.label} – Concord"
    for dock in napari_private.layer_docks(context.viewer):
        dock.hide()  # napari's Window menu brings them back
    wanted = ["Annotate"] if annotator else list(_DOCKS)
    for name in _DOCKS:
        if name not in wanted and (unwanted := find_dock(context, name)):
            unwanted.hide()
    first, *others = [show_dock(context, name) for name in wanted]
    for dock in others:
        context.window.tabifyDockWidget(first, dock)
    width_px = _ANNOTATOR_WIDTH_PX if annotator else _LEAD_WIDTH_PX
    context.window.resizeDocks([first], [width_px], Qt.Orientation.Horizontal)
    first.raise_()
    napari_private.canvas_widget(context.viewer).setFocus()


def annotate_beside_review(context: WindowContext) -> None:
    """If the two are tabs of one stack, move Annotate to the other side of the tissue."""
    annotate, review = find_dock(context, "Annotate"), find_dock(context, "Review")
    if annotate and review and review in context.window.tabifiedDockWidgets(annotate):
        context.window.addDockWidget(Qt.DockWidgetArea.LeftDockWidgetArea, annotate)
        context.window.resizeDocks([annotate], [_ANNOTATOR_WIDTH_PX], Qt.Orientation.Horizontal)
        review.raise_()


def find_dock(context: WindowContext, name: str) -> QDockWidget | None:
    """By its class, since napari names a dock differently in its menu and on its command line."""
    widgets = context.viewer.window.dock_widgets.values()
    return next((w.parent() for w in widgets if type(w).__name__ == _DOCKS[name][1]), None)


def show_dock(context: WindowContext, name: str) -> QDockWidget:
    """Bring "Review", "Annotate" or "Study" to the front, making it if need be."""
    dock = find_dock(context, name)
    if dock is None:
        module, class_name = _DOCKS[name]
        # An annotator's window never pays for importing the lead's docks.
        widget = getattr(import_module(f"{__package__}.{module}"), class_name)(context.viewer)
        dock = context.viewer.window.add_dock_widget(widget, name=_menu_name(name), tabify=True)
        dock.setWindowTitle(name)
    dock.show()
    dock.raise_()
    return dock


def _menu_name(name: str) -> str:
    """The name under which napari's Plugins menu finds a dock that is already there."""
    return f"{name} (Concord)"
