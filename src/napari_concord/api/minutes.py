"""Writing the minutes of a discrepancy meeting."""

from collections.abc import Mapping
from pathlib import Path

from napari_concord.adjudication.agenda import Agenda, expose
from napari_concord.analyses.documents.minutes import minutes
from napari_concord.model.progress import Progress, no_progress
from napari_concord.model.words import counted
from napari_concord.store import Study


def write_minutes(
    study: Study,
    agenda: Agenda,
    path: str | Path,
    aliases: Mapping[str, str] | None = None,
    progress: Progress = no_progress,
) -> list[str]:
    """Write one HTML file, and mark the controls in it as exposed; returns notices.

    `aliases` maps true names to those to print in their place.
    """
    from napari_concord.render.html import check_destination, write_html  # loads matplotlib

    check_destination(path := Path(path))
    document, notices = minutes(study, agenda, aliases or {}, progress)
    with study.transaction():  # so that no minutes exist of a control that is still served blind
        exposed = expose(study, (item.patch_id for item in agenda.items))
        write_html(document, path)
    if exposed:
        count = counted(len(exposed), "control patch")
        notices.append(f"The minutes show {count} that had been blind, now marked as exposed.")
    return notices
