"""PubTator: each document's title and abstract, then a line for each mention."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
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
    passages: list[str]  # the title and the abstract
    mentions: list[tuple[int, list[str]]] = field(default_factory=list)  # line and fields

    @property
    def text(self) -> str:
        """Spaces at the lines' ends belong to it, unless the mentions fit better without them."""
        given, trimmed = " ".join(self.passages), " ".join(map(str.rstrip, self.passages))
        if given == trimmed or self._fitting(given) >= self._fitting(trimmed):
            return given
        return trimmed

    def _fitting(self, text: str) -> int:
        return sum(
            text[int(start) : int(end)] == stored
            for _, (_, start, end, stored, *_) in self.mentions
            if _OFFSET.fullmatch(start) and _OFFSET.fullmatch(end)
        )


def read_pubtator(file: SpanFile, found: Collector, reached: Callable[[int], None]) -> None:
    """Add each document as a screen. `reached` is told how many bytes have been read."""
    for document in _documents(file.path, reached, found.refuse_line):
        text = document.text
        found.add_reading(file.rater, document.line, text, document.id)
        for line, fields in document.mentions:
            try:
                _add_mention(fields, line, text, found)
            except BadLine as fault:
                found.refuse_line(line, fault)


def pubtator_texts(path: Path, reached: Callable[[int], None]) -> Iterator[tuple[str, str]]:
    """Each document's id and text, one at a time."""

    def refuse(line: int, fault: BadLine) -> None:
        raise ConcordError(f"{path}, line {line}: {fault}")

    return ((document.id, document.text) for document in _documents(path, reached, refuse))


def _documents(
    path: Path, reached: Callable[[int], None], refuse: Callable[[int, BadLine], None]
) -> Iterator[_Document]:
    document = None
    for line, raw in numbered_lines(path, reached, MAX_LINE_BYTES, _LAYOUT):
        try:
            content = decoded(raw).rstrip("\r\n")
            passage = _PASSAGE.fullmatch(content)
            if passage and passage[2] == "t":
                if document:
                    yield document
                document = _Document(passage[1], line, [passage[3]])
            elif content.strip():
                _continue(document, passage, content.split("\t"), line)
        except BadLine as fault:
            refuse(line, fault)
    if document is None:
        raise ConcordError(f"{path} holds no document. {_LAYOUT}")
    yield document


def _continue(
    document: _Document | None, abstract: re.Match[str] | None, fields: list[str], line: int
) -> None:
    is_new = document and len(document.passages) == 1 and not document.mentions
    if document and is_new and abstract and abstract[1] == document.id:
        document.passages.append(abstract[3])
    elif document and fields[0].strip() == document.id and len(fields) >= 4:
        document.mentions.append((line, fields))
    else:
        raise BadLine(f"{fields[0][:40]!r} does not continue the document above it. {_LAYOUT}")


def _add_mention(fields: list[str], line: int, text: str, found: Collector) -> None:
    if not fields[1].strip()[:1].isdigit() and not fields[2].strip().isdigit():
        found.left_out["Relations"] += 1
        return
    if not all(_OFFSET.fullmatch(own.strip()) for own in fields[1:3]):
        raise BadLine("a mention needs its start and end as whole numbers of characters.")
    start, end, stored, label, code = (*fields[1:], "", "")[:5]
    fragments = [(int(start), int(end))]
    # The NCBI corpus has a mention whose quotation marks became spaces in its text.
    same = stored.replace('"', " ") == text[int(start) : int(end)].replace('"', " ")
    phrase = covered(text, fragments, None if same else stored)
    code = "" if code.strip() in _NO_CODE else code.strip()
    found.add_span(line, fragments, phrase, label.strip(), code)
