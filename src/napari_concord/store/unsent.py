"""The journal's files: one for each edit that PostgreSQL has not yet received."""

import base64
import json
import time
import zlib
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from napari_concord.model.entities import Reading, State
from napari_concord.model.errors import ConcordError
from napari_concord.model.files import replacing
from napari_concord.store.changes import Change
from napari_concord.store.history import Edit, Save
from napari_concord.store.postgres import Whereabouts, local_folder

JOURNAL_VERSION = 2
_WHOSE = ("patch_id", "rater_id", "round", "repeat")
_AS_THEY_ARE = ("uuid", "reading", "parent", "actor", "operation", "state", "active_s", "detail")
_ENTRIES = f"{'[0-9]' * 20}-*.json"


class Unsendable(ConcordError):
    """Its text says why, as the end of a sentence that begins with "because"."""


@dataclass(frozen=True)
class Entry:
    path: Path
    reading: Reading  # blank, but for whose it is
    cells: int
    edit: Edit


class UnsentFiles:
    """Copies of a study share its uuid, so each database has a folder of its own.

    The folder is named for both what the database is and where. So it is found by any spelling of
    the address, and by a database that has been restored or upgraded at the old address.
    """

    def __init__(self, study_uuid: str, database: Whereabouts) -> None:
        self._root = local_folder(study_uuid) / "unsent"
        self._marks = database.identity, f"{zlib.crc32(database.address.encode()):08x}"
        self.folder = self._root / "_".join(self._marks)

    def own(self) -> list[Path]:
        """Oldest first. Version 1 put its entries in the root, and did not note their database."""
        placed = [path for path in self._root.glob(f"*/{_ENTRIES}") if self._is_own(path.parent)]
        return sorted([*self._root.glob(_ENTRIES), *placed], key=lambda path: path.name)

    def of_other_copies(self) -> list[Path]:
        return [path for path in self._root.glob(f"*/{_ENTRIES}") if not self._is_own(path.parent)]

    def _is_own(self, folder: Path) -> bool:
        return not set(self._marks).isdisjoint(folder.name.split("_"))

    def write(self, save: Save) -> None:
        edit = save.edit
        text = {"payload": base64.b64encode(edit.payload).decode()}
        text["at_utc"] = edit.at_utc.isoformat()
        entry = {
            "version": JOURNAL_VERSION,
            "reading": {name: getattr(save.reading, name) for name in ("uuid", *_WHOSE)},
            "cells": save.reading.cells,
            "edit": {name: getattr(edit, name) for name in _AS_THEY_ARE} | text,
        }
        # The clock may step back, and the order must not.
        last = max((int(path.name[:20]) for path in self.own()), default=0)
        name = f"{max(time.time_ns(), last + 1):020}-{edit.uuid}.json"
        with replacing(self.folder / name) as draft:
            draft.parent.mkdir(parents=True, exist_ok=True)
            draft.write_text(json.dumps(entry | {"crc32": _checksum(entry)}), encoding="utf-8")

    def retire(self, path: Path) -> Path | None:
        """Drop a sent entry. One of version 1 may have been meant for another copy of the study,
        so it is moved to a folder, which is returned.
        """
        if path.parent != self._root:
            path.unlink(missing_ok=True)
            return None
        (sent := self._root.with_name("sent")).mkdir(exist_ok=True)
        path.replace(sent / path.name)
        return sent


def read_entry(path: Path) -> Entry | None:
    """None if another window on this computer has just sent it."""
    try:
        fields = json.loads(path.read_text(encoding="utf-8"))
        if fields["version"] > JOURNAL_VERSION:
            raise Unsendable("a newer version wrote them; upgrade napari-concord to send them")
        if fields["version"] != 1 and fields.pop("crc32") != _checksum(fields):
            raise ValueError
        whose = {name: int(fields["reading"][name]) for name in _WHOSE}
        reading = Reading(str(fields["reading"]["uuid"]), **whose)  # type: ignore[arg-type]
        return Entry(path, reading, int(fields["cells"]), _edit(fields["edit"]))
    except FileNotFoundError:
        return None
    except Unsendable:
        raise
    except (OSError, ValueError, KeyError, TypeError, ConcordError) as error:
        raise Unsendable("their files are damaged") from error


def _edit(fields: dict[str, Any]) -> Edit:
    payload = base64.b64decode(fields["payload"], validate=True)
    Change.unpack(payload)  # refuses a damaged one
    decoded: dict[str, Any] = {
        "payload": payload,
        "state": State(fields["state"]),
        "detail": fields["detail"] and dict(fields["detail"]),
        "at_utc": datetime.fromisoformat(fields["at_utc"]),
    }
    return Edit(**{name: fields[name] for name in _AS_THEY_ARE} | decoded)


def _checksum(entry: dict[str, Any]) -> int:
    return zlib.crc32(json.dumps(entry).encode())
