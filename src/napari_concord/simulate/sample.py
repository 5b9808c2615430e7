"""The simulated study that ships with the package."""

from contextlib import nullcontext
from importlib.resources import as_file, files
from pathlib import Path
from tempfile import TemporaryDirectory

from napari_concord.model.errors import ConcordError
from napari_concord.model.files import new_folder

STUDY_NAME = "sample.concord"
_SCRATCH_PREFIX = "concord-demo-scratch-"


def scratch_folder() -> TemporaryDirectory[str]:
    """For a demo that is not kept."""
    return TemporaryDirectory(prefix=_SCRATCH_PREFIX, ignore_cleanup_errors=True)


def is_scratch(path: Path) -> bool:
    return any(part.startswith(_SCRATCH_PREFIX) for part in path.parts)


def copy_sample(folder: Path) -> Path:
    """Copy the sample into a new or empty folder, and return the path of the copy's study."""
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        if folder.exists() and any(folder.iterdir()):
            raise ConcordError(f"{folder} is not empty. Choose a new folder for the sample.")
        with (
            as_file(files("napari_concord_assets") / "sample_data" / STUDY_NAME) as study,
            # An empty folder is not replaced, since a terminal may stand in it.
            nullcontext(folder) if folder.exists() else new_folder(folder) as target,
        ):
            _copy_contents(study.parent, target)
    except OSError as error:
        raise ConcordError(f"Cannot copy the sample to {folder}: {error.strerror}.") from error
    return folder / STUDY_NAME


def _copy_contents(source: Path, target: Path) -> None:
    # copytree would carry over the permissions of an installation, which may be read-only.
    for path in sorted(source.rglob("*")):
        copy = target / path.relative_to(source)
        if path.is_dir():
            copy.mkdir()
        else:
            copy.write_bytes(path.read_bytes())
