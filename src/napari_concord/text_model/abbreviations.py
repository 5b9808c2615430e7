"""Abbreviations that a note itself defines, as in "myotonic dystrophy (DM)"."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from napari_concord.text.notes import Span

_SHORT = r"[^\W_][\w/-]{0,8}[^\W_]"
_BRACKETED = re.compile(rf"[(\[]\s?({_SHORT})\s?(?=[)\];,])")
_SPELT_OUT = re.compile(rf"(?<![\w-])({_SHORT}) ?\(([^()\n]{{5,100}})\)")
_CLAUSE_END = re.compile(r".*(?:[.;:!?]\s|[()\[\]]|\n\s*\n)", re.DOTALL)
_TOKEN = re.compile(r"[^\W_]+(?:[/-][^\W_]+)*")
_PART = re.compile(r"[^\W_]+")
_REACH = 150  # characters before the bracket


@dataclass(frozen=True)
class Definition:
    long_form: str
    start: int
    end: int


def definitions(text: str, spans: Sequence[Span] = ()) -> dict[str, Definition]:
    """By abbreviation, its first definition.

    A marked phrase right before the bracket counts if it has the abbreviation's letters, in any
    order, since many come from Latin or French.
    """
    found: dict[str, Definition] = {}
    ending = {span.end: span for span in spans}
    for bracket in _BRACKETED.finditer(text):
        short, low = bracket[1], max(0, bracket.start() - _REACH)
        if short in found or not _is_abbreviation(short):
            continue
        before = text[low : bracket.start()].rstrip()
        end = low + len(before)
        low += clause.end() if (clause := _CLAUSE_END.match(before)) else 0
        start = _long_form_start(short, text[low:end])
        if start is not None:
            found[short] = Definition(text[low + start : end], low + start, end)
        elif (span := ending.get(end)) and _has_letters(short, text[span.start : end]):
            found[short] = Definition(text[span.start : end], span.start, end)
    for pair in _SPELT_OUT.finditer(text):
        if _is_abbreviation(pair[1]) and _long_form_start(pair[1], pair[2]) == 0:
            found.setdefault(pair[1], Definition(pair[2], *pair.span(2)))
    return found


def _is_abbreviation(short: str) -> bool:
    return any(map(str.isupper, short[1:])) or (short[0].isupper() and len(short) < 5)


def _long_form_start(short: str, words: str) -> int | None:
    """Schwartz and Hearst's rule: the letters occur in order, and the first begins a word."""
    letters = [letter.lower() for letter in short if letter.isalnum()]
    at = len(words)
    for number in reversed(range(len(letters))):
        at -= 1
        while at >= 0 and (
            words[at].lower() != letters[number] or (not number and words[at - 1 : at].isalnum())
        ):
            at -= 1
        if at < 0:
            return None
    long_form = words[at:]
    fits = len(long_form.split()) <= min(len(letters) + 5, 2 * len(letters))
    return at if fits and len(long_form) > len(short) + 1 and short not in long_form else None


def _has_letters(short: str, phrase: str) -> bool:
    letters = {letter for letter in short.lower() if letter.isalpha()}
    return len(phrase) > 2 * len(short) and letters <= set(phrase.lower())


def spelt_out(phrase: str, defined: dict[str, Definition]) -> str:
    """The phrase with each abbreviation replaced, or dropped where it follows its long form."""

    def part(found: re.Match[str]) -> str:
        own = defined.get(found[0]) or defined.get(found[0].removesuffix("s"))
        if own is None:
            return found[0]
        return "" if own.long_form in phrase else own.long_form

    def token(found: re.Match[str]) -> str:
        whole = part(found)
        return _PART.sub(part, whole) if whole == found[0] else whole

    return _TOKEN.sub(token, phrase).replace(" ()", "") if defined else phrase


def unmarked_uses(
    text: str, spans: Sequence[Span], defined: dict[str, Definition]
) -> Iterator[Span]:
    """Where a long form is marked: each use of its abbreviation that no span touches."""
    ending = {span.end: span for span in spans}
    marked = {short: ending[own.end] for short, own in defined.items() if own.end in ending}
    if not marked:
        return
    covered = bytearray(len(text))
    for span in spans:
        covered[span.start : span.end] = b"\1" * (span.end - span.start)
    for token in _TOKEN.finditer(text):
        for use in [token] if token[0] in marked else _PART.finditer(text, *token.span()):
            if use[0] in marked and not any(covered[use.start() : use.end()]):
                yield replace(marked[use[0]], start=use.start(), end=use.end())
