"""The menu from which a lead acts on someone's work."""

from functools import partial

from qtpy.QtWidgets import QWidget

from napari_concord.model.access import Role
from napari_concord.model.entities import DecisionKind, Kind
from napari_concord.plugin.context import WindowContext
from napari_concord.plugin.decisions.dialog import WORDING, DecisionDialog
from napari_concord.plugin.decisions.history import DecisionsDialog
from napari_concord.plugin.widgets.menu_button import menu_button
from napari_concord.plugin.widgets.text import stack_in, tooltip


class DecideButton(QWidget):
    """It shows only to the lead, and only for a person."""

    def __init__(self, context: WindowContext) -> None:
        super().__init__(toolTip=tooltip("Accept this person's work, send it back or reject it."))
        self._context = context
        self._about: tuple[str, str, str | None] = "", "", None
        entries = {
            f"{WORDING[kind].title}…": context.guarded(partial(self._decide, kind))
            for kind in DecisionKind
        }
        history = context.guarded(lambda: DecisionsDialog(context).open())
        self.button = menu_button("Decide", {**entries, "Decisions so far…": history})
        stack_in(self, self.button)
        self.hide()

    def set_rater(self, name: str | None, finding_text: str = "", patch: str | None = None) -> None:
        """By true name. The finding goes into the record, and `patch` is offered by itself."""
        workspace = self._context.workspace
        login = workspace.study.login if workspace.study else None
        leads = workspace.is_lead and (login is None or login.role == Role.LEAD)
        is_person = any((r.name, r.kind) == (name, Kind.PERSON) for r in workspace.raters.values())
        self._about = name or "", finding_text, patch
        self.setVisible(leads and is_person)

    def _decide(self, kind: DecisionKind) -> None:
        DecisionDialog(self._context, kind, *self._about).open()
