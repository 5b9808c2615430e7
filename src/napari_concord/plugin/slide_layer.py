"""A slide as image layers of napari's own, outside any study."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from napari_concord.formats import ReadOptions
from napari_concord.formats.source import Source
from napari_concord.formats.tools import masks
from napari_concord.model.errors import ConcordError
from napari_concord.model.units import checked_mpp
from napari_concord.slides.channel_layers import channel_layers
from napari_concord.slides.channels import is_plain_colour
from napari_concord.slides.multiscale import multiscale
from napari_concord.slides.opening import is_dicom_annotations
from napari_concord.slides.slide import Slide


def holds_points(path: Path) -> bool:
    """Whether a file that is named like an image is a mask, or a DICOM slide's annotations."""
    if not path.is_file():
        return False
    source = Source(path, ReadOptions())
    return is_dicom_annotations(path) or (masks.recognises(source) and masks.is_small_mask(source))


def layers_of(slide: Slide) -> list[tuple[Any, dict[str, Any]]]:
    """Lazy data and options: of one colour layer, or of one for each channel of fluorescence.

    They are in µm if the file states a believable pixel size.
    """
    try:
        mpp_x, mpp_y = (checked_mpp(mpp, slide.path) for mpp in slide.mpp or (None, None))
        placed = {"scale": (mpp_y, mpp_x), "units": ("µm", "µm")}
    except ConcordError:
        placed = {}  # it stays in pixels, and whatever needs a size asks for one
    if not slide.channels or is_plain_colour(slide.channels):
        return [_layer(multiscale(slide), name=Path(slide.path).name, rgb=True, **placed)]
    return [
        _layer(
            each.levels,
            name=each.channel.name,
            blending="additive",
            colormap={"colors": ["black", each.channel.colour], "name": each.channel.colour},
            contrast_limits=each.limits,
            visible=each.visible,
            **placed,
        )
        for each in channel_layers(slide)
    ]


def _layer(levels: Sequence[Any], **options: Any) -> tuple[Any, dict[str, Any]]:
    is_pyramid = len(levels) > 1
    return list(levels) if is_pyramid else levels[0][:], options | {"multiscale": is_pyramid}
