"""brat's standoff format: a `.txt` file that is one screen, and an `.ann` file beside it."""

import re
from pathlib import Path

from napari_concord.formats.inputs import opening
from napari_concord.model.errors import ConcordError
from napari_concord.text.collecting import Collector
from napari_concord.text.offsets import BadLine, bridged, covered, parsed_fragments, trimmed
from napari_concord.text.prefill import BRAT_NOTE, prefill_of_brat
from napari_concord.text.sources import SpanFile

MAX_FILE_BYTES = 2**25
MAX_FRAGMENTS = 100
_PAIR = r"-?[0-9]{1,15} +-?[0-9]{1,15}"
_SPAN = re.compile(rf"T\S*\t(\S+) +({_PAIR}(?:; ?{_PAIR})*) *(?:\t(.*))?", re.DOTALL)
# Relations, events, attributes, normalisations, notes and equivalences.
_OTHER = re.compile(r"([REAMN][A-Za-z]*[0-9]\S*|#\S*|\*)\t")
# A span's stored text may hold a carriage return, so one alone ends a line only before the next.
_LINE_END = re.compile(r"\r?\n|\r(?=[TREAMN#*]\S{0,30}\t|\r|\Z)")


def read_brat(file: SpanFile, found: Collector) -> None:
    """Add the document and its text-bound annotations."""
    lines = read_whole(file.path).removeprefix("\ufeff")
    text_path = file.path.with_suffix(".txt")
    if not text_path.exists():
        raise ConcordError(f"{file.path} has no text. Put {text_path.name} beside it.")
    # As in brat, a byte-order mark and both characters of a Windows line end have offsets.
    text, prefill = read_whole(text_path), prefill_of_brat(file.path, lines)
    found.add_reading(file.rater, 1, text, file.document, prefill=prefill)
    for line, content in enumerate(_LINE_END.split(lines), start=1):
        try:
            if _OTHER.match(content):
                found.left_out["Relations, events, attributes and notes"] += (
                    BRAT_NOTE not in content
                )
            elif content.strip():
                _add_span(content, line, text, found)
        except BadLine as fault:
            found.refuse_line(line, fault)


def read_whole(path: Path) -> str:
    """Every character, with no line end translated."""
    with opening(path, MAX_FILE_BYTES):
        return path.read_bytes().decode()


def _add_span(content: str, line: int, text: str, found: Collector) -> None:
    span = _SPAN.fullmatch(content)
    if not span:
        raise BadLine(
            f"{content[:40]!r} is not a brat annotation. "
            "A span reads: T1, a tab, 'Label start end', a tab, and its text."
        )
    label, offsets, stored = span.groups()
    if offsets.count(";") >= MAX_FRAGMENTS:
        raise BadLine(f"a span has more than {MAX_FRAGMENTS} fragments. Split it.")
    fragments = parsed_fragments(offsets)
    phrase = covered(text, fragments, stored if stored and stored.strip() else None)
    if len(fragments) > 1:
        fragments = trimmed(text, fragments)
        phrase = covered(text, fragments)
    found.add_span(line, fragments, phrase, label, pieces=bridged(text, fragments))
