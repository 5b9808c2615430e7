"""What every analysis takes: readings with their scores, and the study that they came from."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from functools import partial, wraps
from pathlib import Path
from typing import Any, Self, TypeVar

import numpy as np

from napari_concord.agreement.scores import Scores
from napari_concord.analyses.base.pictures import CellPictures
from napari_concord.model.indices import Index
from napari_concord.model.progress import Progress, no_progress
from napari_concord.model.reading_set import ReadingSet
from napari_concord.model.words import with_aliases
from napari_concord.store import Study
from napari_concord.store.decision_tables import DecisionRecord

T = TypeVar("T")

CROWD_POINTS = 500_000
PANEL = 11  # in a crowd, how many people vote in the consensus behind the findings
_TICKS = 1_000_000
_STEP_SHARE = 0.25


@dataclass(eq=False)
class ScoredReadings:
    """A copy made with `replace` keeps none of the figures that were computed `once`."""

    readings: ReadingSet
    scores: Scores
    seed: int = 0
    name: str = ""  # of the study or files; "" for a DataFrame
    read_notices: list[str] = field(default_factory=list)
    open_study: Callable[[], AbstractContextManager[Study | None]] = nullcontext  # None: a table
    image_folder: Path | None = None  # where a table's images are
    aliases: Mapping[str, str] = field(default_factory=dict)  # by true name; see `masked`
    unmasked: Scores | None = None  # the scores under the true names, where there are aliases
    indices: Sequence[Index] = ()
    anchor_is_person: bool = True  # false for the named anchor of a table, which is a reference
    candidates: Sequence[int] = ()  # for non-inferiority, as rows of the raters; else the models
    margin: float | None = None  # of non-inferiority, if the user gave one
    decisions: DecisionRecord | None = None  # under the true names
    pass_mark: float | None = None  # of the study's qualification
    skips_cells: bool = False  # see `without_cells`
    picture_problems: dict[Path, str] = field(default_factory=dict, init=False)
    _known: dict[object, Any] = field(default_factory=dict, init=False)
    _progress: Progress = field(default=no_progress, init=False)
    _done: float = field(default=0.0, init=False)

    @property
    def is_scored(self) -> bool:
        """Whether anyone has a conformity."""
        return bool(self.scores.raters["mf1"].notna().any())

    @property
    def notices(self) -> list[str]:
        """What a reader must know before trusting the scores."""
        return [*self.read_notices, *self.scores.notices]

    @property
    def is_crowd(self) -> bool:
        """Whether grouping the scored points into cells would take several times their scoring."""
        sizes = np.diff(self.readings.offsets)[self.scores.rows]
        return bool(sizes.sum() > CROWD_POINTS and len(sizes) > PANEL * len(self.scores.results))

    def without_cells(self) -> Self:
        """The same, for results that leave out the figures on all marked cells."""
        return replace(self, skips_cells=True).report_to(self._progress)

    def report_to(self, progress: Progress) -> Self:
        """Begin a piece of work, whose steps report to this callback."""
        self._progress, self._done = progress, 0.0
        return self

    def step(self) -> Progress:
        """The callback for a long computation that starts now.

        How many will follow is unknown, so each takes a share of what is left of the bar.
        """
        start, share, progress = self._done, (1 - self._done) * _STEP_SHARE, self._progress
        self._done += share
        return lambda done, total: progress(
            int(_TICKS * (start + share * (done / total if total else 1))), _TICKS
        )

    @contextmanager
    def pictures(self) -> Iterator[CellPictures]:
        """Pictures of cells. Why an image gave none is kept in `picture_problems`."""
        if self.image_folder:
            pictures = CellPictures.in_folder(self.image_folder, self.readings.patches["name"])
        else:
            with self.open_study() as study:
                pictures = CellPictures.of_study(study) if study else CellPictures({})
        with pictures:
            yield pictures
        self.picture_problems |= pictures.problems

    def masked(self, aliases: Mapping[str, str]) -> Self:
        """The same, with the raters under other names."""
        if not aliases:
            return self
        raters, chosen = self.readings.raters, self.scores.selection
        names = [aliases.get(name, name) for name in raters["name"]]
        readings = replace(self.readings, raters=raters.assign(name=names))
        mask = partial(with_aliases, aliases=aliases)
        anchor = names[chosen.anchor_rater] if chosen.anchor_rater >= 0 else chosen.anchor
        chosen = replace(chosen, anchor=anchor, notices=tuple(map(mask, chosen.notices)))
        return replace(
            self,
            readings=readings,
            scores=replace(self.scores, index=readings, selection=chosen),
            read_notices=list(map(mask, self.read_notices)),
            aliases=aliases,
            unmasked=self.scores,
        )


def once(compute: Callable[[ScoredReadings], T]) -> Callable[[ScoredReadings], T]:
    """Keep a figure with its readings, for the findings, the tables and other analyses to share."""

    @wraps(compute)
    def kept(scored: ScoredReadings) -> T:
        if compute not in scored._known:
            scored._known[compute] = compute(scored)
        return scored._known[compute]

    return kept
