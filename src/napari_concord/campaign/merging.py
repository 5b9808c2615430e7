"""Taking results files into the study, as the union of their edits."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from napari_concord.campaign import archive, records
from napari_concord.campaign.archive import RESULTS_SUFFIX, Reader
from napari_concord.campaign.conflicts import settle
from napari_concord.campaign.packets import packet_digests
from napari_concord.campaign.plan import campaign_of
from napari_concord.campaign.sent_edits import Destination, read_edits
from napari_concord.model.entities import TRIAL_ROUND, PatchSet, Rater, Reading
from napari_concord.model.errors import ConcordError, message_of, refuse_all
from napari_concord.model.events import MergeResults
from napari_concord.model.progress import Progress, no_progress, tracked
from napari_concord.model.words import counted
from napari_concord.store import Study, history
from napari_concord.store.changes import Change
from napari_concord.store.conflicts import add_edits, stored_edits
from napari_concord.store.events import record
from napari_concord.store.handouts import Handout, handout_of
from napari_concord.store.history import Edit
from napari_concord.store.merged_ids import current_class_ids, current_rater_ids
from napari_concord.store.queues import add_reading, locked_queues, locked_reading
from napari_concord.store.sent_back import keep_open


@dataclass
class Merged:
    files: int = 0
    readings: set[str] = field(default_factory=set)  # those that gained edits
    conflicts: set[str] = field(default_factory=set)
    notices: list[str] = field(default_factory=list)

    @property
    def outcome(self) -> str:
        news = (
            f"{counted(len(self.readings), 'reading')} updated" if self.readings else "nothing new"
        )
        conflicts = f", {len(self.conflicts):,} in conflict" if self.conflicts else ""
        return news + conflicts

    def __str__(self) -> str:
        return f"{counted(self.files, 'file')}: {self.outcome}"


def results_in(folder: Path) -> list[Path]:
    """Hidden files are drafts, of this program or of one that copies."""
    try:
        paths = sorted(folder.iterdir())
    except OSError as error:
        raise ConcordError(f"Cannot read the folder {folder}: {error.strerror}.") from error
    named = (p for p in paths if p.suffix.lower() == RESULTS_SUFFIX and not p.name.startswith("."))
    return [path for path in named if path.is_file()]


def merge_results(
    study: Study, paths: Iterable[str | Path], progress: Progress = no_progress
) -> Merged:
    """Merge files, or folders of them: all, or none if any is refused.

    Merging again changes nothing, and neither does the order.
    """
    files = [file for path in paths for file in _files(Path(path))]
    problems = []
    with locked_queues(study):
        merger = _Merger(study)
        for path in tracked(files, progress):
            try:
                with archive.reading(path, archive.RESULTS) as reader:
                    merger.merge(reader)
            except ConcordError as error:
                problems.append(message_of(error))
        refuse_all(problems, "Nothing was merged.")
        if merger.merged.readings:
            keep_open(study, merger.merged.readings)
            names = [path.name for path in files]
            record(study, MergeResults(names, len(merger.merged.readings)))
    return merger.merged


def _files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    if found := results_in(path):
        return found
    raise ConcordError(f"The folder {path} holds no {RESULTS_SUFFIX} files.")


class _Merger:
    def __init__(self, study: Study) -> None:
        self.merged = Merged()
        self._study = study
        self._campaign = campaign_of(study.settings)
        self._digests = packet_digests(study)
        self._classes, self._rater_ids = current_class_ids(study), current_rater_ids(study)
        shown = study.patches(set=PatchSet.CONTROL, exposed=True)
        self._exposed = {patch.id for patch in shown}
        self._raters = {rater.id: rater for rater in study.raters()}

    def merge(self, reader: Reader) -> None:
        results = reader.load(archive.MANIFEST, records.Results)
        rater = self._sender(reader, results)
        known = stored_edits(self._study, list(results.heads.values()))
        removed = late = exposed = 0
        for uuid, head in results.heads.items():
            if head in known:
                # Nothing is new, but a damaged file is still refused whatever came before it.
                reader.read(f"readings/{uuid}.json")
                reader.read(f"readings/{uuid}.points")
            elif found := self._reading_for(reader, uuid, rater):
                self._merge_reading(reader, uuid, head, *found)
                if found[0].round != TRIAL_ROUND:
                    late += found[0].queue_position is None
                    exposed += found[0].patch_id in self._exposed
            else:
                removed += 1
        self.merged.files += 1
        if removed:
            self._tell(reader, f"Left out {counted(removed, 'reading')} of removed patches.")
        if late:
            self._tell(reader, f"Kept {counted(late, 'reading')} that came after a hand-over.")
        if exposed:
            self._tell(reader, f"{counted(exposed, 'reading')} came after the control was exposed.")

    def _tell(self, reader: Reader, notice: str) -> None:
        self.merged.notices.append(f"{reader.path.name}: {notice}")

    def _sender(self, reader: Reader, results: records.Results) -> Rater:
        address, campaign = results.address, self._campaign
        if campaign is None or (address.study, address.campaign) != (
            self._study.uuid,
            campaign.uuid,
        ):
            raise ConcordError(
                f"{reader.path} belongs to another study. Merge it into the study that its "
                "packet was written from."
            )
        if any(self._digests.get(uuid, own) != own for uuid, own in results.packets.items()):
            raise ConcordError(
                f"{reader.path} comes from a packet that was altered. Have the annotator open "
                "the packet as you wrote it, and save results again."
            )
        if address.rater_id not in self._rater_ids:
            raise ConcordError(f"{reader.path} is from '{address.rater}', who is not in the study.")
        return self._raters[self._rater_ids[address.rater_id]]

    def _reading_for(
        self, reader: Reader, uuid: str, rater: Rater
    ) -> tuple[Reading, int | None] | None:
        """The locked reading and its pre-fill's model, or None if its patch is gone."""
        handout = handout_of(self._study, uuid)
        reading = locked_reading(self._study, uuid)
        owner_id = reading.rater_id if reading else handout.rater_id if handout else None
        if self._rater_ids.get(owner_id or 0) != rater.id:
            raise ConcordError(
                f"{reader.path} holds a reading that this study never gave to '{rater.name}'. "
                "Merge it into the copy of the study that its packet was written from."
            )
        if reading is None and handout and handout.patch_id is not None:
            reading = self._reinstated(handout, handout.patch_id, rater)
        return (reading, handout.model_id if handout else None) if reading else None

    def _reinstated(self, handout: Handout, patch_id: int, rater: Rater) -> Reading:
        """A reading that was handed over, or that gave way when two raters were merged."""
        key = (patch_id, rater.id, handout.round, handout.repeat)
        if there := locked_reading(self._study, self._study.reading(*key).uuid):
            return there
        reading = Reading(handout.reading, *key)
        add_reading(self._study, reading)
        return reading

    def _merge_reading(
        self, reader: Reader, uuid: str, head: str, reading: Reading, model_id: int | None
    ) -> None:
        study, name = self._study, f"readings/{uuid}"
        sent = reader.load(f"{name}.json", records.SentReading)
        edits = history.edits_of(study, reading.uuid)
        if sent.edits[-1].uuid != head or not (sent.base is None or sent.base in edits):
            raise reader.damaged(f"{name} does not follow from the study's own edits")
        base_ids = history.replay(study, history.lineage(edits, sent.base)).points["id"].tolist()
        actor, patch = self._raters[reading.rater_id].name, study.patch(reading.patch_id)
        to = Destination(reading.uuid, patch, actor, model_id, self._classes)
        line = read_edits(reader, uuid, sent, to, base_ids)
        new = [edit for edit in line if edit.uuid not in edits]
        uuids = [edit.uuid for edit in new]
        rewritten = any(not _same(edit, edits.get(edit.uuid, edit)) for edit in line)
        if rewritten or len(set(uuids)) < len(new) or stored_edits(study, uuids):
            raise reader.damaged(f"{name} gives one name to two edits")
        add_edits(study, new)
        edits |= zip(uuids, new, strict=True)
        in_conflict = settle(study, reading, edits, self._classes, self._rater_ids)
        self.merged.readings.add(reading.uuid)
        (self.merged.conflicts.add if in_conflict else self.merged.conflicts.discard)(reading.uuid)


def _same(edit: Edit, stored: Edit) -> bool:
    """Classes aside, which may have been merged since the stored one came."""
    if edit is stored:
        return True
    if (edit.parent, edit.operation, edit.state) != (stored.parent, stored.operation, stored.state):
        return False
    one, other = Change.unpack(edit.payload), Change.unpack(stored.payload)
    pairs = (one.removed, other.removed), (one.added, other.added)
    return all(a[key].tobytes() == b[key].tobytes() for a, b in pairs for key in ("id", "x", "y"))
