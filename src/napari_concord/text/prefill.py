"""The mark that a model's output carries through Prodigy, doccano and brat and back."""

import json
from enum import IntEnum
from functools import lru_cache
from pathlib import Path
from typing import Any

from napari_concord.formats.inputs import load_json
from napari_concord.model.errors import ConcordError

PREFILLED_BY, TRAINED_ON = "prefilled_by", "trained_on"
BRAT_NOTE = "Proposed by the model"
BRAT_MARK = "concord-prefill.json"
"""brat keeps nothing about a document as a whole, and a note goes when its span is deleted."""
_BRAT_MARK_VERSION = 1


class PrefillMark(IntEnum):
    NONE = 0
    MODEL = 1
    TRAINED_ON = 2  # by a model that had learnt from this very text


def prefill_of_task(task: dict[str, Any]) -> PrefillMark:
    """Prodigy keeps the mark under `meta`, and doccano beside the text."""
    for fields in (task, task.get("meta")):
        if isinstance(fields, dict) and fields.get(PREFILLED_BY):
            return PrefillMark.TRAINED_ON if fields.get(TRAINED_ON) else PrefillMark.MODEL
    return PrefillMark.NONE


def prefill_of_brat(path: Path, annotations: str) -> PrefillMark:
    mark = path.with_name(BRAT_MARK)
    if not mark.is_file():
        return PrefillMark.MODEL if BRAT_NOTE in annotations else PrefillMark.NONE
    is_learnt = path.stem in _trained_on(mark.resolve(), mark.stat().st_mtime_ns)
    return PrefillMark.TRAINED_ON if is_learnt else PrefillMark.MODEL


def write_brat_mark(folder: Path, model: str, trained_on: list[str]) -> None:
    mark = {"version": _BRAT_MARK_VERSION, PREFILLED_BY: model, TRAINED_ON: trained_on}
    (folder / BRAT_MARK).write_text(json.dumps(mark), "utf-8")


@lru_cache(maxsize=4)
def _trained_on(path: Path, changed_ns: int) -> frozenset[str]:
    match load_json(path):
        case {"version": 1, "trained_on": list(names)}:
            return frozenset(map(str, names))
    raise ConcordError(f"{path} is damaged, or from a later napari-concord. Copy it again.")
