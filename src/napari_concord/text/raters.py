"""Who the raters of some files are: by the names that a user gives, and assisted or not."""

import os
from collections.abc import Collection, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from napari_concord.model.errors import ConcordError
from napari_concord.model.messages import Message, Remedy
from napari_concord.model.names import folded
from napari_concord.model.words import listed
from napari_concord.text.prefill import PrefillMark
from napari_concord.text.sources import SpanFile

ASSISTED_SUFFIX = " (assisted)"


def known_raters(names: Collection[str], raters: Collection[str], role: str) -> list[str]:
    """The names as the files spell them."""
    known = {folded(name): name for name in raters}
    if unknown := [name for name in names if folded(name) not in known]:
        raise ConcordError(
            f"There is no rater {listed(unknown)} to take as {role}. The files have "
            f"{listed(raters, most=20)}."
        )
    return [known[folded(name)] for name in names]


def among(names: Collection[str], raters: Collection[str]) -> list[str]:
    spellings = set(map(folded, raters))
    return [name for name in names if folded(name) in spellings]


def set_assisted_apart(
    readings: pd.DataFrame,
    files: Sequence[SpanFile],
    models: Collection[str],
    declared: Collection[str],
    notices: list[str],
) -> frozenset[str]:
    """The assisted raters. In `readings`, whoever worked both ways gets a second name."""
    raters = readings["rater"]
    marked = (readings["prefill"] != PrefillMark.NONE).to_numpy() & ~raters.isin(list(models))
    assisted = marked | (_declared(readings, files, declared) & ~raters.isin(list(models)))
    if both := set(raters[assisted].unique()) & set(raters[~assisted].unique()):
        second = assisted & raters.isin(list(both))
        names = raters.astype(str)
        readings["rater"] = pd.Categorical(names.where(~second, names + ASSISTED_SUFFIX))
    found = sorted(readings["rater"][assisted].unique())
    if found:
        own_output = "If one is a model's own output, name it with --as-model."
        notices.append(
            Message(
                f"Assisted by a pre-fill, and kept apart from unassisted work: {listed(found)}.",
                Remedy(own_output * bool(marked.any()), "", "models"),
            )
        )
    return frozenset(found)


def _declared(
    readings: pd.DataFrame, files: Sequence[SpanFile], declared: Collection[str]
) -> np.ndarray:
    """Each is a rater's name or, failing that, one of the files or a folder above some."""
    raters = readings["rater"].cat.categories
    chosen = np.zeros(len(readings), bool)
    for name in declared:
        if not among([name], raters):
            place = os.path.realpath(name)
            inside = [Path(os.path.realpath(file.path)).is_relative_to(place) for file in files]
            if name and any(inside):
                chosen |= np.array(inside)[readings["file"]]
                continue
        chosen |= readings["rater"].isin(known_raters([name], raters, "assisted")).to_numpy()
    return chosen
