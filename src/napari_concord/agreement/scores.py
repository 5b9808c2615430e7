"""Patch results pooled into each rater's conformity, with the guards that qualify it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from math import nan
from typing import Any

import numpy as np
import pandas as pd

from napari_concord.agreement.coefficients import FN, TP, defined_mean, f1, mean_f1
from napari_concord.agreement.crowd import Floats, Ints, Mask
from napari_concord.agreement.json_values import json_value
from napari_concord.agreement.patch_score import PatchScore
from napari_concord.agreement.selection import Selection
from napari_concord.model.entities import Kind
from napari_concord.model.messages import Message, Remedy
from napari_concord.model.reading_set import ReadingIndex
from napari_concord.model.words import counted, listed

RARE_BELOW = 10  # the anchor's cells of a class
FEW_PATCHES_BELOW = 10
JSON_VERSION = 1


@dataclass(frozen=True, eq=False, repr=False)
class Scores:
    """Everyone's agreement with one anchor. Each table is computed when first asked for.

    `results` holds a `PatchScore` for every patch of the selection. `prefill_counts` holds
    [class, TP/FP/FN] for the readings in `selection.prefills.values()`. `kappa_all`, by patch,
    and `alpha` are slow for a crowd, and undefined until they are given.
    """

    index: ReadingIndex
    selection: Selection
    radius_um: float
    results: Mapping[int, PatchScore]
    prefill_counts: Mapping[int, Ints] = field(default_factory=dict)
    kappa_all: Mapping[int, float] = field(default_factory=dict)
    alpha: float = nan
    quorum: float = 0.5

    def __repr__(self) -> str:
        table = self.raters[["rater", "patches", "mf1"]].to_string(index=False)
        return f"Scores against {self.anchor!r} within {self.radius_um:g} µm\n{table}"

    @property
    def anchor(self) -> str | None:
        return self.selection.anchor

    @cached_property
    def scored(self) -> Mask:
        """Which of the index's classes count."""
        return self.index.classes["scored"].to_numpy(bool)

    @cached_property
    def class_names(self) -> list[str]:
        """The scored classes: the class axis of `counts` and `totals`."""
        return list(self.index.classes["name"][self.scored])

    @cached_property
    def rater_names(self) -> list[str]:
        """The rater axis of `totals`, and the order of `raters`."""
        return list(self.index.raters["name"].iloc[self.selection.raters])

    @cached_property
    def rows(self) -> Ints:
        """The scored readings, patch by patch, as rows of `index.readings`."""
        parts = [chosen.others for chosen in self.selection.patches.values()]
        return np.concatenate([np.empty(0, np.int64), *parts])

    @cached_property
    def owners(self) -> Ints:
        """For each of `rows`, its rater's row in `raters`."""
        raters = self.index.readings["rater"].to_numpy(np.int64)[self.rows]
        return np.searchsorted(self.selection.raters, raters)

    @cached_property
    def counts(self) -> Ints:
        """[one of `rows`, scored class, TP/FP/FN]."""
        parts = [self.results[patch].counts for patch in self.selection.patches]
        counts = np.concatenate([np.empty((0, len(self.scored), 3), np.int64), *parts])
        return counts if self.scored.all() else counts[:, self.scored]

    @cached_property
    def totals(self) -> Ints:
        """[rater, scored class, TP/FP/FN]."""
        return self.by_rater(self.counts)

    def by_rater(self, values: Ints) -> Ints:
        """Add up integers that come one, or one array, for each of `rows`."""
        raters, width = len(self.selection.raters), int(np.prod(values.shape[1:]))
        sums = np.zeros((raters, width), np.int64)
        for column, own in enumerate(values.reshape(len(values), width).T):
            sums[:, column] = np.bincount(self.owners, own, raters)
        return sums.reshape(raters, *values.shape[1:])

    @cached_property
    def raters(self) -> pd.DataFrame:
        """One row for each rater but the anchor, in the order of `rater_names`.

        Columns: rater, kind, patches, mf1, mf1_without_rare, rare_classes (those used, of which
        the anchor has under 10 cells on this rater's patches), prefill_mf1, voted (in the
        adjudicated anchor), provisional, and note (why mf1 is undefined or unsure).
        """
        patches = np.bincount(self.owners, minlength=len(self.totals))
        by_class = f1(self.totals)
        mf1 = defined_mean(by_class)
        rare = (self.totals[..., TP] + self.totals[..., FN] < RARE_BELOW) & ~np.isnan(by_class)
        names = np.array(self.class_names, object)
        return pd.DataFrame(
            {
                "rater": self.rater_names,
                "kind": [
                    str(kind) for kind in self.index.raters["kind"].iloc[self.selection.raters]
                ],
                "patches": patches,
                "mf1": mf1,
                "mf1_without_rare": defined_mean(np.where(rare, nan, by_class)),
                "rare_classes": [tuple(names[own]) for own in rare],
                "prefill_mf1": self._prefill_mf1(),
                "voted": self._voted(),
                "provisional": self._provisional(),
                "note": [_note(*own) for own in zip(patches.tolist(), mf1, strict=True)],
            }
        )

    @cached_property
    def classes(self) -> pd.DataFrame:
        """One row for each rater and scored class: rater, class, tp, fp, fn, f1."""
        counts = self.totals.reshape(-1, 3)
        return pd.DataFrame(
            {
                "rater": [name for name in self.rater_names for _ in self.class_names],
                "class": self.class_names * len(self.rater_names),
                **dict(zip(("tp", "fp", "fn"), counts.T, strict=True)),
                "f1": f1(counts),
            }
        )

    @cached_property
    def class_f1(self) -> pd.DataFrame:
        """F1 with a row for each rater and a column for each scored class."""
        return pd.DataFrame(f1(self.totals), self.rater_names, self.class_names)

    @cached_property
    def patches(self) -> pd.DataFrame:
        """One row for each control that the anchor finished, worst pooled F1 first.

        The index is the patch's row in `index.patches`. Columns: patch, raters (the people in
        `kappa`), compared (models and references too), anchor_cells, f1, kappa,
        observed_agreement, kappa_all, and note (why kappa is undefined).
        """
        patches = list(self.selection.patches)
        results = [self.results[patch] for patch in patches]
        table = pd.DataFrame(
            {
                "patch": self.index.patches["name"].to_numpy()[patches],
                "raters": np.array([result.people for result in results], int),
                "compared": np.array([len(result.counts) for result in results], int),
                "anchor_cells": np.array([result.anchor_cells.sum() for result in results], int),
                "f1": [result.f1 for result in results],
                "kappa": [result.kappa for result in results],
                "observed_agreement": [result.observed_agreement for result in results],
                "kappa_all": [self.kappa_all.get(patch, nan) for patch in patches],
                "note": [result.kappa_note for result in results],
            },
            index=patches,
        )
        return table.sort_values(["f1", "patch"])

    @cached_property
    def anchor_cells(self) -> dict[str, int]:
        """The anchor's cells of each scored class, on the patches that anyone else finished."""
        shared = (self.results[patch] for patch in self.selection.patches)
        cells = [result.anchor_cells for result in shared if len(result.counts)]
        total = sum(cells, np.zeros(len(self.scored), int))[self.scored]
        return dict(zip(self.class_names, total.tolist(), strict=True))

    @property
    def mean_kappa(self) -> float:
        """The mean over the patches where kappa is defined."""
        return float(defined_mean(self.patches["kappa"].to_numpy(float)))

    @cached_property
    def notices(self) -> list[str]:
        """What a reader must know before trusting these scores."""
        notices = [*self._nothing_scored(), *self.selection.notices, *self._rare_notices()]
        if "outside" in self.index.readings:
            rows = np.concatenate([self.rows, self.selection.anchor_rows])
            notices += outside_notices(self.index, rows, "score")
        voted = self.raters["rater"][self.raters["voted"]]
        if len(voted):
            notices.append(
                f"{listed(voted)} voted in the adjudication of '{self.anchor}', which raises "
                "their scores against it."
            )
        return notices

    def to_dict(self) -> dict[str, Any]:
        """Everything as plain values, with None for undefined. Patches are in order of name."""
        raters = json_value(self.raters)
        for rater, own in zip(raters, self.totals, strict=True):
            rater["classes"] = {
                name: json_value({"tp": tp, "fp": fp, "fn": fn, "f1": f1((tp, fp, fn))})
                for name, (tp, fp, fn) in zip(self.class_names, own, strict=True)
            }
        return {
            "version": JSON_VERSION,
            "anchor": self.anchor,
            "anchor_automatic": self.selection.automatic,
            "radius_um": self.radius_um,
            "round": self.selection.round,
            "assisted": self.selection.assisted,
            "anchor_cells": self.anchor_cells,
            "anchor_lacks": list(self.selection.lacking),
            "mean_kappa": json_value(self.mean_kappa),
            "alpha": json_value(self.alpha),
            "raters": raters,
            "patches": json_value(self.patches.sort_values("patch")),
            "notices": self.notices,
        }

    def _prefill_mf1(self) -> Floats:
        """What each rater would have scored by accepting every proposal on the same patches."""
        if not self.selection.prefills:
            return np.full(len(self.totals), nan)
        untouched, unknown = np.zeros_like(self.counts), np.ones(len(self.rows), np.int64)
        for place, row in enumerate(self.rows.tolist()):
            counts = self.prefill_counts.get(self.selection.prefills.get(row, -1))
            if counts is not None:
                untouched[place], unknown[place] = counts[self.scored], 0
        return np.where(self.by_rater(unknown) == 0, mean_f1(self.by_rater(untouched)), nan)

    def _voted(self) -> Mask:
        voters, voted = self.index.readings["voters"].to_numpy(), np.zeros(len(self.totals), bool)
        raters = self.index.readings["rater"].to_numpy()
        for chosen in self.selection.patches.values():
            if chosen.anchor >= 0 and len(voters[chosen.anchor]):
                both = np.intersect1d(raters[chosen.others], voters[chosen.anchor])
                voted[np.searchsorted(self.selection.raters, both)] = True
        return voted

    def _provisional(self) -> Mask:
        """Whose score rests on an open reading, their own or the anchor's."""
        if "provisional" not in self.index.readings:
            return np.zeros(len(self.totals), bool)
        is_open = self.index.readings["provisional"].to_numpy(bool)
        chosen = self.selection.patches.values()
        anchor_open = np.array([own.anchor >= 0 and is_open[own.anchor] for own in chosen], bool)
        unsure = is_open[self.rows] | np.repeat(anchor_open, [len(own.others) for own in chosen])
        return self.by_rater(unsure) > 0

    def _nothing_scored(self) -> list[str]:
        if self.anchor is None:
            readers = self.index.readings["rater"].to_numpy(np.int64)
            if set(self.index.raters["kind"].iloc[readers]) == {Kind.MODEL}:
                only = "Only models have readings here, and one is the anchor only if it is named."
                name_one = Remedy("Name one with --anchor.", "Choose one as the anchor.", "anchor")
                return [Message(only, name_one)]
            return ["Nobody has finished a control patch yet, so there is nothing to score."]
        if self.selection.by_consensus and not len(self.rows):
            return ["No patch was finished by two people, so there is no consensus."]
        if not self.rater_names:
            return [f"Only '{self.anchor}' has readings here, and agreement needs a second rater."]
        if not len(self.rows):
            return [f"Nobody finished a control patch that the anchor '{self.anchor}' finished."]
        if not self.totals.any():
            return [
                "No reading holds a cell of a scored class, so the scores say nothing about "
                "agreement. Check that the points were saved and exported."
            ]
        return []

    def _rare_notices(self) -> list[str]:
        used = self.totals.sum(axis=(0, 2)) > 0
        return [
            f"The anchor has {counted(cells, 'cell')} of class '{name}', so a few clicks move "
            "mF1 a long way. Look at mF1 without rare classes too."
            for (name, cells), in_use in zip(self.anchor_cells.items(), used, strict=True)
            if in_use and cells < RARE_BELOW
        ]


def outside_notices(index: ReadingIndex, rows: Ints, figure: str) -> list[str]:
    """How many points of these readings the regions left out."""
    outside = int(index.readings["outside"].iloc[rows].sum()) if "outside" in index.readings else 0
    lie = counted(outside, "point lies", "points lie")
    return [f"{lie} outside the counted area, and in no {figure}."] * bool(outside)


def _note(patches: int, mf1: float) -> str:
    if not patches:
        return "no patch in common with the anchor"
    if np.isnan(mf1):
        return "neither marked a cell of a scored class"
    return "too few controls" if patches < FEW_PATCHES_BELOW else ""
