"""What one window is working on. Docks change it, and follow its signals."""

import math
from collections.abc import Iterator
from contextlib import contextmanager

from psygnal import EmitLoopError, Signal

from napari_concord.api import study as library
from napari_concord.campaign.plan import blind_margin_um
from napari_concord.model.aliases import people_aliases
from napari_concord.model.entities import CellClass, Kind, Patch, PatchSet, Rater, Reading
from napari_concord.model.errors import ConcordError, message_of
from napari_concord.model.messages import for_window
from napari_concord.model.regions import CountedArea
from napari_concord.model.reporting import reporting
from napari_concord.store.changes import Change
from napari_concord.store.creating import StartFromImage
from napari_concord.store.editor import Editor
from napari_concord.store.events import last_event
from napari_concord.store.regions import counted_area
from napari_concord.store.study import Settings, Study


def is_informal(study: Study, people: list[Rater]) -> bool:
    """Whether it was started from an image and has no team yet, and so has no lead either."""
    return (
        0 < len(people) <= 2
        and study.login is None
        and last_event(study, StartFromImage) is not None
        and not (study.settings.campaign or study.patches(set=PatchSet.CONTROL))
    )


class Workspace:
    """The open study, who is at the window, the shown patch and the reading being edited.

    `classes`, `raters` and `settings` are as of the last `opened` or `structure_changed`.
    """

    opened = Signal()  # a study was opened; no patch is shown yet
    closing = Signal()  # the study is about to be closed
    structure_changed = Signal()  # classes, raters, patches, settings, or the masking of names
    readings_changed = Signal()  # other than through `editor`, as by an import or a merge
    patch_shown = Signal()  # `patch` may be None
    regions_changed = Signal()  # `area` is another, on the same patch
    editor_changed = Signal()  # `editor` is another, or None; sent after `patch_shown`
    edited = Signal(Change)  # already saved; an empty change is one of the reading's state
    problem = Signal(str)  # stays on screen until an empty one clears it
    told = Signal(list)  # notices, which stay on screen until they are clicked away
    hint = Signal(str)  # shown for a moment

    def __init__(self) -> None:
        self.study: Study | None = None
        self.annotator: Rater | None = None  # None when the lead is at the window
        self.editing: Rater | None = None  # whose readings are edited; the lead may choose anyone
        self.anchor: Rater | None = None  # as asked for on opening, in place of the study's own
        self.patch: Patch | None = None
        self.area: CountedArea | None = None  # what is counted of the shown patch
        self.editor: Editor | None = None
        self.classes: list[CellClass] = []
        self.raters: dict[int, Rater] = {}
        self.settings = Settings()
        self.is_in_charge = True  # the lead, or an annotator who has the study to themselves
        self.is_informal = False  # see `is_informal`
        self.masked = False
        self._masks: dict[str, str] = {}
        self.revision = 0

    @property
    def is_lead(self) -> bool:
        return self.annotator is None

    @property
    def people(self) -> list[Rater]:
        """The raters who are people, in the order in which they joined."""
        return [each for _, each in sorted(self.raters.items()) if each.kind == Kind.PERSON]

    @property
    def actions(self) -> library.Study:
        """What can be done to the open study. A dock changes it through nothing else."""
        assert self.study
        return library.around(self.study)

    def open(
        self, study: Study, annotator: Rater | None = None, anchor: Rater | None = None
    ) -> None:
        """Take over a study, and close it when done. An annotator works blind."""
        if self.study:
            self.show(None)
        self.close()
        self.study, self.anchor = study, anchor
        self.annotator = self.editing = annotator
        if annotator:
            study.actor = annotator.name
        self._read_structure(study)
        self.problem.emit("")
        self.opened.emit()

    def close(self) -> None:
        """Let go of the study. Nothing is redrawn: the window is closing, or `open` follows."""
        if self.study:
            self.closing.emit()
            self._save_time()
            self.study.close()
        self.study = self.patch = self.area = self.editing = self.editor = None

    def show(self, patch: Patch | None, reading: Reading | None = None) -> None:
        """Show a patch. If someone is `editing`, open `reading`, or else theirs of this round."""
        self.problem.emit("")
        self._save_time()
        area = counted_area(self.study, patch) if self.study and patch else None
        editor = self._editor_for(patch, reading, self.editing)
        self.patch, self.area, self.editor = patch, area, editor
        self.patch_shown.emit()
        self.editor_changed.emit()

    def edit_as(self, rater: Rater | None) -> None:
        """Let the lead edit a rater's readings, or stop."""
        if self.is_lead:
            self._save_time()
            self.editing, self.editor = rater, self._editor_for(self.patch, None, rater)
            self.editor_changed.emit()

    def refresh(self, *, readings: bool = False) -> None:
        """Catch up after changing the study. Pass `readings` if points or states changed too."""
        if self.study is None:
            return
        if self.study.revision() != self.revision:
            self._read_structure(self.study)
            self._follow_structure(self.study)
        if readings:
            if self.editor and self.study.readings(uuid=self.editor.reading.uuid) != [
                self.editor.reading
            ]:
                self.editor.reload()
            self.readings_changed.emit()

    def rater_name(self, rater: int | str) -> str:
        """What the window calls a rater, given by id or by true name. Show no name but this."""
        name = rater if isinstance(rater, str) else self.raters[rater].name
        return self._masks.get(name, name) if self.masked else name

    def set_masked(self, masked: bool) -> None:
        if masked != self.masked:
            self.masked = masked
            self.structure_changed.emit()

    def margin_px(self, patch: Patch) -> int:
        return math.ceil(blind_margin_um(self.settings) / patch.image.mpp_x)

    @contextmanager
    def reporting(self) -> Iterator[None]:
        """Show a `ConcordError` as a problem, instead of raising it, and show any notices."""
        try:
            with reporting(notify=lambda notice: self.told.emit([notice])):
                yield
        except (ConcordError, EmitLoopError) as error:
            cause: BaseException | None = error
            while isinstance(cause, EmitLoopError):
                cause = cause.__cause__
            if not isinstance(cause, ConcordError):
                raise
            self.problem.emit(for_window(message_of(cause)))

    def _editor_for(
        self, patch: Patch | None, reading: Reading | None, rater: Rater | None
    ) -> Editor | None:
        if not (self.study and patch and rater):
            return None
        editor = Editor(self.study, reading or self.study.reading(patch.id, rater.id))
        editor.changed.connect(self._on_edited)
        return editor

    def _on_edited(self, change: Change) -> None:
        self.problem.emit("")
        self.edited.emit(change)

    def _save_time(self) -> None:
        if self.editor:
            with self.reporting(), self.editor.changed.blocked():
                self.editor.save_time()

    def _read_structure(self, study: Study) -> None:
        with study.connection():
            self.revision = study.revision()
            self.classes, self.settings = study.classes(), study.settings
            self.raters = {each.id: each for each in study.raters()}
        alone = len(self.people) == 1 and not (self.settings.campaign or study.is_blind)
        self.is_informal = is_informal(study, self.people)
        self.is_in_charge = (
            self.is_lead or self.is_informal or (alone and not study.patches(set=PatchSet.CONTROL))
        )
        self._masks = people_aliases(study.uuid, self.raters.values())

    def _follow_structure(self, study: Study) -> None:
        """A repair may have altered or taken away the shown patch, its reading or its rater."""
        if self.editing and self.editing.id not in self.raters:
            self.editor = self.editing = None
            self.editor_changed.emit()
        self.structure_changed.emit()
        if self.patch:
            now = next(iter(study.patches(with_excluded=True, id=self.patch.id)), None)
            if now is None or now.image != self.patch.image:
                self.show(now, self.editor.reading if self.editor else None)
            else:
                self.patch, area = now, counted_area(study, now)
                if self.area is None or area.key != self.area.key:
                    self.area = area
                    self.regions_changed.emit()
