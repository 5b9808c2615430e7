"""Asking which file or folder, starting where the user would look."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from qtpy.QtWidgets import QFileDialog, QWidget

from napari_concord.plugin.widgets.text import confirm
from napari_concord.plugin.workspace import Workspace
from napari_concord.simulate.sample import is_scratch
from napari_concord.store.database import STUDY_SUFFIX


def home_of(workspace: Workspace) -> Path:
    """Where file dialogs start: beside the study, unless that folder goes when the demo ends."""
    path = workspace.study.path if workspace.study else None
    return path.parent if path and not is_scratch(path) else Path.home()


def stem_of(workspace: Workspace) -> str:
    """What files made from the open study are named after."""
    assert workspace.study
    return Path(workspace.study.label.partition("?")[0]).stem


def choose_folder(parent: QWidget, title: str, start: Path) -> Path | None:
    folder = QFileDialog.getExistingDirectory(parent, title, str(start))
    return Path(folder) if folder else None


def choose_file(
    parent: QWidget, title: str, start: Path, kinds: Mapping[str, Iterable[str]]
) -> Path | None:
    """`kinds` gives the suffixes of each kind of file."""
    path, _ = QFileDialog.getOpenFileName(parent, title, str(start), _filters(kinds))
    return Path(path) if path else None


def choose_files(
    parent: QWidget, title: str, start: Path, kinds: Mapping[str, Iterable[str]]
) -> list[Path]:
    paths, _ = QFileDialog.getOpenFileNames(parent, title, str(start), _filters(kinds))
    return list(map(Path, paths))


def _filters(kinds: Mapping[str, Iterable[str]]) -> str:
    filters = [f"{name} (*{' *'.join(suffixes)})" for name, suffixes in kinds.items()]
    return ";;".join([*filters, "All files (*)"])


def choose_target(parent: QWidget, title: str, suggested: Path) -> Path | None:
    """A file to write, of the suggested kind. A study never replaces a file, so none is offered."""
    suffix = suggested.suffix
    may_replace = suffix != STUDY_SUFFIX
    options = QFileDialog.Option(0) if may_replace else QFileDialog.Option.DontConfirmOverwrite
    name, _ = QFileDialog.getSaveFileName(
        parent, title, str(suggested), f"*{suffix}", options=options
    )
    if not name:
        return None
    path = with_suffix(Path(name), suffix)
    unasked = may_replace and path != Path(name) and path.exists()  # Qt saw the name as typed
    if unasked and not confirm(parent, f"{path.name} already exists. Replace it?", "Replace"):
        return None
    return path


def with_suffix(path: Path, suffix: str) -> Path:
    """Add the suffix if it is missing. What follows a dot in "trial 2.1" is no suffix."""
    return path if path.suffix.lower() == suffix else Path(f"{path}{suffix}")
