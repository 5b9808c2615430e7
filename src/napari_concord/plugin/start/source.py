"""What a study needs of an image layer: a file, a pixel size, and the place that is in view."""

import math
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import tifffile
from napari import Viewer
from napari.layers import Image
from numpy.typing import ArrayLike

from napari_concord.api.starting import documents_folder, free_path, make_folder
from napari_concord.model.errors import ConcordError
from napari_concord.model.files import file_name, replacing
from napari_concord.model.units import MAX_MPP, MIN_MPP
from napari_concord.plugin.canvas.placement import um_per_unit
from napari_concord.slides import is_image, open_slide
from napari_concord.slides.slide import check_piece

DROPPED = "concord_dropped"
"""In the metadata of a layer that stands for files which were dropped: their paths."""

_SAME_MPP = 0.01


@dataclass(frozen=True)
class ImageSource:
    """Files, or else the pixels of a layer that no file holds."""

    name: str
    paths: tuple[Path, ...] = ()
    pixels: ArrayLike | None = None
    size: tuple[int, int] = (0, 0)  # width and height, as the layer has them
    mpp: float | None = None  # the layer's, if the file does not say the same
    has_mpp: bool = False

    def checked(self) -> "ImageSource":
        """Reads the file, so it suits a worker. One that is not what the layer shows is dropped."""
        if self.paths:
            with suppress(ConcordError), open_slide(self.paths[0]) as slide:
                if (slide.width, slide.height) == self.size:
                    stated = slide.mpp if slide.mpp and all(map(_is_believed, slide.mpp)) else None
                    agrees = stated and math.isclose(stated[0], self.mpp or 0, rel_tol=_SAME_MPP)
                    mpp = None if agrees else self.mpp
                    return replace(self, pixels=None, mpp=mpp, has_mpp=bool(stated or mpp))
        check_piece(*self.size, Path(self.name), "Save it as a tiled TIFF, and open that.")
        return replace(self, paths=(), has_mpp=self.mpp is not None)

    def copy_path(self) -> Path:
        """Where pixels that no file holds would be saved."""
        stem = Path(self.name).stem if is_image(self.name) else self.name
        return free_path(documents_folder(), file_name(stem[:80]), ".tif")

    def write_copy(self) -> Path:
        pixels, path = np.asarray(self.pixels), self.copy_path()
        if pixels.dtype not in (np.uint8, np.uint16):
            pixels = _as_integers(pixels)
        make_folder(path.parent)
        with replacing(path) as draft:
            colours = "rgb" if pixels.ndim == 3 else "minisblack"
            tifffile.imwrite(
                draft, pixels, photometric=colours, tile=(256, 256), compression="zlib"
            )
        return path


def source_of(viewer: Viewer, layer: Image) -> ImageSource:
    """Of a stack that no file holds, the plane that is shown."""
    if set(viewer.dims.displayed[-2:]) != {viewer.dims.ndim - 2, viewer.dims.ndim - 1}:
        raise ConcordError("The image is shown from its side. Roll its axes back, and try again.")
    file = Path(layer.source.path) if layer.source.path else None
    paths = layer.metadata.get(DROPPED) or ((file,) if file and is_image(file) else ())
    data, shape = layer.data[0] if layer.multiscale else layer.data, layer.level_shapes[0]
    if layer.ndim > 2:
        place = np.round(layer.world_to_data(viewer.dims.point)[:-2])
        data = _Plane(
            data, tuple(place.clip(0, np.subtract(shape[: len(place)], 1)).astype(int).tolist())
        )
    mpp_y, mpp_x = np.abs(layer.scale[-2:]) * (um_per_unit(layer) or 0)
    is_sized = _is_believed(mpp_x) and math.isclose(mpp_x, mpp_y, rel_tol=_SAME_MPP)
    size = int(shape[layer.ndim - 1]), int(shape[layer.ndim - 2])
    return ImageSource(layer.name, tuple(paths), data, size, float(mpp_x) if is_sized else None)


def lay_over_tissue(viewer: Viewer, image: Image, mpp: tuple[float, float]) -> None:
    """Scale the layers that are in pixels, the image among them, to the µm of its study.

    Otherwise they would no longer lie on the tissue, and napari would drop the scale bar's unit.
    """
    if um_per_unit(image) is None:
        factor, zero = np.divide(mpp[::-1], image.scale[-2:]), np.array(image.translate[-2:])
        for layer in [each for each in viewer.layers if um_per_unit(each) is None]:
            layer.scale = (*layer.scale[:-2], *(layer.scale[-2:] * factor))
            layer.translate = (*layer.translate[:-2], *((layer.translate[-2:] - zero) * factor))
            layer.units = (*layer.units[:-2], "µm", "µm")


@dataclass(frozen=True)
class _Plane:
    """A plane of a lazy stack, which is read only if it is needed."""

    stack: np.ndarray
    place: tuple[int, ...]

    def __array__(self, dtype: None = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(self.stack[self.place])


def _is_believed(mpp: float) -> bool:
    return bool(MIN_MPP <= mpp <= MAX_MPP)


def _as_integers(pixels: np.ndarray) -> np.ndarray:
    """Colours as napari reads them, from 0 to 1 or to 255; one channel over its own range."""
    values = np.nan_to_num(pixels.astype(np.float32), posinf=0, neginf=0)
    if values.ndim == 3 and values.max() <= 255:
        return np.rint(values.clip(0) * (255 if values.max() <= 1 else 1)).astype(np.uint8)
    return np.rint((values - values.min()) / (np.ptp(values) or 1) * 65535).astype(np.uint16)
