"""The terms on which readings are scored: what the user asked for, or else the study's own."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from napari_concord.agreement.scores import Scores
from napari_concord.agreement.scoring import score
from napari_concord.model.progress import Progress, no_progress
from napari_concord.model.reading_set import ReadingSet
from napari_concord.store.sources import Loaded


@dataclass(frozen=True)
class Terms:
    """What is left at None is the study's setting, or else `scoring.score`'s default."""

    anchor: str | None = None
    radius_um: float | None = None
    round: int | None = None
    assisted: bool | None = None
    quorum: float | None = None
    classes: Collection[str] | None = None  # those to score
    merge: Mapping[str, str] = field(default_factory=dict)
    models: Collection[str] = ()


def scored(
    loaded: Loaded, terms: Terms, progress: Progress = no_progress
) -> tuple[ReadingSet, Scores]:
    """The readings as the terms have them, and their scores."""
    readings = loaded.readings.with_models(terms.models).with_classes(terms.classes, terms.merge)
    return readings, score(
        readings,
        anchor=loaded.anchor if terms.anchor is None else terms.anchor,
        radius_um=loaded.settings.radius_um if terms.radius_um is None else terms.radius_um,
        round=terms.round,
        assisted=terms.assisted,
        quorum=loaded.settings.quorum if terms.quorum is None else terms.quorum,
        progress=progress,
    )
