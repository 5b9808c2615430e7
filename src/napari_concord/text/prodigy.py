"""Prodigy's JSONL, as `prodigy db-out` writes it, and doccano's: one task on each line."""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from napari_concord.formats.inputs import MAX_TABLE_BYTES, load_json, opening
from napari_concord.model.errors import ConcordError
from napari_concord.model.messages import Message
from napari_concord.model.words import listed
from napari_concord.text.collecting import Collector
from napari_concord.text.doccano import as_prodigy_span, doccano_key, holds_spans
from napari_concord.text.lines import decoded, numbered_lines
from napari_concord.text.offsets import BadLine, covered
from napari_concord.text.prefill import prefill_of_task
from napari_concord.text.sources import SpanFile, pattern_remedy

MAX_LINE_BYTES = 2**25
_NO_ANSWERS = ("tokens", "options", "meta", "sentences", "sents", "Comments")
_DOCUMENT_KEYS = ("document", "document_id", "doc_id", "doc", "note_id", "file", "filename")
_NESTED_SPANS = ("ents", "annotations")
_OTHER_ANSWERS = {
    "relations": "Relations",
    "accept": "Choices",
    "cats": "Labels of whole texts",
    "label": "Labels of whole texts",
}
_EXPORT = (
    "These are read: JSONL with one task on each line, from `prodigy db-out` or doccano; PubTator, "
    "which begins with 'id|t|title'; and brat's .ann files."
)
_ARRAY = re.compile(rb"(\xef\xbb\xbf)?\s*\[\s*\{")
_LEFT_OUT = {"reject": "Rejected screens", "ignore": "Ignored screens"}
# A session that nobody named is called after the moment it began, so one person has several.
_UNNAMED_SESSION = re.compile(r"\d{4}-\d\d-\d\d_\d\d-\d\d-\d\d$")
_HALF_CHARACTER = re.compile("[\ud800-\udfff]")


def read_prodigy(file: SpanFile, found: Collector, reached: Callable[[int], None]) -> None:
    """Add the accepted tasks. `reached` is told how many bytes have been read."""
    first, ids, tasks, repeats = found.count, set(), 0, Counter[int]()
    for line, raw in _records(file.path, reached):
        try:
            if (task := _parsed(decoded(raw))) is not None:
                tasks += 1
                ids.add(_add_task(task, line, file, found, repeats))
        except BadLine as fault:
            tasks += 1
            found.refuse_line(line, fault)
    if not tasks:
        raise ConcordError(f"{file.path} is empty.")
    _settle_raters(sorted(filter(None, ids)), first, file, found)


def _records(path: Path, reached: Callable[[int], None]) -> Iterator[tuple[int, bytes]]:
    """Each line. In doccano's JSON export, which is one list, each task counts as a line."""
    with opening(path, MAX_TABLE_BYTES), path.open("rb") as stream:
        is_array = _ARRAY.match(stream.read(200))
    if is_array:
        return enumerate((json.dumps(task).encode() for task in load_json(path)), start=1)
    return numbered_lines(path, reached, MAX_LINE_BYTES, _EXPORT)


def _parsed(text: str) -> dict[str, Any] | None:
    if not text.strip():
        return None
    try:
        task = json.loads(text)
    except ValueError as error:
        raise BadLine(f"this is not JSON ({getattr(error, 'msg', error)}). {_EXPORT}") from None
    except RecursionError:
        raise BadLine("this is nested too deeply to be a task.") from None
    if not isinstance(task, dict):
        raise BadLine(f"this is not a task. {_EXPORT}")
    return task


def _add_task(
    task: dict[str, Any], line: int, file: SpanFile, found: Collector, repeats: Counter[int]
) -> str:
    """Returns the id of the task's annotator, or "" if it has none or is left out."""
    if (answer := _answer(task)) != "accept":
        found.left_out[_LEFT_OUT[answer]] += 1
        return ""
    text, spans = _text(task), _spans(task, found)
    own = _name(task, "_annotator_id") or _name(task, "_session_id")
    tag = _name(task, "_input_hash")
    if not tag and "id" in task and "answer" not in task:
        # doccano lists a document once, so the same text again is another. Its ids differ
        # between projects, so the copies are told apart by their order.
        repeats[hash(text)] += 1
        tag = f"copy {repeats[hash(text)]}"
    document = document_of(task, found.document_key)
    found.add_reading(own or file.rater, line, text, tag, document, prefill_of_task(task))
    for span in spans:
        if not isinstance(span, dict):
            raise BadLine("each span must be an object with 'start', 'end' and 'label'.")
        if "answer" in span and _answer(span) != "accept":
            found.left_out["Spans that were not accepted"] += 1
            continue
        fragments, stored = [(_offset(span, "start"), _offset(span, "end"))], span.get("text")
        phrase = covered(text, fragments, None if stored is None else _whole(str(stored)))
        found.add_span(line, fragments, phrase, _name(span, "label"), _code(span, task))
    return own


def tasks_in(path: Path, reached: Callable[[int], None]) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each line's number and task, whatever its answer, with its text under "text"."""
    for line, raw in _records(path, reached):
        try:
            if (task := _parsed(decoded(raw))) is not None:
                yield line, task | {"text": _text(task)}
        except BadLine as fault:
            raise ConcordError(f"{path}, line {line}: {fault}") from None


def _text(task: dict[str, Any]) -> str:
    text = task.get("text", task.get("data"))  # doccano 1.3 to 1.6 write "data"
    if not isinstance(text, str):
        raise BadLine("the task has no 'text'. Give an export of a task that marks spans in text.")
    return _whole(text)


def document_of(task: dict[str, Any], key: str | None = None) -> str:
    """The note that a screen is part of, as the task or its `meta` names it, or ""."""
    for fields in (task, task.get("meta")):
        if isinstance(fields, dict):
            for name in (key,) if key else _DOCUMENT_KEYS:
                if name in fields and isinstance(fields[name], str | int):
                    return _whole(str(fields[name]))
    return ""


def _code(span: dict[str, Any], task: dict[str, Any]) -> str:
    """Whoever corrects a model's spans is not shown its guesses, so has not chosen those."""
    code = span.get("code")
    if not isinstance(code, str | int) or (span.get("guess") and "answer" in task):
        code = ""
    return _name(span, "kb_id") or str(code).strip()


def _spans(task: dict[str, Any], found: Collector) -> list[Any]:
    """Spans under a key that is not read must never pass for a screen with none."""
    key = "spans" if task.get("spans") else doccano_key(task) or "spans"
    spans = task.get(key) or []
    rest = {
        name: value for name, value in task.items() if value and name not in (key, *_NO_ANSWERS)
    }
    others = [name for name, value in rest.items() if holds_spans(value) or name in _NESTED_SPANS]
    if not isinstance(spans, list) or (others and not spans):
        found_under = f", not under {listed(others)}" if others else ""
        raise BadLine(
            f"the task's spans must be a list under 'spans'{found_under}, each with start and end."
        )
    for name in others:
        found.left_out[f"Lists of spans under '{_whole(name)[:40]}'"] += 1
    for name in rest.keys() & _OTHER_ANSWERS.keys() - {*others}:
        found.left_out[_OTHER_ANSWERS[name]] += (
            len(rest[name]) if isinstance(rest[name], list) else 1
        )
    return spans if key == "spans" else list(map(as_prodigy_span, spans))


def _answer(entry: dict[str, Any]) -> str:
    """A model's predictions have no answer, and count as accepted."""
    given = entry.get("answer")
    answer = "accept" if given is None else str(given).strip().lower()
    if answer != "accept" and answer not in _LEFT_OUT:
        raise BadLine(f"the answer is {answer[:40]!r}. Use 'accept', 'reject' or 'ignore'.")
    return answer


def _name(entry: dict[str, Any], key: str) -> str:
    value = entry.get(key)
    if isinstance(value, list | dict):
        raise BadLine(f"'{key}' must be text or a number.")
    return "" if value is None else str(value).strip()


def _offset(span: dict[str, Any], key: str) -> int:
    value: Any = span.get(key)
    if type(value) is int or (type(value) is float and value.is_integer()):
        return int(value)
    if isinstance(value, str) and re.fullmatch("[0-9]{1,15}", value):
        return int(value)
    raise BadLine(f"a span needs '{key}' as a whole number of characters, not {value!r:.40}.")


def _whole(text: str) -> str:
    """Half an emoji, left where a browser cut a text, keeps its place but cannot be written out."""
    return text if text.isascii() else _HALF_CHARACTER.sub("\ufffd", text)


def _settle_raters(ids: list[str], first: int, file: SpanFile, found: Collector) -> None:
    """A pattern's rater replaces the file's ids, unless these name several people."""
    named = [own for own in ids if not _UNNAMED_SESSION.search(own)]
    if file.rater_is_given and len(named) > 1:
        found.notices.append(
            f"{file.path} names its own raters, {listed(named)}, so '{file.rater}' was not applied."
        )
    elif file.rater_is_given and ids:
        found.rename_raters(first, file.rater)
    elif len(ids) - len(named) > 1:
        found.notices.append(
            Message(
                f"Each unnamed session in {file.path} counts as a rater.",
                "If the file is one person's, give",
                pattern_remedy("{rater}.jsonl"),
            )
        )
