"""Unsure marks and comments. They are edits that move no point, and their detail says the rest."""

import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Self

from napari_concord.model.errors import ConcordError

DOUBT = "doubt"  # the operation; its detail is {cells, unsure} or {cell, comment}
ON_PATCH = 0  # in place of a point's id
MAX_TEXT_LENGTH = 2_000
_MAX_ID = 2**63


@dataclass
class Doubts:
    """One reading's, by point id. Those of a removed point stay, since undo may bring it back."""

    unsure: set[int] = field(default_factory=set)
    comments: dict[int, str] = field(default_factory=dict)
    questions: dict[int, str] = field(default_factory=dict)  # the edit that last raised each

    @classmethod
    def after(cls, edits: Iterable[tuple[str, Mapping[str, Any]]]) -> Self:
        """From the uuid and detail of each such edit that is in force, oldest first."""
        doubts = cls()
        for uuid, detail in edits:
            if not is_sound(detail):
                continue
            if "cells" in detail and detail["unsure"]:
                doubts.unsure.update(detail["cells"])
                doubts.questions |= dict.fromkeys(detail["cells"], uuid)
            elif "cells" in detail:
                doubts.unsure.difference_update(detail["cells"])
            elif detail["comment"]:
                doubts.comments[detail["cell"]] = detail["comment"]
                doubts.questions[detail["cell"]] = uuid
            else:
                doubts.comments.pop(detail["cell"], None)
        return doubts

    @property
    def cells(self) -> set[int]:
        """Those that are unsure or have a comment, and `ON_PATCH` if the patch has one."""
        return self.unsure | self.comments.keys()


def checked_text(text: str, what: str) -> str:
    """A comment or an answer, without padding. It may have several lines."""
    text = "\n".join(text.strip().splitlines())
    if not is_storable(text):
        raise ConcordError(f"{what} must be plain text of at most {MAX_TEXT_LENGTH:,} characters.")
    return text


def is_storable(text: object) -> bool:
    return (
        isinstance(text, str)
        and len(text) <= MAX_TEXT_LENGTH
        and not any(unicodedata.category(c) in ("Cc", "Cs") and c not in "\n\t" for c in text)
    )


def is_sound(detail: Mapping[str, Any]) -> bool:
    """Whether an editor could have written it. Files and other logins can say anything."""
    if "cells" in detail:
        cells = detail["cells"]
        return (
            isinstance(cells, list)
            and all(_is_id(each) and each != ON_PATCH for each in cells)
            and isinstance(detail.get("unsure"), bool)
        )
    return _is_id(detail.get("cell")) and is_storable(detail.get("comment"))


def _is_id(value: object) -> bool:
    return type(value) is int and -_MAX_ID <= value < _MAX_ID
