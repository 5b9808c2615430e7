"""Keeping edits on this computer while PostgreSQL is out of reach, and sending them afterwards."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import count
from pathlib import Path

import sqlalchemy as sa

from napari_concord.model.entities import Reading
from napari_concord.model.errors import ConcordError
from napari_concord.model.reporting import tell
from napari_concord.store import history, schema
from napari_concord.store.changes import Change
from napari_concord.store.database import Disconnected
from napari_concord.store.history import Edit, ReadingMoved, Save
from napari_concord.store.merged_ids import current_class_ids, current_rater_ids
from napari_concord.store.postgres import whereabouts
from napari_concord.store.records import Records
from napari_concord.store.unsent import Entry, Unsendable, UnsentFiles, read_entry


def store_or_keep(study: Records, save: Save) -> None:
    """Store an edit in the study or, while its server is out of reach, in the journal."""
    link = study.database.link
    for attempt in count():
        try:
            try:
                return history.store(study, [save])
            except ReadingMoved:
                # It may be the first attempt that moved it, if only the reply was lost.
                if attempt and _reading_of(study, save.edit.uuid):
                    return None
                raise
        except Disconnected:
            if study.database.in_transaction or link.whereabouts is None:
                raise  # the edit must fail with the rest of what it is part of
        with link.lock:
            if link.down:
                if study.database.is_blind:  # another login would take its id for a patch's own
                    save = replace(save, reading=replace(save.reading, patch_id=0))
                UnsentFiles(study.uuid, link.whereabouts).write(save)
                link.unsent += 1
                break
    return None


def attach(study: Records) -> None:
    """Send the edits that an outage left on this computer: now, and after each later one."""
    send(study)
    study.database.link.recover = lambda: send(study)


def send(study: Records) -> None:
    """Store what can be stored of the journal, each edit once, and declare the link up.

    The rest stays on disk for the next time, and `link.notice` says where and why.
    """
    link = study.database.link
    with study.connection() as db:
        if db.scalar(sa.select(schema.study.c.uuid)) != study.uuid:
            raise ConcordError(f"{study.location} now holds another study.")
        link.whereabouts = whereabouts(db)
    files = UnsentFiles(study.uuid, link.whereabouts)
    tried: set[Path] = set()
    kept = dict.fromkeys(
        files.of_other_copies(),
        "they were made in another copy of this study. Open that one to send them or, if it is "
        f"gone, move their files into a folder named {files.folder.name} beside theirs",
    )
    copies = None
    while True:
        with link.lock:
            waiting = [path for path in files.own() if path not in tried]
            link.unsent = len(waiting)
            if not waiting:
                link.notice, link.down = _notice(kept, copies), False
                break
        tried.update(waiting)
        for entries in _by_reading(waiting, kept):
            kept |= _send_reading(study, entries)
            for path in (each.path for each in entries if each.path not in kept):
                with suppress(OSError):  # one that stays is known next time as already stored
                    copies = files.retire(path) or copies
    if link.notice:
        tell(link.notice)


def _notice(kept: Mapping[Path, str], copies: Path | None) -> str:
    counts = Counter((path.parent, reason) for path, reason in kept.items())
    lines = [
        f"Edits made while the server was out of reach ({number:,}) are kept in {folder}. "
        f"They were not sent, because {reason}."
        for (folder, reason), number in counts.items()
    ]
    if copies:
        lines.append(
            "Edits that an earlier version left unsent are now in this study. In case they were "
            f"meant for another copy of it, they are also kept in {copies}."
        )
    return "\n".join(lines)


def _by_reading(paths: Sequence[Path], kept: dict[Path, str]) -> list[list[Entry]]:
    """Those that cannot be read are added to `kept`."""
    entries = defaultdict(list)
    for path in paths:
        try:
            if entry := read_entry(path):
                entries[entry.reading.uuid].append(entry)
        except Unsendable as reason:
            kept[path] = str(reason)
    return list(entries.values())


def _send_reading(study: Records, entries: Sequence[Entry]) -> dict[Path, str]:
    """Returns the entries that must be kept, each with the reason."""
    try:
        if study.database.is_blind:
            return _append_entries(study, entries)
        # A new reading has no row to lock, so a commit that was under way can get in first.
        with suppress(ReadingMoved):
            return _store_entries(study, entries)
        return _store_entries(study, entries)
    except Disconnected:
        raise
    except ConcordError as error:
        reason = f"the study refused them ({error.cause.rstrip('.')})"
        return {entry.path: reason for entry in entries}


def _store_entries(study: Records, entries: Sequence[Entry]) -> dict[Path, str]:
    kept, outdated = {}, set()
    with study.transaction():
        raters, classes = current_rater_ids(study), current_class_ids(study)
        for entry in entries:
            try:
                reading = _locked_target(study, entry, raters)
                # Only now, with the lock, has a commit that was under way ended either way.
                if _reading_of(study, entry.edit.uuid):
                    continue
                used = _classes_used(entry, classes)
            except Unsendable as reason:
                kept[entry.path] = str(reason)
                continue
            edit = replace(entry.edit, reading=reading.uuid)
            if edit.detail and "assisted_by" in edit.detail:
                model = {"assisted_by": raters.get(edit.detail["assisted_by"])}
                edit = replace(edit, detail={**edit.detail, **model})
            if not _continues(study, reading, edit):
                history.store_branch(study, edit)
                continue
            if reading.head != edit.parent or any(classes[each] != each for each in used):
                outdated.add(reading.uuid)
            _store_after_parent(study, reading, edit, entry.cells)
        for reading in study.readings(uuid=outdated):
            _merge_classes(study, reading, classes)
    return kept


def _append_entries(study: Records, entries: Sequence[Entry]) -> dict[Path, str]:
    """Under an annotator's login, where the server finds each edit's place."""
    kept, last = {}, None
    with study.transaction():
        classes = current_class_ids(study)
        for entry in entries:
            try:
                _classes_used(entry, classes)
                if not history.store_late(study, entry.edit, entry.cells):
                    raise Unsendable(
                        "they are another person's, or their patch or an edit that they follow is "
                        "no longer in the study"
                    )
                last = entry.edit
            except Unsendable as reason:
                kept[entry.path] = str(reason)
        if last and any(old != now for old, now in classes.items()):
            for reading in study.readings(uuid=_reading_of(study, last.uuid)):
                _merge_classes(study, reading, classes)
    return kept


def _classes_used(entry: Entry, classes: Mapping[int, int]) -> set[int]:
    used = set(Change.unpack(entry.edit.payload).added["class_id"].tolist())
    if not used <= classes.keys():
        raise Unsendable("their class is no longer in the study")
    return used


def _locked_target(study: Records, entry: Entry, raters: Mapping[int, int]) -> Reading:
    """The reading that an edit belongs to now, whatever has become of its rater."""
    blank, parent = entry.reading, entry.edit.parent
    uuid = _reading_of(study, parent or entry.edit.uuid)
    if parent and not uuid:
        raise Unsendable("they follow an edit that the study does not have")
    if found := _locked(study, uuid=uuid or blank.uuid):
        return found
    if not study.patches(with_excluded=True, id=blank.patch_id):
        raise Unsendable("their patch is no longer in the study")
    if blank.rater_id not in raters:
        raise Unsendable("their rater is no longer in the study")
    place = {"patch_id": blank.patch_id, "rater_id": raters[blank.rater_id], "round": blank.round}
    repeat, merged = blank.repeat, raters[blank.rater_id] != blank.rater_id
    # As when raters are merged, a second reading of one patch becomes a repeat.
    while (found := _locked(study, **place, repeat=repeat)) and found.head and merged:
        repeat += 1
    return found or replace(blank, rater_id=raters[blank.rater_id], repeat=repeat)


def _locked(study: Records, **equal: object) -> Reading | None:
    with study.transaction() as db:
        db.execute(sa.select(schema.reading.c.uuid).filter_by(**equal).with_for_update())
        return next(iter(study.readings(**equal)), None)


def _reading_of(study: Records, edit_uuid: str) -> str | None:
    """None if the study has no such edit."""
    with study.connection() as db:
        return db.scalar(sa.select(schema.edit.c.reading).where(schema.edit.c.uuid == edit_uuid))


def _continues(study: Records, reading: Reading, edit: Edit) -> bool:
    """Whether nobody has worked on the reading since the edit's parent. A look or a merge of
    classes is no work.
    """
    if reading.head == edit.parent:
        return True
    for later in reversed(history.lineage(history.edits_of(study, reading.uuid), reading.head)):
        if later.operation != "time" and "repair" not in (later.detail or {}):
            break
        if later.parent == edit.parent:
            return True
    return False


def _store_after_parent(study: Records, reading: Reading, edit: Edit, cells: int) -> None:
    table = schema.reading
    with study.transaction() as db:
        if reading.head != edit.parent:
            db.execute(table.update().where(table.c.uuid == reading.uuid), {"head": edit.parent})
        history.store(study, [Save(edit, history.advanced(reading, edit, cells))])


def _merge_classes(study: Records, reading: Reading, classes: Mapping[int, int]) -> None:
    """Do to late edits what merging classes did to the others."""
    before = history.points_of(study, reading)
    after = before.copy()
    after["class_id"] = [classes.get(each, each) for each in before["class_id"].tolist()]
    if (moved := after["class_id"] != before["class_id"]).any():
        save = history.replacement(reading, after, study.actor, reading.state, repair=True)
        if study.database.is_blind:  # only the lead may call a change a repair
            payload = Change(before[moved], after[moved]).pack()
            edit = replace(save.edit, operation="reclassify", payload=payload, detail=None)
            save = Save(edit, save.reading)
        history.store(study, [save])
