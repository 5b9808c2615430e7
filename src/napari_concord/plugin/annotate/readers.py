"""For a study of one's own: a second reader, the two readers' agreement, and the way to a team."""

from collections.abc import Callable
from functools import partial

from qtpy.QtCore import Qt
from qtpy.QtWidgets import QLineEdit, QWidget

from napari_concord.detector.prefill import is_slide
from napari_concord.model.entities import Rater, State
from napari_concord.model.errors import ConcordError
from napari_concord.model.names import folded
from napari_concord.plugin import launch
from napari_concord.plugin.context import WindowContext
from napari_concord.plugin.dock_parts.form_dialog import FormDialog
from napari_concord.plugin.start.offer import ImageOffer
from napari_concord.plugin.widgets.menu_button import menu_button
from napari_concord.plugin.widgets.text import button, caption, row, stack_in
from napari_concord.store import Study

_NAME_PX = 100
_SECOND = (
    "They read the same images, and see none of your points. Once you have both pressed Finish, "
    "“Our agreement” compares you. On another computer, they open the study's file and type "
    "their name."
)
_SAME_AREA = " This is a whole slide, so first draw a Region for you both to count in."


class Readers(QWidget):
    """Shown only while the study has no team, so nobody is asked about leads or anchors."""

    def __init__(self, context: WindowContext) -> None:
        super().__init__()
        self._context, self._workspace = context, context.workspace
        self.who = menu_button("", {})
        self.who.menu().aboutToShow.connect(self._fill_menu)
        self.second = button("Second reader…", lambda: SecondReaderDialog(context).open())
        self.agreement = button("Our agreement", context.guarded(self._show_agreement))
        for each in (self.who, self.second, self.agreement):
            each.setFocusPolicy(Qt.FocusPolicy.NoFocus)  # or Space, held to pan, would press it
        stack_in(self, row(self.who, self.second, self.agreement))
        self._workspace.opened.connect(self._follow)
        self._workspace.structure_changed.connect(self._follow)
        self._follow()

    def after_finish(self) -> str:
        """What to say when there is no other patch to go to."""
        if len(self._workspace.people) > 1 and self._have_a_patch_in_common():
            return "Finished, and so has the other reader. “Our agreement” compares you."
        return "Finished. “Case sheet” makes a page to hand in."

    def _follow(self) -> None:
        workspace = self._workspace
        self.setHidden(not (workspace.study and workspace.is_informal))
        name = workspace.annotator.name if workspace.annotator else "Annotate as"
        short = self.fontMetrics().elidedText(name, Qt.TextElideMode.ElideRight, _NAME_PX)
        self.who.setText(caption(f"{short} ▾"))
        self.second.setHidden(len(workspace.people) > 1)
        self.agreement.setHidden(len(workspace.people) < 2)

    def _fill_menu(self) -> None:
        menu, context, annotator = self.who.menu(), self._context, self._workspace.annotator
        others = [
            each for each in self._workspace.people if not annotator or each.id != annotator.id
        ]
        entries: dict[str, Callable[[], object]] = {
            f"Annotate as {each.name}": partial(reopen, context, each) for each in others
        }
        entries["Open another image…"] = ImageOffer.of(context).choose
        entries["Classes, export and a team…"] = self._show_study_dock
        menu.clear()
        for text, call in entries.items():
            run = context.guarded(call)
            menu.addAction(caption(text)).triggered.connect(lambda *_, run=run: run())

    def _have_a_patch_in_common(self) -> bool:
        study = self._workspace.study
        assert study
        finished = [
            {each.patch_id for each in study.readings(rater_id=person.id, state=State.FINISHED)}
            for person in self._workspace.people
        ]
        return bool(set.intersection(*finished))

    def _show_agreement(self) -> None:
        if not self._have_a_patch_in_common():
            self._workspace.hint.emit("You are compared once you have both finished an image.")
        elif self._workspace.is_lead:
            launch.show_dock(self._context, "Review")
        else:
            reopen(self._context, None)

    def _show_study_dock(self) -> None:
        if not self._workspace.is_lead:
            reopen(self._context, None)
        launch.show_dock(self._context, "Study")


class SecondReaderDialog(FormDialog):
    def __init__(self, context: WindowContext) -> None:
        patch, area = context.workspace.patch, context.workspace.area
        is_unbounded = patch is not None and is_slide(patch) and not (area and area.regions)
        super().__init__(context, "A second reader", "Start", _SECOND + _SAME_AREA * is_unbounded)
        self.name = QLineEdit()
        self.form.addRow("Their name", self.name)
        self.submit = self._join

    def _join(self) -> None:
        workspace, name = self.workspace, self.name.text()
        assert workspace.study
        if folded(name) in (folded(each.name) for each in workspace.raters.values()):
            raise ConcordError(f"'{name.strip()}' is already in the study. Type another name.")
        reader = launch.joined(workspace.study, name)
        self.accept()
        self.context.guarded(reopen)(self.context, reader)
        workspace.hint.emit(f"{reader.name} is reading now.")


def reopen(context: WindowContext, reader: Rater | None) -> None:
    """As another reader or, with none, with everyone's work scored against the first reader's."""
    workspace = context.workspace
    assert workspace.study
    anchor = None if reader or workspace.settings.anchor_id else workspace.people[0]
    launch.show_study(context, Study(workspace.study.location), reader, anchor)
