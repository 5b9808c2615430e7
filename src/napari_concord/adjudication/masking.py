"""Hiding raters' names in what people typed."""

import re
from collections.abc import Mapping


def masked(text: str, aliases: Mapping[str, str]) -> str:
    """Replace each true name that stands as a word, in any letter case, by its alias."""
    names = sorted((name for name in aliases if aliases[name] != name), key=len, reverse=True)
    if not names:
        return text
    pattern = "|".join(f"({re.escape(name)})" for name in names)
    return re.sub(
        rf"(?<!\w)(?:{pattern})(?!\w)",
        lambda found: aliases[names[(found.lastindex or 1) - 1]],
        text,
        flags=re.IGNORECASE,
    )
