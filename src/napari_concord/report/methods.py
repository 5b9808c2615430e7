"""A methods paragraph that can go into a paper."""

from napari_concord.agreement.intervals import RESAMPLES
from napari_concord.agreement.scores import FEW_PATCHES_BELOW
from napari_concord.model.version import __version__
from napari_concord.model.words import counted
from napari_concord.report.analysis import Analysis
from napari_concord.report.page import Note, Section
from napari_concord.report.standing import LEVEL, SMALLEST_GAP, SPREADS
from napari_concord.report.words import joined


def methods(analysis: Analysis) -> Section:
    sentences = (*_design(analysis), *_scoring(analysis), *_comparisons(analysis))
    source = Note(
        "Matching, conformity, kappa on the anchor's cells and the groups follow “Variability "
        "Matters: Evaluating inter-rater variability in histopathology for robust cell detection”. "
        "The consensus, the intervals, the chance level, the anchor check and the rule for "
        "“clearly below” are this software's additions."
    )
    return Section("Methods", [" ".join(filter(None, sentences)), source])


def _design(analysis: Analysis) -> tuple[str, ...]:
    scores, chosen = analysis.scores, analysis.scores.selection
    sizes = scores.index.patches.iloc[analysis.patches.index][["mpp_x", "mpp_y"]].to_numpy()
    mpp = " to ".join(f"{size:.4g}" for size in sorted({sizes.min(), sizes.max()}))
    kinds = analysis.raters["kind"][analysis.raters["patches"] > 0].value_counts()
    raters = joined(
        counted(count, kind, "people" if kind == "person" else "") for kind, count in kinds.items()
    )
    anchor = "one anchor rater"
    if chosen.by_consensus:
        anchor = "the consensus"
    elif chosen.automatic:
        anchor += ", chosen for having finished the most control patches"
    return (
        f"Agreement was computed with napari-concord {__version__}.",
        f"The {'assisted' if chosen.assisted else 'unassisted'} point annotations of {raters} on "
        f"{counted(len(analysis.patches), 'patch')} ({mpp} µm per pixel; round {chosen.round}; "
        f"{'class' if len(scores.class_names) == 1 else 'classes'} "
        f"{joined(scores.class_names, most=100)}) were compared with {anchor}.",
    )


def _scoring(analysis: Analysis) -> tuple[str, ...]:
    scores = analysis.scores
    return (
        f"Points of one class within {scores.radius_um:g} µm were paired one to one, nearest "
        "first.",
        "Conformity (mF1) is the mean over classes of F1, from counts pooled over patches.",
        f"Its 95% intervals are percentile bootstrap intervals over patches ({RESAMPLES:,} "
        f"resamples, seed {analysis.seed}), and its chance level is the mean score after shifting "
        "the points by two radii in each of four directions.",
        "Fleiss' kappa was computed for each patch on the anchor's cells, with the classes and "
        "“unmatched” as categories, and Krippendorff's nominal alpha on all marked cells.",
        f"The consensus holds the cells marked by more than {scores.quorum:.0%} of the people, "
        "with their most frequent class; the rater being scored was left out of the vote.",
    )


def _comparisons(analysis: Analysis) -> tuple[str, ...]:
    return (
        f"A rater with at least {FEW_PATCHES_BELOW} patches was called clearly below the rest if "
        f"the gap to the other people's median on the same patches was at least {SMALLEST_GAP}, "
        f"with and without rare classes; had a {LEVEL:.0%} paired bootstrap interval above zero; "
        f"exceeded {SPREADS} robust standard deviations (from the median absolute deviation) of "
        f"the others' scores; and was at least {SMALLEST_GAP / 2} against the consensus.",
        "Pairs of raters were matched ignoring class, giving concordance and F1 for detection, "
        "and concordance and Cohen's kappa for the labels of matched points.",
        "Groups of pairs were compared by one-way ANOVA, which is indicative only because pairs "
        "share raters."
        if len(analysis.rounds.table) > 1 or analysis.rounds.models
        else "",
    )
