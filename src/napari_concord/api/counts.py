"""Counts, densities and indices, and the raters' agreement on them."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from napari_concord.agreement.unit_counts import Unit
from napari_concord.analyses.counts import bland_altman, widest
from napari_concord.analyses.documents.count_table import CountTable
from napari_concord.api.agreement import as_html, indices_for, load
from napari_concord.api.arguments import Names, chosen, name_list
from napari_concord.api.study_base import Source, internal_source
from napari_concord.formats.registry import SUFFIXES
from napari_concord.formats.spreadsheet import write_csv
from napari_concord.model.errors import ConcordError
from napari_concord.model.outputs import check_output
from napari_concord.model.reporting import current_progress
from napari_concord.model.words import listed
from napari_concord.render.frames import findings_frame
from napari_concord.render.terminal import document_text
from napari_concord.render.xlsx import write_xlsx

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_SHEETS = {
    "count_agreement": "Agreement",
    "count_bias": "Bias",
    "count_pairs": "Pairs",
    "count_splits": "Split cases",
}


def counts(
    source: Source,
    *,
    by: str = "patch",
    anchor: str | None = None,
    indices: Mapping[str, str] | None = None,
    cut_offs: Mapping[str, str | float] | None = None,
    mpp: float | None = None,
    round: int | None = None,
    assisted: bool | None = None,
    class_map: Mapping[str, str] | None = None,
    models: Names = (),
    image: str | None = None,
    pattern: str | None = None,
    format: str | None = None,
    columns: Mapping[str, str | Sequence[str]] | None = None,
    cell_class: str | None = None,
    units: str | None = None,
    sheet: str | None = None,
    with_rejected: bool = False,
) -> "Counts":
    """Count every finished reading of a study or of tables, by patch, image, slide or patient.

    `indices` adds formulas to the study's own, as in {"Ki-67": "positive / (positive + negative)"}.
    `cut_offs` are by the name of an index or a class. The rest is as for `score`.
    """
    unit, given = chosen(Unit, by, "by"), internal_source(source)
    loaded = load(
        given,
        current_progress(),
        for_counts=True,
        mpp=mpp,
        image=image,
        pattern=pattern,
        format=format,
        columns=columns or {},
        cell_class=cell_class,
        units=units,
        sheet=sheet,
        with_rejected=with_rejected,
    )
    readings = loaded.readings.with_models(name_list(models)).with_classes(None, class_map)
    table = CountTable(
        readings,
        indices_for(loaded, readings, class_map, indices, cut_offs),
        unit,
        loaded.anchor if anchor is None else anchor,
        *(round, assisted, loaded.study_location is None, loaded.notices),
    )
    return Counts(table, given if isinstance(given, list) else [])


class Counts:
    """What `counts` returns. An undefined figure is NaN, and a share is from 0 to 1."""

    def __init__(self, table: CountTable, inputs: Sequence[str | Path]) -> None:
        self._table, self._inputs = table, inputs
        self.notices: list[str] = table.notices
        """What a reader must know before trusting the figures."""

    def __repr__(self) -> str:
        text = document_text(self._table.document())
        return "\n".join([text, *(f"Note: {each}" for each in self.notices)])

    def _repr_html_(self) -> str:
        return as_html(self._table.document().with_notes(self.notices))

    @property
    def table(self) -> pd.DataFrame:
        """A row for each rater and unit: counts, densities and indices, with 95% intervals."""
        return self._table.table.copy()

    @property
    def findings(self) -> pd.DataFrame:
        """As `Agreement.findings`."""
        return findings_frame(self._table.findings)

    @property
    def agreement(self) -> pd.DataFrame:
        """A row for each measure: the people's ICC, and their agreement and kappa at a cut-off."""
        return self._whole("count_agreement")

    @property
    def bias(self) -> pd.DataFrame:
        """A row for each measure and rater: the bias against the anchor, and its limits."""
        return self._whole("count_bias")

    @property
    def pairs(self) -> pd.DataFrame:
        """Each pair's ICC, for the measures that few units are complete in."""
        return self._whole("count_pairs")

    @property
    def splits(self) -> pd.DataFrame:
        """The units on which raters fall on different sides of a cut-off."""
        return self._whole("count_splits")

    def plot(self, measure: str, rater: str | None = None) -> "Figure":
        """A Bland–Altman plot, with the limits of this rater or else of the furthest."""
        from napari_concord.render.html import figure_of  # loads matplotlib

        known = {own.index.name: own for own in self._table.agreements}
        if measure not in known:
            raise ConcordError(f"There is no measure '{measure}'. There are: {listed(known, 20)}.")
        own = known[measure]
        compared = own.raters[own.raters["units"] > 0]
        places = dict(zip(compared["rater"], compared.index, strict=True))
        place = widest(own) if rater is None else places.get(rater)
        if place is None:
            who = listed(places) or "nobody"
            raise ConcordError(f"Choose a rater who shares a unit with the anchor: {who}.")
        return figure_of(bland_altman(own, place))

    def write(self, path: str | os.PathLike[str]) -> None:
        """Write `table` as .csv, or as .xlsx with the agreement on further sheets."""
        check_counts_output(target := Path(path), self._inputs)
        if target.suffix.lower() == ".csv":
            write_csv(self._table.table, target)
            return
        tables = self._table.agreement.tables.items()
        sheets = {"Counts": self._table.table} | {_SHEETS[n]: t for n, t in tables if len(t)}
        notes = {"Notes": pd.DataFrame({"note": self.notices})} if self.notices else {}
        write_xlsx(sheets | notes, target, current_progress())

    def _whole(self, name: str) -> pd.DataFrame:
        return self._table.agreement.tables.get(name, pd.DataFrame()).copy()


def check_counts_output(path: Path, inputs: Sequence[Any]) -> None:
    check_output(path, inputs, SUFFIXES)
    if path.suffix.lower() not in (".csv", ".xlsx"):
        raise ConcordError(f"{path} is to be a table. Give it a name that ends in .csv or .xlsx.")


def table_of(found: Counts) -> CountTable:
    return found._table
