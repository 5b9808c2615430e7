"""Label masks and dot maps, as PNG, TIFF or NumPy arrays. Zero is the background."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from napari_concord.formats.drawing import Drawing
from napari_concord.formats.geometry import CENTRE
from napari_concord.formats.inputs import MAX_TABLE_BYTES, decoding, opening
from napari_concord.formats.source import Source
from napari_concord.model.annotations import Annotations
from napari_concord.model.errors import ConcordError

MAX_MASK_VALUES = 200_000_000  # pixels times channels
_SMALL_MASK_VALUES = 20_000_000
_MAX_CLASSES = 32
_MIN_SIDE_PX = 8
_NUMPY, _PNG = b"\x93NUMPY", b"\x89PNG"
_TIFF = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_UNEVEN_SHARE = 0.5  # of a picture's lit pixels differ from a lit neighbour; of a mask's, far fewer
_DOTS_SHARE = 0.8  # of a dot map's objects are single pixels; the rest are dots that touch

Mask = np.ndarray


def recognises(source: Source) -> bool:
    return source.first_bytes.startswith((_NUMPY, _PNG, *_TIFF))


def is_small_mask(source: Source) -> bool:
    """Only decoding tells a mask from a picture, and a slide must open without that wait."""
    try:
        return any(mask.any() for mask in _channels(source, _SMALL_MASK_VALUES)[0])
    except ConcordError:
        return False


def read_instances(source: Source) -> Annotations:
    """Each value is one cell. A file whose format was not named may turn out to be a dot map."""
    return _read(source, by_class=False if source.options.format else None)


def read_dots(source: Source) -> Annotations:
    """Each dot or blob is one cell, of the class of its value, colour or channel."""
    return _read(source, by_class=True)


def _read(source: Source, by_class: bool | None) -> Annotations:
    channels, is_colour = _channels(source, MAX_MASK_VALUES)
    drawing = Drawing(source, CENTRE)
    sheet = drawing.sheet()
    sheet.state_size(*channels[0].shape[::-1])
    for place, mask in enumerate(channels, start=1):
        source.progress(place - 1, len(channels))
        rows, columns = np.nonzero(mask)
        values, value_of = np.unique(mask[rows, columns], return_inverse=True)
        if by_class and len(values) > _MAX_CLASSES:
            raise ValueError(f"it has more than {_MAX_CLASSES} values, so they are not classes")
        blob_of = _blobs(mask, values, rows, columns) if len(values) <= _MAX_CLASSES else value_of
        sizes = np.bincount(blob_of)
        are_dots = len(sizes) > 0 and (sizes == 1).mean() >= _DOTS_SHARE
        as_classes = by_class
        if by_class is None:
            as_classes = len(values) <= _MAX_CLASSES and (are_dots or len(sizes) >= 2 * len(values))
        cell_of = np.arange(len(rows)) if are_dots and as_classes else blob_of
        cell_of = cell_of if as_classes or len(values) == 1 else value_of
        _, firsts, areas = np.unique(cell_of, return_index=True, return_counts=True)
        x, y = (np.bincount(cell_of, axis) / areas for axis in (columns, rows))
        names = [""] * len(values)
        if len(channels) > 1:
            names = [f"channel {place}"] * len(values)
        elif as_classes and (len(values) > 1 or (by_class and not source.options.cell_class)):
            names = [f"#{value:06x}" if is_colour else str(value) for value in values.tolist()]
        for xy, value in zip(zip(x, y, strict=True), value_of[firsts], strict=True):
            sheet.point(xy, names[value])
        what = "Dots and blobs" if as_classes else "Values of a mask, each taken for one cell,"
        source.counts[f"{what} became their centres"] += len(firsts)
    return drawing.annotations()


def _blobs(mask: Mask, values: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """For each of the pixels, the number of its connected piece of one value, from 0."""
    from scipy import ndimage

    blob_of, count = np.zeros(len(rows), np.intp), 0
    for value in values:
        labels, found = ndimage.label(mask == value, np.ones((3, 3)))
        own = labels[rows, columns]
        blob_of[own > 0] = own[own > 0] - 1 + count
        count += found
    return blob_of


def _channels(source: Source, most_values: int) -> tuple[list[Mask], bool]:
    """Planes of whole numbers, and whether those are colours."""
    path = source.path
    with opening(path, MAX_TABLE_BYTES), decoding(path, "a mask"):
        array, is_colour = _load(source, most_values)
    shape, array = array.shape, np.squeeze(array)
    if array.ndim == 3 and is_colour:
        red, green, blue = np.moveaxis(array[..., :3], 2, 0).astype(np.uint32)
        is_colour = not (np.array_equal(red, green) and np.array_equal(red, blue))
        array = red << 16 | green << 8 | blue if is_colour else red
    stack = array[None] if array.ndim == 2 else array
    if stack.ndim == 3 and stack.shape[2] < stack.shape[0]:
        stack = np.moveaxis(stack, 2, 0)
    fits = stack.ndim == 3 and len(stack) <= _MAX_CLASSES and min(stack.shape[1:]) >= _MIN_SIDE_PX
    if not fits or not _are_labels(stack):
        raise ConcordError(
            f"{path} is in no known format of annotations. It holds {' × '.join(map(str, shape))} "
            "values that are no label mask or dot map. If they are positions, save them as a table."
        )
    filled = np.count_nonzero(stack, axis=0) if len(stack) > 1 else np.zeros(1)
    if (filled > 1).sum() > (filled > 0).sum() / 2:
        raise ConcordError(
            f"{path} has planes that mark the same pixels, so they are not one for each class. "
            "Save the plane of the cells by itself."
        )
    return [mask.astype(np.int64) if mask.dtype.kind in "fb" else mask for mask in stack], is_colour


def _are_labels(stack: Mask) -> bool:
    if stack.dtype.kind not in "buif" or not 0 <= stack.min() <= stack.max() < 2**53:
        return False
    if stack.dtype.kind == "f" and (stack % 1).any():
        return False
    # The background is left out, or fluorescence on black would pass.
    left, right = stack[..., :-1], stack[..., 1:]
    uneven = np.count_nonzero((left != right) & (left != 0) & (right != 0))
    return bool(uneven <= _UNEVEN_SHARE * np.count_nonzero(stack) and not stack.all())


def _load(source: Source, most_values: int) -> tuple[np.ndarray, bool]:
    path = source.path
    if source.first_bytes.startswith(_NUMPY):
        mapped = np.load(path, mmap_mode="r", allow_pickle=False)
        _check_size(path, mapped.shape, most_values)
        return np.array(mapped), False
    if source.first_bytes.startswith(_PNG):
        from PIL.PngImagePlugin import PngImageFile

        with PngImageFile(path) as image:
            _check_size(path, (*image.size, len(image.getbands())), most_values)
            pixels = np.asarray(image)
            if image.mode.endswith("A"):
                return pixels[..., :-1] * (pixels[..., -1:] > 0), image.mode == "RGBA"
            return pixels, image.mode == "RGB"
    from tifffile import COMPRESSION, PHOTOMETRIC, TiffFile

    with TiffFile(path) as file:
        series = file.series[0]
        if series.keyframe.compression in (COMPRESSION.JPEG, COMPRESSION.OJPEG):
            raise ConcordError(f"{path} is compressed as JPEG, which keeps no mask's exact values.")
        _check_size(path, series.shape, most_values)
        if {"Z", "T"} & set(series.axes):
            raise ConcordError(f"{path} is a stack of planes or times. Save one of them by itself.")
        is_rgb = series.keyframe.photometric == PHOTOMETRIC.RGB and series.axes.endswith("S")
        return series.asarray(), is_rgb and series.dtype == np.uint8


def _check_size(path: Path, shape: Sequence[int], most_values: int) -> None:
    if math.prod(shape) > most_values:
        raise ConcordError(
            f"{path} has more than {most_values:,} values, the limit for a mask. "
            "Cut it into tiles, or export its cells as points."
        )
