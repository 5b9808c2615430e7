"""A methods paragraph that can go into a paper."""

from collections.abc import Iterable

from napari_concord.analyses.base import figures
from napari_concord.analyses.base.result import Note, Result
from napari_concord.analyses.base.scored import ScoredReadings
from napari_concord.analyses.base.words import joined
from napari_concord.model.version import __version__
from napari_concord.model.words import counted


def methods(scored: ScoredReadings, results: Iterable[Result]) -> Result:
    """The design, and then each analysis in its own words."""
    sentences = dict.fromkeys([*_design(scored), *(own.methods for own in results)])
    source = Note(
        "Matching, conformity, kappa on the anchor's cells and the groups follow “Variability "
        "Matters: Evaluating inter-rater variability in histopathology for robust cell detection”. "
        "The consensus, the intervals, the chance level, the anchor check and the rule for "
        "“clearly below” are this software's additions."
    )
    return Result("Methods", [" ".join(filter(None, sentences)), source])


def _design(scored: ScoredReadings) -> tuple[str, ...]:
    scores, chosen = scored.scores, scored.scores.selection
    patches = figures.compared_patches(scores)
    sizes = scores.index.patches.iloc[patches.index][["mpp_x", "mpp_y"]].to_numpy()
    mpp = " to ".join(f"{size:.4g}" for size in sorted({sizes.min(), sizes.max()}))
    kinds = scores.raters["kind"][scores.raters["patches"] > 0].value_counts()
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
        f"{counted(len(patches), 'patch')} ({mpp} µm per pixel; round {chosen.round}; "
        f"{'class' if len(scores.class_names) == 1 else 'classes'} "
        f"{joined(scores.class_names, most=100)}) were compared with {anchor}.",
    )
