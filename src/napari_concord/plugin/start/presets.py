"""The presets as a newcomer reads them."""

import re

from napari_concord.model import indices
from napari_concord.model.errors import ConcordError
from napari_concord.store.creating import PRESETS

PRESET_TITLES = {
    "lymphocyte-density": "Cell types in H&E",
    "ki-67": "Ki-67",
    "mitotic-count": "Mitotic count",
}
"""Those that bring an index with them."""


def described(preset: str) -> str:
    names = ", ".join(each.name for each in PRESETS[preset][0])
    index = indices.PRESETS[preset].index
    return f"{names}  →  {index.name} {'in ' * (index.unit == '%')}{index.unit}"


def typed_classes(text: str) -> list[str]:
    if names := [name for name in re.split("[,;]", text) if name.strip()]:
        return names
    raise ConcordError("Type the names of the classes, with commas between.")
