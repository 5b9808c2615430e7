"""Importing, with a preview that follows every answer. Nothing is saved before Import."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

import pandas as pd
from qtpy.QtCore import QTimer
from qtpy.QtWidgets import QGridLayout, QTabWidget, QVBoxLayout, QWidget

from napari_concord.formats import ReadOptions
from napari_concord.formats.reading import first_table
from napari_concord.formats.tables import Head
from napari_concord.model.annotations import Annotations, ColumnMapping
from napari_concord.model.entities import Kind
from napari_concord.model.errors import ConcordError, message_of
from napari_concord.model.progress import Progress
from napari_concord.model.rater_names import likely_kind
from napari_concord.model.words import listed
from napari_concord.plugin.context import WindowContext
from napari_concord.plugin.dock_parts.form_dialog import FormDialog
from napari_concord.plugin.study.import_columns import ColumnsForm
from napari_concord.plugin.study.import_form import ClassMapping, ImportForm
from napari_concord.plugin.study.import_preview import Excerpt, TissuePreview, excerpt_of
from napari_concord.plugin.study.import_raters import RaterKinds
from napari_concord.plugin.widgets.table import FrameTable
from napari_concord.plugin.widgets.text import label
from napari_concord.store import Study
from napari_concord.store.importing import (
    Imported,
    WouldOverwrite,
    read_for,
    with_study,
)
from napari_concord.store.placing import CompletedUnknown
from napari_concord.store.suggesting import suggest_pattern

_TYPING_MS = 400


class ImportDialog(FormDialog):
    shrinks = False

    def __init__(
        self,
        context: WindowContext,
        study: Study,
        paths: Sequence[Path],
        on_done: Callable[[Imported], object],
    ) -> None:
        intro = f"From {listed((path.name for path in paths), 3)}"
        super().__init__(context, "Import points", "Import", intro)
        self._study, self._paths, self._on_done = study, paths, on_done
        self._read: tuple[ReadOptions, Annotations] | None = None
        self._may_suggest = True
        self.options, self.mapping, self.table = ImportForm(), ClassMapping(), FrameTable()
        self.columns, self.tissue, self.tabs = ColumnsForm(), TissuePreview(), QTabWidget()
        self.kinds, self._kinds_title = RaterKinds(), label("Each new rater is", bold=True)
        self._kinds_listed = False
        self._headed: object = None  # the answers on which the columns offered depend
        self.timer = QTimer(self, singleShot=True, interval=_TYPING_MS)
        self.timer.timeout.connect(self.bar.guarded(self._preview))
        self.form.addRow(self._content())
        self.resize(1120, 560)
        self.columns.changed.connect(self._on_changed)
        self.options.changed.connect(self._on_changed)
        self.mapping.changed.connect(self._on_changed)
        self.kinds.changed.connect(self._on_changed)
        self._list_kinds([])
        self.submit = lambda: self.run("Importing…", self._work(dry_run=False), self._on_done)
        self.ok.setEnabled(False)
        self._preview()

    def _content(self) -> QWidget:
        outcome = QVBoxLayout(classes := QWidget())
        outcome.addWidget(label("Each class in the files becomes", bold=True))
        outcome.addWidget(self.mapping, 1)
        outcome.addWidget(self._kinds_title)
        outcome.addWidget(self.kinds, 1)
        outcome.addWidget(label("What would come in", bold=True))
        outcome.addWidget(self.table, 1)
        self.tabs.addTab(classes, "Classes and raters")
        self.tabs.addTab(self.columns, "Columns")
        grid = QGridLayout(content := QWidget())
        grid.setContentsMargins(0, 4, 0, 0)
        grid.setHorizontalSpacing(14)
        grid.addWidget(label("About the files", bold=True), 0, 0)
        grid.addWidget(self.options, 1, 0)
        grid.addWidget(self.tabs, 0, 1, 2, 1)
        grid.addWidget(label("On the tissue", bold=True), 0, 2)
        grid.addWidget(self.tissue, 1, 2)
        grid.setColumnStretch(0, 4)
        grid.setColumnStretch(1, 5)
        grid.setRowStretch(1, 1)
        return content

    def _on_changed(self) -> None:
        self.bar.job.cancel()
        self.ok.setEnabled(False)
        self.table.set_frame(pd.DataFrame())
        self.timer.start()

    def _preview(self) -> None:
        reading = replace(self.options.reading(), **self.columns.answers())
        if self._headed != (asked := (reading.format, reading.sheet)):
            look = partial(self._first_table, replace(reading, columns={}, units=None))
            self.bar.run("Reading the files…", look, partial(self._on_head, asked))
        elif self.columns.lacks_axes:
            self.bar.ask("Choose the columns of x, which runs across the image, and y, down it.")
        elif self._read is None or self._read[0] != reading:
            self.tissue.show_excerpt(Excerpt(""))
            work = partial(self._read_files, reading, self._may_suggest and not reading.pattern)
            self._may_suggest = False
            self.bar.run("Reading the files…", work, partial(self._on_read, reading))
        elif unanswered := [name for name, to in self.mapping.answers().items() if to is None]:
            self.bar.ask(
                f"The study has no class {listed(unanswered)}. "
                "Under “Classes and raters”, choose what each becomes."
            )
        elif unanswered := self.kinds.unanswered():
            self.bar.ask(
                f"Is {listed(unanswered)} a person? A reference or a model that comes in as one "
                "would have a vote. Under “Classes and raters”, choose what each is."
            )
        else:
            trial = partial(_or_question, self._work(dry_run=True))
            self.bar.run("Trying the import…", trial, self._on_tried)

    def _first_table(self, reading: ReadOptions, _: Progress) -> tuple[Head, ColumnMapping] | None:
        with suppress(ConcordError):  # which reading the files will raise again
            return first_table(self._paths, with_study(self._study, reading))
        return None

    def _on_head(self, asked: object, found: tuple[Head, ColumnMapping] | None) -> None:
        self._headed = asked
        if self.columns.fill(found):
            self.tabs.setCurrentWidget(self.columns)
        self._preview()

    def _read_files(
        self, reading: ReadOptions, suggest: bool, progress: Progress
    ) -> tuple[Annotations, Excerpt] | str:
        """The annotations or, if the files cannot be read without one, a likely pattern."""
        try:
            annotations = read_for(self._study, self._paths, reading, progress)
        except ConcordError:
            if suggest and (pattern := suggest_pattern(self._study, self._paths)):
                return pattern
            raise
        return annotations, excerpt_of(self._study, annotations.points)

    def _on_read(self, reading: ReadOptions, found: tuple[Annotations, Excerpt] | str) -> None:
        if isinstance(found, str):
            self.options.pattern.setEditText(found)
            return
        annotations, excerpt = found
        self.tissue.show_excerpt(excerpt)
        counts = annotations.points["class"].value_counts()
        self.mapping.fill(counts[counts > 0].to_dict(), self.workspace.classes)
        self._read, self._kinds_listed = (reading, annotations), False
        self._list_kinds([])
        self._preview()

    def _list_kinds(self, names: Sequence[str]) -> None:
        self.kinds.fill(names)
        for widget in (self._kinds_title, self.kinds):
            widget.setVisible(bool(self.kinds.choices))

    def _work(self, dry_run: bool) -> Callable[[Progress], Imported]:
        assert self._read
        class_map = {name: to for name, to in self.mapping.answers().items() if to}
        run, annotations = self.workspace.actions.import_readings, self._read[1]
        options = self.options.importing() | self.kinds.importing()
        return lambda _: run(annotations, class_map=class_map, dry_run=dry_run, **options)

    def _on_tried(self, outcome: Imported | str) -> None:
        if isinstance(outcome, str):
            self.bar.ask(outcome)
            return
        if not self._kinds_listed:  # only a trial tells whose kind neither study nor files state
            self._kinds_listed = True
            self._list_kinds(outcome.assumed_people)
            if any(likely_kind(name) != Kind.PERSON for name in outcome.assumed_people):
                self._preview()
                return
        rows = [
            (self.workspace.rater_name(name), readings, outcome.points[name])
            for name, readings in sorted(outcome.readings.items())
        ]
        self.table.set_frame(pd.DataFrame(rows, columns=["Rater", "Readings", "Points"]))
        self.bar.say(f"Would import {outcome}.")
        self.ok.setEnabled(bool(rows))


def _or_question(work: Callable[[Progress], Imported], progress: Progress) -> Imported | str:
    try:
        return work(progress)
    except (CompletedUnknown, WouldOverwrite) as question:
        return message_of(question)
