"""A study that starts from an image, for someone who only wants to count."""

from itertools import count
from pathlib import Path

import platformdirs

from napari_concord.api.arguments import Names, Paths, name_list, path_list
from napari_concord.api.study import Study
from napari_concord.api.study_base import store_of
from napari_concord.api.transaction import all_or_nothing
from napari_concord.model.errors import ConcordError
from napari_concord.model.messages import Remedy
from napari_concord.model.names import checked_name
from napari_concord.model.person import acting_as, person_name
from napari_concord.model.places import can_write_in
from napari_concord.store.creating import StartFromImage
from napari_concord.store.database import STUDY_SUFFIX
from napari_concord.store.events import record


def start_study(
    images: Paths,
    classes: Names = (),
    *,
    preset: str | None = None,
    reader: str | None = None,
    mpp: float | None = None,
    missing_mpp: float | None = None,
) -> Study:
    """Make and open a study of these images, with one reader, whose name is by default your own.

    It is named after the first image and lies beside it, or in your documents if that folder is
    read-only. No file is replaced. The other arguments are those of `Study.create` and
    `Study.add_images`.
    """
    paths, name = [Path(each) for each in path_list(images)], reader or person_name()
    if not paths:
        raise ConcordError("Name an image to start from.")
    if not (preset or name_list(classes)):
        raise ConcordError(
            "There are no classes to mark.",
            Remedy(
                "Give --classes or --preset.", "Choose a preset, or type their names.", "classes"
            ),
        )
    if not paths[0].exists():
        raise ConcordError(f"There is no file or folder {paths[0]}.")
    name, path = checked_name(name, "rater"), new_study_path(paths[0])
    make_folder(path.parent)
    with acting_as(name):
        study = Study.create(path, classes, preset=preset)
    try:
        study.add_images(paths, mpp=mpp, missing_mpp=missing_mpp)
        with all_or_nothing(store := store_of(study)):
            record(store, StartFromImage(store.ensure_rater(name).id))
    except BaseException:
        study.close()
        path.unlink()
        raise
    return study


def new_study_path(image: Path) -> Path:
    """Where a study that starts from this image would go."""
    folder = image.absolute().parent
    return free_path(
        folder if can_write_in(folder) else documents_folder(), image.stem, STUDY_SUFFIX
    )


def earlier_studies(image: Path) -> list[Path]:
    """The studies beside the image that are named after it, the first first."""
    names = (_numbered(image.stem, number, STUDY_SUFFIX) for number in count(1))
    found: list[Path] = []
    while (path := image.absolute().parent / next(names)).is_file():
        found.append(path)
    return found


def documents_folder() -> Path:
    return platformdirs.user_documents_path() / "Concord"


def free_path(folder: Path, stem: str, suffix: str) -> Path:
    paths = (folder / _numbered(stem, number, suffix) for number in count(1))
    return next(each for each in paths if not (each.exists() or each.is_symlink()))


def make_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise ConcordError(f"Cannot make the folder {folder}: {error.strerror}.") from error


def _numbered(stem: str, number: int, suffix: str) -> str:
    return f"{stem}{f' ({number})' * (number > 1)}{suffix}"
