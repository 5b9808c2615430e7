"""doccano's JSONL, whose tasks differ from Prodigy's only in where they keep their spans."""

from typing import Any

_SPAN_KEYS = ("label", "labels", "entities")
_START_KEYS = ("start_offset", "start")


def doccano_key(task: dict[str, Any]) -> str | None:
    """The key under which a task keeps its spans as doccano does, if it has any there."""
    return next((key for key in _SPAN_KEYS if holds_spans(task.get(key))), None)


def holds_spans(value: Any) -> bool:
    """Whether it is a list of [start, end, label], or of objects that have a start."""
    first = value[0] if isinstance(value, list) and value else None
    if isinstance(first, list):
        return len(first) > 1 and not isinstance(first[0], list | dict)
    return isinstance(first, dict) and any(key in first for key in _START_KEYS)


def as_prodigy_span(span: Any) -> Any:
    if isinstance(span, list) and len(span) == 3:
        return dict(zip(("start", "end", "label"), span, strict=True))
    if isinstance(span, dict) and "start_offset" in span:
        return span | {"start": span["start_offset"], "end": span.get("end_offset")}
    return span
