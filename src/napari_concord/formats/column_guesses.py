"""What a table's own headers probably mean. The user confirms it: no guess is ever applied."""

import re
from collections import defaultdict

from napari_concord.formats.tables import Head, header_key

# Rows and columns are not among these: which of them is x is for the user to say.
_WORDS = {
    "x": {"x"},
    "y": {"y"},
    "class": {"class", "classification", "label", "type", "category", "phenotype", "counter"},
    "rater": {"rater", "observer", "annotator", "reader", "expert", "pathologist", "user"},
    "image": {"image", "img", "slide", "wsi", "file", "filename"},
}
_UNITS = {"µm": "um", "um": "um", "micron": "um", "microns": "um", "mm": "mm"}


def guessed_columns(head: Head) -> dict[str, str]:
    """For each role, the one header that speaks of it."""
    guesses = {}
    for role, words in _WORDS.items():
        exact = [name for name in head.names if header_key(name) == role]
        if len(fitting := exact or [name for name in head.names if words & _words(name)]) == 1:
            guesses[role] = fitting[0].strip()
    if "rater" not in guesses and (votes := _numbered_votes(head)):
        guesses["votes"] = votes
    return guesses


def stated_units(name: str) -> str | None:
    """As in "Centroid X (µm)"."""
    return next((_UNITS[word] for word in _words(name) if word in _UNITS), None)


def _words(name: str) -> set[str]:
    return set(re.findall(r"[^\W\d_]+", header_key(re.sub("(?<=[a-z])(?=[A-Z])", " ", name))))


def _numbered_votes(head: Head) -> str | None:
    """A wildcard for columns of 0 and 1 such as "Observer 1" and "Observer 2"."""
    by_stem = defaultdict(list)
    for position, name in enumerate(head.names):
        cells = {row[position].strip() for row in head.rows if len(row) > position}
        if (stem := name.strip().rstrip("0123456789")) and cells <= {"0", "1", ""}:
            by_stem[stem].append(name)
    return next((f"{stem}*" for stem, names in by_stem.items() if len(names) > 1), None)
