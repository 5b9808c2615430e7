"""Training batches: turned and scaled crops, which depend only on the seed and the step."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from torch import Tensor
from torch.utils.data import Dataset

from napari_concord.detector.network import normalised
from napari_concord.detector.recipes import Recipe
from napari_concord.detector.regions import Box, Example, Region
from napari_concord.detector.stain import restained

_ZOOM = 0.18  # the largest change of scale, as a logarithm
_STRETCH = 0.08
_ON_A_CELL = 0.7  # the share of crops that are placed around a cell


class Batch(NamedTuple):
    """The three maps, (n, h, w), have pixels of the recipe's target size."""

    images: Tensor
    distance_px: Tensor  # to the nearest cell
    labels: Tensor  # that cell's class
    on_patch: Tensor  # 0 where the crop hangs over the edge of the patch or of its counted area


class Order(NamedTuple):
    """What one batch is cut from. It can be sent to another process, as a study cannot."""

    sources: list[tuple[Region, NDArray[np.float64], NDArray[np.int64]]]
    random: np.random.Generator


class Crops:
    """Chooses the examples of each batch."""

    def __init__(
        self, examples: Sequence[Example], classes: int, recipe: Recipe, mpp: float
    ) -> None:
        self._examples, self._recipe = examples, recipe
        counts = np.array([np.bincount(e.points()[1], minlength=classes) for e in examples])
        self.class_counts = counts.sum(axis=0)
        # A few stray clicks in a rare class must not take over the batches.
        shares = np.maximum(self.class_counts / max(counts.sum(), 1), 0.01)
        self.class_weights = shares**-recipe.balance / (shares ** (1 - recipe.balance)).sum()
        appeal = np.sqrt(counts @ self.class_weights + 10)
        self._cumulative = np.cumsum(appeal / appeal.sum())
        self.cutter = Cutter(recipe, mpp, self.class_weights)

    def order(self, *seed: int) -> Order:
        random = np.random.default_rng(seed)
        chosen = np.searchsorted(self._cumulative[:-1], random.random(self._recipe.batch))
        examples = [self._examples[index] for index in chosen]
        return Order([(each.region, *each.points()) for each in examples], random)

    def batch(self, *seed: int) -> Batch:
        return self.cutter[self.order(*seed)]


class Cutter(Dataset[Batch]):
    """Reads and augments the crops of an order."""

    def __init__(self, recipe: Recipe, mpp: float, class_weights: NDArray[np.float64]) -> None:
        self._recipe, self._mpp, self._class_weights = recipe, mpp, class_weights

    def __getitem__(self, index: Order) -> Batch:
        sources, random = index
        crops = [self._crop(*source, random) for source in sources]
        rgba, counted, distance_px, labels = (
            torch.from_numpy(np.stack(maps)) for maps in zip(*crops, strict=True)
        )
        rgba = rgba.permute(0, 3, 1, 2)
        on_patch = rgba[:, 3:] == 255
        images = normalised(restained(rgba[:, :3], self._recipe.stain, random)) * on_patch
        step = self._target_px
        return Batch(
            images, distance_px, labels, (on_patch[:, 0, ::step, ::step] & counted).float()
        )

    @property
    def _target_px(self) -> int:
        return 1 if self._recipe.loss == "dice" else self._recipe.architecture.stride_px

    def _crop(
        self, region: Region, xy: NDArray, labels: NDArray, random: np.random.Generator
    ) -> tuple[NDArray, ...]:
        size = self._recipe.crop_px
        scale = self._mpp / np.array([region.mpp_x, region.mpp_y])
        to_image = scale[:, None] * _random_turn(random)
        centre = self._centre(region, xy, labels, size / 2 * scale, random)
        in_crop = (xy - centre) @ np.linalg.inv(to_image).T + (size - 1) / 2
        counted = np.ones((len(range(0, size, self._target_px)),) * 2, bool)
        if region.counted is not None:  # the pixels outside stay, as context
            grid = np.argwhere(counted)[:, ::-1] * self._target_px + (self._target_px - size) / 2
            counted = region.counts(grid @ to_image.T + centre).reshape(counted.shape)
        return (
            _warped(region, centre, to_image, size),
            counted,
            *_nearest_cell(in_crop, labels, size, self._target_px, 3 * self._recipe.radius_px),
        )

    def _centre(
        self,
        region: Region,
        xy: NDArray,
        labels: NDArray,
        half: NDArray,
        random: np.random.Generator,
    ) -> NDArray[np.float64]:
        corner, size = np.array(region.box[:2]), np.array(region.box[2:])
        if len(xy) and random.random() < _ON_A_CELL:
            weights = self._class_weights[labels]
            centre = random.choice(xy, p=weights / weights.sum()) + random.uniform(-half, half) / 2
        elif region.counted is not None and region.counted.shape:
            low, high = np.reshape(region.counted.shape.bounds, (2, 2)).clip(corner, corner + size)
            centre = random.uniform(low, high)
        else:
            centre = corner + random.random(2) * size
        inset = np.minimum(0.8 * half, size / 2)
        return np.clip(centre, corner + inset, corner + size - inset)


def _random_turn(random: np.random.Generator) -> NDArray[np.float64]:
    angle = random.uniform(0, 2 * math.pi)
    rotation = np.array([[math.cos(angle), -math.sin(angle)], [math.sin(angle), math.cos(angle)]])
    zoom = np.exp(random.uniform(-_ZOOM, _ZOOM) + random.uniform(-_STRETCH, _STRETCH, 2))
    return rotation * zoom * (random.choice([-1, 1]), 1)


def _warped(region: Region, centre: NDArray, to_image: NDArray, size: int) -> NDArray[np.uint8]:
    """RGBA, with an alpha of 0 off the patch."""
    reach = np.abs(to_image).sum(axis=1) * size / 2 + 2
    box = Box(*map(int, centre - reach), *map(int, 2 * reach + 1)).within(region.box)
    # An affine transform does not average, so a much finer image is reduced first.
    factor = max(int(np.linalg.norm(to_image, axis=1).min()), 1)
    window = Image.fromarray(region.slide().read(*box)).reduce(factor).convert("RGBX")
    offset = centre + 0.5 - box[:2] - to_image @ (size / 2, size / 2)
    matrix = np.column_stack([to_image, offset]) / factor
    return np.asarray(
        window.transform(
            (size, size), Image.Transform.AFFINE, matrix.ravel().tolist(), Image.Resampling.BILINEAR
        )
    )


def _nearest_cell(
    xy: NDArray, labels: NDArray, size: int, step: int, reach_px: float
) -> tuple[NDArray[np.float32], NDArray[np.int64]]:
    """For each target pixel, the distance to the nearest cell in reach, and that cell's class."""
    centres = np.arange(0, size, step) + (step - 1) / 2
    distance_px = np.full((len(centres),) * 2, np.inf, np.float32)
    nearest = np.zeros(distance_px.shape, np.int64)
    near = np.all((xy > -reach_px) & (xy < size + reach_px), axis=1)
    starts, stops = (np.searchsorted(centres, xy[near] + side * reach_px) for side in (-1, 1))
    for (x, y), label, start, stop in zip(xy[near], labels[near], starts, stops, strict=True):
        columns, rows = slice(start[0], stop[0]), slice(start[1], stop[1])
        to_cell = np.hypot(centres[columns] - x, centres[rows, None] - y)
        nearest[rows, columns][to_cell < distance_px[rows, columns]] = label
        np.minimum(distance_px[rows, columns], to_cell, out=distance_px[rows, columns])
    return distance_px, nearest
