"""Running a network on tiles, as fast as the device allows."""

import copy
from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from napari_concord.detector.devices import fast_dtype
from napari_concord.detector.network import ENCODER_STRIDE_PX, fold_batch_norms, normalised
from napari_concord.detector.peaks import find_peaks
from napari_concord.detector.quantised import has_int8, quantise
from napari_concord.detector.recipes import Architecture
from napari_concord.model.errors import ConcordError
from napari_concord.model.messages import Remedy
from napari_concord.slides.colour import Rgb

_BATCH = {"cuda": 16, "mps": 4, "cpu": 1}
# (transposed, flipped axes), in an order whose first two, or four, balance each other.
_VIEWS = (
    (False, ()),
    (True, (2, 3)),
    (False, (2,)),
    (True, (2,)),
    (False, (2, 3)),
    (True, ()),
    (False, (3,)),
    (True, (3,)),
)


class Predictor:
    """`eager` runs the network as it was trained, in float32: the yardstick for the fast path."""

    def __init__(
        self,
        network: nn.Module,
        architecture: Architecture,
        device: torch.device,
        eager: bool = False,
    ) -> None:
        self.architecture, self.device = architecture, device
        self.batch = _BATCH[device.type]
        self._trained, self._eager = network, eager
        self._layout = torch.contiguous_format if eager else torch.channels_last
        self._prepare(torch.float32 if eager else fast_dtype(device))
        if not eager and device.type == "cpu" and self._dtype == torch.float32 and has_int8():
            quantise(self._network)
            self.precision = "int8"

    def _prepare(self, dtype: torch.dtype) -> None:
        self._dtype, self.precision = dtype, str(dtype).removeprefix("torch.")
        self._network: nn.Module = copy.deepcopy(self._trained).eval()
        if not self._eager:
            fold_batch_norms(self._network)
        self._network.to(self.device, dtype, memory_format=self._layout)  # type: ignore[call-overload]

    def peaks(self, tiles: Sequence[Rgb], floor: float) -> list[NDArray[np.float32]]:
        """For tiles of one size, rows of x, y and a likelihood per class."""
        found: list[NDArray[np.float32]] = []
        while batch := tiles[len(found) : len(found) + self.batch]:
            try:
                found += self._batch_peaks(batch, floor)
            except RuntimeError as error:
                # MPS raises a plain RuntimeError where CUDA has a class of its own.
                if "out of memory" not in str(error):
                    raise
                if len(batch) == 1:
                    raise ConcordError(
                        f"The device '{self.device}' has too little free memory for one tile. "
                        "Close other programs that use it.",
                        Remedy("Or pass --device cpu.", "", "device"),
                    ) from error
                self.batch = len(batch) // 2
        return found

    @torch.inference_mode()
    def _batch_peaks(self, tiles: Sequence[Rgb], floor: float) -> list[NDArray[np.float32]]:
        rgb = torch.stack([torch.from_numpy(tile).to(self.device) for tile in tiles])
        height, width = rgb.shape[1:3]
        images = normalised(rgb.permute(0, 3, 1, 2).float().div_(255)).to(self._dtype)
        padding = (0, -width % ENCODER_STRIDE_PX, 0, -height % ENCODER_STRIDE_PX)
        images = functional.pad(images, padding)
        views = _VIEWS[: self.architecture.views]
        likelihood = torch.stack([self._likelihood(images, *view) for view in views]).mean(dim=0)
        if not likelihood.sum().isfinite():
            return self._after_overflow(tiles, floor)
        stride = self.architecture.stride_px
        likelihood = likelihood[..., : -(-height // stride), : -(-width // stride)]
        rows = find_peaks(likelihood, self.architecture, floor).cpu().numpy()
        return [rows[rows[:, 0] == index, 1:] for index in range(len(tiles))]

    def _after_overflow(self, tiles: Sequence[Rgb], floor: float) -> list[NDArray[np.float32]]:
        """NaN has no peaks, and would pass for tissue with no cells."""
        if self._dtype != torch.float16:
            raise ConcordError(
                "The model gives values that are not numbers, so its weights are unsound. Choose "
                "another model, or train it again."
            )
        self._prepare(torch.float32)
        return self._batch_peaks(tiles, floor)

    def _likelihood(self, images: Tensor, transposed: bool, axes: tuple[int, ...]) -> Tensor:
        images = images.mT if transposed else images
        images = images.flip(axes) if axes else images
        logits = self._network(images.contiguous(memory_format=self._layout))
        maps = logits.float().contiguous().softmax(dim=1)[:, 1:]
        maps = maps.flip(axes) if axes else maps
        return maps.mT if transposed else maps
