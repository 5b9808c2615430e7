"""What `concord counts` shows: each rater's results, and whether the raters agree on them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from napari_concord.agreement import measures
from napari_concord.agreement.count_agreement import MeasureAgreement, compared_counts
from napari_concord.agreement.crowd import Ints
from napari_concord.agreement.scores import outside_notices
from napari_concord.agreement.selection import Selection, select
from napari_concord.agreement.unit_counts import Unit, UnitCounts, pooled, unit_notices
from napari_concord.analyses.base.result import Document, Finding, Note, Result, Table, worst_first
from napari_concord.analyses.counts import count_findings, section
from napari_concord.model.indices import Index
from napari_concord.model.messages import Message, Remedy
from napari_concord.model.reading_set import ReadingSet
from napari_concord.model.words import counted, listed

_ROWS_SHOWN = 50


@dataclass(frozen=True, eq=False)
class CountTable:
    """Every finished patch counts, control or not. `round` and `assisted` narrow the table."""

    readings: ReadingSet
    indices: Sequence[Index]
    by: Unit
    anchor: str | None = None
    round: int | None = None
    assisted: bool | None = None
    from_table: bool = False
    read_notices: Sequence[str] = ()

    @cached_property
    def selection(self) -> Selection:
        """The readings that are compared. An automatic anchor is the one that scores have."""
        anchor = select(self.readings).anchor if self.anchor is None else self.anchor
        everywhere = replace(self.readings, patches=self.readings.patches.assign(set=""))
        chosen = select(everywhere, anchor, self.round, self.assisted)
        return replace(chosen, automatic=self.anchor is None)

    @cached_property
    def counts(self) -> UnitCounts:
        return pooled(self.readings, self._rows, self.by)

    @property
    def _rows(self) -> Ints:
        readings = self.readings.readings
        wanted = (readings["repeat"] == 0).to_numpy(bool)
        if self.round is not None:
            wanted = wanted & (readings["round"] == self.round).to_numpy(bool)
        if self.assisted is not None:
            same = (readings["assisted"] == self.assisted).to_numpy(bool)
            wanted = wanted & (same | ~self.readings.by_person())
        return np.flatnonzero(wanted)

    @cached_property
    def agreements(self) -> list[MeasureAgreement]:
        is_person = self.selection.automatic or not self.from_table
        compared = compared_counts(self.readings, self.selection, self.by, is_person)
        known = measures.measures_of(self.counts.counts, self.indices)
        return [MeasureAgreement(compared, each) for each in known]

    @cached_property
    def agreement(self) -> Result:
        return replace(section(self.agreements), title="Agreement")

    @cached_property
    def findings(self) -> list[Finding]:
        return worst_first(count_findings(self.agreements))

    @cached_property
    def table(self) -> pd.DataFrame:
        """Unrounded. The intervals of the classes' counts and densities come last."""
        counts, columns = self.counts, self._keys()
        late = []
        for index in self._measures:
            own = counts.values(index)
            low, high = measures.limits(index, counts.counts, counts.area_mm2)
            bounds = [(f"{index.name} low", low), (f"{index.name} high", high)]
            columns.append((index.name, own.astype(int) if index.is_count else own))
            if index in self.indices:
                columns += bounds
            else:
                late += bounds
            if index.cut_off is not None:
                sides = np.where(measures.reaches(own, index.cut_off), "at or above", "below")
                heading = f"{index.name} at {index.cut_off_text}"
                columns.append((heading, np.where(np.isnan(own), measures.UNDEFINED, sides)))
        return _frame(columns + late)

    @cached_property
    def notices(self) -> list[str]:
        counts, chosen, readings = self.counts, self.selection, self.readings.readings
        notices = [*self.read_notices, *unit_notices(self.readings, self.by)]
        notices += outside_notices(self.readings, self._rows, "count")
        if not len(counts.keys):
            notices.append("Nobody has finished a patch yet, so there is nothing to count.")
        if repeats := int((readings["repeat"] > 0).sum()):
            notices.append(f"Left out: {counted(repeats, 'repeat')} of a patch within a round.")
        for index in self.indices:
            if undefined := int(np.isnan(counts.values(index)).sum()):
                why = measures.estimate(index, {}, np.nan).remark
                where = counted(undefined, "row")
                notices.append(f"'{index.name}' is undefined in {where}, where {why}.")
        if not self._has_several_raters:
            return notices
        if len(chosen.rounds) > 1 or chosen.set_aside:
            kind = "assisted" if chosen.assisted else "unassisted"
            other = Remedy("Choose others with --round, --assisted or --unassisted.", "")
            apart = f"Agreement is on the {kind} readings of round {chosen.round}; none are pooled."
            notices.append(Message(apart, other))
        compared = self.agreements[0].compared if self.agreements else None
        if compared and compared.unfinished:
            notices.append(
                f"A rater is compared on any {self.by} only after finishing each patch of it that "
                f"two others share; that leaves out {counted(compared.unfinished, 'row')}."
            )
        if compared and compared.units:
            rows = self.readings.readings["rater"].to_numpy(np.int64)[chosen.rows]
            alone = sorted(set(self.readings.raters["name"].iloc[rows]) - set(compared.raters))
            lacks = f"no {self.by} in common with anyone, so agreement is undefined"
            notices += [f"{listed(alone)}: {lacks}."] * bool(alone)
        return notices

    def document(self) -> Document:
        """Rounded, and cut short."""
        sections = [Result("Findings", self.findings), self._rounded()]
        if not self._has_several_raters:
            return Document("", "", sections)
        chosen = self.selection
        subtitle = f"Anchor: {chosen.anchor}{' (automatic)' * chosen.automatic}."
        return Document("", subtitle if chosen.anchor else "", [*sections, self.agreement])

    @property
    def _has_several_raters(self) -> bool:
        return bool(self.readings.readings["rater"].nunique() > 1)

    @property
    def _measures(self) -> list[Index]:
        """Each class's count, its density where an area is known, and the indices."""
        classes = [name for name in self.counts.counts if not self._is_index(name)]
        densities = [] if np.isnan(self.counts.area_mm2).all() else list(self.counts.counts)
        return [
            *map(measures.count_of, classes),
            *map(measures.density_of, densities),
            *self.indices,
        ]

    def _is_index(self, cell_class: str) -> bool:
        own = measures.count_of(cell_class)
        return any(replace(index, cut_off=None) == own for index in self.indices)

    def _keys(self) -> list[tuple[str, object]]:
        keys = self.counts.keys
        names = self.readings.raters["name"].to_numpy()[keys["rater"].to_numpy(np.int64)]
        rest = ("round", "assisted", "patches", "area_mm2")
        return [("rater", names), (self.by.value, keys["unit"]), *((n, keys[n]) for n in rest)]

    def _rounded(self) -> Result:
        counts, table = self.counts, _frame(self._keys()).head(_ROWS_SHOWN)
        table["assisted"] = np.where(table["assisted"], "yes", "no")
        usual = {"round": 1, "assisted": "no", "patches": 1}
        idle = [name for name, value in usual.items() if (table[name] == value).all()]
        table = table.drop(columns=idle).dropna(axis="columns", how="all")
        columns = list(table.rename(columns={"area_mm2": "mm²"}).items())
        for index in self._measures:
            found = [
                measures.estimate(index, {n: own[row] for n, own in counts.counts.items()}, area)
                for row, area in enumerate(counts.area_mm2[:_ROWS_SHOWN])
            ]
            columns.append((index.name, [measures.number_text(index, e.value) for e in found]))
            if index in self.indices:
                columns.append((f"{index.name}: 95%", [e.interval_text for e in found]))
        rest = f"The first {len(table)} of {len(counts.keys):,} rows; a file or the JSON has all."
        formulas = "; ".join(
            f"{i.name} = {i.formula}" for i in self.indices if not self._is_index(i.name)
        )
        notes = [rest * (len(table) < len(counts.keys)), formulas and f"{formulas}."]
        return Result(f"Counts by {self.by}", [Table(_frame(columns)), *map(Note, notes)])


def _frame(columns: Sequence[tuple[str, object]]) -> pd.DataFrame:
    """A class may be named like another column, such as "round"."""
    named: dict[str, object] = {}
    for name, values in columns:
        heading = name
        while heading in named:
            heading += " (measure)"
        named[heading] = values
    return pd.DataFrame(named)
