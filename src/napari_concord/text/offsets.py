"""Checking that a span's offsets fit its text, and saying why they do not."""

from collections.abc import Callable, Sequence

MAX_SPAN_CHARACTERS = 5_000
_BOM = "\ufeff"

Fragments = Sequence[tuple[int, int]]
"""A span's (start, end) pairs, in code points from 0 with the end left out."""


class BadLine(Exception):
    """What is wrong with one line of a file. The reader adds the file and the line."""


def covered(text: str, fragments: Fragments, stored: str | None = None) -> str:
    """The text of a span, once its offsets and any stored copy of its text have been checked."""
    for start, end in fragments:
        if start >= end:
            raise BadLine(f"the span {start}–{end} must end after it starts. Correct or remove it.")
        if start < 0 or end > len(text):
            raise BadLine(
                f"the span {start}–{end} lies outside the text, which has {len(text):,} "
                f"characters. {_advice(text, fragments, stored)}"
            )
    if max(end for _, end in fragments) - min(fragments)[0] > MAX_SPAN_CHARACTERS:
        raise BadLine(f"a span is longer than {MAX_SPAN_CHARACTERS:,} characters. Split it.")
    found = " ".join([text[start:end] for start, end in fragments])
    if stored is not None and not _same(stored, found, len(fragments)):
        raise BadLine(
            f"the span is stored as {stored[:60]!r}, but the text at "
            f"{';'.join(f'{start}–{end}' for start, end in fragments)} is {found[:60]!r}. "
            f"{_advice(text, fragments, stored)}"
        )
    return found if len(fragments) == 1 else " ".join(text[s:e] for s, e in sorted(fragments))


def _same(stored: str, found: str, fragments: int) -> bool:
    """A line of standoff cannot hold a line break, and brat once joined fragments with nothing."""
    if stored == found:
        return True
    if fragments > 1:
        return "".join(stored.split()) == "".join(found.split())
    takes_in_a_space = found != found.strip() and len(found) != len(stored)
    return not takes_in_a_space and stored.split() == found.split()


def trimmed(text: str, fragments: Fragments) -> Fragments:
    """A discontinuous span's fragments in order, without the spaces at their ends."""
    kept = set()
    for start, end in fragments:
        if words := (part := text[start:end]).strip():
            start += len(part) - len(part.lstrip())
            kept.add((start, start + len(words)))
    return sorted(kept or fragments)


def bridged(text: str, fragments: Fragments) -> Fragments:
    """Ordered fragments, joined where no more than spaces or line ends lie between them."""
    joined = [fragments[0]]
    for start, end in fragments[1:]:
        if text[joined[-1][1] : start].strip():
            joined.append((start, end))
        else:
            joined[-1] = joined[-1][0], max(end, joined[-1][1])
    return joined


def fragments_text(fragments: Fragments) -> str:
    """As in "0 5;9 12", or "" for a span in one piece."""
    return ";".join(f"{start} {end}" for start, end in fragments) if len(fragments) > 1 else ""


def parsed_fragments(text: str) -> Fragments:
    return tuple((int(start), int(end)) for start, end in map(str.split, text.split(";")))


def _in_units(encoding: str, width: int) -> Callable[[str, int, int], str]:
    def cut(text: str, start: int, end: int) -> str:
        return text.encode(encoding)[start * width : end * width].decode(encoding, "replace")

    return cut


_OTHER_COUNTS: dict[str, Callable[[str, int, int], str]] = {
    "The offsets leave out the text's byte-order mark. Save the text without one.": (
        lambda text, start, end: text.removeprefix(_BOM)[start:end]
    ),
    "The offsets count each Windows line end as one character. Save the text with Unix ones.": (
        lambda text, start, end: text.replace("\r\n", "\n")[start:end]
    ),
    "The offsets count Windows line ends that the text has lost. Restore the original text.": (
        lambda text, start, end: text.replace("\n", "\r\n")[start:end]
    ),
    "The offsets count an emoji or other rare character twice (UTF-16). Count each once.": (
        _in_units("utf-16-le", 2)
    ),
    "The offsets count bytes. Count characters.": _in_units("utf-8", 1),
    "The offsets are one too high. Count from 0, or restore a lost byte-order mark.": (
        lambda text, start, end: (_BOM + text)[start:end]
    ),
}


def _advice(text: str, fragments: Fragments, stored: str | None) -> str:
    """Name the other way of counting under which the stored text would fit."""
    for advice, cut in _OTHER_COUNTS.items() if stored and stored.strip() else ():
        found = " ".join(cut(text, start, end) for start, end in fragments[:10])
        if _same(stored or "", found, len(fragments)):
            return advice
    return "Correct the offsets, or restore the text that was annotated."
