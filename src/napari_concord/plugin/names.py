"""Raters' names as the window shows them, in sentences that the library wrote."""

import re

from napari_concord.model.words import with_aliases
from napari_concord.plugin.workspace import Workspace


def aliases_of(workspace: Workspace) -> dict[str, str]:
    """What stands for each rater's name; nothing unless names are masked."""
    raters = workspace.raters.values() if workspace.masked else ()
    return {each.name: workspace.rater_name(each.id) for each in raters}


def masked_text(workspace: Workspace, text: str) -> str:
    return with_aliases(text, aliases_of(workspace))


def natural_order(name: str) -> list[tuple[str, int]]:
    """A sort key that puts "Rater 2" before "Rater 10"."""
    parts = re.findall(r"(\D*)(\d{0,9})", name.casefold())
    return [(text, int(number or -1)) for text, number in parts]
