"""A slide as an image layer of napari's own, outside any study."""

from pathlib import Path
from typing import Any

from napari_concord.formats import ReadOptions
from napari_concord.formats.source import Source
from napari_concord.formats.tools import masks
from napari_concord.model.errors import ConcordError
from napari_concord.model.units import checked_mpp
from napari_concord.slides.multiscale import multiscale
from napari_concord.slides.opening import is_dicom_annotations
from napari_concord.slides.slide import Slide


def holds_points(path: Path) -> bool:
    """Whether a file that is named like an image is a mask, or a DICOM slide's annotations."""
    if not path.is_file():
        return False
    source = Source(path, ReadOptions())
    return is_dicom_annotations(path) or (masks.recognises(source) and masks.is_small_mask(source))


def layer_of(slide: Slide) -> tuple[Any, dict[str, Any]]:
    """Its lazy data and its options. It is in µm if the file states a believable pixel size."""
    levels = multiscale(slide)
    options = {"name": Path(slide.path).name, "rgb": True, "multiscale": len(levels) > 1}
    try:
        mpp_x, mpp_y = (checked_mpp(mpp, slide.path) for mpp in slide.mpp or (None, None))
        options |= {"scale": (mpp_y, mpp_x), "units": ("µm", "µm")}
    except ConcordError:
        pass  # it stays in pixels, and whatever needs a size asks for one
    return levels if len(levels) > 1 else levels[0][:], options
