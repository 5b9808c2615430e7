"""The HTML report, for scripts."""

import os

from napari_concord.api.agreement import read_options
from napari_concord.api.reporting import tell
from napari_concord.api.study import Source, internal_source


def write_report(
    source: Source,
    path: str | os.PathLike[str],
    *,
    mpp: float | None = None,
    anchor: str | None = None,
    radius_um: float | None = None,
    rater: str | None = None,
) -> list[str]:
    """Write the lead's report or, with `rater`, a feedback sheet. Returns its findings.

    A feedback sheet shows control patches, which a study then no longer serves blind.
    """
    from napari_concord.report import writing  # matplotlib takes long to import

    options = writing.ReportOptions(anchor=anchor, radius_um=radius_um, reading=read_options(mpp))
    if rater is None:
        written = writing.write_report(internal_source(source), os.fspath(path), options)
    else:
        written = writing.write_feedback(internal_source(source), rater, os.fspath(path), options)
    tell(*written.notices)
    return written.findings
