"""Opening a study, a packet or results for someone who has not yet said who they are."""

from contextlib import suppress
from pathlib import Path

from napari_concord.campaign.archive import PACKET_SUFFIX, RESULTS_SUFFIX
from napari_concord.campaign.opened_packet import is_packet, is_packet_study
from napari_concord.model.entities import Kind, Rater
from napari_concord.model.errors import Cancelled, message_of
from napari_concord.model.messages import for_window
from napari_concord.model.names import folded
from napari_concord.model.person import person_name
from napari_concord.plugin.context import WindowContext
from napari_concord.plugin.dock_parts.restore_dialog import RestoreDialog
from napari_concord.plugin.dock_parts.waiting import wait_for
from napari_concord.plugin.files import choose_file, home_of
from napari_concord.plugin.launch import (
    fixed_annotator,
    joined,
    new_window,
    open_window,
    show_study,
    study_at,
)
from napari_concord.plugin.server import ServerDialog
from napari_concord.plugin.who import WhoDialog
from napari_concord.plugin.workspace import is_informal
from napari_concord.store import Study
from napari_concord.store.database import STUDY_SUFFIX, Damaged, Disconnected, is_url
from napari_concord.store.postgres import address_of


def ask_and_show(context: WindowContext, study: Study) -> bool:
    """Show the study to whoever says they are at the window. On Cancel, close it instead."""
    try:
        show_study(context, study, _ask_who(context, study))
    except Cancelled:
        return False
    finally:
        if context.workspace.study is not study:
            study.close()
    return True


def open_location(context: WindowContext, location: str | Path) -> None:
    """Open a study or packet, or merge results. A refusal is shown in the window."""
    workspace = context.workspace
    with workspace.reporting(), suppress(Cancelled):
        is_results = Path(location).suffix.lower() == RESULTS_SUFFIX
        if is_results and workspace.study and workspace.is_lead:
            _merge(context, location)
        elif is_url(location):
            _connect(context, str(location))
        elif is_packet(location):
            ask_and_show(context, wait_for(context, "Unpacking…", lambda _: study_at(location)))
        elif workspace.study and _is_file_of(workspace.study, Path(location)):
            _show_again(context, workspace.study)
        else:
            _open_file(context, Path(location))


def open_in_new_window(study: Study, as_rater: str | None, anchor: str | None) -> bool:
    """As `concord open` does. Returns whether there is a window to work in."""
    if as_rater or anchor:
        open_window(study, as_rater, anchor)
        return True
    context = new_window()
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


def _ask_who(context: WindowContext, study: Study) -> Rater | None:
    """The annotator at the window, or None for the lead. Raises `Cancelled`."""
    if study.login or is_packet_study(study):  # which say themselves whom they are for
        return fixed_annotator(study)
    people = [each for each in study.raters() if each.kind == Kind.PERSON]
    if [folded(each.name) for each in people] == [folded(person_name())] and is_informal(
        study, people
    ):
        return people[0]
    dialog = WhoDialog(context.window, study)
    accepted, name = dialog.exec(), dialog.name
    dialog.deleteLater()
    if not accepted:
        raise Cancelled
    return joined(study, name) if name else None


def _open_file(context: WindowContext, path: Path) -> None:
    """In a worker, since a study of an earlier version is migrated first."""
    try:
        study = wait_for(context, "Opening…", lambda _: Study(path))
    except Damaged as error:
        RestoreDialog(context, path, lambda _: open_location(context, path), error.cause).open()
    else:
        ask_and_show(context, study)


def _is_file_of(study: Study, path: Path) -> bool:
    with suppress(OSError):
        return study.path is not None and path.samefile(study.path)
    return False


def _show_again(context: WindowContext, study: Study) -> None:
    """Unless another person takes over, the patch, its undo history and running work all stay."""
    asking, present = _ask_who(context, study), context.workspace.annotator
    if (asking and asking.id) == (present and present.id):
        context.workspace.hint.emit("This study is already open.")
    else:
        show_study(context, Study(study.location), asking)


def _ask_server(context: WindowContext, address: str = "", problem: str = "") -> str:
    dialog = ServerDialog(context.window, address, problem)
    dialog.exec()
    dialog.deleteLater()
    return dialog.url


def _connect(context: WindowContext, url: str) -> None:
    """A server that refuses may only want a password, so ask until it answers."""
    while url:
        try:
            study = wait_for(context, "Connecting…", lambda _: Study(url))  # noqa: B023
        except Disconnected as error:
            url = _ask_server(context, address_of(url), for_window(message_of(error)))
        else:
            ask_and_show(context, study)
            return


def _merge(context: WindowContext, path: str | Path) -> None:
    campaign = context.workspace.actions.campaign
    merged = wait_for(context, "Merging…", lambda _: campaign.merge(path))
    context.workspace.refresh(readings=True)
    context.workspace.hint.emit(f"Merged {merged}.")
