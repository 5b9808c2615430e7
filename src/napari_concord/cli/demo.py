"""`concord demo`."""

from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import typer

from napari_concord.cli._console import notice, progress_bar
from napari_concord.cli._options import AGREEMENT_PANEL
from napari_concord.model.errors import ConcordError

app = typer.Typer()

Folder = Annotated[
    Path | None,
    typer.Argument(metavar="[DIR]", help="A new folder to keep the study in; else it is not kept."),
]
NoGui = Annotated[bool, typer.Option("--no-gui", help="Print the scores, and open no window.")]
Real = Annotated[
    bool, typer.Option("--real", help="Download eight real breast patches with published labels.")
]


@app.command(rich_help_panel=AGREEMENT_PANEL)
def demo(folder: Folder = None, no_gui: NoGui = False, real: Real = False) -> None:
    """Open a sample study with simulated raters in the Review dock."""
    from napari_concord.simulate.sample import scratch_folder

    with ExitStack() as stack:
        if folder is None:
            study = _make_study(Path(stack.enter_context(scratch_folder())), real)
        else:
            study = _make_study(folder, real)
            notice(f"The study is {study}.")
        if no_gui or not _can_show_window():
            from napari_concord.cli.score import score

            score(sources=[str(study)])
        else:
            from napari_concord.plugin.launch import open_window, run_until_closed

            open_window(study)
            run_until_closed()


def _make_study(folder: Path, real: bool) -> Path:
    if real:
        from napari_concord.detector.real_demo import build_real_demo

        with progress_bar("Preparing the demo") as progress:
            return build_real_demo(folder, progress=progress, notify=notice)
    from napari_concord.simulate.sample import copy_sample

    return copy_sample(folder)


def _can_show_window() -> bool:
    from napari_concord.plugin.display import require_window

    try:
        require_window()
    except ConcordError as reason:
        notice(str(reason), "Here are the sample's scores instead.")
        return False
    return True
