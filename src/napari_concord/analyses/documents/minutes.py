"""The minutes of a discrepancy meeting: each cell's picture, votes, decision and comments."""

from collections import Counter
from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from napari_concord.adjudication.agenda import Agenda, Item, outcomes, verdict
from napari_concord.adjudication.cases import Case
from napari_concord.adjudication.masking import masked
from napari_concord.adjudication.room import RoomVote
from napari_concord.adjudication.session import Adjudication
from napari_concord.analyses.base.pictures import CellPictures
from napari_concord.analyses.base.result import Card, Document, Gallery, Note, Part, Result
from napari_concord.model.errors import ConcordError
from napari_concord.model.progress import Progress
from napari_concord.model.words import counted
from napari_concord.store import Study

_UNDECIDED = "not decided"
_NAMES_PER_ANSWER = 8


def minutes(
    study: Study, agenda: Agenda, aliases: Mapping[str, str], progress: Progress
) -> tuple[Document, list[str]]:
    """The minutes, and why any pictures are missing. `aliases` are by true name."""
    if not agenda.items:
        raise ConcordError("The agenda is empty, so there are no decisions to export.")
    names = {each.id: aliases.get(each.name, each.name) for each in study.raters()}
    rows, cards, rooms = [], {}, []
    with CellPictures.of_study(study) as pictures:
        for number, (item, adjudication, case) in enumerate(outcomes(study, agenda, progress), 1):
            rows.append({"item": number} | _row(item, adjudication, case, aliases))
            image = adjudication.patch.image
            jpeg = pictures.jpeg(
                adjudication.patch.name, (item.x, item.y), (image.mpp_x, image.mpp_y)
            )
            votes = _who_said(adjudication, case, names)
            if room := RoomVote.of(case.room_vote if case else None):
                rooms.append(room)
                votes.append(f"The room, before it saw these: {room.describe()}")
            cards[number] = _card(rows[-1], jpeg, votes)
        notices = list(pictures.problems.values())
    table = pd.DataFrame(rows).astype({"changed_mind": "Int64"})
    document = Document(
        "Discrepancy meeting",
        f"{Path(study.label).name} · {agenda.topic}",
        _sections(table, cards, agenda, rooms, notices),
    )
    return document, notices


def _row(
    item: Item, adjudication: Adjudication, case: Case | None, aliases: Mapping[str, str]
) -> dict[str, object]:
    ruling = case.decision if case and case.ruled else None
    room = RoomVote.of(case.room_vote if case else None)
    return {
        "patch": adjudication.patch.name,
        "x": round(item.x, 1),
        "y": round(item.y, 1),
        "votes": adjudication.ballot.tally(case.row) if case else item.votes,
        "decided": ruling is not None,
        "decision": verdict(adjudication, case) or _UNDECIDED,
        "by": masked(ruling.actor, aliases) if ruling else "",
        "at_utc": f"{ruling.at_utc:%Y-%m-%d %H:%M}" if ruling else "",
        "comments": masked("\n".join(case.remarks), aliases) if case else "",
        "room_votes": room.tally if room else "",
        "changed_mind": room.changed if room else None,
    }


def _who_said(adjudication: Adjudication, case: Case | None, names: Mapping[int, str]) -> list[str]:
    lines = []
    for answer, raters in (adjudication.ballot.answers(case.row) if case else {}).items():
        who = sorted((names[rater] for rater in raters), key=lambda name: (len(name), name))
        listed = f": {', '.join(who)}" if len(who) <= _NAMES_PER_ANSWER else ""
        lines.append(f"{adjudication.ballot.answer_name(answer)} ({len(who)}){listed}")
    return lines


def _card(row: Mapping[str, object], jpeg: bytes | None, votes: list[str]) -> Card:
    comments = [f"“{each}”" for each in str(row["comments"]).splitlines()]
    signed = f"Decided by {row['by']}, {row['at_utc']} UTC" if row["decided"] else ""
    where = f"{row['patch']}, x {row['x']:.0f}, y {row['y']:.0f}"
    lines = [*comments, *(votes or [str(row["votes"])]), signed, where]
    return Card(jpeg, f"{row['item']}. {row['decision']}", lines)


def _changes_of_mind(rooms: list[RoomVote]) -> str:
    if not rooms:
        return ""
    changed, compared = sum(r.changed for r in rooms), sum(r.compared for r in rooms)
    least = "at least " * (not all(room.by_name for room in rooms))
    return (
        f"The room voted on {counted(len(rooms), 'cell')} before it saw the earlier votes. "
        f"People changed their mind in {least}{changed:,} of {counted(compared, 'vote')}."
    )


def _sections(
    table: pd.DataFrame,
    cards: Mapping[int, Card],
    agenda: Agenda,
    rooms: list[RoomVote],
    problems: list[str],
) -> list[Result]:
    decided, left = table[table["decided"]], table[~table["decided"]]
    totals = ", ".join(f"{name} {n}" for name, n in Counter(decided["decision"]).most_common())
    summary = (
        f"The agenda held {len(table):,} of the {counted(agenda.matching, 'cell')} that fit its "
        f"topic, on {counted(table['patch'].nunique(), 'patch')}. "
        + (f"Decided: {totals}." if totals else "None has been decided.")
    )
    parts: list[Part] = [
        summary,
        _changes_of_mind(rooms),
        *(Note(f"Pictures are missing. {problem}", warning=True) for problem in problems),
        Gallery([cards[number] for number in decided["item"]]),
    ]
    sections = [Result("Decisions", parts, {"decisions": table.drop(columns="decided")})]
    if len(left):
        sections.append(Result("Still open", [Gallery([cards[n] for n in left["item"]])]))
    return sections
