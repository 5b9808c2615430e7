"""What the commands that act on one study share."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from napari_concord.cli._console import print_table, progress_bar

if TYPE_CHECKING:
    import pandas as pd

    from napari_concord.api.study import Study


@contextmanager
def working_on(location: str, doing: str = "Saving") -> Iterator["Study"]:
    """The open study, with its progress and notices going to the terminal."""
    from napari_concord.api.study import Study

    with progress_bar(doing), Study(location) as study:
        yield study


def print_frame(table: "pd.DataFrame", as_json: bool) -> None:
    if as_json:
        print(table.to_json(orient="records", indent=1))
    else:
        header = [name.replace("_", " ").capitalize() for name in table.columns]
        print_table(header, table.itertuples(index=False))
