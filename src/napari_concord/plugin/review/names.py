"""Raters' names as the window shows them, in sentences that the library wrote."""

import re

from napari_concord.plugin.workspace import Workspace


def masked_text(workspace: Workspace, text: str) -> str:
    """Mask each name in a notice. Notices always put a name in single quotes."""
    if not (workspace.masked and workspace.raters):
        return text
    names = sorted((each.name for each in workspace.raters.values()), key=len, reverse=True)
    quoted = f"'({'|'.join(map(re.escape, names))})'"
    return re.sub(quoted, lambda found: f"'{workspace.rater_name(found[1])}'", text)


def natural_order(name: str) -> list[tuple[str, int]]:
    """A sort key that puts "Rater 2" before "Rater 10"."""
    parts = re.findall(r"(\D*)(\d{0,9})", name.casefold())
    return [(text, int(number or -1)) for text, number in parts]
