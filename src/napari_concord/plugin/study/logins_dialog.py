"""Giving people their own logins to a study on PostgreSQL, and revoking them."""

from collections.abc import Callable

import pandas as pd
from qtpy.QtWidgets import QDialogButtonBox, QLineEdit

from napari_concord.campaign.archive import file_stem
from napari_concord.model.access import Role
from napari_concord.model.entities import Kind
from napari_concord.model.errors import ConcordError
from napari_concord.model.progress import Progress
from napari_concord.model.reporting import reporting
from napari_concord.plugin.context import WindowContext
from napari_concord.plugin.dock_parts.form_dialog import FormDialog
from napari_concord.plugin.files import choose_target, home_of
from napari_concord.plugin.widgets import fields
from napari_concord.plugin.widgets.table import FrameTable
from napari_concord.plugin.widgets.text import button, confirm, row

_INTRO = (
    "With a login of their own, the server holds each person to their role. Adding someone again "
    "gives them a new role and password."
)
_ROLES = {
    Role.ANNOTATOR: "Annotator: only their own queue",
    Role.REVIEWER: "Reviewer: reads everything, and adjudicates",
    Role.LEAD: "Lead: everything",
}


class LoginsDialog(FormDialog):
    """Stays open, for one person after another."""

    def __init__(self, context: WindowContext) -> None:
        super().__init__(context, "Logins", "Add login", _INTRO)
        workspace, self._actions = self.workspace, self.workspace.actions
        self._folder = home_of(workspace)
        self.setMinimumWidth(620)
        self.findChild(QDialogButtonBox).setStandardButtons(QDialogButtonBox.StandardButton.Close)
        self.table = FrameTable()
        self.table.setFixedHeight(170)
        self.table.selectionModel().selectionChanged.connect(self._on_selected)
        self.revoke = button(
            "Revoke the chosen login", self.bar.guarded(self._revoke), "Their work stays."
        )
        self.revoke.setAutoDefault(False)
        people = {
            workspace.rater_name(each.id): each.name
            for each in workspace.raters.values()
            if each.kind == Kind.PERSON
        }
        self._true_names, self._shown_names = (
            people,
            {true: shown for shown, true in people.items()},
        )
        self.person = fields.choice((name, name) for name in sorted(people))
        self.person.setLineEdit(QLineEdit(placeholderText="Choose a rater, or type a new name"))
        self.person.setInsertPolicy(self.person.InsertPolicy.NoInsert)
        self.person.setCurrentIndex(-1)
        self.role = fields.choice((text, role.value) for role, text in _ROLES.items())
        self.password, self.again = (
            QLineEdit(echoMode=QLineEdit.EchoMode.Password, placeholderText=text)
            for text in ("Empty: make one, and save it to a file", "The same again")
        )
        self.form.addRow(self.table)
        self.form.addRow(self.revoke)
        self.form.addRow("Person", self.person)
        self.form.addRow("Role", self.role)
        self.form.addRow("Password", row(self.password, self.again))
        self.submit = self._add
        self._on_selected()
        self._do("Reading…", lambda: "")

    def _add(self) -> None:
        shown, role = self.person.currentText().strip(), self.role.currentData()
        if not shown:
            raise ConcordError("Choose a person, or type their name.")
        if self.password.text() != self.again.text():
            raise ConcordError("The two passwords differ. Type them again.")
        person, password, path = self._true_names.get(shown, shown), self.password.text(), None
        if not password:
            suggested = self._folder / f"{file_stem(shown)}-login.txt"
            if not (path := choose_target(self, "Save the login, to hand over", suggested)):
                return
            self._folder = path.parent

        is_masked = self.workspace.masked  # an address holds the true name

        def add() -> str:
            address = self._actions.add_login(
                person, role=role, password=password or None, path=path
            )
            if path:
                return f"The login of '{shown}' is in {path}. Hand it over, and then delete it."
            where = "" if is_masked else f", and the address {address}"
            return f"Give '{shown}' the password{where}"

        self._do("Adding…", add)

    def _revoke(self) -> None:
        person = self.table.frame.index[self.table.selectionModel().selectedRows()[0].row()]
        shown = self._shown_names.get(person, person)

        def revoke() -> str:
            self._actions.revoke_login(person)
            return f"Revoked the login of '{shown}'."

        if confirm(self, f"End the access of '{shown}' now? Their work stays.", "Revoke"):
            self._do("Revoking…", revoke)

    def _do(self, doing: str, action: Callable[[], str]) -> None:
        def work(progress: Progress) -> tuple[list[str], pd.DataFrame]:
            notices: list[str] = []
            with reporting(progress, notices.append):
                said = action()
            with reporting(notify=lambda _: None):  # its advice would be to open this dialog
                return [said, *notices] if said else [], self._actions.logins()

        self.fields.setEnabled(False)
        self.ok.setEnabled(False)
        self.bar.run(doing, work, self._on_done)

    def _on_done(self, outcome: tuple[list[str], pd.DataFrame]) -> None:
        said, logins = outcome
        rows = logins.set_index("person", drop=False).rename(columns=str.capitalize)
        rows["Person"] = [self._shown_names.get(name, name) for name in rows.index]
        self.table.select(None)
        self.table.set_frame(rows.drop(columns="Address") if self.workspace.masked else rows)
        self._on_selected()
        for field in (self.password, self.again):
            field.clear()
        self.person.clearEditText()
        self.role.setCurrentIndex(0)  # or the next person might be given too much by oversight
        self._unlock()
        self.person.setFocus()
        self.bar.say(*said)
        self.workspace.refresh()

    def _on_selected(self, *_: object) -> None:
        self.revoke.setEnabled(bool(self.table.selectionModel().selectedRows()))
