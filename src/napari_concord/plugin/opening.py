"""Opening a study, a packet or results for someone who has not yet said who they are."""

from contextlib import suppress
from functools import partial
from pathlib import Path

from napari import Viewer

from napari_concord.campaign.archive import PACKET_SUFFIX, RESULTS_SUFFIX
from napari_concord.campaign.opened_packet import is_packet, is_packet_study
from napari_concord.model.errors import Cancelled
from napari_concord.plugin.context import WindowContext
from napari_concord.plugin.dock_parts.waiting import wait_for
from napari_concord.plugin.files import choose_file, home_of
from napari_concord.plugin.launch import open_window, show_study, study_at
from napari_concord.plugin.recent import remember
from napari_concord.plugin.server import ServerDialog
from napari_concord.plugin.who import WhoDialog
from napari_concord.store import Study
from napari_concord.store.database import STUDY_SUFFIX, Disconnected, is_url
from napari_concord.store.postgres import address_of


def ask_and_show(context: WindowContext, study: Study) -> bool:
    """Show the study to whoever says they are at the window. On Cancel, close it instead."""
    try:
        name = None
        if not is_packet_study(study):  # which says itself whom it is for
            dialog = WhoDialog(context.window, study)
            accepted, name = dialog.exec(), dialog.name
            dialog.deleteLater()
            if not accepted:
                return False
        show_study(context, study, study.ensure_rater(name) if name else None)
    finally:
        if context.workspace.study is not study:
            study.close()
    _remember(context, study)
    return True


def open_location(context: WindowContext, location: str | Path) -> None:
    """Open a study or packet, or merge results. A refusal is shown in the window."""
    workspace = context.workspace
    with workspace.reporting(), suppress(Cancelled):
        is_results = Path(location).suffix.lower() == RESULTS_SUFFIX
        if is_results and workspace.study and workspace.is_lead:
            _merge(context, workspace.study, location)
        elif is_url(location):
            _connect(context, str(location))
        elif is_packet(location):
            ask_and_show(context, wait_for(context, "Unpacking…", partial(study_at, location)))
        else:
            ask_and_show(context, Study(location))


def open_in_new_window(study: Study, as_rater: str | None, anchor: str | None) -> bool:
    """As `concord open` does. Returns whether there is a window to work in."""
    if as_rater or anchor:
        _remember(open_window(study, as_rater, anchor), study)
        return True
    context = WindowContext.of(Viewer(title="Concord"))
    shown = ask_and_show(context, study)
    if not shown:
        context.viewer.close()
    return shown


def choose_and_open(context: WindowContext) -> None:
    kinds, start = (
        {"Studies and packets": (STUDY_SUFFIX, PACKET_SUFFIX)},
        home_of(context.workspace),
    )
    if path := choose_file(context.window, "Open a study or packet", start, kinds):
        open_location(context, path)


def connect_and_open(context: WindowContext) -> None:
    if url := _ask_server(context):
        open_location(context, url)


def _ask_server(context: WindowContext, address: str = "", problem: str = "") -> str:
    dialog = ServerDialog(context.window, address, problem)
    dialog.exec()
    dialog.deleteLater()
    return dialog.url


def _connect(context: WindowContext, url: str) -> None:
    """A server that refuses may only want a password, so ask until it answers."""
    while url:
        try:
            study = wait_for(context, "Connecting…", partial(study_at, url))
        except Disconnected as error:
            url = _ask_server(context, address_of(url), str(error))
        else:
            ask_and_show(context, study)
            return


def _merge(context: WindowContext, study: Study, path: str | Path) -> None:
    from napari_concord.campaign.merging import merge_results  # which no annotator needs

    merged = wait_for(context, "Merging…", partial(merge_results, study, [path]))
    context.workspace.refresh(readings=True)
    context.workspace.hint.emit(" ".join([f"Merged {merged}.", *merged.notices]))


def _remember(context: WindowContext, study: Study) -> None:
    name = study.database.path.name if study.database.path else study.location
    if (annotator := context.workspace.annotator) and is_packet_study(study):
        name = f"The packets of {annotator.name}"
    remember(study.location, name)
