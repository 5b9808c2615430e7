"""The annotator's side: a packet opens as a small study of its own, and its work goes back."""

import tempfile
from itertools import takewhile
from pathlib import Path

import numpy as np
import platformdirs

from napari_concord.campaign import archive, records
from napari_concord.campaign.plan import packet_of
from napari_concord.campaign.unpacking import (
    ANNOTATOR_ID,
    PICTURES,
    PREFILL_ID,
    check_manifest,
    check_packet,
    own_readings,
    take_in,
)
from napari_concord.model.entities import Patch, Rater, Reading
from napari_concord.model.errors import ConcordError
from napari_concord.model.files import put_in_place, replacing
from napari_concord.model.places import can_write_in, long_path
from napari_concord.model.points import POINT_DTYPE
from napari_concord.model.progress import Progress, no_progress
from napari_concord.store import Study, create_study, history
from napari_concord.store.changes import Change, pack_points
from napari_concord.store.conflicts import stored_edits
from napari_concord.store.handouts import DONE, mark_saved, unsaved_heads


def is_packet(path: str | Path) -> bool:
    """Whether to give a file to `open_packet`, which explains itself if it gets results."""
    suffixes = (archive.PACKET_SUFFIX, archive.RESULTS_SUFFIX)
    return Path(path).suffix.lower() in suffixes or archive.is_archive(path)


def packets_folder() -> Path:
    """Where opened packets are kept, so that the work outlives the file that brought it."""
    return platformdirs.user_data_path("napari-concord", appauthor=False) / "packets"


def open_packet(
    path: str | Path, progress: Progress = no_progress, folder: Path | None = None
) -> tuple[Study, Rater]:
    """Open a packet, with the work done on it so far. One annotator's packets share a study."""
    folder = folder or packets_folder()
    with archive.reading(Path(path), archive.PACKET) as reader:
        address = check_manifest(reader)[0].address
        home = folder / f"{address.campaign}-{address.rater_id}"
        try:
            folder.mkdir(parents=True, exist_ok=True)
            if not can_write_in(folder):  # on Windows, tempfile would try for ever
                raise PermissionError(13, "Permission denied")
            with tempfile.TemporaryDirectory(prefix=".", dir=long_path(folder)) as staging:
                checked = check_packet(reader, home / PICTURES, Path(staging), progress)
                (home / PICTURES).mkdir(parents=True, exist_ok=True)
                for picture in list(Path(staging).iterdir()):
                    put_in_place(picture, home / PICTURES / picture.name)
        except OSError as error:
            raise ConcordError(
                f"Cannot unpack {path} into {folder}: {error.strerror}. "
                "Check that the disk has room."
            ) from error
    location = home / "packet.concord"
    study = Study(location) if location.exists() else create_study(location)
    try:
        study.actor = address.rater
        take_in(study, checked)
        return study, packet_rater(study)
    except BaseException:
        study.close()
        raise


def is_packet_study(study: Study) -> bool:
    return packet_of(study.settings) is not None


def packet_rater(study: Study) -> Rater:
    """The annotator whom an opened packet is for."""
    return next(rater for rater in study.raters() if rater.id == ANNOTATOR_ID)


def unsent(study: Study) -> int:
    """How many finished or flagged patches are in no results file as they now stand."""
    with study.connection():
        return sum(_has_news(study, *row) for row in unsaved_heads(study))


def _has_news(study: Study, uuid: str, head: str, saved_head: str | None) -> bool:
    """Looking at a patch again adds to its time, which can wait for the next file."""
    if saved_head is None:
        return True
    line = history.lineage(history.edits_of(study, uuid), head)
    since = takewhile(lambda edit: edit.uuid != saved_head, reversed(line))
    return any(edit.operation != "time" for edit in since)


def results_name(study: Study) -> str:
    """A file name that differs between annotators, and as the work goes on."""
    done = sum(each.state in DONE for each in own_readings(study))
    stem = archive.file_stem(packet_rater(study).name)
    return f"{stem}-{done}-patches{archive.RESULTS_SUFFIX}"


def write_results(study: Study, path: str | Path) -> int:
    """Write all the work so far, so that the newest file is always enough.

    Returns how many finished or flagged patches it holds.
    """
    path, heads = Path(path), {}
    if (opened := packet_of(study.settings)) is None:
        raise ConcordError(
            f"{study.location} is not an opened packet, so it has no results to save."
        )
    _check_destination(study, path, opened.address)
    with study.connection(), replacing(path) as draft:
        patches = {patch.id: patch for patch in study.patches(with_excluded=True)}
        readings = own_readings(study)
        with archive.writing(draft, archive.RESULTS) as writer:
            for reading in readings:
                if reading.head and _add_reading(writer, study, reading, patches[reading.patch_id]):
                    heads[reading.uuid] = reading.head
            digests = dict(opened.digests)
            writer.finish(records.Results(address=opened.address, packets=digests, heads=heads))
    mark_saved(study, heads)
    return sum(reading.state in DONE for reading in readings)


def _check_destination(study: Study, path: Path, address: records.Address) -> None:
    """Only results that the new file holds in full may be replaced."""
    if not path.exists():
        return
    if path.suffix.lower() != archive.RESULTS_SUFFIX:
        raise ConcordError(
            f"{path} is not a results file, so it was not replaced. "
            f"Choose a name that ends in {archive.RESULTS_SUFFIX}."
        )
    try:
        with archive.reading(path, archive.RESULTS) as reader:
            old = reader.load(archive.MANIFEST, records.Results)
    except ConcordError:
        return  # it is damaged, and holds nothing that could be merged
    heads = set(old.heads.values())
    same_rater = (old.address.campaign, old.address.rater_id) == (
        address.campaign,
        address.rater_id,
    )
    if not same_rater or stored_edits(study, list(heads)) != heads:
        raise ConcordError(
            f"{path} holds work from another annotator or computer, so it was not replaced. "
            "Choose another name."
        )


def _add_reading(writer: archive.Writer, study: Study, reading: Reading, patch: Patch) -> bool:
    """Returns whether the annotator has added anything to what the packet brought."""
    line = history.lineage(history.edits_of(study, reading.uuid), reading.head)
    base = line.pop(0).uuid if line[0].operation == history.REPLACE else None
    if not line:
        return False
    changes = [Change.unpack(edit.payload) for edit in line]
    rows = b"".join(side.tobytes() for each in changes for side in (each.removed, each.added))
    points = records.shifted(np.frombuffer(rows, POINT_DTYPE), -patch.x, -patch.y)
    # A detector on the annotator's own machine is unknown to the lead's study.
    points["model_id"] = np.where(points["model_id"] == PREFILL_ID, records.PREFILLED, 0)
    edits = [_sent(edit, change) for edit, change in zip(line, changes, strict=True)]
    sent = records.SentReading(base=base, edits=edits)
    writer.add(
        f"readings/{reading.uuid}.json", sent.model_dump_json(exclude_defaults=True).encode()
    )
    writer.add(f"readings/{reading.uuid}.points", pack_points(points))
    return True


def _sent(edit: history.Edit, change: Change) -> records.SentEdit:
    detail = dict(edit.detail or {})
    if "assisted_by" in detail:
        detail["assisted_by"] = records.PREFILLED if detail["assisted_by"] == PREFILL_ID else None
    return records.SentEdit.model_validate(
        {name: getattr(edit, name) for name in ("uuid", "at_utc", "operation", "active_s")}
        | {"state": edit.state.value, "detail": detail or None}
        | {"removed": len(change.removed), "added": len(change.added)}
    )
