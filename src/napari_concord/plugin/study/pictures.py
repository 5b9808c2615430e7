"""The images that are open in a viewer, on which a file's points are laid."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import napari
import numpy as np
from napari.layers import Image, Points

from napari_concord.formats import ImageInfo
from napari_concord.model.units import MAX_MPP, MIN_MPP
from napari_concord.plugin.canvas.placement import um_per_unit
from napari_concord.slides import is_image, open_slide
from napari_concord.store.image_names import ImageNames

if TYPE_CHECKING:
    from napari_concord.plugin.context import WindowContext

_PLACEMENT = ("scale", "translate", "rotate", "shear", "affine", "units")


def placement_of(state: Mapping[str, Any]) -> dict[str, Any]:
    return {key: state[key] for key in _PLACEMENT if key in state}


@dataclass(frozen=True)
class Picture:
    """`placement` holds the options that put a layer in this image's pixels."""

    name: str
    info: ImageInfo
    placement: Mapping[str, Any]

    @classmethod
    def sized(cls, name: str, info: ImageInfo) -> "Picture":
        """At the world's origin, and in µm if the pixel size is known."""
        in_um = {"scale": (info.mpp_y, info.mpp_x), "units": ("µm", "µm")}
        return cls(name, info, in_um if info.mpp_x else {})

    @classmethod
    def of_layer(cls, state: Mapping[str, Any], path: str | None = None) -> "Picture":
        """From a flat layer's state. Only its file knows where the scanned area starts."""
        placement = placement_of(state)
        grid = Points(ndim=2, **placement)
        mpp_y, mpp_x = np.abs(grid.scale) * (um_per_unit(grid) or np.nan)
        info = ImageInfo()
        if path and is_image(path) and Path(path).exists():
            with open_slide(path) as slide:
                info = ImageInfo(
                    slide.width, slide.height, None, None, slide.bounds_offset, Path(path)
                )
        if MIN_MPP <= mpp_x <= MAX_MPP:
            info = info._replace(mpp_x=float(mpp_x), mpp_y=float(mpp_y))
        return cls(Path(path).name if path else state["name"], info, placement)

    def is_called(self, name: str) -> bool:
        """With or without its folder and suffix."""
        ours, theirs = (Path(each.replace("\\", "/").casefold()) for each in (self.name, name))
        return ours.name == theirs.name or ours.stem == theirs.name or ours.name == theirs.stem


def current_context() -> "WindowContext | None":
    """That of the window in use, if it has a study open."""
    if (viewer := napari.current_viewer()) is None:
        return None
    # Imported late: napari reads and writes with no window too, and then Qt may be absent.
    from napari_concord.plugin.context import WindowContext
    from napari_concord.plugin.napari_private import main_window

    context = main_window(viewer).findChild(WindowContext)
    return context if context and context.workspace.study else None


def shown_picture(context: "WindowContext") -> Picture | None:
    """The image of the study's shown patch. An annotator is told neither its name nor its place."""
    patch = context.workspace.patch
    if patch is None or not context.workspace.is_lead:
        return None
    image = patch.image
    return Picture.sized(
        image.name, ImageNames([image]).info(image.path or image.name) or ImageInfo()
    )


def open_pictures(only: str | None = None) -> list[Picture]:
    """The flat images of the window in use, the topmost first; or the layer named `only`."""
    viewer, context = napari.current_viewer(), current_context()
    pictures = [
        Picture.of_layer(layer.as_layer_data_tuple()[1], layer.source.path)
        for layer in reversed(viewer.layers if viewer else [])
        if isinstance(layer, Image) and layer.ndim == 2 and only in (None, layer.name)
        if not (context and context.canvas.owns(layer))
    ]
    shown = shown_picture(context) if context else None
    return [*pictures, shown] if shown else pictures
