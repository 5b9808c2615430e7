"""What people are called when their names are masked."""

import hashlib
from collections.abc import Iterable

from napari_concord.model.entities import Kind, Rater


def people_aliases(study_uuid: str, raters: Iterable[Rater]) -> dict[str, str]:
    """Each person's alias by name: the same in the window and in what is exported."""
    people = [each for each in raters if each.kind == Kind.PERSON]
    # In a shuffled order, or the numbers would follow the list of names.
    people.sort(key=lambda each: hashlib.sha256(f"{study_uuid}{each.id}".encode()).digest())
    return {each.name: f"Rater {number}" for number, each in enumerate(people, 1)}
