"""Opening a study in a window, with the docks that its user may see."""

import atexit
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
from napari_concord.model.access import Role
from napari_concord.model.entities import Rater
from napari_concord.model.errors import ConcordError
from napari_concord.model.names import folded
from napari_concord.plugin import napari_private
from napari_concord.plugin.context import WindowContext
from napari_concord.plugin.dock_parts import layout
from napari_concord.plugin.recent import remember
from napari_concord.plugin.server import locate_images
from napari_concord.simulate.sample import copy_sample, is_scratch, scratch_folder
from napari_concord.store import Study

_DOCKS = {
    "Review": ("review.dock", "ReviewDock"),
    "Annotate": ("annotate.dock", "AnnotateDock"),
    "Study": ("study.dock", "StudyDock"),
}


def study_at(location: str | Path) -> Study:
    """The study in a file or on a server, or the one that a packet opens as."""
    return store_of(library.Study.open_packet(location)) if is_packet(location) else Study(location)


def joined(study: Study, name: str) -> Rater:
    """The person of that name, who joins the study if new."""
    library.around(study).add_raters(name)
    return study.rater(name)


def fixed_annotator(study: Study) -> Rater | None:
    """Whom a packet or an annotator's own login is for. It opens as nobody else."""
    if study.login and study.login.role == Role.ANNOTATOR:
        return study.rater(study.login.person)
    return packet_rater(study) if is_packet_study(study) else None


def new_window() -> WindowContext:
    """A window of Concord's own, which fills the screen and gives most of it to the tissue."""
    context = WindowContext.of(Viewer(title="Concord"))
    context.is_own_window = True
    layout.fill_screen(context)
    return context


def open_sample(context: WindowContext) -> None:
    """A copy of the simulated study, which goes when the program ends."""
    folder = scratch_folder()
    atexit.register(folder.cleanup)
    show_study(context, Study(copy_sample(Path(folder.name))))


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
        annotator = fixed_annotator(study)
        if annotator and (anchor or folded(as_rater or annotator.name) != folded(annotator.name)):
            what = "login" if study.login else "packet"
            raise ConcordError(f"This {what} is for '{annotator.name}', and opens only as them.")
        if as_rater and not annotator:
            annotator = joined(study, as_rater)
        anchor_rater = study.rater(anchor) if anchor else None
    except BaseException:
        study.close()
        raise
    context = WindowContext.of(viewer) if viewer else new_window()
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
    annotator = fixed_annotator(study) or annotator
    locate_images(context.window, study)
    context.workspace.open(study, annotator, anchor)
    _remember(study, annotator)
    is_named = annotator is None or context.workspace.is_informal
    title = [Path(study.label).name] * is_named + ([annotator.name] if annotator else [])
    context.viewer.title = " – ".join([*title, "Concord"])
    layout.give_tissue_the_screen(context)
    if context.is_own_window:  # at the end of a queue, its tips would ask for an image
        napari_private.show_welcome(context.viewer, annotator is None)
    is_reviewer = study.login is not None and study.login.role == Role.REVIEWER
    wanted = ["Annotate"] if annotator else ["Review"] if is_reviewer else list(_DOCKS)
    for name in _DOCKS:
        if name not in wanted and (unwanted := find_dock(context, name)):
            unwanted.hide()
    first, *others = [show_dock(context, name) for name in wanted]
    for dock in others:
        context.window.tabifyDockWidget(first, dock)
    first.raise_()
    layout.DockWidths.of(context).fit(first, annotating=annotator is not None)
    napari_private.canvas_widget(context.viewer).setFocus()


def annotate_beside_review(context: WindowContext) -> None:
    """Move Annotate to the other side of the tissue, so that the scores follow each click."""
    annotate, review = show_dock(context, "Annotate"), show_dock(context, "Review")
    context.window.addDockWidget(Qt.DockWidgetArea.LeftDockWidgetArea, annotate)
    annotate.show()
    review.raise_()
    for dock in (annotate, review):
        layout.DockWidths.of(context).fit(dock, annotating=dock is annotate)


def annotate_among_tabs(context: WindowContext) -> None:
    """Undo `annotate_beside_review`."""
    annotate, review = show_dock(context, "Annotate"), show_dock(context, "Review")
    context.window.tabifyDockWidget(review, annotate)
    annotate.raise_()
    layout.DockWidths.of(context).fit(annotate, annotating=True)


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


def _remember(study: Study, annotator: Rater | None) -> None:
    name = study.path.name if study.path else study.location
    if annotator and is_packet_study(study):
        name = f"The packets of {annotator.name}"
    if not (study.path and is_scratch(study.path)):
        remember(study.location, name)


def _menu_name(name: str) -> str:
    """The name under which napari's Plugins menu finds a dock that is already there."""
    return f"{name} (Concord)"
