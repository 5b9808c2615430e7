"""Counts and names as they read in a message."""

import re
from collections.abc import Iterable, Mapping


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
    longest_first = "|".join(map(re.escape, sorted(aliases, key=len, reverse=True)))
    return re.sub(f"'({longest_first})'", lambda found: f"'{aliases[found[1]]}'", message)
