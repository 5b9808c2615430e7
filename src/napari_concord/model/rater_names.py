"""What a rater's name suggests about who or what made the points."""

import re

from napari_concord.model.entities import Kind

_WORDS = {
    Kind.REFERENCE: {"truth", "groundtruth", "gt", "gold", "goldstandard", "reference", "ref"}
    | {"consensus", "adjudicated", "majority"},
    Kind.MODEL: {"model", "algorithm", "detector", "prediction", "predictions"},
}


def likely_kind(name: str) -> Kind:
    """Only a reason to ask: "Dr Gold" is a person."""
    words = set(re.findall(r"[^\W\d_]+", name.casefold()))
    return next((kind for kind, own in _WORDS.items() if own & words), Kind.PERSON)
