"""Names that users give to raters, classes and patches."""

import unicodedata
from collections.abc import Iterable

from napari_concord.model.errors import ConcordError
from napari_concord.model.words import listed

MAX_NAME_LENGTH = 500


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


def folded(name: str) -> str:
    """What two spellings of one name share. macOS stores accents decomposed, Windows composed."""
    return " ".join(unicodedata.normalize("NFC", name).split()).casefold()


def unknown_name(name: str, what: str, known: Iterable[str]) -> ConcordError:
    return ConcordError(f"The study has no {what} '{name}'. It has: {listed(known) or 'none'}.")
