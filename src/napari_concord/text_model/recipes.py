"""The two kinds of network. Each one's library is imported only when it is used."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from enum import StrEnum
from typing import Any

from napari_concord.model.errors import ConcordError
from napari_concord.text_model.network import Network
from napari_concord.text_model.tags import tag_names

DEFAULT_ENCODER = "distilbert/distilbert-base-uncased"


class TextRecipe(StrEnum):
    TRANSFORMER = "transformer"
    CNN = "cnn"


def new_network(
    recipe: TextRecipe, encoder: str, labels: Sequence[str], device: str, seed: int
) -> Network:
    if recipe is TextRecipe.CNN:
        with _importing():
            from napari_concord.text_model.convolutional import Convolutional

        return Convolutional(tag_names(labels), device, seed)
    with _importing():
        from napari_concord.text_model.transformer import pretrained

    return pretrained(encoder, tag_names(labels), device, seed)


def stored_network(
    recipe: TextRecipe, settings: dict[str, Any], labels: Sequence[str], device: str
) -> Network:
    """Without its weights. It needs no connection."""
    if recipe is TextRecipe.CNN:
        return new_network(recipe, "", labels, device, 0)
    with _importing():
        from napari_concord.text_model.transformer import rebuilt

    return rebuilt(settings, len(tag_names(labels)), device)


@contextmanager
def _importing() -> Iterator[None]:
    """One of the extra's libraries is often there by itself, or in an old release."""
    try:
        yield
    except ImportError as error:
        raise ConcordError(
            f"The 'text' extra is incomplete ({error}). In the napari-concord folder, run: "
            'pip install --upgrade ".[text]"'
        ) from error
