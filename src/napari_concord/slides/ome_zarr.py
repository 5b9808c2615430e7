"""OME-Zarr 0.4 and 0.5 folders."""

import math
from functools import cached_property
from pathlib import Path
from typing import Any, cast

import numpy as np
import zarr

from napari_concord.model.errors import ConcordError
from napari_concord.slides import channels
from napari_concord.slides.channels import Channels, Intensities
from napari_concord.slides.colour import WHITE, Rgb, to_rgb, white_level
from napari_concord.slides.pixel_size import Mpp, in_um
from napari_concord.slides.slide import Slide, check_piece, middle, pyramid, unshown_of
from napari_concord.slides.stacks import planes_to_read, projected


class ZarrSlide(Slide):
    """The first image in the folder, at its first time point."""

    def __init__(self, path: Path, plane: str | None) -> None:
        self.path = path
        group, image = _first_image(path)
        self._axes = [str(axis["name"]).lower() for axis in image["axes"]]
        self._arrays = [cast(zarr.Array, group[each["path"]]) for each in image["datasets"]]
        x, y = self._axes.index("x"), self._axes.index("y")
        for array in self._arrays:
            check_piece(array.chunks[x], array.chunks[y], path, "Save it in smaller chunks.")
        self.levels = pyramid([(a.shape[x], a.shape[y], a.chunks[x]) for a in self._arrays])
        self.mpp = _mpp(image, x, y)
        kinds = [axis.get("type") for axis in image["axes"]]
        if "channel" in kinds:
            self._axes[kinds.index("channel")] = "c"
        sizes = dict(zip(self._axes, self._arrays[0].shape, strict=True))
        planes = math.prod(size for axis, size in sizes.items() if axis not in ("x", "y", "c"))
        self._plane, self.planes = plane, sizes.get("z", 1)
        self._chosen = planes_to_read(plane, self.planes, 0, path)
        self.unshown = unshown_of(sizes.get("c", 1), planes // (self.planes if plane else 1))
        found = _channels(group, sizes.get("c", 1))
        is_plain = self._arrays[0].dtype == np.uint8 and channels.is_plain_colour(found)
        self.channels = () if is_plain else found

    def close(self) -> None:
        """No file stays open between reads."""

    @property
    def step(self) -> float:
        return 0.0 if self._arrays[0].dtype.kind == "f" else 1 / self._white

    def _samples(
        self, which: slice, x: int, y: int, width: int, height: int, level: int
    ) -> np.ndarray:
        self.path.stat()  # zarr would take a vanished folder for one with no chunks written
        array = self._arrays[level]
        wanted = {"y": slice(y, y + height), "x": slice(x, x + width), "c": which}
        kept = [axis for axis in self._axes if axis in wanted]
        order = [kept.index(axis) for axis in wanted if axis in kept]
        # A coarse level may have fewer planes too.
        depth = array.shape[self._axes.index("z")] if "z" in self._axes else 1
        places = (wanted | {"z": z} for z in {z * depth // self.planes for z in self._chosen})
        layers = (np.asarray(array[tuple(at.get(axis, 0) for axis in self._axes)]) for at in places)
        return np.atleast_3d(projected(layers, self._plane).transpose(order))

    @cached_property
    def _white(self) -> float:
        if self._arrays[0].dtype == np.uint8:
            return WHITE
        place, each = middle(self.levels[-1]), range(len(self.channels))
        return max(white_level(self._samples(slice(c, c + 1), *place, level=-1)) for c in each)

    def _read_inside(self, x: int, y: int, width: int, height: int, level: int) -> Rgb:
        if self.channels and not channels.is_plain_colour(self.channels):
            return self._mixed(x, y, width, height, level)
        return to_rgb(self._samples(slice(3), x, y, width, height, level), self._white)

    def _read_channel(
        self, channel: int, x: int, y: int, width: int, height: int, level: int
    ) -> Intensities:
        samples = self._samples(slice(channel, channel + 1), x, y, width, height, level)
        return channels.intensities(samples[..., 0], self._white)


def _channels(group: zarr.Group, count: int) -> Channels:
    attributes: dict[str, Any] = dict(group.attrs)
    shown = attributes.get("ome", attributes).get("omero")
    listed = shown.get("channels") if isinstance(shown, dict) else None
    stated = [each if isinstance(each, dict) else {} for each in listed or ()]
    return channels.channels_of(count, [(each.get("label"), each.get("color")) for each in stated])


def _first_image(path: Path) -> tuple[zarr.Group, dict[str, Any]]:
    root = zarr.open_group(path, mode="r")
    for group in root, root.get("0"):  # bioformats2raw puts each image one folder down
        if isinstance(group, zarr.Group):
            attributes: dict[str, Any] = dict(group.attrs)
            for image in attributes.get("ome", attributes).get("multiscales", ()):
                if all(isinstance(axis, dict) for axis in image.get("axes", [None])):
                    return group, image
    raise ConcordError(f"{path} holds no OME-Zarr image of version 0.4 or 0.5. Convert it to one.")


def _mpp(image: dict[str, Any], x: int, y: int) -> Mpp:
    """The finest level's scale, times any scale that applies to all levels."""
    scales = [
        step["scale"]
        for owner in (image["datasets"][0], image)
        for step in owner.get("coordinateTransformations", ())
        if "scale" in step
    ]
    if not scales:
        return None
    scale = np.prod(scales, axis=0)
    return in_um(scale[x], scale[y], image["axes"][x].get("unit"), image["axes"][y].get("unit"))
