"""Names that users give to raters, classes and patches."""

import re
import unicodedata
from collections.abc import Iterable

from napari_concord.model.errors import ConcordError
from napari_concord.model.words import listed

MAX_NAME_LENGTH = 500
# Soft hyphen, zero-width spaces, direction marks and byte-order mark. The joiners spell words.
_INVISIBLE = re.compile("[\u00ad\u200b\u200e\u200f\u202a-\u202e\u2060\u2066-\u2069\ufeff]")


def checked_name(name: str, what: str) -> str:
    """One line of text, without padding."""
    name = name.strip()
    if not name:
        raise ConcordError(f"A {what} needs a name.")
    if len(name) > MAX_NAME_LENGTH or any(unicodedata.category(c) in ("Cc", "Cs") for c in name):
        raise ConcordError(
            f"The {what} name {name[:40]!r} must be one line of at most "
            f"{MAX_NAME_LENGTH} characters."
        )
    return name


def visible(text: str) -> str:
    """With accents composed, and without the marks that text picks up unseen when it is pasted."""
    return text if text.isascii() else unicodedata.normalize("NFC", _INVISIBLE.sub("", text))


def folded(name: str) -> str:
    """What two spellings of one name share. macOS stores accents decomposed, Windows composed."""
    return " ".join(visible(name).split()).casefold()


def unknown_name(name: str, what: str, known: Iterable[str]) -> ConcordError:
    return ConcordError(f"The study has no {what} '{name}'. It has: {listed(known) or 'none'}.")
