"""An index: a named count, density or ratio of classes, and how its formula is read."""

import math
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import islice
from typing import Self

from napari_concord.model.errors import ConcordError
from napari_concord.model.names import checked_name, folded
from napari_concord.model.words import listed

MAX_INDICES = 20
MAX_FORMULA_LENGTH = 2_000
MAX_TARGET_CELLS = 1_000_000

_FORMS = "Write it like positive / (positive + negative), or like mitosis / 2 mm²."
_AREA = re.compile(r"(?:/|\bper\b) ?\(?(\d*[.,]?\d+)? ?mm\^?[2²]\)?$")
_PLAIN_NAME = re.compile(r'[^+/()"]+')


@dataclass(frozen=True)
class Index:
    """The cells of `numerator`: over those of `denominator`, in `per_mm2` of tissue, or alone."""

    name: str
    numerator: tuple[str, ...]
    denominator: tuple[str, ...] = ()
    per_mm2: float | None = None
    cut_off: float | None = None  # a unit is at or above it, or below

    @property
    def classes(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(self.numerator + self.denominator))

    @property
    def is_proportion(self) -> bool:
        return set(self.numerator) <= set(self.denominator)

    @property
    def is_count(self) -> bool:
        return not self.denominator and self.per_mm2 is None

    @property
    def unit(self) -> str:
        """As in "%" and "per 2 mm²"."""
        if self.per_mm2 is None:
            return "%" * self.is_proportion
        return "per mm²" if self.per_mm2 == 1 else f"per {self.per_mm2:.12g} mm²"

    @property
    def formula(self) -> str:
        """`parse_index` reads it back."""
        if self.is_count:
            return _written(self.numerator).removeprefix("(").removesuffix(")")
        below = _written(self.denominator) if self.denominator else self.unit.removeprefix("per ")
        return f"{_written(self.numerator)} / {below}"

    @property
    def cut_off_text(self) -> str:
        """As in "20%"; empty without one."""
        if self.cut_off is None:
            return ""
        return f"{100 * self.cut_off:.12g}%" if self.is_proportion else f"{self.cut_off:.12g}"

    def with_classes(self, new_names: Mapping[str, str]) -> Self:
        """After classes were renamed or merged."""
        above, below = (
            tuple(dict.fromkeys(new_names.get(name, name) for name in names))
            for names in (self.numerator, self.denominator)
        )
        return replace(self, numerator=above, denominator=below)

    def with_cut_off(self, cut_off: str | float | None) -> Self:
        """From a number, or from text such as "20%" or "0,2". Empty text is none."""
        text = "" if cut_off is None else str(cut_off).strip()
        if not text:
            return replace(self, cut_off=None)
        what = f"The cut-off {text[:40]!r} of '{self.name}'"
        if re.fullmatch(r"[1-9]\d{0,2},\d{3}", text):
            raise ConcordError(f"{what} can be read in two ways. Write it without a comma.")
        if text.endswith("%") and not self.denominator:
            raise ConcordError(f"{what} is a percentage, but {self.formula} is not a ratio.")
        try:
            value = float(re.sub(r"\s*%$", "e-2", text.replace(",", ".")))
        except ValueError:
            value = math.nan
        if not 0 < value < math.inf:
            raise ConcordError(f"{what} must be a number above 0.")
        if self.is_proportion and value > 1:
            raise ConcordError(f"{what} is above 100%. Write a share like 20% or 0.2.")
        return replace(self, cut_off=value)


@dataclass(frozen=True)
class Preset:
    index: Index
    classes: Mapping[str, tuple[str, ...]]  # each with the other names that it goes by
    target_cells: int | None = None

    def index_over(self, classes: Iterable[str]) -> Index:
        """In the names of these classes, where they have its own."""
        has = {folded(name): name for name in classes}
        names = {
            name: next((has[each] for each in (name, *others) if each in has), name)
            for name, others in self.classes.items()
        }
        return self.index.with_classes(names)


PRESETS = {
    "ki-67": Preset(
        Index("Ki-67", ("positive",), ("positive", "negative"), cut_off=0.2),
        {
            name: (name[:3], f"immuno{name}", f"ki-67 {name}", f"ki67 {name}", f"{name} tumor")
            for name in ("positive", "negative")
        },
        target_cells=500,
    ),
    "mitotic-count": Preset(
        Index("Mitotic count", ("mitosis",), per_mm2=2.0),
        {"mitosis": ("mitoses", "mitotic figure", "mitotic figures")},
    ),
    "lymphocyte-density": Preset(
        Index("Lymphocyte density", ("lymphocyte",), per_mm2=1.0),
        {"lymphocyte": ("lymphocytes", "til", "tils", "lymphoplasma")},
    ),
}


def parse_index(
    name: str, formula: str, classes: Iterable[str], cut_off: str | float | None = None
) -> Index:
    """Read a sum of classes, over another sum or an area. All after the slash is the denominator.

    A class such as CD8+ needs quotation marks only where the formula would be ambiguous.
    """
    name, known = checked_name(name, "measure"), {folded(each): each for each in classes}
    if len(formula) > MAX_FORMULA_LENGTH:
        raise ConcordError(f"The formula of '{name}' is over {MAX_FORMULA_LENGTH:,} characters.")
    text, per_mm2 = folded(formula), None
    if area := _AREA.search(text):
        text, per_mm2 = text[: area.start()], float((area[1] or "1").replace(",", "."))
        if not 0 < per_mm2 < math.inf:
            raise ConcordError(f"The area in the formula of '{name}' must be above 0 mm².")
    readings = list(islice(_readings(text, known, may_divide=not area), 2))
    if not readings:
        raise _unreadable(name, text, known)
    if len(readings) > 1:
        raise ConcordError(
            f"The formula of '{name}' can be read in two ways. Put each class in double "
            "quotation marks."
        )
    index = Index(name, *readings[0], per_mm2)
    if own := known.get(folded(name)):
        if index != Index(name, (own,)):
            raise ConcordError(f"'{own}' is a class. Give the index a name of its own.")
        index = Index(own, (own,))
    return index.with_cut_off(cut_off)


def with_stated(
    indices: Iterable[Index],
    classes: Collection[str],
    formulas: Mapping[str, str],
    cut_offs: Mapping[str, str | float],
) -> list[Index]:
    """The indices, with more or other ones by name. A cut-off may also be on a class's count."""
    stated = (parse_index(name, formula, classes) for name, formula in formulas.items())
    found = {folded(each.name): each for each in (*indices, *stated)}
    counts = {folded(name): Index(name, (name,)) for name in classes}
    for name, cut_off in cut_offs.items():
        if (own := (counts | found).get(folded(name))) is None:
            names = listed((each.name for each in (found | counts).values()), 20)
            raise ConcordError(
                f"There is no index or class '{name}' to cut off. There are: {names}."
            )
        found[folded(name)] = own.with_cut_off(cut_off)
    if len(found) > MAX_INDICES:
        raise ConcordError(f"There can be at most {MAX_INDICES} indices and cut-offs.")
    return list(found.values())


def _readings(
    text: str, known: Mapping[str, str], may_divide: bool
) -> Iterator[tuple[tuple[str, ...], tuple[str, ...]]]:
    for above in _sums(text, known):
        yield above, ()
    for slash in re.finditer("/", text if may_divide else ""):
        for above in _sums(text[: slash.start()], known):
            for below in _sums(text[slash.end() :], known):
                yield above, below


def _sums(text: str, known: Mapping[str, str]) -> list[tuple[str, ...]]:
    """The ways to read the text as classes with + between them, short of a third."""
    text = text.strip()
    inner = _sums_without_brackets(text[1:-1], known) if text[:1] + text[-1:] == "()" else []
    return _sums_without_brackets(text, known) + inner


def _sums_without_brackets(text: str, known: Mapping[str, str]) -> list[tuple[str, ...]]:
    pieces = text.split("+")
    most = max((name.count("+") + 1 for name in known), default=0)
    ways: list[list[tuple[str, ...]]] = [[()]]  # to read the first n pieces
    for end in range(1, len(pieces) + 1):
        found = []
        for start in range(max(0, end - most), end):
            word = "+".join(pieces[start:end]).strip()
            if word not in known and word[:1] + word[-1:] == '""':
                word = word[1:-1]
            if name := known.get(word):
                found += [(*before, name) for before in ways[start] if name not in before]
        ways.append(found[:2])
        if not any(ways[-most:]):
            return []
    return ways[-1]


def _unreadable(name: str, text: str, known: Mapping[str, str]) -> ConcordError:
    words = [word.strip() for word in _PLAIN_NAME.findall(text)]
    own = {word.strip() for each in known for word in _PLAIN_NAME.findall(each)}
    if unknown := [word[:60] for word in words if word and word not in own]:
        return ConcordError(
            f"The formula of '{name}' names {listed(unknown[:1])}, which is not a class. "
            f"The classes are: {listed(known.values(), 20) or 'none'}. {_FORMS}"
        )
    return ConcordError(
        f"The formula of '{name}' is not a sum of different classes, or one such sum over another "
        f"or over an area. {_FORMS}"
    )


def _written(names: tuple[str, ...]) -> str:
    words = [name if _PLAIN_NAME.fullmatch(name) else f'"{name}"' for name in names]
    return words[0] if len(words) == 1 else f"({' + '.join(words)})"
