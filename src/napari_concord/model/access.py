"""People's own logins to a study on PostgreSQL."""

from dataclasses import dataclass
from enum import StrEnum


class Role(StrEnum):
    ANNOTATOR = "annotator"  # reads their own queue, and appends to their own readings
    REVIEWER = "reviewer"  # reads everything, and adjudicates
    LEAD = "lead"


@dataclass(frozen=True)
class Login:
    name: str  # the server's name for it
    role: Role
    person: str
    rater_id: int | None  # None for a reviewer or lead who is no rater
    address: str  # the study's URL for this login, without a password
