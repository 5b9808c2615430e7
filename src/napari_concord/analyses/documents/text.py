"""The report on text spans, with every disagreement in its sentence."""

from collections import Counter

import pandas as pd

from napari_concord.agreement.intervals import (
    APPROXIMATE_BELOW,
    FEWEST_UNITS,
    RESAMPLES,
    WIDENED_BELOW,
)
from napari_concord.agreement.pairs import HUMAN_HUMAN, HUMAN_MODEL
from napari_concord.agreement.summary import PAIRS_CAVEAT, mean_sd
from napari_concord.analyses.base.result import (
    Document,
    Excerpt,
    Finding,
    Note,
    Part,
    Result,
    Table,
    worst_first,
)
from napari_concord.analyses.base.words import (
    ANOVA_METHODS,
    anova_data,
    anova_table,
    heading,
    interval,
    joined,
    p_value,
    shown,
)
from napari_concord.analyses.documents.text_verdicts import shared_findings, shared_sections
from napari_concord.analyses.pairs import pair_map
from napari_concord.model.version import __version__
from napari_concord.model.words import counted
from napari_concord.text.disagreements import BOUNDARY, LABEL, MISSED
from napari_concord.text.pairs import FIGURES
from napari_concord.text.scoring import UNDEFINED, TextScores
from napari_concord.text.trust import MOST_PAIRS

MAX_EXCERPTS = 10_000  # in one section; a browser struggles with more
_ROWS_SHOWN = 100
_PAIRS_IN_FINDING = 3
_PAIRS_WITHOUT_MAP = 10  # up to five raters, the tables are quicker to read
_KINDS = {
    MISSED: "marked by some and not by others",
    BOUNDARY: "marked with different boundaries",
    LABEL: "given different labels",
}


def text_report(scores: TextScores) -> Document:
    """The figures, then the disagreements, which quote the notes, and the methods."""
    summary = text_summary(scores)
    sections = [*summary.sections, *_disagreements(scores), _methods(scores, summary)]
    opening = Result("Findings", [*summary.findings, *map(Note, scores.notices)])
    subtitle = f"{summary.subtitle} This page quotes the notes."
    return Document(summary.title, subtitle, [opening, *sections[1:]])


def text_summary(scores: TextScores) -> Document:
    """The findings and the figures."""
    opening = Result("Findings", text_findings(scores))
    sections = [
        opening,
        _pairs(scores),
        *shared_sections(scores),
        *_comparisons(scores),
        *_lookup(scores),
    ]
    raters, rounds = scores.raters["rater"].nunique(), scores.raters["round"].nunique()
    subtitle = f"{counted(raters, 'rater')}, {counted(rounds, 'round')}."
    return Document("Agreement on text spans", subtitle, sections)


def text_findings(scores: TextScores) -> list[Finding]:
    parts, has_rounds = shared_findings(scores), scores.raters["round"].nunique() > 1
    for kind, pairs in scores.pairs.groupby("kind"):
        evidence = [
            f"{task.capitalize()} task: concordance {_mean(pairs[f'{task}_concordance'])}, "
            f"kappa {_mean(pairs[f'{task}_kappa'])}, F1 {_mean(pairs[f'{task}_f1'])}."
            for task in scores.tasks
        ]
        evidence += [
            f"Span F1 of {row.first} with {row.second}{f' in round {row.round}' * has_rounds}: "
            f"{shown(row.span_f1)} (95% interval {interval(row.span_f1_low, row.span_f1_high)}, "
            f"from {counted(row.documents, 'document')})."
            for row in scores.intervals.loc[pairs.index].dropna(subset="span_f1_low").itertuples()
            if len(pairs) <= _PAIRS_IN_FINDING
        ]
        headline = f"Span kappa is {_mean(pairs['span_kappa'])} over "
        parts.append(Finding(headline + counted(len(pairs), f"{kind} pair"), evidence))
    test = scores.by_round["span_kappa"]
    if len(rounds := test.groups.dropna(subset="mean")) > 1:
        means = joined(f"{shown(row.mean)} in {row.group}" for row in rounds.itertuples())
        evidence = [f"ANOVA over the rounds: p {p_value(test.p)}. {PAIRS_CAVEAT}"] * (not test.note)
        parts.append(Finding(f"Span kappa between people is {means}", evidence))
    found = scores.disagreements
    if len(among := found[found["among_people"]]):
        evidence = [_kinds(among), "The report lists each in its sentence."]
        parts.append(Finding(f"People disagree on {counted(len(among), 'passage')}", evidence))
    return worst_first(parts)


def _mean(values: pd.Series) -> str:
    mean, sd = mean_sd(values)
    return shown(mean) + (f" ± {shown(sd)}" if values.count() > 1 else "")


def _kinds(found: pd.DataFrame) -> str:
    counts = Counter(found["kind"])
    return joined(f"{counts[kind]:,} {text}" for kind, text in _KINDS.items() if counts[kind]) + "."


def _pairs(scores: TextScores) -> Result:
    pairs, has_rounds = (
        scores.pairs.assign(**scores.intervals),
        scores.raters["round"].nunique() > 1,
    )
    worst = pairs.sort_values("span_concordance", kind="stable").head(_ROWS_SHOWN).sort_index()
    cut = f" (the {len(worst)} least concordant of {len(pairs):,})" * (len(worst) < len(pairs))
    parts: list[Part] = ["Every two raters, compared on the screens that both completed."]
    for task in scores.tasks:
        own = {f"{task}_{name}": heading(name) for name in FIGURES}
        table = worst[["first", "second", *["round"] * has_rounds, "screens", *own, "kind"]]
        if (low := worst[f"{task}_f1_low"]).notna().any():
            bounds = list(map(interval, low, worst[f"{task}_f1_high"]))
            table.insert(len(table.columns) - 1, "95% interval", bounds)
        parts.append(Table(table.rename(columns=own), f"{task.capitalize()} task{cut}"))
    parts.append(Note(UNDEFINED * bool(pairs[scores.measures].isna().any(axis=None))))
    if len(pairs) > MOST_PAIRS:
        parts.append(Note(f"Of more than {MOST_PAIRS} pairs, no intervals are computed."))
    elif pairs["documents"].min() < APPROXIMATE_BELOW:
        rough = f"An interval needs {FEWEST_UNITS} documents, and is approximate under "
        parts.append(Note(f"{rough}{APPROXIMATE_BELOW}."))
    for round, rows in pairs.groupby("round"):
        if len(rows) > _PAIRS_WITHOUT_MAP and rows["span_kappa"].notna().any():
            half = rows.pivot(index="first", columns="second", values="span_kappa")
            caption = f"Span kappa of each pair{f' in round {round}' * has_rounds}."
            parts.append(pair_map(half.combine_first(half.T), "span_kappa", caption))
    raters = scores.raters if has_rounds else scores.raters.drop(columns="round")
    assisted = raters["rater"].isin(scores.assisted)
    raters = raters.assign(kind=raters["kind"].mask(assisted, "person, assisted"))
    parts.append(
        Table(
            raters.rename(columns={"empty": "left empty"}),
            "What each rater did",
        )
    )
    return Result("Pairs", parts, {"pairs": pairs, "raters": scores.raters})


def _comparisons(scores: TextScores) -> list[Result]:
    sections, kinds = [], Counter(scores.pairs["kind"])
    if scores.pairs["round"].nunique() > 1 and kinds[HUMAN_HUMAN]:
        table = Table(anova_table(scores.by_round), "Pairs of people, mean ± SD")
        data = {"pairs_by_round": anova_data(scores.by_round)}
        sections.append(Result("Rounds", [table, Note(PAIRS_CAVEAT)], data))
    if kinds[HUMAN_MODEL]:
        caption = (
            f"Mean ± SD over {kinds[HUMAN_HUMAN]:,} human–human and {kinds[HUMAN_MODEL]:,} "
            "human–model pairs"
        )
        table = Table(anova_table(scores.by_kind), caption)
        data = {"human_model": anova_data(scores.by_kind)}
        sections.append(Result("People and models", [table, Note(PAIRS_CAVEAT)], data))
    return sections


def _lookup(scores: TextScores) -> list[Result]:
    if "code" not in scores.tasks:
        return []
    spans, unknown = scores.spans, scores.unknown_phrases
    listed = unknown.head(_ROWS_SHOWN)
    parts: list[Part] = [
        f"The look-up table gave a code to {spans['code'].count():,} of "
        f"{counted(len(spans), 'span')}. Spans with no code are left out of the code task.",
        Table(listed, f"Phrases that it does not know ({len(listed)} of {len(unknown):,})"),
    ]
    return [Result("Concepts and codes", parts, {"spans": spans, "unknown_phrases": unknown})]


def _disagreements(scores: TextScores) -> list[Result]:
    """For each round, what people have to discuss, and then where only a model differs."""
    found, has_rounds = scores.disagreements, scores.raters["round"].nunique() > 1
    if found.empty:
        return [Result("Disagreements", ["There are none on the screens that raters share."])]
    sections = []
    helped = ", or those who corrected one," * bool(scores.assisted)
    model_title = f"Where only a model{helped} differs"
    for (round, only_model), rows in found.groupby(["round", ~found["among_people"]]):
        title = model_title if only_model else "Disagreements between people"
        parts: list[Part] = [f"{counted(len(rows), 'passage')}: {_kinds(rows)}"]
        if len(rows) > MAX_EXCERPTS:
            cut = f"The first {MAX_EXCERPTS:,} are shown. The table at the end holds them all."
            parts.append(Note(cut, warning=True))
        parts += [
            Excerpt(
                [(row.before, False), (row.passage, True), (row.after, False)],
                row.answers.split("\n"),
                f"No. {number:,} · {row.kind} · {row.file}, line {row.line}",
            )
            for number, row in enumerate(rows.head(MAX_EXCERPTS).itertuples(), start=1)
        ]
        name = f"{'model_differences' if only_model else 'disagreements'}_round_{round}"
        sections.append(Result(title + f", round {round}" * has_rounds, parts, {name: rows}))
    return sections


def _methods(scores: TextScores, summary: Document) -> Result:
    sentences = [
        f"Agreement was computed with napari-concord {__version__}.",
        "Each pair of raters was compared on the screens that both completed in a round.",
        "The items were the distinct spans (same offsets) that either marked, and one null item "
        "for each screen that both left empty.",
        "An item's rating was its case-folded text in the span task and its label in the label "
        "task, or “none”.",
        "Concordance is the share of items rated alike, and kappa is Cohen's.",
        "F1 ignores null items; in the label task it needs both span and label to agree.",
        f"Its 95% intervals are percentile bootstrap intervals over documents ({RESAMPLES:,} "
        f"resamples, seed {scores.seed}), widened as t intervals under {WIDENED_BELOW} documents.",
        *filter(None, (section.methods for section in summary.sections)),
    ]
    if "code" in scores.tasks:
        sentences.append(
            "In the code task the items were the distinct codes that either rater's spans gave on "
            "a screen, and the same null items."
        )
    if not all(test.note for test in (*scores.by_round.values(), *scores.by_kind.values())):
        sentences.append(ANOVA_METHODS)
    source = Note(
        "The null items follow a published study of agreement on neurological signs and symptoms "
        "in health records. The ratings are this software's, so the label figures are not "
        "comparable with that study's."
    )
    return Result("Methods", [" ".join(sentences), source])
