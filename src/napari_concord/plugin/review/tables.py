"""The tables of raters and patches as the docks show them, with the reason behind each dash."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from napari_concord.agreement.coefficients import f1
from napari_concord.agreement.crowd import Floats
from napari_concord.agreement.scores import RARE_BELOW, Scores
from napari_concord.model.entities import Kind
from napari_concord.plugin.review.cell_markers import NameOf

PROVISIONAL = " *"

_RATER_TIPS = {
    "Rater": "A star marks a provisional score, which includes a reading that is still open.",
    "mF1": "Conformity: the mean of the classes' F1 against the anchor, pooled over patches.",
    "95%": "The interval of mF1 over other draws of patches. ≈ is approximate: under 30 patches.",
    "n": "The patches scored: those that both this rater and the anchor finished.",
    "Pre-fill": "The mF1 of accepting every proposal untouched, on the same patches.",
    "No rare": f"mF1 without the classes of which the anchor has under {RARE_BELOW} cells.",
}
_PATCH_TIPS = {
    "F1": "Against the anchor, pooled over raters and classes.",
    "Rater": "The F1 of the chosen rater alone, pooled over classes.",
    "κ": "Fleiss' kappa on the anchor's cells. It is near zero on a patch of one class, "
    "however well the raters agree, so read it beside the observed agreement.",
    "Agree": "Observed agreement on the anchor's cells: the share of pairs of raters who agree.",
    "κ all": "Fleiss' kappa on every cell that anyone marked, the anchor included.",
    "Cells": "How many cells the anchor marked.",
}


class Table(NamedTuple):
    """The arguments of `FrameTable.set_frame`."""

    frame: pd.DataFrame
    reasons: pd.DataFrame | None = None
    header_tips: Mapping[str, str] | None = None


def rater_table(scores: Scores, name_of: NameOf, intervals: pd.DataFrame | None) -> Table:
    """By true name, the lowest mF1 first."""
    raters, names = scores.raters, scores.rater_names
    mf1, notes = raters["mf1"].to_numpy(float), raters["note"].tolist()
    flags = list(zip(raters["kind"].tolist(), raters["provisional"].tolist(), strict=True))
    shown = [
        name_of(name) + ("" if kind == Kind.PERSON else f" ({kind})") + PROVISIONAL * provisional
        for name, (kind, provisional) in zip(names, flags, strict=True)
    ]
    columns: dict[str, object] = {"Rater": shown, "mF1": mf1}
    reasons: dict[str, object] = {"mF1": notes}
    reasons["Rater"] = [
        f"{text}: provisional, since a reading is still open" if provisional else ""
        for text, (_, provisional) in zip(shown, flags, strict=True)
    ]
    columns["95%"], reasons["95%"] = _spans(names, notes, intervals)
    columns["n"] = raters["patches"].to_numpy()
    if scores.selection.assisted:
        columns["Pre-fill"] = prefill = raters["prefill_mf1"].to_numpy(float)
        reasons["Pre-fill"] = _why(prefill, "no pre-fill is known for these readings")
    if any(raters["rare_classes"].tolist()):
        columns["No rare"] = common = raters["mf1_without_rare"].to_numpy(float)
        reasons["No rare"] = _why(common, "every class in use is rare")
    tips = dict(_RATER_TIPS)
    for name, values in zip(scores.class_names, f1(scores.totals).T, strict=True):
        heading = f"{name} " if name in _RATER_TIPS else name
        columns[heading] = values
        reasons[heading] = _why(values, "neither this rater nor the anchor used this class")
        tips[heading] = f"F1 of {name}. The anchor has {scores.anchor_cells[name]:,} such cells."
    return _table(columns, reasons, tips, names, np.argsort(mf1, kind="stable"))


def patch_table(scores: Scores, rater: str | None) -> Table:
    """By row of the index's patches, the lowest pooled F1 first."""
    patches = scores.patches
    rows, notes = patches.index.to_numpy(np.int64), patches["note"].tolist()
    pooled, own = patches["f1"].to_numpy(float), rater_f1(scores, rater)[rows]
    compared, kappa_all = patches["compared"].to_numpy(), patches["kappa_all"].to_numpy(float)
    observed = patches["observed_agreement"].to_numpy(float)
    columns = {
        "Patch": patches["patch"].tolist(),
        "F1": pooled,
        "Rater": own,
        "κ": patches["kappa"].to_numpy(float),
        "Agree": observed,
        "κ all": kappa_all,
        "Cells": patches["anchor_cells"].to_numpy(),
    }
    waiting = [row not in scores.kappa_all for row in rows.tolist()]
    no_kappa = _why(kappa_all, "it needs two people, and ratings in two categories")
    reasons = {
        "F1": np.where(compared, _why(pooled, "nobody marked a cell"), "only the anchor read it"),
        "Rater": _why(own, "the chosen rater has not read it, or neither marked a cell"),
        "κ": notes,
        "Agree": np.where(np.isnan(observed), notes, ""),
        "κ all": np.where(waiting, "still being computed", no_kappa),
    }
    return _table(columns, reasons, _PATCH_TIPS, rows, np.arange(len(rows)))


def rater_f1(scores: Scores, rater: str | None) -> Floats:
    """One rater's F1 on each of the index's patches."""
    values = np.full(len(scores.index.patches), np.nan)
    if rater in scores.rater_names:
        own = np.flatnonzero(scores.owners == scores.rater_names.index(rater))
        patches = scores.index.readings["patch"].to_numpy()[scores.rows[own]]
        values[patches] = f1(scores.counts[own].sum(axis=1))
    return values


def _spans(
    names: list[str], notes: list[str], intervals: pd.DataFrame | None
) -> tuple[list[str | None], list[str]]:
    known = {} if intervals is None else {name: rest for name, *rest in intervals.itertuples()}
    texts, reasons = [], []
    for name, note in zip(names, notes, strict=True):
        low, high, remark = known.get(name, (np.nan, np.nan, "still being computed"))
        if note:
            texts.append("too few" if note == "too few controls" else None)
        else:
            texts.append(None if np.isnan(low) else f"{'≈' * bool(remark)}{low:.2f}–{high:.2f}")
        reasons.append(note or remark)
    return texts, reasons


def _why(values: Floats, reason: str) -> np.ndarray:
    return np.where(np.isnan(values), reason, "")


def _table(
    columns: Mapping[str, object],
    reasons: Mapping[str, object],
    tips: Mapping[str, str],
    keys: object,
    order: np.ndarray,
) -> Table:
    """Frames of plain objects, which pandas builds several times faster than typed ones."""
    index = pd.Index(np.array(keys, object)[order], object)

    def frame(parts: Mapping[str, object]) -> pd.DataFrame:
        cells = np.empty((len(order), len(parts)), object)
        for column, values in enumerate(parts.values()):
            cells[:, column] = values
        return pd.DataFrame(cells[order], index, pd.Index(list(parts), object), object)

    return Table(frame(columns), frame(reasons), tips)
