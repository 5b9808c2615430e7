"""What to build and how to train it. Lengths in `px` are at the model's own pixel size."""

from dataclasses import dataclass, field
from typing import Literal

from napari_concord.model.errors import ConcordError
from napari_concord.model.words import listed


@dataclass(frozen=True)
class Architecture:
    """A DeepLabv3+ network, and how its likelihood map becomes points."""

    encoder: str = "tu-resnet18"
    encoder_depth: int = 4
    decoder_channels: int = 96
    atrous_rates: tuple[int, ...] = (1, 2, 3)
    context_px: int = 144  # the reach of the decoder's pooling; 0 pools over the whole tile
    stride_px: int = 2  # the size of a pixel of the likelihood map: 2 or 4
    smoothing_px: float = 1.0
    spacing_px: int = 6  # a peak is the highest value within this reach
    views: int = 4  # how many flips of a tile are averaged, up to 8
    tile_px: int = 1024
    margin_px: int = 64  # context around the part of a tile that counts


@dataclass(frozen=True)
class Recipe:
    name: str = "default"
    architecture: Architecture = field(default_factory=Architecture)
    mpp: float | None = 0.5  # None keeps the training images' own pixel size
    steps: int = 12_000
    batch: int = 8
    crop_px: int = 128
    loss: Literal["centres", "dice"] = "centres"
    radius_px: float = 3.0  # a Gaussian's deviation for "centres", a disk's radius for "dice"
    learning_rate: float = 2e-3
    weight_decay: float = 0.05
    cosine: bool = True
    averaging: float = 0.995  # the decay of the weights' moving average; 0 keeps the last weights
    balance: float = 0.5  # 0 leaves classes as frequent as they are, 1 evens them out
    stain: float = 1.3  # the strength of the colour augmentation


PAPER = Recipe(
    name="paper",
    architecture=Architecture(
        encoder_depth=5,
        decoder_channels=256,
        atrous_rates=(12, 24, 36),
        context_px=0,
        stride_px=4,
        smoothing_px=3.0,
        spacing_px=4,
        views=1,
    ),
    mpp=None,
    loss="dice",
    radius_px=5.0,
    learning_rate=1e-4,
    weight_decay=0.0,
    cosine=False,
    averaging=0.0,
    balance=0.0,
)

RECIPES = {recipe.name: recipe for recipe in (Recipe(), PAPER)}


def named_recipe(name: str) -> Recipe:
    if name.lower() not in RECIPES:
        raise ConcordError(f"There is no recipe '{name}'. Choose from {listed(RECIPES)}.")
    return RECIPES[name.lower()]
