"""Free text that a study keeps with a decision."""

import unicodedata

from napari_concord.model.errors import ConcordError

MAX_NOTE_LENGTH = 2000


def checked_note(text: str, what: str, *, required: bool = True) -> str:
    """Without padding. `what` is such as "reason"."""
    text = text.replace("\r\n", "\n").strip()
    if required and not text:
        raise ConcordError(f"Give a {what}.")
    if len(text) > MAX_NOTE_LENGTH:
        raise ConcordError(f"A {what} has at most {MAX_NOTE_LENGTH:,} characters.")
    if any(unicodedata.category(c) in ("Cc", "Cs") and c not in "\n\t" for c in text):
        raise ConcordError(f"The {what} holds characters that are not text. Type it again.")
    return text
