"""The look-up table, which maps a span's text to a concept and its code."""

from pathlib import Path

import pandas as pd

from napari_concord.formats.columns import refuse_rows, renamed
from napari_concord.formats.delimited import read_delimited
from napari_concord.formats.tables import Columns
from napari_concord.model.errors import ConcordError
from napari_concord.model.names import folded

_COLUMNS = Columns(required=("phrase", "concept", "code"))


def read_lookup(path: Path, notices: list[str]) -> pd.DataFrame:
    """concept and code, indexed by phrase in its folded form."""
    table = read_delimited(path, _COLUMNS)
    refuse_rows(table["phrase"].isna(), table["phrase"], path, "the phrase is blank. Fill it in.")
    if (uncoded := table["code"].isna()).all():
        raise ConcordError(f"{path} gives no phrase a code. Fill in its column 'code'.")
    if uncoded.any():
        notices.append(
            f"Phrases in {path} with no code count as unknown: {uncoded.sum():,}. "
            f"The first is on line {table.index[uncoded][0]}."
        )
    table = table[~uncoded].assign(key=lambda rows: renamed(rows["phrase"], folded))
    table = table.drop_duplicates(["key", "code"])
    problem = "the phrase '{}' has another code on an earlier line. Keep one."
    refuse_rows(table.duplicated("key"), table["phrase"], path, problem)
    return table.set_index("key")[["concept", "code"]]


def normalised(spans: pd.DataFrame, lookup: pd.DataFrame) -> pd.DataFrame:
    """The spans with a concept and a code, which are missing where the phrase is unknown."""
    known = {name: lookup[name].dropna().to_dict() for name in lookup}

    def column(values: dict[str, str]) -> pd.Series:
        return renamed(spans["text"], lambda phrase: values.get(folded(phrase), ""))

    return spans.assign(**{name: column(values) for name, values in known.items()})


def unknown_phrases(spans: pd.DataFrame) -> pd.DataFrame:
    """phrase and spans (how many), for normalised spans with no code, commonest first."""
    counts = renamed(spans["text"][spans["code"].isna()], folded).value_counts(sort=False)
    table = pd.DataFrame({"phrase": counts.index.astype(str), "spans": counts.to_numpy()})
    return table[table["spans"] > 0].sort_values(
        "spans", ascending=False, kind="stable", ignore_index=True
    )
