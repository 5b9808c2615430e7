"""What napari calls when a study, a packet or a slide is dropped on it, or the sample is chosen."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import napari
from napari.utils.notifications import show_warning

from napari_concord.model.errors import ConcordError
from napari_concord.plugin.slide_layer import holds_points, layers_of
from napari_concord.slides import is_image, open_slide

SAMPLE_URI = "concord://sample"
"""The manifest's sample. napari wants layers from a sample, but lets a reader return none."""

LayerData = list[tuple[Any, ...]]
_NO_LAYERS: LayerData = [(None,)]


def slide_reader(path: str | list[str]) -> Callable[[str], LayerData] | None:
    """napari asks readers in no fixed order, so this leaves points to the other reader itself."""
    is_slide = isinstance(path, str) and is_image(path) and not holds_points(Path(path))
    return _read_slide if is_slide else None


def study_reader(path: str | list[str]) -> Callable[[str], LayerData] | None:
    return _open_study if isinstance(path, str) else None


def _read_slide(path: str) -> LayerData:
    """A lazy image, with a button on it that starts a study."""
    slide = open_slide(path)
    if slide.unshown:
        show_warning(" ".join([f"{Path(path).name}:", *slide.unshown]))
    if isinstance(viewer := napari.current_viewer(), napari.Viewer):
        # Imported late: napari loads this module for every slide, with or without a window.
        from napari_concord.plugin.context import WindowContext
        from napari_concord.plugin.start.offer import ImageOffer

        ImageOffer.of(WindowContext.of(viewer)).want()
    return [(data, options, "image") for data, options in layers_of(slide)]


def _open_study(path: str) -> LayerData:
    from napari_concord.plugin.context import WindowContext
    from napari_concord.plugin.launch import open_sample
    from napari_concord.plugin.opening import open_location

    viewer = napari.current_viewer()
    if viewer is None:
        raise ConcordError(f"{path} can only be opened in a napari window.")
    if path == SAMPLE_URI:
        open_sample(WindowContext.of(viewer))
    else:
        open_location(WindowContext.of(viewer), path)
    return _NO_LAYERS
