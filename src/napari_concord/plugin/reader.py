"""What napari calls when a study, a packet or a slide is dropped on it, or the sample is chosen."""

import atexit
from collections.abc import Callable
from pathlib import Path
from typing import Any

import napari
from napari.utils.notifications import show_warning

from napari_concord.model.errors import ConcordError
from napari_concord.model.units import checked_mpp
from napari_concord.slides import is_image, open_slide
from napari_concord.slides.multiscale import multiscale

SAMPLE_URI = "concord://sample"
"""The manifest's sample. napari wants layers from a sample, but lets a reader return none."""

LayerData = list[tuple[Any, ...]]
_NO_LAYERS: LayerData = [(None,)]


def slide_reader(path: str | list[str]) -> Callable[[str], LayerData] | None:
    return _read_slide if isinstance(path, str) and is_image(path) else None


def study_reader(path: str | list[str]) -> Callable[[str], LayerData] | None:
    return _open_study if isinstance(path, str) else None


def _read_slide(path: str) -> LayerData:
    """A lazy image, in µm if the file states a pixel size that can be believed."""
    slide = open_slide(path)
    if slide.unshown:
        show_warning(" ".join([f"{Path(path).name}:", *slide.unshown]))
    levels = multiscale(slide)
    options = {"name": Path(path).name, "rgb": True, "multiscale": len(levels) > 1}
    try:
        mpp_x, mpp_y = (checked_mpp(mpp, path) for mpp in slide.mpp or (None, None))
        options |= {"scale": (mpp_y, mpp_x), "units": ("µm", "µm")}
    except ConcordError:
        pass  # it stays in pixels, and whatever needs a size asks for one
    return [(levels if len(levels) > 1 else levels[0][:], options, "image")]


def _open_study(path: str) -> LayerData:
    # Imported late: napari loads this module for every dropped slide, with or without a window.
    from napari_concord.plugin.context import WindowContext
    from napari_concord.plugin.launch import open_window
    from napari_concord.plugin.opening import open_location
    from napari_concord.simulate.sample import copy_sample, scratch_folder

    viewer = napari.current_viewer()
    if viewer is None:
        raise ConcordError(f"{path} can only be opened in a napari window.")
    if path == SAMPLE_URI:
        folder = scratch_folder()
        atexit.register(folder.cleanup)
        open_window(copy_sample(Path(folder.name)), viewer=viewer)
    else:
        open_location(WindowContext.of(viewer), path)
    return _NO_LAYERS
