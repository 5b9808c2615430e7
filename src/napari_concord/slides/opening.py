"""Choosing the reader for a file."""

from collections.abc import Iterable
from contextlib import suppress
from os import PathLike
from pathlib import Path

from tifffile import TiffFile

from napari_concord.model.errors import ConcordError
from napari_concord.model.places import long_path
from napari_concord.model.planes import at_plane, plane_of
from napari_concord.slides.png_jpeg import JPEG_START, PNG_START, PlainImage
from napari_concord.slides.slide import Slide, reading
from napari_concord.slides.tiff import TIFF_STARTS, TiffSlide, check_complete

# An .mrxs file is itself a JPEG preview, and a DICOM file may begin as a TIFF does.
_DISGUISED_SUFFIXES = (".mrxs", ".dcm")
IMAGE_SUFFIXES = (
    *(".png", ".jpg", ".jpeg", ".tif", ".tiff", ".btf", ".tf8", ".qptiff", ".zarr"),
    *(".svs", ".ndpi", ".scn", ".bif", ".vms", ".vmu", *_DISGUISED_SUFFIXES),
)
_ANNOTATIONS_CLASS = b"1.2.840.10008.5.1.4.1.1.91.1"
_ZARR_MARKERS = ("zarr.json", ".zgroup")


def is_image(path: str | PathLike[str]) -> bool:
    """Whether the name is an image's. An OME-Zarr folder is one image; hidden files are none."""
    path = Path(path)
    return path.suffix.lower() in IMAGE_SUFFIXES and not path.name.startswith(".")


def is_dicom_annotations(path: Path) -> bool:
    """Whether a .dcm file holds a slide's annotations, and not its pixels."""
    with suppress(OSError), path.open("rb") as file:
        start = file.read(512)
        return start[128:132] == b"DICM" and _ANNOTATIONS_CLASS in start
    return False


def one_per_slide(paths: Iterable[Path]) -> list[Path]:
    """Keep only the first file of each DICOM slide, since every one of them opens all of it."""
    firsts: dict[object, Path] = {}
    for path in paths:
        series = None
        if path.suffix.lower() == ".dcm":
            from napari_concord.slides.vendor import dicom_series

            if is_dicom_annotations(path):
                continue
            series = dicom_series(path)
        firsts.setdefault((path.parent, series or path.name), path)
    return list(firsts.values())


def open_slide(path: str | PathLike[str], *, cache_bytes: int = 64 * 2**20) -> Slide:
    """Read an image's headers. `cache_bytes` is the room for a TIFF's decoded tiles.

    A z-stack opens at the plane that a study's `image_path` carries. So does the slide's `path`.
    """
    plane = plane_of(path)
    slide = _open(long_path(Path(path).absolute()), plane, cache_bytes)
    slide.path = at_plane(slide.path, plane)
    return slide


def _open(path: Path, plane: str | None, cache_bytes: int) -> Slide:
    with reading(path):
        if path.is_dir():
            return _open_folder(path, plane)
        with path.open("rb") as file:
            start = file.read(4)
        if path.suffix.lower() not in _DISGUISED_SUFFIXES:
            if start.startswith((PNG_START, JPEG_START)):
                return PlainImage(path, png=start == PNG_START)
            if start in TIFF_STARTS:
                with TiffFile(path) as tiff:
                    check_complete(tiff)
                    if not _places_its_own_tiles(tiff):
                        return TiffSlide(path, tiff, cache_bytes, plane)
        # OpenSlide and zarr are slow to import, and most studies need neither.
        from napari_concord.slides.vendor import VendorSlide

        return VendorSlide(path)


def _open_folder(path: Path, plane: str | None) -> Slide:
    if not any((path / marker).exists() for marker in _ZARR_MARKERS):
        raise ConcordError(f"{path} is a folder, and no OME-Zarr image. Name a file in it.")
    from napari_concord.slides.ome_zarr import ZarrSlide

    return ZarrSlide(path, plane)


def _places_its_own_tiles(tiff: TiffFile) -> bool:
    """Whether the vendor's metadata shifts, pads or overlaps what the TIFF structure describes."""
    trestle = tiff.pages.first.software.startswith("MedScan")
    return tiff.is_scn or tiff.is_philips or tiff.is_bif or trestle
