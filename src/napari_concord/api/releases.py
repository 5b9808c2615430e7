"""Signing a study off: named releases that stay as they were, and the list of every change."""

import csv
import os
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import pandas as pd

from napari_concord.api.report import write_report
from napari_concord.api.study_base import StudyBase
from napari_concord.dataset.signed import write_consensus
from napari_concord.formats.spreadsheet import neutralised
from napari_concord.model.entities import Kind, State
from napari_concord.model.errors import ConcordError
from napari_concord.model.files import new_folder, replacing
from napari_concord.model.names import checked_name
from napari_concord.model.notes import checked_note
from napari_concord.model.progress import weighted
from napari_concord.model.reporting import current_progress, reporting, tell
from napari_concord.model.words import counted
from napari_concord.render.csv import checked_csv
from napari_concord.store import Study, releases
from napari_concord.store.audit import AuditRow, audit_rows
from napari_concord.store.conflicts import readings_in_conflict
from napari_concord.store.decisions import Outcome, outcomes
from napari_concord.store.releases import FrozenStudy

WHAT_IT_PROVES = (
    "The digest shows that a release is as it was signed, if you keep the digest outside the "
    "study. It does not prove who signed: the name is what that person gave, and whoever owns a "
    "study's file can rewrite all of it. The images' pixels are not under it."
)
_MANIFEST = "manifest.json"


@dataclass(frozen=True)
class Release:
    """`digest` is the SHA-256 of `manifest`'s text, which holds that of every part."""

    name: str
    digest: str
    manifest: Mapping[str, Any]

    def __str__(self) -> str:
        by, at = self.manifest["signed_by"], pd.Timestamp(self.manifest["signed_at_utc"])
        return (
            f"The release '{self.name}', signed by {by} on {at:%Y-%m-%d at %H:%M} UTC, has the "
            f"digest {self.digest}."
        )


class ReleaseActions(StudyBase):
    def sign_release(self, name: str, note: str = "") -> Release:
        """Freeze the study as it is now, with its report and its consensus. Work can go on.

        The release is kept inside the study, and takes about the room of a compressed copy.
        """
        store, name = self._store, checked_name(name, "release")
        note = checked_note(note, "note", required=False)
        if isinstance(store, FrozenStudy):
            raise store.refusal()
        releases.check_unused(store, name)
        if not store.readings(state=State.FINISHED):
            raise ConcordError(f"{store.label} has no finished readings that count, to sign off.")
        study_name = Path(store.label.partition("?")[0]).name
        copying, writing, voting, storing = weighted(current_progress(), 2, 5, 2, 1)
        with releases.scratch_folder() as folder:
            releases.freeze(store, folder / releases.STUDY, copying)
            label = releases.label_of(study_name, name)
            with self._around(FrozenStudy(folder / releases.STUDY, store, label)) as frozen:
                with reporting(writing, lambda _: None):  # the report itself holds its notices
                    tables = folder / releases.TABLES
                    findings = write_report(frozen, folder / releases.REPORT, csv_folder=tables)
                    write_consensus(frozen._store, folder, voting)
                about = {"note": note, "study_name": study_name, "findings": findings}
                about |= releases.described(frozen._store)
                loose_ends = _loose_ends(frozen._store)
            signed = releases.add_release(store, name, about, folder, storing)
        tell(*loose_ends)
        return Release(signed.name, signed.digest, signed.manifest)

    def releases(self) -> pd.DataFrame:
        """Oldest first: release, signed_at_utc, signed_by, readings, software, note and digest."""
        rows = [
            (
                *(each.name, pd.Timestamp(own["signed_at_utc"]), own["signed_by"]),
                *(own["readings"][Kind.PERSON], own["software"], own["note"], each.digest),
            )
            for each in releases.stored_releases(self._store)
            for own in [each.manifest]
        ]
        columns = [
            "release",
            "signed_at_utc",
            "signed_by",
            "readings",
            "software",
            "note",
            "digest",
        ]
        return pd.DataFrame(rows, columns=columns)

    def open_release(self, name: str) -> Self:
        """The study as it was signed, to score, report on or export. Use it in a `with` block."""
        store = self._store
        return self._around(releases.open_release(store, releases.release_named(store, name)))

    def save_release(self, name: str, folder: str | os.PathLike[str]) -> Release:
        """Write a release's manifest and parts to a new folder, to keep or to hand over.

        Any SHA-256 tool can verify them: the digest is that of manifest.json.
        """
        store = self._store
        found = releases.release_named(store, name)
        with new_folder(Path(folder)) as draft:
            (draft / releases.TABLES).mkdir()
            (draft / _MANIFEST).write_bytes(found.text.encode())
            for done, part in enumerate(parts := found.manifest["parts"]):
                current_progress()(done, len(parts))
                releases.write_part(store, found, part, draft / part)
        return Release(found.name, found.digest, found.manifest)

    def write_audit(self, path: str | os.PathLike[str]) -> int:
        """Write every decision, change and edit in order, as CSV. Returns the number of rows."""
        target, count = checked_csv(path), 0
        with (
            self._store.connection(),
            replacing(target) as draft,
            draft.open("w", encoding="utf-8-sig", errors="replace", newline="") as file,
        ):
            writer = csv.writer(file)
            writer.writerow(AuditRow._fields)
            for at_utc, *rest in audit_rows(self._store, current_progress()):
                texts = (neutralised(each) if isinstance(each, str) else each for each in rest)
                writer.writerow([f"{at_utc:%Y-%m-%d %H:%M:%S.%f}", *texts])
                count += 1
        return count

    def _around(self, frozen: FrozenStudy) -> Any:
        study = object.__new__(type(self))
        study._store = frozen
        return study


def _loose_ends(study: Study) -> list[str]:
    """What the signer may have thought was settled."""
    people = [each.id for each in study.raters() if each.kind == Kind.PERSON]
    work = [each for each in study.readings(rater_id=people) if each.finished_at]
    tally = Counter(outcomes(study, work))
    undecided = tally[Outcome.UNDECIDED] if tally[Outcome.ACCEPTED] else 0
    ends = {
        "sent back and not yet corrected, which its exports lack": tally[Outcome.SENT_BACK],
        "neither accepted nor rejected, which its exports include": undecided,
        "in conflict, in the version that counts meanwhile": len(readings_in_conflict(study)),
    }
    return [f"The release has {counted(n, 'reading')} {what}." for what, n in ends.items() if n]
