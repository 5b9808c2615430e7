"""Who decided what, and when."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import pandas as pd

from napari_concord.adjudication.progress import adjudicated_readings
from napari_concord.adjudication.record import Record, Step, detail_of, places_of, votes_of
from napari_concord.adjudication.room import RoomVote
from napari_concord.adjudication.session import Adjudication
from napari_concord.formats.spreadsheet import write_csv
from napari_concord.model.entities import CellClass
from napari_concord.model.progress import Progress, no_progress, tracked
from napari_concord.store import Study
from napari_concord.store.changes import Change
from napari_concord.store.history import Edit

COLUMNS = (
    *("at_utc", "by", "patch", "step", "x", "y", "class"),
    *("votes", "comment", "meeting", "undone", "room_votes", "changed_mind"),
)

_NO_STEPS = ("undo", "redo", "time")


def logged(record: Record) -> Iterator[tuple[Edit, bool]]:
    """Each step in order, and whether it stands undone."""
    return (
        (edit, edit.uuid in record.taken_back)
        for edit in record.log
        if edit.operation not in _NO_STEPS
    )


def describe(edit: Edit, classes: Mapping[int, CellClass]) -> str:
    """A step in a few words, as in "accepted as tumor"."""
    count, added = len(places_of(edit)), Change.unpack(edit.payload).added
    name = _class_name(int(added["class_id"][0]), classes) if len(added) else ""
    several, room = f" {count:,} cells" * (count > 1), RoomVote.of(edit)
    one_class = len(set(added["class_id"].tolist())) == 1
    words: dict[str, str] = {
        Step.ACCEPT_QUORUM: f"accepted {count:,} at quorum",
        Step.ACCEPT: f"accepted{several}" + f" as {name}" * one_class,
        Step.SET_CLASS: f"set{several} to {name}",
        Step.REJECT: f"rejected{several}",
        Step.ROOM_VOTE: f"the room voted {room.describe() if room else ''}",
        Step.REJECT_REST: f"rejected {count:,} short of the quorum",
        Step.ADD: f"added as {name}",
        Step.SKIP: "skipped",
        Step.COMMENT: f"commented: {detail_of(edit).get('comment')}",
        "finish": "finished the patch",
        "reopen": "reopened the patch, whose counted area grew",
    }
    return words.get(edit.operation, f"edited the points ({edit.operation})")


def cell_table(adjudication: Adjudication) -> pd.DataFrame:
    """A patch's cells as they stand. The class is the reference's, or else that at quorum."""
    ballot, rows = adjudication.ballot, []
    cases = adjudication.cases.values()
    for case, votes in zip(cases, ballot.tallies(case.row for case in cases), strict=True):
        class_id = case.class_id if case.decision else case.class_id or case.consensus
        name = ballot.answer_name(class_id) if class_id > 0 else ""
        said = case.marked_by, votes, "\n".join(case.remarks), adjudication.is_close(case)
        rows.append((*case.xy, str(case.state), name, *said))
    columns = ["x", "y", "state", "class", "marked_by", "votes", "comments", "close"]
    return pd.DataFrame(rows, columns=columns)


def decision_log(study: Study, progress: Progress = no_progress) -> pd.DataFrame:
    """A row for each cell of each step, with the `COLUMNS`. Undone steps stay, marked so."""
    classes = {each.id: each for each in study.classes()}
    rows = []
    for reading in tracked(adjudicated_readings(study).values(), progress):
        record = Record(study, reading)
        for edit, undone in logged(record):
            detail, room, cells = detail_of(edit), RoomVote.of(edit), _cells(edit, classes)
            about = edit.at_utc, edit.actor, record.patch.name, edit.operation
            said = detail.get("comment", ""), "meeting" in detail, undone
            in_room = (room.tally, room.changed) if room else ("", None)
            tallied = zip(cells, votes_of(edit) or [""] * len(cells), strict=True)
            rows += [(*about, *cell, votes, *said, *in_room) for cell, votes in tallied]
    table = pd.DataFrame(rows, columns=list(COLUMNS))
    table = table.astype({"x": float, "y": float, "changed_mind": "Int64"})
    return table.sort_values("at_utc", kind="stable", ignore_index=True)


def write_log(study: Study, path: Path, progress: Progress = no_progress) -> int:
    """Write the `decision_log` as CSV; returns the number of rows."""
    table = decision_log(study, progress)
    write_csv(table.assign(at_utc=[f"{at:%Y-%m-%d %H:%M:%S}" for at in table["at_utc"]]), path)
    return len(table)


def _cells(
    edit: Edit, classes: Mapping[int, CellClass]
) -> Sequence[tuple[float | None, float | None, str]]:
    """Position and new class. An edit that is no step has only its points to go by."""
    change = Change.unpack(edit.payload)
    given = dict(change.added[["id", "class_id"]].tolist())
    places = {key: (x, y) for key, x, y, _ in places_of(edit)} or {
        key: (x, y)
        for points in (change.removed, change.added)
        for key, x, y in points[["id", "x", "y"]].tolist()
    }
    return [
        (round(x, 2), round(y, 2), _class_name(given[key], classes) if key in given else "")
        for key, (x, y) in places.items()
    ] or [(None, None, "")]


def _class_name(class_id: int, classes: Mapping[int, CellClass]) -> str:
    return classes[class_id].name if class_id in classes else "a class that was later merged"
