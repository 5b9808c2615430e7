"""What an analysis returns: plain data that every face shows in its own way."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Any, Literal, Self

import pandas as pd

from napari_concord.model.indices import Index

FULL_WIDTH_IN = 7.0
HALF = (FULL_WIDTH_IN / 2, 2.3)


class Severity(StrEnum):
    """The worst first."""

    CRITICAL = "critical"  # puts all the other findings in doubt
    ALERT = "alert"  # calls for action
    WARNING = "warning"  # limits what the scores can say, or is worth a look
    INFO = "info"


@dataclass(frozen=True)
class Finding:
    """A conclusion, and the evidence for it. `rater` is whom to look at first, if anyone."""

    headline: str
    evidence: Sequence[str] = ()
    severity: Severity = Severity.INFO
    rater: str | None = None

    @property
    def alert(self) -> bool:
        """Whether it must not be overlooked."""
        return self.severity in (Severity.CRITICAL, Severity.ALERT)


def worst_first(findings: Iterable[Finding]) -> list[Finding]:
    """Equally severe ones keep their order."""
    return sorted(findings, key=lambda each: list(Severity).index(each.severity))


@dataclass(frozen=True)
class Note:
    """Small print, or with `warning` a box that cannot be overlooked."""

    text: str
    warning: bool = False


@dataclass(frozen=True)
class SplitCase:
    """A patch on which raters fall on different sides of a cut-off, and whom to look at first."""

    patch: str
    rater: str
    index: Index
    value: float
    reference: float


@dataclass(frozen=True)
class Table:
    """A frame without its index. `flagged` holds the positions of rows that stand out."""

    frame: pd.DataFrame
    caption: str = ""
    flagged: Collection[int] = ()
    cases: Sequence[SplitCase] = ()  # what a click on each row opens
    confusion: bool = False  # a click on a count opens those cells


@dataclass(frozen=True)
class Chart:
    """`draw(figure, theme=…)` fills a figure. Two charts of half the width sit side by side.

    `as_table` stands in for it where there are no pictures.
    """

    draw: Callable[..., object]
    caption: str
    size_in: tuple[float, float] = (FULL_WIDTH_IN, 2.8)
    as_table: Table | None = None


@dataclass(frozen=True)
class Card:
    """A picture with its heading and lines of text. Without a JPEG it is text alone."""

    jpeg: bytes | None
    heading: str
    lines: Sequence[str] = ()
    legend: Mapping[str, str] = field(default_factory=dict)  # the colour of each kind of dot


@dataclass(frozen=True)
class Gallery:
    cards: Sequence[Card]
    caption: str = ""
    columns: Literal[2, 4] = 4


@dataclass(frozen=True)
class Excerpt:
    """A passage as (text, highlighted) runs, with what is said of it and where it is from."""

    runs: Sequence[tuple[str, bool]]
    lines: Sequence[str]
    source: str


Part = str | Note | Finding | Table | Chart | Gallery | Excerpt
"""A string is a paragraph. Empty strings, tables and galleries are left out."""


@dataclass(frozen=True)
class Result:
    """One analysis, or one section of a document. Neighbours with one title share a section."""

    title: str
    parts: Sequence[Part] = ()  # what a reader sees
    tables: Mapping[str, pd.DataFrame] = field(default_factory=dict)  # whole, by CSV file stem
    absent: str = ""  # why the data give nothing to show
    methods: str = ""  # its sentences in the report's methods paragraph
    json: Mapping[str, Any] | None = None  # its keys in `--json`; by default, its name: `tables`
    findings: Sequence[Finding] = ()  # filled in from `Analysis.findings`


@dataclass(frozen=True)
class Document:
    """The findings, the worst first, are its first section."""

    title: str
    subtitle: str
    sections: Sequence[Result]

    @property
    def findings(self) -> list[Finding]:
        return [part for part in self.sections[0].parts if isinstance(part, Finding)]

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        """Every section's tables that have rows."""
        return {name: t for own in self.sections for name, t in own.tables.items() if len(t)}

    def with_notes(self, notices: Iterable[str]) -> Self:
        """Under the findings, for a face that has no other place for notices."""
        opening, *rest = self.sections
        opening = replace(opening, parts=[*opening.parts, *map(Note, notices)])
        return replace(self, sections=[opening, *rest])


def as_sections(results: Iterable[Result]) -> list[Result]:
    """Those that have anything to show, with neighbours of one title joined."""
    sections: list[Result] = []
    for own in results:
        if own.absent or not own.parts:
            continue
        if sections and sections[-1].title == own.title:
            last = sections.pop()
            own = Result(own.title, [*last.parts, *own.parts], {**last.tables, **own.tables})
        sections.append(own)
    return sections
