"""People's own logins to a study on PostgreSQL, by which the server enforces their roles."""

import os
import re
import secrets
from collections import Counter
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import pandas as pd

from napari_concord.api.arguments import chosen
from napari_concord.api.study_base import StudyBase
from napari_concord.api.transaction import all_or_nothing
from napari_concord.campaign.plan import campaign_of
from napari_concord.campaign.planning import team_ids
from napari_concord.model.access import Login, Role
from napari_concord.model.entities import Kind, Patch, PatchSet
from napari_concord.model.errors import ConcordError
from napari_concord.model.events import Event
from napari_concord.model.files import replacing
from napari_concord.model.messages import Message, Remedy
from napari_concord.model.names import checked_name, folded, unknown_name
from napari_concord.model.outputs import check_output
from napari_concord.model.reporting import tell
from napari_concord.model.words import listed
from napari_concord.store import Study as Store
from napari_concord.store.events import record
from napari_concord.store.logins import (
    drop_login,
    logins,
    put_login,
    require_lead,
    shared_login_notices,
)

MIN_PASSWORD_LENGTH, MAX_PASSWORD_LENGTH = 8, 200
_OWNER_STAYS = (
    "The login that you used can still do everything. If others know its password, have it changed."
)
_LETTER = """{login.person}, this is your login to the study, as {role}. Keep it to yourself.

Address:  {login.address}
Password: {password}

In Concord's window, press “Connect to a server…”, and give both.
"""


@dataclass(frozen=True)
class AddLogin(Event):
    """Also a new password or role for a login that was there."""

    action = "add login"
    person: str
    role: str
    login: str


@dataclass(frozen=True)
class RevokeLogin(Event):
    action = "revoke login"
    person: str
    login: str


class LoginActions(StudyBase):
    def logins(self) -> pd.DataFrame:
        """One row a login: person, role, and the address that they open the study by."""
        rows = [(each.person, str(each.role), each.address) for each in logins(self._store)]
        tell(*shared_login_notices(self._store))
        return pd.DataFrame(rows, columns=["person", "role", "address"])

    def add_login(
        self,
        person: str,
        *,
        role: str = "annotator",
        password: str | None = None,
        path: str | os.PathLike[str] | None = None,
    ) -> str:
        """Give a person their own login, and return its address, which holds no password.

        `role` is "annotator", "reviewer" or "lead". Give a `password`, or the `path` of a file to
        hand over, to which the address and a random one are written. An annotator who is new joins
        the raters. For someone who has a login, this sets its role and password anew.
        """
        store, its_role = self._store, chosen(Role, role, "role")
        person, password = checked_name(person, "person"), _checked(password, path)
        with all_or_nothing(store):
            require_lead(store)
            is_first, earlier = not logins(store), _logins_of(store, person)
            _refuse_own(store, earlier)
            known = {folded(r.name) for r in store.raters()}
            is_rater = its_role == Role.ANNOTATOR or folded(person) in known
            rater_id = store.ensure_rater(person, Kind.PERSON).id if is_rater else None
            for spare in earlier[1:]:  # from when they were two raters
                drop_login(store, spare)
            login = put_login(
                store, person, its_role, rater_id, password, next(iter(earlier), None)
            )
            record(store, AddLogin(login.person, login.role, login.name))
            notices = [_OWNER_STAYS] * is_first + _notices(store, login, earlier)
            if path is not None:
                _write_letter(Path(path), login, password)
        tell(*notices)
        return login.address

    def revoke_login(self, person: str) -> None:
        """End a person's access at once, in open windows too. Their work and queue stay."""
        store = self._store
        with all_or_nothing(store):
            require_lead(store)
            if not (going := _logins_of(store, person)):
                raise unknown_name(person, "login", (each.person for each in logins(store)))
            _refuse_own(store, going)
            for login in going:
                drop_login(store, login)
                record(store, RevokeLogin(login.person, login.name))
            paused = {rater.id for rater in store.raters() if rater.paused}
            keeps_queue = going[0].rater_id in set(_team(store)) - paused
        if keeps_queue:
            remedy = Remedy(
                command="Give it to the others with 'concord campaign pause --hand-over'.",
                window="Hand it over in the Campaign tab.",
            )
            tell(Message(f"'{going[0].person}' keeps their queue.", remedy))


def _checked(password: str | None, path: str | os.PathLike[str] | None) -> str:
    if (password is None) == (path is None):
        raise ConcordError("Give a password, or a file to write a random one to: one of the two.")
    if password is None:
        assert path is not None
        check_output(path)
        return secrets.token_hex(12)
    if not (MIN_PASSWORD_LENGTH <= len(password) <= MAX_PASSWORD_LENGTH and password.isprintable()):
        raise ConcordError(
            f"A password has from {MIN_PASSWORD_LENGTH} to {MAX_PASSWORD_LENGTH} characters, all "
            "of them printable."
        )
    return password


def _logins_of(store: Store, person: str) -> list[Login]:
    return [each for each in logins(store) if folded(each.person) == folded(person)]


def _refuse_own(store: Store, changed: list[Login]) -> None:
    if store.login and any(each.name == store.login.name for each in changed):
        raise ConcordError("That is your own login. Ask another lead, or the database's owner.")


def _write_letter(path: Path, login: Login, password: str) -> None:
    role = f"{'an' if login.role == Role.ANNOTATOR else 'a'} {login.role}"
    with replacing(path) as draft:
        draft.touch(0o600)
        draft.write_text(_LETTER.format(login=login, role=role, password=password), "utf-8")


def _team(store: Store) -> list[int]:
    campaign = campaign_of(store.settings)
    return team_ids(store, campaign) if campaign else []


def _notices(store: Store, login: Login, earlier: list[Login]) -> list[str]:
    name, in_team = f"'{login.person}'", login.rater_id in _team(store)
    notices: list[str] = [f"{name} had a login. Its old password no longer works."] * bool(earlier)
    if login.role != Role.ANNOTATOR:
        if in_team:
            cannot = ", and cannot save their own readings" * (login.role == Role.REVIEWER)
            notices.append(f"{name} has a queue. A {login.role} can see the controls{cannot}.")
        return notices
    if any(each.role != Role.ANNOTATOR for each in earlier):
        notices.append(f"{name} could read everything until now, and may know the controls.")
    if not in_team and login.rater_id != store.settings.anchor_id:
        remedy = Remedy(
            command="Deal them one with 'concord campaign plan'.",
            window="Add them to the team in the Campaign tab.",
        )
        notices.append(Message(f"{name} will see no patch until they have a queue.", remedy))
    if words := telltale_words(store.patches()):
        notices.append(
            f"An annotator's login can read the paths of its images, and {listed(words, 3)} in "
            "them tells controls from other patches. Name all images alike, or use packets."
        )
    return notices


def telltale_words(patches: list[Patch]) -> list[str]:
    """The folders and words in the paths of most controls and no other patch, or the reverse."""
    counts: dict[bool, Counter[str]] = {True: Counter(), False: Counter()}
    sizes: Counter[bool] = Counter()
    for patch in patches:
        if path := patch.image.path:
            is_control = patch.set == PatchSet.CONTROL
            parts = {*PurePosixPath(path).parent.parts, *re.findall(r"[^\W\d_]{3,}", path)}
            counts[is_control].update({part.lower() for part in parts})
            sizes[is_control] += 1
    return [
        word
        for side in (True, False)
        for word, count in sorted(counts[side].items())
        if sizes[not side] and 2 * count > sizes[side] and word not in counts[not side]
    ]
