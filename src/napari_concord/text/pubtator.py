"""PubTator: each document's title and abstract, then a line for each mention."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from napari_concord.model.errors import ConcordError
from napari_concord.text.collecting import Collector
from napari_concord.text.lines import decoded, numbered_lines
from napari_concord.text.offsets import BadLine, covered
from napari_concord.text.sources import SpanFile

MAX_LINE_BYTES = 2**25
_PASSAGE = re.compile(r"([^|\s]+)\|([ta])\|(.*)", re.DOTALL)
_OFFSET = re.compile(r"[0-9]{1,15}")
_NO_CODE = ("-", "-1")
_LAYOUT = "A document reads 'id|t|title', 'id|a|abstract', then its mentions, separated by tabs."


@dataclass
class _Document:
    id: str
    line: int
    text: str  # the title, a space and the abstract
    is_added: bool = False


def read_pubtator(file: SpanFile, found: Collector, reached: Callable[[int], None]) -> None:
    """Add each document as a screen. `reached` is told how many bytes have been read."""
    document = None

    def add(document: _Document | None) -> None:
        if document and not document.is_added:
            document.is_added = True
            found.add_reading(file.rater, document.line, document.text, document.id)

    for line, raw in numbered_lines(file.path, reached, MAX_LINE_BYTES, _LAYOUT):
        try:
            content = decoded(raw).rstrip("\r\n")
            passage = _PASSAGE.fullmatch(content)
            if passage and passage[2] == "t":
                add(document)
                document = _Document(passage[1], line, passage[3])
            elif passage and document and passage[1] == document.id and not document.is_added:
                document.text += f" {passage[3]}"
                add(document)
            elif content.strip():
                add(document)
                _add_mention(content.split("\t"), line, document, found)
        except BadLine as fault:
            found.refuse_line(line, fault)
    if document is None:
        raise ConcordError(f"{file.path} holds no document. {_LAYOUT}")
    add(document)


def pubtator_texts(path: Path, reached: Callable[[int], None]) -> Iterator[tuple[str, str]]:
    """Each document's id and text, one at a time. Mentions are passed over."""
    name, text = "", ""
    for line, raw in numbered_lines(path, reached, MAX_LINE_BYTES, _LAYOUT):
        try:
            content = decoded(raw).rstrip("\r\n")
            passage = _PASSAGE.fullmatch(content)
            if passage and passage[2] == "t":
                yield from [(name, text)] * bool(name)
                name, text = passage[1], passage[3]
            elif passage and passage[1] == name:
                text += f" {passage[3]}"
            elif content.strip() and content.partition("\t")[0].strip() != name:
                raise _stray(content)
        except BadLine as fault:
            raise ConcordError(f"{path}, line {line}: {fault}") from None
    yield from [(name, text)] * bool(name)


def _stray(content: str) -> BadLine:
    return BadLine(f"{content[:40]!r} does not continue the document above it. {_LAYOUT}")


def _add_mention(
    fields: list[str], line: int, document: _Document | None, found: Collector
) -> None:
    if document is None or fields[0].strip() != document.id or len(fields) < 4:
        raise _stray(fields[0])
    if not fields[1].strip()[:1].isdigit() and not fields[2].strip().isdigit():
        found.left_out["Relations"] += 1
        return
    if not all(_OFFSET.fullmatch(field.strip()) for field in fields[1:3]):
        raise BadLine("a mention needs its start and end as whole numbers of characters.")
    start, end, stored, label, code = (*fields[1:], "", "")[:5]
    fragments = [(int(start), int(end))]
    # The NCBI corpus has a mention whose quotation marks became spaces in its text.
    same = stored.replace('"', " ") == document.text[int(start) : int(end)].replace('"', " ")
    phrase = covered(document.text, fragments, None if same else stored)
    code = "" if code.strip() in _NO_CODE else code.strip()
    found.add_span(line, fragments, phrase, label.strip(), code)
