"""Edits that PostgreSQL has not yet received, kept on this machine's disk until it has."""

import base64
import json
import os
import time
from dataclasses import replace
from datetime import datetime
from pathlib import Path

import sqlalchemy as sa

from napari_concord.model.entities import Reading, State
from napari_concord.model.errors import ConcordError
from napari_concord.model.files import replacing
from napari_concord.store import history, schema
from napari_concord.store.database import Disconnected
from napari_concord.store.history import Edit, Save
from napari_concord.store.postgres import local_folder
from napari_concord.store.study import Study

JOURNAL_VERSION = 1
_WHOSE = ("uuid", "patch_id", "rater_id", "round", "repeat")


def store_or_keep(study: Study, save: Save) -> None:
    """Store an edit in the study or, while its server is out of reach, in the journal."""
    link = study.database.link
    while True:
        try:
            return history.store(study, [save])
        except Disconnected:
            if study.database.in_transaction:
                raise  # the edit must fail with the rest of what it is part of
        with link.lock:
            if link.down:
                _write(study, save)
                link.unsent += 1
                return None
        if _is_stored(study, save.edit):  # the link came back at once, and had lost only the reply
            return None


def send(study: Study) -> None:
    """Store the journal's edits in order, each once, and declare the link up."""
    link = study.database.link
    study.revision()  # with nothing to send, the server must still answer
    while True:
        with link.lock:
            entries = _entries(study)
            link.unsent = len(entries)
            if not entries:
                link.down = False
                return
        for entry in entries:
            _send(study, entry)
            entry.unlink(missing_ok=True)


def _entries(study: Study) -> list[Path]:
    return sorted((local_folder(study.uuid) / "unsent").glob("[0-9]*.json"))


def _write(study: Study, save: Save) -> None:
    edit = save.edit
    text = {"payload": base64.b64encode(edit.payload).decode(), "at_utc": edit.at_utc.isoformat()}
    entry = {
        "version": JOURNAL_VERSION,
        "reading": {name: getattr(save.reading, name) for name in _WHOSE},
        "cells": save.reading.cells,
        "edit": vars(edit) | text,
    }
    # The clock may step back, and the order must not.
    last = max((int(path.name[:20]) for path in _entries(study)), default=0)
    name = f"{max(time.time_ns(), last + 1):020}-{edit.uuid}.json"
    with replacing(local_folder(study.uuid) / "unsent" / name) as draft:
        draft.parent.mkdir(parents=True, exist_ok=True)
        with draft.open("w", encoding="utf-8") as file:
            json.dump(entry, file)
            file.flush()
            os.fsync(file.fileno())


def _send(study: Study, path: Path) -> None:
    try:
        entry = json.loads(path.read_text(encoding="utf-8"))
    except FileNotFoundError:
        return  # another window on this machine has just sent it
    if entry["version"] > JOURNAL_VERSION:
        raise ConcordError(f"{path} is from a newer version. Upgrade napari-concord to send it.")
    fields = entry["edit"]
    fields["payload"], fields["state"] = base64.b64decode(fields["payload"]), State(fields["state"])
    edit = Edit(**fields | {"at_utc": datetime.fromisoformat(fields["at_utc"])})
    blank = Reading(**entry["reading"])
    with study.transaction():
        if _is_stored(study, edit):
            return
        stored = study.readings(uuid=blank.uuid) or study.readings(
            **{name: getattr(blank, name) for name in _WHOSE[1:]}
        )
        reading = stored[0] if stored else blank
        edit = replace(edit, reading=reading.uuid)
        if reading.head == edit.parent:
            history.store(study, [Save(edit, history.advanced(reading, edit, entry["cells"]))])
        else:
            history.store_branch(study, edit)


def _is_stored(study: Study, edit: Edit) -> bool:
    with study.connection() as db:
        return bool(db.scalar(sa.select(sa.exists().where(schema.edit.c.uuid == edit.uuid))))
