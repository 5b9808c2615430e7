"""A document as text for a terminal, which shows no pictures."""

from collections.abc import Iterator
from textwrap import fill

from napari_concord.analyses.base.result import (
    Chart,
    Document,
    Finding,
    Note,
    Part,
    Severity,
    Table,
)
from napari_concord.analyses.base.words import shown
from napari_concord.render.columns import WIDE, table_text

_DECIMALS = 3
_INDENT = "    "


def document_text(document: Document, width: int = WIDE) -> str:
    blocks = [document.subtitle]
    for section in document.sections:
        parts = [section.absent, *section.parts]
        if own := [text for part in parts for text in _texts(part, width) if text]:
            blocks += [f"{section.title}\n{'=' * len(section.title)}\n{own[0]}", *own[1:]]
    return "\n\n".join(filter(None, blocks))


def _texts(part: Part, width: int) -> Iterator[str]:
    match part:
        case str():
            yield _folded(part, width)
        case Note():
            yield _folded(part.text, width)
        case Finding():
            label = "" if part.severity is Severity.INFO else f"{part.severity.upper()}: "
            evidence = (_folded(line, width, _INDENT) for line in part.evidence if line)
            yield "\n".join([_folded(label + part.headline, width), *evidence])
        case Table() if len(part.frame):
            rows = part.frame.itertuples(index=False, name=None)
            cells = ([_cell(value) for value in row] for row in rows)
            text = table_text([str(name) for name in part.frame.columns], cells, width)
            yield f"{_folded(part.caption, width)}\n{text}" if part.caption else text
        case Chart(as_table=Table() as table):
            yield from _texts(table, width)


def _cell(value: object) -> str:
    """With a hyphen for minus, so that a figure can be pasted into a spreadsheet."""
    return value if isinstance(value, str) else shown(value, _DECIMALS).replace("−", "-")


def _folded(text: str, width: int, indent: str = "") -> str:
    if width >= WIDE:
        return indent + text
    return fill(text, width, initial_indent=indent, subsequent_indent=indent)
