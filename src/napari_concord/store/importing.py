"""Importing readings: all or nothing, never over other work unasked, and undoable."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from enum import StrEnum
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from napari_concord.formats import ReadOptions, check_table, read_annotations
from napari_concord.model.annotations import UNCLASSIFIED, Annotations, Caveat
from napari_concord.model.entities import CellClass, Kind, Rater, Reading, State
from napari_concord.model.errors import ConcordError
from napari_concord.model.messages import Message, Remedy
from napari_concord.model.names import folded
from napari_concord.model.points import Origin, Points, new_points
from napari_concord.model.progress import Progress, no_progress, tracked
from napari_concord.model.rater_names import likely_kind
from napari_concord.model.words import counted, listed
from napari_concord.store import history, import_log
from napari_concord.store.caveats import ImportNotes, remembered_mappings
from napari_concord.store.classes import add_classes
from napari_concord.store.image_names import names_in
from napari_concord.store.placing import Completed, Placed, Placer
from napari_concord.store.study import Study, batches, new_uuid


class Existing(StrEnum):
    """What to do with a reading that the study already has, with other points."""

    REFUSE = "refuse"
    KEEP = "keep"
    REPLACE = "replace"


class UnknownClasses(ConcordError):
    """The files use classes that the study lacks."""

    def __init__(self, message: Message, names: Sequence[str]) -> None:
        super().__init__(message)
        self.names = list(names)


class WouldOverwrite(ConcordError):
    """The files differ from readings that the study has."""


@dataclass(frozen=True, kw_only=True)
class ImportOptions:
    existing: Existing = Existing.REFUSE
    completed: Completed | None = None
    add_classes: bool = False
    kinds: Mapping[str, Kind] = field(default_factory=dict)  # by rater; wins over the files'
    assisted: bool = False  # the people's readings all started from a pre-fill
    dry_run: bool = False


@dataclass
class Imported:
    """What came in, or would. `new` and the next three count readings."""

    new: int = 0
    replaced: int = 0
    unchanged: int = 0
    kept: int = 0
    outside: int = 0  # points on no patch that their rater finished
    readings: Counter[str] = field(default_factory=Counter)  # new or replaced, by rater
    points: Counter[str] = field(default_factory=Counter)  # likewise
    notices: list[str] = field(default_factory=list)
    assumed_people: list[str] = field(default_factory=list)  # new raters of no stated kind

    def __str__(self) -> str:
        parts = [
            f"{counted(self.new + self.replaced, 'reading')} with "
            f"{counted(self.points.total(), 'point')}"
        ]
        for count, words in (
            (self.replaced, "replace older ones"),
            (self.unchanged, "were already there"),
            (self.kept, "differ from the study's, which were kept"),
        ):
            parts += [f"{count:,} {words}"] if count else []
        if self.outside:
            parts.append(f"left out {counted(self.outside, 'point')} outside the patches")
        return "; ".join(parts)


class _DryRun(Exception):
    """Rolls the transaction back."""


def with_study(study: Study, options: ReadOptions) -> ReadOptions:
    """The options, with what the study knows of its images, classes and earlier tables."""
    return replace(
        options,
        image_info=names_in(study).info,
        remembered=remembered_mappings(study),
        classes_by_code={each.code: each.name for each in study.classes() if each.code},
    )


def read_for(
    study: Study,
    sources: Iterable[str | Path] | pd.DataFrame,
    options: ReadOptions | None = None,
    progress: Progress = no_progress,
) -> Annotations:
    """Read files or a DataFrame, with what the study knows of their images."""
    options = with_study(study, options or ReadOptions())
    if isinstance(sources, pd.DataFrame):
        return check_table(sources, options)
    return read_annotations(sources, options, progress)


def import_annotations(
    study: Study,
    annotations: Annotations,
    options: ImportOptions | None = None,
    progress: Progress = no_progress,
) -> Imported:
    """Store each reading in the annotations as finished."""
    options = options or ImportOptions()
    with suppress(_DryRun), study.transaction():
        before = import_log.newest_ids(study)
        importer = _Importer(study, annotations, options)
        edits = importer.run(progress)
        if edits:
            files = annotations.points["file"].unique() if "file" in annotations.points else []
            names = [Path(file).name for file in files]
            replaced_any = importer.result.replaced > 0
            import_log.record_import(study, before, edits, names, importer.notes(), replaced_any)
        if options.dry_run:
            raise _DryRun
    return importer.result


class _Importer:
    def __init__(self, study: Study, annotations: Annotations, options: ImportOptions) -> None:
        self.study, self.table, self.options = study, annotations.points, options
        self.result = Imported(notices=list(annotations.notices))
        self.mappings = annotations.mappings
        self.class_ids = self._class_ids()
        self.raters = self._raters()
        self.placer = Placer(study, annotations, options.completed)
        self.scores = self.table["score"].to_numpy() if "score" in self.table else None
        models = [rater.id for rater in self.raters.values() if rater.kind == Kind.MODEL]
        self.only_model = models[0] if len(models) == 1 else None

    def run(self, progress: Progress) -> list[str]:
        """Returns the uuids of the edits made."""
        placed = list(self.placer.readings())
        self.result.outside = self.placer.outside
        self.result.notices += self.placer.notices
        pairs, edits, clashes = list(zip(placed, self._readings(placed), strict=True)), [], []
        for batch in tracked(batches(pairs), progress):
            saves = []
            old_points = history.stream_points(self.study, [reading for _, reading in batch])
            for (new, reading), old in zip(batch, old_points, strict=True):
                points = self._points(new)
                if reading.state == State.FINISHED and _same_marks(old, points):
                    self.result.unchanged += 1
                elif reading.head and self.options.existing != Existing.REPLACE:
                    clashes.append(f"{new.rater} on {new.patch.name}")
                else:
                    saves.append(self._save(new, reading, points))
            history.store(self.study, saves)
            edits += [save.edit.uuid for save in saves]
        if clashes and self.options.existing == Existing.REFUSE:
            raise WouldOverwrite(
                f"The study already has {len(clashes):,} of these readings, with other points: "
                f"{listed(clashes, 3)}. Nothing was imported.",
                Remedy(
                    "Choose --existing keep or --existing replace, "
                    "or import into another round with --round.",
                    "Choose under “Differing readings”, or give another “Round”.",
                    "existing",
                ),
            )
        self.result.kept = len(clashes)
        return edits

    def notes(self) -> ImportNotes:
        caveats = [each.cause for each in self.result.notices if isinstance(each, Caveat)]
        if self.result.outside:
            caveats.append(f"Points outside the patches were left out: {self.result.outside:,}.")
        return ImportNotes(0, caveats, self.placer.stated_sizes, self.mappings, [])

    def _class_ids(self) -> NDArray[np.int32]:
        """For each row of the table."""
        codes, names = pd.factorize(self.table["class"])
        old = self.study.classes()
        unknown = [name for name in names if all(folded(name) != folded(c.name) for c in old)]
        refused = [name for name in unknown if name != UNCLASSIFIED]
        if old and refused and not self.options.add_classes:
            cause = (
                f"The study has no class {listed(refused)}; it has {listed(c.name for c in old)}."
            )
            remedy = Remedy(
                f"Use --map '{refused[0]}={old[0].name}' or the like, or --add-classes.",
                "Choose what each becomes.",
                "class_map",
            )
            raise UnknownClasses(Message(cause, remedy), refused)
        if unknown:
            # Among real classes, stray points with none would only drag the mean down.
            new = [CellClass(name, scored=not old or name != UNCLASSIFIED) for name in unknown]
            add_classes(self.study, sorted(new, key=lambda each: folded(each.name)))
            self.result.notices.append(f"New classes: {listed(sorted(unknown, key=folded))}.")
        ids = {folded(each.name): each.id for each in self.study.classes()}
        return np.array([*(ids[folded(name)] for name in names), 0], np.int32)[codes]

    def _raters(self) -> dict[str, Rater]:
        names = {folded(name): name for name in self.table["rater"].unique()}
        kinds = {folded(rater.name): rater.kind for rater in self.study.raters()}
        if "kind" in self.table:
            stated = self.table[["rater", "kind"]].dropna().drop_duplicates()
            if len(twice := stated["rater"][stated["rater"].duplicated()]):
                raise ConcordError(f"The rater {listed(twice)} has more than one kind.")
            kinds |= {folded(name): Kind(kind) for name, kind in stated.to_numpy()}
        if absent := [name for name in self.options.kinds if folded(name) not in names]:
            raise ConcordError(f"The files have no rater {listed(absent)}.")
        kinds |= {folded(name): kind for name, kind in self.options.kinds.items()}
        self._assume_people([names[key] for key in sorted(names) if key not in kinds])
        return {
            key: self.study.ensure_rater(names[key], kinds.get(key, Kind.PERSON))
            for key in sorted(names)
        }

    def _assume_people(self, names: list[str]) -> None:
        """A reference that passes for a person has a vote, and tips the closest ones."""
        self.result.assumed_people = names
        for name in names:
            if (kind := likely_kind(name)) != Kind.PERSON:
                remedy = Remedy(
                    f"If so, import it with --as-{kind}, or mend it with "
                    "'concord rater change --kind'. If not, --as-person says so.",
                    "If so, change its kind in the Study dock's Raters tab.",
                    f"{kind}s",
                )
                cause = f"Is '{name}' a {kind}? It comes in as a person, and so has a vote."
                self.result.notices.append(Message(cause, remedy))

    def _readings(self, placed: Sequence[Placed]) -> list[Reading]:
        ids = [rater.id for rater in self.raters.values()]
        stored = {
            (r.patch_id, r.rater_id, r.round, r.repeat): r
            for r in self.study.readings(rater_id=ids)
        }
        current, readings = self.study.settings.round, {}
        for new in placed:
            key = (
                new.patch.id,
                self.raters[folded(new.rater)].id,
                new.round or current,
                new.repeat,
            )
            if key in readings:
                raise ConcordError(
                    f"'{new.rater}' has two readings of '{new.patch.name}', under different image "
                    "names. Name the image in one way."
                )
            readings[key] = stored.get(key) or Reading(new_uuid(), *key)
        return list(readings.values())

    def _points(self, new: Placed) -> Points:
        score = np.nan if self.scores is None else self.scores[new.rows]
        xy, class_ids = self.placer.xy[new.rows], self.class_ids[new.rows]
        return new_points(xy, class_ids, Origin.IMPORTED, score=score)

    def _save(self, new: Placed, reading: Reading, points: Points) -> history.Save:
        rater = self.raters[folded(new.rater)]
        self.result.replaced += reading.head is not None
        self.result.new += reading.head is None
        self.result.readings[rater.name] += 1
        self.result.points[rater.name] += len(points)
        assisted = new.assisted or (self.options.assisted and rater.kind == Kind.PERSON)
        model = self.only_model if assisted else None
        return history.replacement(
            reading, points, self.study.actor, assisted=assisted, assisted_by=model
        )


def _same_marks(old: Points, new: Points) -> bool:
    def marks(points: Points) -> NDArray[np.float64]:
        columns = np.array([points["x"], points["y"], points["class_id"]])
        return columns[:, np.lexsort(columns)]

    return len(old) == len(new) and np.array_equal(marks(old), marks(new))
