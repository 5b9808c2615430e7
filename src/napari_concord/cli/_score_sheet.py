"""What `concord score` always shows: the raters, their errors and the patches."""

from collections.abc import Collection
from typing import Any

import pandas as pd

from napari_concord.agreement.intervals import intervals
from napari_concord.agreement.json_values import plain
from napari_concord.agreement.mistakes import split_mistakes
from napari_concord.agreement.scores import Scores
from napari_concord.agreement.scoring import patch_cells, rescore, with_kappa_all
from napari_concord.cli._console import cell, progress_bar
from napari_concord.cli._score_sections import SECTIONS, Job, print_frame, span
from napari_concord.model.entities import Kind
from napari_concord.model.reading_set import ReadingSet
from napari_concord.model.words import counted

# Grouping more points than this into cells takes over a second, and waits to be asked for.
_QUICK_POINTS = 500_000
_PATCHES_SHOWN = 10
_CONFLICTS_SHOWN = 5


class ScoreSheet:
    """Computes everything first, so that a refusal leaves no half-printed result."""

    def __init__(
        self,
        readings: ReadingSet,
        scores: Scores,
        seed: int = 0,
        analyses: Collection[str] = (),
        both_kinds: bool = True,
    ) -> None:
        self.notices, cells = list(scores.notices), None
        if "kappa-all" in analyses or len(readings.xy) <= _QUICK_POINTS:
            with progress_bar("Grouping into cells") as progress:
                cells = patch_cells(readings, scores, progress)
            scores = with_kappa_all(scores, cells)
        else:
            self.notices.append("kappa_all and alpha are slow here: add --with kappa-all.")
        self._scores = scores
        with progress_bar("Splitting errors") as progress:
            self._mistakes = split_mistakes(readings, scores, progress)
        limits = intervals(scores, seed).drop(columns="rater")
        self._details = limits.join(self._mistakes.raters.drop(columns="rater"))

        self._sections, job = {}, Job(readings, scores, seed, cells)
        for name, compute in SECTIONS.items():
            if name in analyses:
                with progress_bar(name) as progress:
                    self._sections[name] = compute(job, progress)

        self._assisted, chosen = None, scores.selection
        if both_kinds and chosen.set_aside and not chosen.assisted:
            with progress_bar("Scoring assisted readings") as progress:
                assisted = rescore(readings, scores, chosen.round, True, progress)
            self._assisted = ScoreSheet(readings, assisted, seed, both_kinds=False)
            self.notices += [
                f"Assisted readings: {line}"
                for line in self._assisted.notices
                if line not in self.notices
            ]

    def to_dict(self) -> dict[str, Any]:
        """The scores, with a further key for each analysis."""
        result = self._scores.to_dict() | {"notices": self.notices}
        for rater, details in zip(result["raters"], plain(self._details), strict=True):
            rater |= details
        result["confused"] = plain(self._mistakes.confused())
        if self._assisted:
            result["assisted_scores"] = self._assisted.to_dict()
        return result | {name.replace("-", "_"): own.data for name, own in self._sections.items()}

    def print(self) -> None:
        """The same as tables to read."""
        scores = self._scores
        if not len(scores.rows):
            print(scores.notices[0])
            self.notices.remove(scores.notices[0])
        else:
            self._print_scores()
        if self._assisted:
            print()
            self._assisted.print()
        for section in self._sections.values():
            section.print()

    def _print_scores(self) -> None:
        scores, chosen = self._scores, self._scores.selection
        print(
            f"Anchor: {scores.anchor}{' (automatic)' if chosen.automatic else ''}. "
            f"Radius: {scores.radius_um:g} µm. "
            f"Round {chosen.round}{', assisted readings' if chosen.assisted else ''}."
        )
        cells = ", ".join(f"{name} {count:,}" for name, count in scores.anchor_cells.items())
        print(f"The anchor's cells: {cells or 'none'}.")
        raters = scores.raters.join(self._details).sort_values(
            "mf1", ascending=False, kind="stable"
        )
        print_frame(self._rater_table(raters), "Raters, best first")
        by_class = scores.class_f1.iloc[raters.index]
        print_frame(by_class.reset_index(names="rater", allow_duplicates=True), "F1 by class")
        errors = raters[["rater", "matched", "missed", "extra", "conflicts"]]
        print_frame(errors.rename(columns={"conflicts": "class conflicts"}), "Cells")
        confused = self._mistakes.confused().head(_CONFLICTS_SHOWN)
        names = ["anchor's class", "rater's class", "cells", "share of class"]
        print_frame(confused.set_axis(names, axis=1), "Most frequent class conflicts")
        self._print_patches()

    def _rater_table(self, raters: pd.DataFrame) -> pd.DataFrame:
        table = raters[["rater", "patches", "mf1"]].rename(columns={"mf1": "mF1"})
        table["95% interval"] = list(map(span, raters["low"], raters["high"]))
        if raters["rare_classes"].map(len).any():
            table["without rare"] = raters["mf1_without_rare"]
        if self._scores.selection.assisted:
            table["pre-fill alone"] = raters["prefill_mf1"]
        notes = [_rater_note(row) for row in raters.itertuples()]
        return table.assign(note=notes) if any(notes) else table

    def _print_patches(self) -> None:
        scores = self._scores
        patches = scores.patches[scores.patches["compared"] > 0]
        names = {"raters": "people", "f1": "F1", "observed_agreement": "observed"}
        shown = patches.head(_PATCHES_SHOWN).drop(columns=["compared", "anchor_cells", "note"])
        title = f"Patches, worst first ({len(shown)} of {len(patches):,}; --json lists all)"
        print_frame(shown.rename(columns=names), title)
        print(
            f"\nMean kappa: {cell(scores.mean_kappa)}, with observed agreement "
            f"{cell(float(patches['observed_agreement'].mean()))}. "
            f"Krippendorff's alpha on all marked cells: {cell(scores.alpha)}."
        )
        for reason, count in patches["note"][patches["note"] != ""].value_counts().items():
            print(f"Kappa is undefined on {counted(count, 'patch')}: {reason}.")


def _rater_note(row: Any) -> str:
    parts = (
        "" if row.kind == Kind.PERSON else row.kind,
        row.note or row.interval_note,
        "voted in the anchor" if row.voted else "",
    )
    return "; ".join(part for part in parts if part)
