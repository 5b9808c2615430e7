"""What a report is about: the readings, their scores, and what a study adds to them."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from napari_concord.adjudication.progress import AdjudicationState, standings
from napari_concord.agreement.groups import Lineup
from napari_concord.agreement.scores import Scores
from napari_concord.formats import ReadOptions
from napari_concord.model.progress import Progress, stage
from napari_concord.model.reading_set import ReadingSet
from napari_concord.model.words import with_aliases
from napari_concord.report.pictures import CellPictures
from napari_concord.report.words import joined
from napari_concord.store import Study
from napari_concord.store.groups import lineup_of
from napari_concord.store.sources import Source, load_readings
from napari_concord.store.terms import Terms, scored

Sources = Source | Sequence[str | Path]


@dataclass(frozen=True)
class ReportOptions(Terms):
    """The terms of scoring, which name raters by their true names, and what a report adds."""

    seed: int = 0
    reading: ReadOptions = field(default_factory=ReadOptions)
    image_folder: Path | None = None  # where a table's images are
    csv_folder: Path | None = None  # where to write the tables as well
    aliases: Mapping[str, str] = field(default_factory=dict)  # the report's names for raters


@dataclass(frozen=True)
class Subject:
    name: str  # of the study or files; "" for a DataFrame
    readings: ReadingSet
    scores: Scores
    study: Study | None
    pictures: CellPictures
    notices: list[str]  # of reading the files


@contextmanager
def opened(sources: Sources, options: ReportOptions, progress: Progress) -> Iterator[Subject]:
    """Read and score. The study and its images stay open inside the block."""
    loaded = load_readings(sources, options.reading, stage(progress, 0, 2))
    readings, scores = scored(loaded, options, stage(progress, 1, 2))
    with ExitStack() as stack:
        study = sources if isinstance(sources, Study) else None
        if study is None and loaded.study_location:
            study = stack.enter_context(Study(loaded.study_location))
        if options.image_folder:
            pictures = CellPictures.in_folder(options.image_folder, readings.patches["name"])
        else:
            pictures = CellPictures.of_study(study) if study else CellPictures({})
        stack.enter_context(pictures)
        yield Subject(_name(study or sources), readings, scores, study, pictures, loaded.notices)


def masked(subject: Subject, aliases: Mapping[str, str]) -> Subject:
    """The same, with the raters under other names."""
    if not aliases:
        return subject
    raters, chosen = subject.readings.raters, subject.scores.selection
    names = [aliases.get(name, name) for name in raters["name"]]
    readings = replace(subject.readings, raters=raters.assign(name=names))
    mask = partial(with_aliases, aliases=aliases)
    anchor = names[chosen.anchor_rater] if chosen.anchor_rater >= 0 else chosen.anchor
    chosen = replace(chosen, anchor=anchor, notices=tuple(map(mask, chosen.notices)))
    scores = replace(subject.scores, index=readings, selection=chosen)
    notices = list(map(mask, subject.notices))
    return replace(subject, readings=readings, scores=scores, notices=notices)


def lineup(subject: Subject, aliases: Mapping[str, str]) -> Lineup | None:
    """The training readings of a subject that is not yet masked. A table has none."""
    if subject.study is None:
        return None
    found = lineup_of(subject.study, subject.scores)[0]
    raters = [aliases.get(name, name) for name in found.readings["rater"]]
    unscored = sorted(aliases.get(name, name) for name in found.unscored)
    return Lineup(found.readings.assign(rater=raters), unscored)


def adjudicated(subject: Subject) -> dict[str, AdjudicationState]:
    """By name, the patches whose adjudication has begun."""
    if subject.study is None:
        return {}
    patches, begun = subject.readings.patches, standings(subject.study)
    names = zip(patches["id"], patches["name"], strict=True)
    return {name: begun[id_].status for id_, name in names if id_ in begun}


def _name(sources: Sources) -> str:
    """File names without their folders, which would mean nothing to another reader."""
    if isinstance(sources, Study):
        return Path(sources.database.label).name
    paths = [sources] if isinstance(sources, str | Path) else sources
    return joined((Path(path).name for path in paths), 3) if isinstance(paths, Sequence) else ""
