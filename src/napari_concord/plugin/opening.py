"""Opening a study, a packet or results for someone who has not yet said who they are."""

from contextlib import suppress
from functools import partial
from pathlib import Path

from napari import Viewer
from qtpy.QtWidgets import QFileDialog

from napari_concord.campaign.archive import PACKET_SUFFIX, RESULTS_SUFFIX
from napari_concord.campaign.opened_packet import is_packet, is_packet_study
from napari_concord.model.errors import Cancelled
from napari_concord.plugin.desk import Desk
from napari_concord.plugin.launch import open_window, show_study, study_at
from napari_concord.plugin.recent import remember
from napari_concord.plugin.server import ServerDialog
from napari_concord.plugin.who import WhoDialog
from napari_concord.plugin.widgets.waiting import wait_for
from napari_concord.study import Study
from napari_concord.study.database import STUDY_SUFFIX, Disconnected, is_url
from napari_concord.study.postgres import address_of


def ask_and_show(desk: Desk, study: Study) -> bool:
    """Show the study to whoever says they are at the window. On Cancel, close it instead."""
    try:
        name = None
        if not is_packet_study(study):  # which says itself whom it is for
            dialog = WhoDialog(desk.window, study)
            accepted, name = dialog.exec(), dialog.name
            dialog.deleteLater()
            if not accepted:
                return False
        show_study(desk, study, study.ensure_rater(name) if name else None)
    finally:
        if desk.workspace.study is not study:
            study.close()
    _remember(desk, study)
    return True


def open_location(desk: Desk, location: str | Path) -> None:
    """Open a study or packet, or merge results. A refusal is shown in the window."""
    workspace = desk.workspace
    with workspace.reporting(), suppress(Cancelled):
        is_results = Path(location).suffix.lower() == RESULTS_SUFFIX
        if is_results and workspace.study and workspace.is_lead:
            _merge(desk, workspace.study, location)
        elif is_url(location):
            _connect(desk, str(location))
        elif is_packet(location):
            ask_and_show(desk, wait_for(desk, "Unpacking…", partial(study_at, location)))
        else:
            ask_and_show(desk, Study(location))


def open_in_new_window(study: Study, as_rater: str | None, anchor: str | None) -> bool:
    """As `concord open` does. Returns whether there is a window to work in."""
    if as_rater or anchor:
        _remember(open_window(study, as_rater, anchor), study)
        return True
    desk = Desk.of(Viewer(title="Concord"))
    shown = ask_and_show(desk, study)
    if not shown:
        desk.viewer.close()
    return shown


def choose_and_open(desk: Desk) -> None:
    kinds = f"Studies and packets (*{STUDY_SUFFIX} *{PACKET_SUFFIX});;All files (*)"
    path, _ = QFileDialog.getOpenFileName(desk.window, "Open a study or packet", filter=kinds)
    if path:
        open_location(desk, path)


def connect_and_open(desk: Desk) -> None:
    if url := _ask_server(desk):
        open_location(desk, url)


def _ask_server(desk: Desk, address: str = "", problem: str = "") -> str:
    dialog = ServerDialog(desk.window, address, problem)
    dialog.exec()
    dialog.deleteLater()
    return dialog.url


def _connect(desk: Desk, url: str) -> None:
    """A server that refuses may only want a password, so ask until it answers."""
    while url:
        try:
            study = wait_for(desk, "Connecting…", partial(study_at, url))
        except Disconnected as error:
            url = _ask_server(desk, address_of(url), str(error))
        else:
            ask_and_show(desk, study)
            return


def _merge(desk: Desk, study: Study, path: str | Path) -> None:
    from napari_concord.campaign.merging import merge_results  # which no annotator needs

    merged = wait_for(desk, "Merging…", partial(merge_results, study, [path]))
    desk.workspace.refresh(readings=True)
    desk.workspace.hint.emit(" ".join([f"Merged {merged}.", *merged.notices]))


def _remember(desk: Desk, study: Study) -> None:
    name = study.database.path.name if study.database.path else study.location
    if (annotator := desk.workspace.annotator) and is_packet_study(study):
        name = f"The packets of {annotator.name}"
    remember(study.location, name)
