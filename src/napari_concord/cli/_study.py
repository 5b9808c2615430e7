"""What the commands that act on one study share."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import TYPE_CHECKING

from napari_concord.cli._console import print_table, progress_bar
from napari_concord.model.errors import ConcordError
from napari_concord.model.person import acting_as

if TYPE_CHECKING:
    import pandas as pd

    from napari_concord.api.study import Study


@contextmanager
def working_on(
    location: str, doing: str = "Saving", *, acting: str | None = None, release: str | None = None
) -> Iterator["Study"]:
    """The open study, or a release of it, with its progress and notices going to the terminal."""
    from napari_concord.api.study import Study

    with (
        progress_bar(doing),
        acting_as(acting),
        Study(location) as study,
        nullcontext(study) if release is None else study.open_release(release) as wanted,
    ):
        yield wanted


@contextmanager
def working_with(
    sources: list[str], doing: str, release: str | None
) -> Iterator["list[str] | Study"]:
    """Likewise, for a command that also takes files of points."""
    if release is None:
        with progress_bar(doing):
            yield sources
        return
    from napari_concord.store.database import is_study

    if len(sources) > 1 or not is_study(sources[0]):
        raise ConcordError("Only a study has releases. Name one study, or drop --release.")
    with working_on(sources[0], doing, release=release) as frozen:
        yield frozen


def print_frame(table: "pd.DataFrame", as_json: bool) -> None:
    if as_json:
        print(table.to_json(orient="records", indent=1, date_format="iso"))
    else:
        header = [name.replace("_", " ").capitalize() for name in table.columns]
        times = table.select_dtypes("datetimetz").items()
        table = table.assign(**{name: own.dt.strftime("%Y-%m-%d %H:%M") for name, own in times})
        print_table(header, table.itertuples(index=False))
