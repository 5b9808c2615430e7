"""The analyses that `concord score --with` adds, each as JSON and as text."""

from collections.abc import Callable
from dataclasses import dataclass
from math import isnan
from typing import Any, NamedTuple

import pandas as pd

from napari_concord.agreement.anchor_check import check_anchor
from napari_concord.agreement.assistance import compare_assistance
from napari_concord.agreement.cells import Cells
from napari_concord.agreement.drift import drift
from napari_concord.agreement.json_values import plain
from napari_concord.agreement.pairs import MEASURES, Pairs, all_pairs, intra_rater
from napari_concord.agreement.rounds import compare_rounds
from napari_concord.agreement.scores import Scores
from napari_concord.agreement.sensitivity import chance_levels, radius_curve
from napari_concord.agreement.summary import PAIRS_CAVEAT, Anova, distribution
from napari_concord.cli._console import cell, print_table
from napari_concord.model.entities import Kind
from napari_concord.model.progress import Progress
from napari_concord.model.reading_set import ReadingSet

_PAIRS_SHOWN = 15


@dataclass
class Job:
    readings: ReadingSet
    scores: Scores
    seed: int
    cells: dict[int, Cells] | None
    pairs: Pairs | None = None  # kept once computed, since the rounds need them again


class Section(NamedTuple):
    title: str
    data: Any
    parts: tuple[pd.DataFrame | str, ...]

    def print(self) -> None:
        print(f"\n{self.title}")
        for part in self.parts:
            if isinstance(part, pd.DataFrame):
                print_frame(part.rename(columns=_heading))
            elif part:
                print(part)


def print_frame(frame: pd.DataFrame, title: str = "") -> None:
    """An empty table prints nothing."""
    if len(frame):
        rows = (plain(row) for row in frame.itertuples(index=False, name=None))
        print_table([str(name) for name in frame.columns], rows, title)


def span(low: float, high: float) -> str | None:
    """An interval as text, or None if it is undefined."""
    return None if isnan(low) else f"{cell(low)}–{cell(high)}"


def _heading(column: str) -> str:
    return column.replace("_", " ").replace("f1", "F1")


def anova_table(tests: dict[str, Anova]) -> pd.DataFrame:
    rows = [
        {"measure": _heading(measure)}
        | {
            own.group: f"{cell(own.mean)} ± {cell(own.sd)}"
            for own in test.groups.itertuples()
            if own.n
        }
        | {"ANOVA p": test.note or f"{test.p:.2g}"}
        for measure, test in tests.items()
    ]
    return pd.DataFrame(rows)


def _distribution(job: Job, progress: Progress) -> Section:
    raters = job.scores.raters
    data = {
        "mf1": plain(distribution(raters["mf1"][raters["kind"] == Kind.PERSON])),
        "kappa": plain(distribution(job.scores.patches["kappa"])),
    }
    table = pd.DataFrame(data.values(), ["people's mF1", "patches' kappa"]).reset_index(names="of")
    return Section("Distribution", data, (table,))


def _chance(job: Job, progress: Progress) -> Section:
    levels = chance_levels(job.readings, job.scores, progress)
    table = job.scores.raters[["rater", "mf1"]].assign(chance_mf1=levels.to_numpy())
    return Section("Chance level: mF1 with every point moved by two radii", plain(table), (table,))


def _radius_curve(job: Job, progress: Progress) -> Section:
    curve = radius_curve(job.readings, job.scores, progress=progress)
    raters = [{"rater": name, "mf1": row.to_numpy()} for name, row in curve.iterrows()]
    table = curve.rename(columns="{:g}".format).reset_index(names="rater")
    data = plain({"radii_um": list(curve.columns), "raters": raters})
    return Section("mF1 by match radius in µm", data, (table,))


def _anchor_check(job: Job, progress: Progress) -> Section:
    check = check_anchor(job.readings, job.scores, job.seed, progress, job.cells)
    raters = check.raters
    table = raters[["rater", "consensus_mf1"]].assign(
        interval=list(map(span, raters["low"], raters["high"])),
        rank_correlation_as_anchor=raters["spearman"],
    )
    moves = (
        f"Rank correlation with the scores against the consensus: {cell(check.consensus_spearman)}."
    )
    data = plain(check) | {"matrix": plain(check.matrix.to_numpy())}
    return Section("Anchor check", data, (table, moves, check.finding))


def _drift(job: Job, progress: Progress) -> Section:
    found = drift(job.scores, job.seed)
    title = "Drift: each rater's later half of the controls against the earlier"
    return Section(title, plain(found), (found.trends, found.note))


def _pairs(job: Job, progress: Progress) -> Section:
    pairs = job.pairs = all_pairs(job.readings, job.scores, progress)
    worst = pairs.table.sort_values(MEASURES[0], kind="stable").head(_PAIRS_SHOWN)
    title = f"Pairs, least concordant first ({len(worst)} of {len(pairs.table):,})"
    shown = (worst[["first", "second", "patches", *MEASURES]], " ", anova_table(pairs.by_kind()))
    return Section(title, pairs.to_dict(), (pairs.note,) if pairs.note else (*shown, PAIRS_CAVEAT))


def _rounds(job: Job, progress: Progress) -> Section:
    rounds = compare_rounds(job.readings, job.scores, job.pairs, progress)
    table = rounds.table.drop(columns=["round", "assisted"])
    tests = (" ", anova_table(rounds.pairs)) if len(table) > 1 else ()
    return Section("Rounds", plain(rounds), (table, *tests, rounds.note))


def _intra_rater(job: Job, progress: Progress) -> Section:
    table = intra_rater(job.readings, job.scores.radius_um, progress)
    note = "" if len(table) else "Nobody read a patch twice under the same conditions."
    return Section("Each rater against themselves", plain(table), (table, note))


def _assistance(job: Job, progress: Progress) -> Section:
    found = compare_assistance(job.readings, job.scores, progress)
    kappas = (
        f"Mean kappa: {cell(found.unassisted_kappa)} unassisted, "
        f"{cell(found.assisted_kappa)} assisted."
    )
    table = found.raters.loc[:, :"left_standing"]
    return Section("Assisted against unassisted", plain(found), (table, found.note or kappas))


SECTIONS: dict[str, Callable[[Job, Progress], Section]] = {
    "distribution": _distribution,
    "chance": _chance,
    "radius-curve": _radius_curve,
    "anchor-check": _anchor_check,
    "drift": _drift,
    "pairs": _pairs,
    "rounds": _rounds,
    "intra-rater": _intra_rater,
    "assistance": _assistance,
}
