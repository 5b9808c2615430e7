"""Counts and names as they read in a message."""

import re
from collections.abc import Iterable, Mapping

from napari_concord.model.messages import Message


def counted(count: int, one: str, many: str = "") -> str:
    """As in "1 patch" and "1,200 patches"."""
    plural = many or one + ("es" if one.endswith(("ch", "ss")) else "s")
    return f"{count:,} {one if count == 1 else plural}"


def listed(names: Iterable[object], most: int = 8) -> str:
    """Quote names for a message, cutting a long list short."""
    quoted = [f"'{name}'" for name in names]
    rest = f" and {len(quoted) - most:,} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + rest


def with_aliases(message: str, aliases: Mapping[str, str]) -> str:
    """Replace each name in a message. Messages always put a name in single quotes."""
    if not aliases:
        return message
    if isinstance(message, Message):
        parts = (with_aliases(p, aliases) if isinstance(p, str) else p for p in message.parts)
        return Message.joined("", parts)
    longest_first = "|".join(map(re.escape, sorted(aliases, key=len, reverse=True)))
    return re.sub(f"'({longest_first})'", lambda found: f"'{aliases[found[1]]}'", message)
