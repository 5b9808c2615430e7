"""The two kinds of network. Each one's library is imported only when it is used."""

from collections.abc import Sequence
from enum import StrEnum
from typing import Any

from napari_concord.text_model.network import Network
from napari_concord.text_model.tags import tag_names

DEFAULT_ENCODER = "distilbert/distilbert-base-uncased"


class Recipe(StrEnum):
    TRANSFORMER = "transformer"
    CNN = "cnn"


def new_network(
    recipe: Recipe, encoder: str, labels: Sequence[str], device: str, seed: int
) -> Network:
    if recipe is Recipe.CNN:
        from napari_concord.text_model.convolutional import Convolutional

        return Convolutional(tag_names(labels), device, seed)
    from napari_concord.text_model.transformer import pretrained

    return pretrained(encoder, tag_names(labels), device, seed)


def stored_network(
    recipe: Recipe, settings: dict[str, Any], labels: Sequence[str], device: str
) -> Network:
    """Without its weights. It needs no connection."""
    if recipe is Recipe.CNN:
        return new_network(recipe, "", labels, device, 0)
    from napari_concord.text_model.transformer import rebuilt

    return rebuilt(settings, len(tag_names(labels)), device)
