"""Whether raters agree on a count, a density or an index, and on its side of a cut-off."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from math import isnan

import numpy as np
import pandas as pd

from napari_concord.agreement import reliability
from napari_concord.agreement.coefficients import cohen_kappa, concordance, fleiss_kappa, ratio
from napari_concord.agreement.crowd import Floats, Ints, Mask
from napari_concord.agreement.measures import reaches, values
from napari_concord.agreement.selection import Selection
from napari_concord.agreement.unit_counts import Unit, UnitCounts, pooled, unit_names
from napari_concord.model.entities import Kind
from napari_concord.model.indices import Index
from napari_concord.model.reading_set import ReadingSet

POOR_BELOW = 0.75
FEW_UNITS_BELOW = 10
_ALPHA = 0.05


@dataclass(frozen=True)
class ComparedCounts:
    """The counts of one round and one kind of reading, on the patches that two raters finished.

    A rater has a unit only if they finished all such patches of it.
    """

    by: Unit
    raters: list[str]
    units: list[str]
    people: Mask  # the raters who enter an ICC or a kappa
    anchor: int | None  # among `raters`
    by_consensus: bool  # each rater's reference is the mean of the other people
    counts: UnitCounts
    place: tuple[Ints, Ints]  # the rater and the unit of each row of `counts`
    unfinished: int  # pairs of a rater and a unit that were left out

    def table(self, own: Floats | Ints) -> Floats:
        """By [rater, unit], from a value for each row of `counts`."""
        table = np.full((len(self.raters), len(self.units)), np.nan)
        table[self.place] = own
        return table


def compared_counts(
    readings: ReadingSet, selection: Selection, by: Unit, anchor_is_person: bool
) -> ComparedCounts:
    """`anchor_is_person` lets an anchor of that kind enter the ICC."""
    rows = np.append(selection.rows[~readings.is_rejected()[selection.rows]], selection.anchor_rows)
    patch = readings.readings["patch"].to_numpy(np.int64)[rows]
    shared = np.bincount(patch, minlength=len(readings.patches)) > 1
    found = pooled(readings, rows[shared[patch]], by, apart=False)
    needed = unit_names(readings, by)[shared].value_counts()
    whole = (found.keys["patches"] == found.keys["unit"].map(needed)).to_numpy(bool)
    keys = found.keys[whole]
    raters, rater = np.unique(keys["rater"].to_numpy(np.int64), return_inverse=True)
    unit, units = pd.factorize(keys["unit"], sort=True)
    is_anchor = raters == selection.anchor_rater
    people = (readings.raters["kind"] == Kind.PERSON).to_numpy(bool)[raters]
    return ComparedCounts(
        by,
        readings.raters["name"].iloc[raters].tolist(),
        list(units),
        people & (anchor_is_person | ~is_anchor),
        int(is_anchor.argmax()) if is_anchor.any() else None,
        selection.by_consensus,
        UnitCounts(keys, {name: own[whole] for name, own in found.counts.items()}),
        (rater, unit),
        int(np.sum(~whole)),
    )


@dataclass(frozen=True, eq=False)
class MeasureAgreement:
    """Agreement on one measure. Each figure is computed when first asked for."""

    compared: ComparedCounts
    index: Index

    @cached_property
    def values(self) -> Floats:
        """By [rater, unit]; NaN where it is unfinished or undefined."""
        return self.compared.table(self.compared.counts.values(self.index))

    @cached_property
    def reference(self) -> Floats:
        """What each of `values` is compared with."""
        return self._reference(self.values)

    @cached_property
    def complete(self) -> Floats:
        """The people's `values`, on the units where each of them has one."""
        return self.values[self.compared.people][:, self._is_complete]

    @property
    def complete_totals(self) -> tuple[Floats, float]:
        """Pooled over those units: the people's, and the anchor's if it finished them all."""
        totals = self._pooled(np.broadcast_to(self._is_complete, self.values.shape))
        anchor = self.compared.anchor
        return totals[self.compared.people], np.nan if anchor is None else totals[anchor]

    @property
    def units(self) -> int:
        return self.complete.shape[1]

    @cached_property
    def shared_units(self) -> int:
        """Those where any two people have a value."""
        return int(np.sum(np.sum(~np.isnan(self.values[self.compared.people]), axis=0) > 1))

    @property
    def few_complete(self) -> bool:
        return self.units < min(FEW_UNITS_BELOW, self.shared_units / 2)

    @cached_property
    def icc(self) -> reliability.Icc:
        return reliability.icc(self.complete)

    @property
    def is_poor(self) -> bool:
        return self.icc.icc < POOR_BELOW and not self.few_complete and self.units > 2

    @property
    def note(self) -> str:
        """Why the ICC is undefined, or not to be relied on."""
        if self.compared.people.sum() < 2:
            return "an ICC needs two people"
        if self.few_complete:
            return f"only {self.units:,} of {self.shared_units:,} are complete: see the pairs"
        if self.units < 2:
            return f"an ICC needs more than one {self.compared.by} where all have a value"
        return "the values do not vary" if isnan(self.icc.icc) else ""

    @cached_property
    def raters(self) -> pd.DataFrame:
        """Each rater but the anchor against it, by their place in `values`.

        `total` and `anchor_total` are pooled over the units that the two share.
        """
        own, theirs, compared = self.values, self.reference, self.compared
        found = reliability.bias(own - theirs)
        icc, units = reliability.paired_icc(own, theirs)
        total, anchor_total = self._totals()
        table = pd.DataFrame(
            {"rater": compared.raters, "units": units, "total": total, "anchor_total": anchor_total}
            | {"bias": found.bias, "lower": found.lower, "upper": found.upper}
            | {"bias_low": found.low, "bias_high": found.high, "p_holm": found.p_holm}
            | {"biased": found.p_holm < _ALPHA, "icc": icc}
        )
        if self.index.cut_off is not None:
            sides = [[a & b for b in self._sides(own)] for a in self._sides(theirs)]
            confusion = np.moveaxis(np.sum(sides, axis=-1), -1, 0)
            table["other_side"] = confusion[:, 0, 1] + confusion[:, 1, 0]
            table["agreement"], table["kappa"] = concordance(confusion), cohen_kappa(confusion)
        return table[table.index != compared.anchor]

    @cached_property
    def pairs(self) -> pd.DataFrame:
        """The ICC of each two people who share a unit; empty unless few units are complete."""
        people = self.compared.people & self.few_complete
        own, names = self.values[people], np.array(self.compared.raters, object)[people]
        rows = []
        for first, name in enumerate(names):
            has = ~np.isnan(own[first])
            found = reliability.paired_icc(own[first, has], own[first + 1 :, has])
            rest = zip(names[first + 1 :], *found, strict=True)
            rows += [(name, other, units, icc) for other, icc, units in rest if units]
        return pd.DataFrame(rows, columns=["first", "second", "units", "icc"])

    @property
    def at_cut_off(self) -> tuple[float, float]:
        """Fleiss' kappa and the observed agreement of the people, on the complete units."""
        return fleiss_kappa(np.sum(self._sides(self.complete), axis=1).T)

    @cached_property
    def splits(self) -> pd.DataFrame:
        """The units on which any two raters fall on different sides, the most evenly split first.

        `dissenter` is whoever is furthest from their reference on the other side of the cut-off
        or, failing that, from the raters' median. `value` and `reference` are theirs.
        """
        above, below = self._sides(self.values)
        fewer = np.minimum(above.sum(axis=0), below.sum(axis=0))
        names, rows = np.array(self.compared.raters, object), []
        reference_above, reference_below = self._sides(self.reference)
        crossing = (above & reference_below) | (below & reference_above)
        for unit in np.argsort(-fewer, kind="stable")[: np.count_nonzero(fewer)]:
            own, theirs = self.values[:, unit], self.reference[:, unit]
            gaps = np.where(crossing[:, unit], own - theirs, np.nan)
            who = np.nanargmax(np.abs(own - np.nanmedian(own) if np.isnan(gaps).all() else gaps))
            sides = sorted(names[above[:, unit]]), sorted(names[below[:, unit]])
            span = np.nanmin(own), np.nanmax(own)
            rows.append(
                (self.compared.units[unit], *sides, *span, names[who], own[who], theirs[who])
            )
        columns = ["unit", "at_or_above", "below", "lowest", "highest"]
        return pd.DataFrame(rows, columns=[*columns, "dissenter", "value", "reference"])

    def _sides(self, table: Floats) -> tuple[Mask, Mask]:
        """At or above, and below. Without a cut-off or a value, neither."""
        cut_off = self.index.cut_off
        above = reaches(table, np.nan if cut_off is None else cut_off)
        return above, ~above & ~np.isnan(table) & (cut_off is not None)

    def _reference(self, table: Floats) -> Floats:
        compared = self.compared
        if compared.by_consensus:
            votes = np.where(compared.people[:, None], table, np.nan)
            voted, votes = ~np.isnan(votes), np.nan_to_num(votes)
            return ratio(votes.sum(axis=0) - votes, voted.sum(axis=0) - voted)
        reference = np.full_like(table, np.nan)
        if compared.anchor is not None:
            reference[np.arange(len(table)) != compared.anchor] = table[compared.anchor]
        return reference

    @property
    def _is_complete(self) -> Mask:
        own = self.values[self.compared.people]
        return (np.sum(np.isnan(own), axis=0) == 0) & (len(own) > 1)

    def _totals(self) -> tuple[Floats | Ints, Floats | Ints]:
        finished = self.compared.table(np.zeros(len(self.compared.counts.keys)))
        shared = ~np.isnan(finished + self._reference(finished))
        own, theirs = self._pooled(shared), self._pooled(shared, self._reference)
        if not self.index.is_count:
            return own, theirs
        return own.astype(int), theirs if self.compared.by_consensus else theirs.astype(int)

    def _pooled(self, units: Mask, of: Callable[[Floats], Floats] = np.asarray) -> Floats:
        """Each rater's value from the counts and areas of these [rater, unit] added up."""
        table, counts = self.compared.table, self.compared.counts
        sums = {n: np.sum(of(table(counts.counts[n])), 1, where=units) for n in self.index.classes}
        return values(self.index, sums, np.sum(table(counts.area_mm2), 1, where=units))
