"""Telling when an image is unlike those that a model learned from. It needs no torch.

An appearance is a few numbers for the stain, the background and the focus. They say nothing of the
organ, so another tissue in a familiar stain passes.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, product

import numpy as np
from numpy.typing import NDArray

from napari_concord.detector.model_info import ModelInfo
from napari_concord.detector.regions import Region
from napari_concord.model.messages import Message, Remedy
from napari_concord.slides.colour import Rgb

Appearance = tuple[float, ...]
"""Red's and green's share of the absorbance in pale and in dark tissue, light, and sharpness."""

_COLOUR, _LIGHT, _SHARPNESS = slice(0, 4), 4, 5
# How far an image may lie from the nearest one that was learned from. Hospitals' H&E differs most
# in red, and eosin shows as green in pale tissue.
_COLOUR_TOLERANCE = np.array([0.12, 0.07, 0.12, 0.12])
_LIGHT_TOLERANCE = 0.25
_LEAST_SHARPNESS = 0.7  # as a share of that of the softest image that was learned from
_COARSE = 1.5  # times the model's pixel size

_WINDOW_PX = 256
_WINDOWS, _WINDOWS_TRIED = 4, 15  # the latter along each axis
_TISSUE_ABSORBANCE = 0.15  # over the three channels, beyond the window's own background
_NO_GLASS = 4.5  # an absorbance that only stain, or a dark field, reaches
_LEAST_TISSUE = 0.05
MOST_KEPT = 100


def appearance_of(region: Region, mpp: float) -> Appearance | None:
    """From a few windows at the model's pixel size. None for bare glass."""
    found = list(islice(filter(None, map(_measured, _windows(region, mpp))), _WINDOWS))
    return tuple(np.median(found, axis=0).round(3).tolist()) if found else None


def appearances_of(regions: Iterable[Region], mpp: float) -> list[Appearance]:
    return [found for region in regions if (found := appearance_of(region, mpp))]


def difference(info: ModelInfo, region: Region) -> str | None:
    """How a region is unlike what the model learned from, if it is and the model can tell."""
    if not info.appearances or not (own := appearance_of(region, info.mpp)):
        return None
    known = np.array(info.appearances)
    if own[_LIGHT] < known[:, _LIGHT].min() - _LIGHT_TOLERANCE:
        return "a dark background, as in fluorescence"
    if (np.abs(known - own)[:, _COLOUR] > _COLOUR_TOLERANCE).any(axis=1).all():
        return "other colours, as from another stain"
    if own[_SHARPNESS] < _LEAST_SHARPNESS * known[:, _SHARPNESS].min():
        coarse = min(region.mpp_x, region.mpp_y) > _COARSE * info.mpp
        return f"pixels of {region.mpp_x:g} µm, and not {info.mpp:g}" if coarse else "blur"
    return None


def warning(subject: str, how: str, info: ModelInfo | None = None) -> Message:
    """`subject` ends in its verb, as in "This patch is"."""
    tissue = f" ({info.recipe['tissue']})" if info and "tissue" in info.recipe else ""
    return Message(
        f"{subject} unlike what the model learned from{tissue}: {how}. Its points may be poor.",
        Remedy(
            "Correct a few patches in a study, and teach it with 'concord learn'.",
            "Correct this patch, and let the pre-fill learn from it.",
            "learn",
        ),
    )


def _windows(region: Region, mpp: float) -> Iterator[Rgb]:
    """Evenly spread, in a fixed random order."""
    scale = mpp / np.array([region.mpp_x, region.mpp_y])
    extent = np.array(region.box[2:])
    span = np.minimum(extent, _WINDOW_PX * scale)
    width, height = np.maximum(np.rint(span / scale), 1).astype(int).tolist()
    steps = np.clip(np.rint(extent / span), 1, _WINDOWS_TRIED).astype(int)
    starts: Sequence[NDArray] = [
        np.linspace(0, extent[axis] - span[axis], steps[axis]).astype(int) + region.box[axis]
        for axis in (0, 1)
    ]
    for x, y in np.random.default_rng(0).permutation(list(product(*starts))).tolist():
        yield region.slide().read_scaled(x, y, span[0], span[1], (width, height))


def _measured(rgb: Rgb) -> Appearance | None:
    from scipy.ndimage import gaussian_filter  # slow to import, and every study loads this file

    light = (rgb.astype(np.float32) + 1) / 256
    absorbance = -np.log(light[::2, ::2].reshape(-1, 3))
    total = absorbance.sum(axis=1)
    is_tissue = total > np.quantile(total, 0.02) + _TISSUE_ABSORBANCE
    is_tissue |= total > _NO_GLASS
    if is_tissue.mean() < _LEAST_TISSUE:
        return None
    tissue = absorbance[is_tissue][np.argsort(total[is_tissue])]
    pale, dark = tissue[: len(tissue) // 2 + 1], tissue[-(len(tissue) // 10 + 1) :]
    shares = [own.sum(axis=0)[:2] / own.sum() for own in (pale, dark)]
    grey = light.mean(axis=2)
    fine, coarse = gaussian_filter(grey, 1.0), gaussian_filter(grey, 3.0)
    sharpness = np.abs(grey - fine).mean() / max(np.abs(fine - coarse).mean(), 1e-6)
    return (*np.concatenate(shares).tolist(), float(np.quantile(grey, 0.75)), float(sharpness))
