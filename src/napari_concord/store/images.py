"""Adding images to a study, from files, folders and image lists."""

import math
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import pandas as pd

from napari_concord.formats import read_image_list
from napari_concord.formats.image_sizes import size_mismatch
from napari_concord.model.entities import Image, PatchSet
from napari_concord.model.errors import ConcordError, message_of, refuse_all
from napari_concord.model.events import AddImages, AddPicture
from napari_concord.model.messages import Message, Remedy
from napari_concord.model.places import long_path, plain_path
from napari_concord.model.planes import at_plane, plane_text
from napari_concord.model.progress import Progress, no_progress, tracked
from napari_concord.model.units import MAX_MPP, MIN_MPP, checked_mpp
from napari_concord.model.words import counted, listed
from napari_concord.slides import Slide, is_image, open_slide
from napari_concord.slides.channels import Channels
from napari_concord.slides.opening import one_per_slide
from napari_concord.store import schema
from napari_concord.store.caveats import ImageNotes, stated_sizes
from napari_concord.store.channels import record_channels
from napari_concord.store.events import record
from napari_concord.store.image_names import ImageNames
from napari_concord.store.patches import NewPatch, Rectangle, add_patches, free_name
from napari_concord.store.planes import record_planes
from napari_concord.store.study import Study

_LIST_SUFFIXES = (".csv", ".tsv", ".txt")
_LIST_COLUMNS = {"image", "mpp", "set", "slide", "patient", "patch", "line"}
_RECTANGLE = ["x", "y", "width", "height"]
_SAME_MPP_WITHIN = 0.05
_NOT_IN_3D = "Cells are counted in one plane or projection of a z-stack, and not in 3D."
_CHOOSE_PLANE = Remedy(
    command="To choose another, or a projection, use --plane or 'concord plane'.",
    window="Choose another, or a projection, under “Stain”.",
)


class PixelSizeMissing(ConcordError):
    """Nothing is wrong but that these images state no pixel size that can be believed."""

    def __init__(self, message: Message, names: Sequence[str]) -> None:
        super().__init__(message)
        self.names = list(names)


@dataclass(frozen=True)
class Added:
    images: int
    patches: int
    already_there: int
    notices: Sequence[str] = ()

    def __str__(self) -> str:
        old = (
            f"; {counted(self.already_there, 'image was', 'images were')} already there"
            if self.already_there
            else ""
        )
        return f"{counted(self.images, 'image')} and {counted(self.patches, 'patch')}{old}"


@dataclass(frozen=True)
class _Entry:
    path: Path
    mpp: float | None = None
    set: PatchSet | None = None
    slide: str | None = None
    patient: str | None = None
    patch: str = ""
    rectangle: Rectangle | None = None
    attributes: dict[str, str] = field(default_factory=dict)
    size: tuple[int, int] | None = None  # of the whole image, as a list states it
    place: str = ""  # the list and line that named it


@dataclass
class _Measured:
    images: list[Image] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    # The rest go by path.
    unshown: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    planes: dict[str, str] = field(default_factory=dict)
    channels: dict[str, Channels] = field(default_factory=dict)


def add_images(
    study: Study,
    paths: Iterable[str | Path],
    *,
    mpp: float | None = None,
    missing_mpp: float | None = None,
    set: PatchSet | None = None,
    plane: str | None = None,
    progress: Progress = no_progress,
) -> Added:
    """Add all or none. Each image is one whole patch, unless a list gives it rectangles.

    `mpp` replaces every image's pixel size; `missing_mpp` is only for those that have none.
    `plane` is for the z-stacks among them.
    """
    entries = [entry for path in paths for entry in _entries(Path(path), mpp)]
    root = study.root
    keys = [relative_path(root, entry.path) for entry in entries]
    known = {image.path for image in study.images()}
    fresh = {key: entry for key, entry in zip(keys, entries, strict=True) if key not in known}
    measured = _measure_all(fresh, missing_mpp, plane, progress)
    with study.transaction():
        inserted = _store(study, measured.images, measured.notices)
        images = {image.path: image for image in study.images()}
        if unshown := measured.unshown:
            ids = {text: [images[key].id for key in on] for text, on in unshown.items()}
            record(study, ImageNotes(ids))
        record_planes(study, {images[key].id: own for key, own in measured.planes.items()})
        record_channels(study, {images[key].id: own for key, own in measured.channels.items()})
        wanted = [
            NewPatch(images[key], e.rectangle, e.patch, set or e.set, e.attributes)
            for key, e in zip(keys, entries, strict=True)
            if e.rectangle or key in inserted
        ]
        patches = add_patches(study, wanted)
    already_there = len(known.intersection(keys))
    return Added(len(measured.images), len(patches), already_there, measured.notices)


def relative_path(root: Path, path: Path) -> str:
    """The way from the study's folder to a file, which still holds when both move together."""
    root, path = plain_path(root), plain_path(path)
    # A link inside the folder moves with it, so it is not followed.
    unresolved = Path(os.path.normpath(path.absolute()))
    target = unresolved if unresolved.is_relative_to(root) else plain_path(path.resolve())
    if target.anchor != root.anchor:  # another drive on Windows
        return target.as_posix()
    return Path(os.path.relpath(target, root)).as_posix()


def images_under(folder: Path) -> Iterator[Path]:
    for path in sorted(long_path(folder, always=True).iterdir()):
        if is_image(path):
            yield plain_path(path)
        # The folder beside an MRXS file is part of that slide.
        elif path.is_dir() and not (
            path.name.startswith(".") or path.is_symlink() or Path(f"{path}.mrxs").exists()
        ):
            yield from images_under(path)


def _entries(path: Path, mpp: float | None) -> list[_Entry]:
    if not long_path(path).exists():
        raise ConcordError(f"There is no file or folder {path}.")
    if path.suffix.lower() in _LIST_SUFFIXES:
        return [_listed(path, row) for row in read_image_list(path, mpp).to_dict("records")]
    is_folder = long_path(path).is_dir() and not is_image(path)
    found = list(one_per_slide(images_under(path))) if is_folder else [path]
    if not found:
        raise ConcordError(f"The folder {path} holds no images.")
    return [_Entry(each, mpp) for each in found]


def _listed(list_path: Path, row: dict) -> _Entry:
    given = {name: value for name, value in row.items() if value != "" and not pd.isna(value)}
    is_sized = "x" not in given and all(
        0 < given.get(side, 0) < math.inf for side in _RECTANGLE[2:]
    )
    return _Entry(
        path=list_path.parent / given["image"],
        mpp=given.get("mpp"),
        set=PatchSet(given["set"]) if "set" in given else None,
        slide=given.get("slide"),
        patient=given.get("patient"),
        patch=given.get("patch", ""),
        rectangle=tuple(int(given[name]) for name in _RECTANGLE) if "x" in given else None,  # type: ignore[arg-type]
        attributes={k: v for k, v in given.items() if k not in {*_LIST_COLUMNS, *_RECTANGLE}},
        size=(round(given["width"]), round(given["height"])) if is_sized else None,
        place=f"{list_path}, line {given['line']}: ",
    )


def _measure_all(
    entries: dict[str, _Entry], missing_mpp: float | None, plane: str | None, progress: Progress
) -> _Measured:
    found, problems, unsized, overruled = _Measured(), [], [], []
    for key, entry in tracked(entries.items(), progress):
        slide = None
        try:
            slide, shown = _open_at(entry.path, plane)
            with slide:
                believed = slide.mpp and all(MIN_MPP <= each <= MAX_MPP for each in slide.mpp)
                own = slide.mpp if believed else None
                given = entry.mpp if own or entry.mpp is not None else missing_mpp
                found.images.append(_image(key, entry, slide, given))
            found.channels[key] = slide.channels
            if shown:
                found.planes[key] = shown
            for text in (*slide.unshown, *[_NOT_IN_3D] * bool(shown)):
                found.unshown[text].append(key)
            if entry.size and entry.size != (slide.width, slide.height):
                problems.append(
                    f"{entry.place}the list gives {entry.size[0]} × {entry.size[1]} pixels, but "
                    f"{entry.path.name} has {slide.width} × {slide.height}. If it is a resized "
                    "copy, correct its size and its pixel size."
                )
            if own and given and not math.isclose(own[0], given, rel_tol=_SAME_MPP_WITHIN):
                overruled.append(f"{entry.path.name}: {given:g} µm in place of {own[0]:.3g}")
        except ConcordError as error:
            problems.append(Message.joined("", [entry.place, message_of(error)]))
            unsized += [str(entry.path)] if slide else []
    try:
        refuse_all(problems, "No image was added.")
    except ConcordError as error:
        if len(unsized) == len(problems):
            raise PixelSizeMissing(message_of(error), unsized) from None
        raise
    found.notices += [f"{listed(keys, 3)}: {text}" for text, keys in found.unshown.items()]
    if plane is None and found.planes:
        taken = " or ".join(map(plane_text, sorted({*found.planes.values()})[:3]))
        found.notices.append(Message(f"The study shows {taken}.", _CHOOSE_PLANE))
    elif plane is not None and not found.planes:
        found.notices.append("No new image is a z-stack whose planes can be chosen from.")
    if overruled:
        found.notices.append(
            f"The pixel size given overrules the one in the file: {listed(overruled, 3)}."
        )
    return found


def _open_at(path: Path, plane: str | None) -> tuple[Slide, str | None]:
    """The slide and, if it is a z-stack, the plane at which it is open."""
    slide = open_slide(path)
    if slide.planes == 1:
        return slide, None
    slide.close()
    plane = plane or str(slide.usual_plane)
    return open_slide(at_plane(path, plane)), plane


def _image(key: str, entry: _Entry, slide: Slide, mpp: float | None) -> Image:
    stated = (mpp, mpp) if mpp is not None else slide.mpp or (None, None)
    mpp_x, mpp_y = (checked_mpp(each, entry.path) for each in stated)
    bounds_x, bounds_y = map(int, slide.bounds_offset)
    size = (slide.width, slide.height, mpp_x, mpp_y)
    return Image(0, entry.path.name, key, *size, entry.slide, entry.patient, bounds_x, bounds_y)


def _store(study: Study, measured: list[Image], notices: list[str]) -> set[str | None]:
    """Returns the paths of the new images. One whose points came first only gains its picture."""
    old = study.images()
    pictureless = ImageNames(image for image in old if image.path is None)
    attached, new, resized, sizes = set(), [], [], stated_sizes(study)
    for image in measured:
        waiting = pictureless.find(image.path or "")
        if waiting and waiting.id not in attached:
            attached.add(waiting.id)
            own = image.width or 0, image.height or 0
            if (stated := sizes.get(waiting.name, own)) != own:
                raise size_mismatch(f"The points on '{waiting.name}' were drawn at", stated, own)
            if not math.isclose(waiting.mpp_x, image.mpp_x, rel_tol=1e-3):
                resized.append(f"{waiting.name}: {image.mpp_x:g} µm in place of {waiting.mpp_x:g}")
            slide, patient = image.slide or waiting.slide, image.patient or waiting.patient
            _attach(
                study,
                replace(image, id=waiting.id, name=waiting.name, slide=slide, patient=patient),
            )
        else:
            new.append(image)
    insert_images(study, new)
    if resized:
        notices.append(
            "The picture's pixel size replaces the one that came with the points, so the scores "
            f"may change: {listed(resized, 3)}."
        )
    return {image.path for image in new}


def _attach(study: Study, image: Image) -> None:
    patch, size = schema.patch, {"width": image.width, "height": image.height}
    with study.transaction() as db:
        db.execute(schema.image.update().where(schema.image.c.id == image.id).values(_row(image)))
        unsized = (patch.c.image_id == image.id) & patch.c.width.is_(None)
        db.execute(patch.update().where(unsized).values(size))
        record(study, AddPicture(image.name))


def _row(image: Image) -> dict[str, object]:
    return {key: value for key, value in vars(image).items() if key not in ("id", "plane")}


def insert_images(study: Study, images: Iterable[Image]) -> None:
    """Store images, without patches. One whose name is taken is named by its path."""
    with study.transaction() as db:
        names = {image.name for image in study.images()}
        rows = [
            _row(image) | {"name": free_name(names, image.name, image.path or image.name)}
            for image in images
        ]
        if rows:
            db.execute(schema.image.insert(), rows)
            record(study, AddImages(len(rows)))
