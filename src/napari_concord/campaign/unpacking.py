"""Checking a packet, and adding its content to the annotator's own study."""

import io
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import shapely
from PIL.PngImagePlugin import PngImageFile

from napari_concord.campaign import records
from napari_concord.campaign.archive import MANIFEST, Reader
from napari_concord.campaign.packed_answers import take_answers
from napari_concord.campaign.packed_regions import read_area, take_areas
from napari_concord.campaign.packed_trials import take_standing
from napari_concord.campaign.plan import OpenedPacket, packet_of
from napari_concord.model.entities import TRIAL_ROUND, CellClass, Image, Kind, Rater, Reading, State
from napari_concord.model.errors import ConcordError
from napari_concord.model.indices import Index, parse_index
from napari_concord.model.names import checked_name, folded
from napari_concord.model.points import Points
from napari_concord.model.progress import Progress, tracked
from napari_concord.store import Study, history
from napari_concord.store.classes import checked_classes
from napari_concord.store.handouts import hand_out
from napari_concord.store.indices import set_indices
from napari_concord.store.packet_study import (
    ClassPicture,
    add_image_with_patch,
    put_rater,
    replace_guideline,
    set_excluded,
)
from napari_concord.store.patches import free_name
from napari_concord.store.qualification import Trial, add_trials, put_answer
from napari_concord.store.queues import add_reading
from napari_concord.store.sent_back import reopen_in_packet

ANNOTATOR_ID, PREFILL_ID = 1, 2  # the raters of an opened packet
PICTURES = "patches"


@dataclass(frozen=True)
class CheckedPatch:
    record: records.PacketPatch
    size_px: tuple[int, int]  # the picture's
    start: Points | None
    prefill: Points | None
    trial: records.PacketTrial | None
    answer: Points | None  # a practice patch's


@dataclass(frozen=True)
class CheckedPacket:
    manifest: records.Packet
    digest: str
    classes: list[CellClass]
    guide: list[bytes]
    patches: list[CheckedPatch]
    areas: dict[str, shapely.MultiPolygon]  # by reading
    indices: list[Index]


def check_manifest(reader: Reader) -> tuple[records.Packet, list[CellClass]]:
    packet = reader.load(MANIFEST, records.Packet)
    try:
        checked_name(packet.address.rater, "rater")
        classes = checked_classes(CellClass(**each.model_dump()) for each in packet.classes)
    except ConcordError as error:
        raise reader.damaged(str(error).rstrip(".")) from error
    ids, uuids = {each.id for each in classes}, {each.reading for each in packet.patches}
    if len(ids) < len(classes) or len(uuids) < len(packet.patches):
        raise reader.damaged("it lists a class or a patch twice")
    if not ids.issuperset(each.class_id for each in packet.pictures):
        raise reader.damaged("a picture of the guideline belongs to no class")
    if not uuids.issuperset(each.reading for each in packet.trials):
        raise reader.damaged("its qualification names a patch that it lacks")
    if not ids.issuperset([*packet.scored_as, *packet.scored_as.values()]):
        raise reader.damaged("it scores a class that it lacks")
    return packet, classes


def check_packet(reader: Reader, have: Path, staging: Path, progress: Progress) -> CheckedPacket:
    """Read all of a packet. The pictures that are not in `have` are written to `staging`."""
    packet, classes = check_manifest(reader)
    guide = [_read_png(reader, f"guide/{n:x}.png")[0] for n in range(len(packet.pictures))]
    class_ids, patches = {each.id for each in classes}, []
    trials = {each.reading: each for each in packet.trials}
    for record in tracked(packet.patches, progress):
        name = f"{record.reading}.png"
        png, (width, height) = _read_png(reader, f"patches/{name}")
        if record.x + record.width > width or record.y + record.height > height:
            raise reader.damaged(f"patches/{name} is smaller than its patch")
        if not (have / name).exists():
            (staging / name).write_bytes(png)
        start = _read_points(reader, "start", record, class_ids) if record.start else None
        prefill = _read_points(reader, "prefill", record, class_ids) if packet.prefill else None
        trial = trials.get(record.reading)
        shown = trial is not None and trial.practice
        answer = _read_points(reader, "practice", record, class_ids) if shown else None
        patches.append(CheckedPatch(record, (width, height), start, prefill, trial, answer))
    sizes_px = {each.reading: (each.width, each.height) for each in packet.patches}
    largest = records.MAX_SIDE_PX, records.MAX_SIDE_PX  # for a patch of an earlier packet
    areas = {own: read_area(reader, own, sizes_px.get(own, largest)) for own in set(packet.areas)}
    indices = _read_indices(reader, packet, [each.name for each in classes])
    return CheckedPacket(packet, reader.digest, classes, guide, patches, areas, indices)


def _read_indices(reader: Reader, packet: records.Packet, classes: list[str]) -> list[Index]:
    try:
        return [parse_index(i.name, i.formula, classes, i.cut_off) for i in packet.indices]
    except ConcordError as error:
        raise reader.damaged(error.cause.rstrip(".")) from error


def _read_png(reader: Reader, name: str) -> tuple[bytes, tuple[int, int]]:
    png = reader.read(name)
    try:
        with PngImageFile(io.BytesIO(png)) as header:
            size_px = header.size
            header.verify()
    except (SyntaxError, ValueError, OSError, IndexError) as error:
        raise reader.damaged(f"{name} is not a picture") from error
    if max(size_px) > records.MAX_SIDE_PX:
        raise reader.damaged(f"{name} is past the limit of {records.MAX_SIDE_PX:,} pixels a side")
    return png, size_px


def _read_points(
    reader: Reader, folder: str, record: records.PacketPatch, class_ids: set[int]
) -> Points:
    name = f"{folder}/{record.reading}.points"
    points = records.read_points(reader, name, (record.width, record.height), class_ids)
    if len(np.unique(points["id"])) < len(points):
        raise reader.damaged(f"{name} has a point twice")
    points = records.shifted(points, record.x, record.y)
    points["model_id"] *= PREFILL_ID
    return points


def take_in(study: Study, checked: CheckedPacket) -> None:
    """Add the patches that are new. The newest packet sets the guideline, rules and regions."""
    packet = checked.manifest
    with study.transaction():
        known = packet_of(study.settings)
        digests = {**(known.digests if known else {}), packet.uuid: checked.digest}
        if known is None or packet.sequence > known.sequence:
            _set_raters(study, packet.address.rater)
            _set_guideline(study, checked)
            set_indices(study, checked.indices)
            study.configure(
                radius_um=packet.radius_um,
                margin_um=packet.margin_um,
                prefill=packet.prefill,
                target_cells=packet.target_cells,
            )
            take_standing(study, ANNOTATOR_ID, packet.standing)
            wholes = {str(id_): whole for id_, whole in packet.scored_as.items()}
            known = OpenedPacket(packet.address, packet.sequence, packet.withdrawn, digests, wholes)
        withdrawn, new = set(known.withdrawn), _add_patches(study, checked.patches)
        is_newest = packet.sequence == known.sequence
        take_answers(study, packet.answers)
        own = [r for r in own_readings(study) if r.uuid not in withdrawn]
        take_areas(study, own if is_newest else new, checked.areas)
        _withdraw(study, withdrawn)
        study.configure(campaign=replace(known, digests=digests).as_setting())


def own_readings(study: Study) -> list[Reading]:
    """The annotator's, practice and test included."""
    return study.readings(rater_id=ANNOTATOR_ID, with_trials=True)


def _set_raters(study: Study, name: str) -> None:
    is_new = not study.raters()
    put_rater(study, Rater(ANNOTATOR_ID, name))
    if is_new:
        put_rater(study, Rater(PREFILL_ID, free_name({name}, "Pre-fill"), Kind.MODEL))


def _set_guideline(study: Study, checked: CheckedPacket) -> None:
    """Classes keep the lead's ids. One that the lead has dropped stays while points have it."""
    ids, names = {c.id for c in checked.classes}, {folded(c.name) for c in checked.classes}
    classes = list(checked.classes)
    if dropped := [each for each in study.classes() if each.id not in ids]:
        begun = [reading for reading in study.readings(with_trials=True) if reading.head]
        used = {c for p in history.stream_points(study, begun) for c in p["class_id"].tolist()}
        classes += [
            replace(each, key="", name=free_name(names, folded(each.name)))
            for each in dropped
            if each.id in used
        ]
    pictures = [
        ClassPicture(each.class_id, each.caption, png)
        for each, png in zip(checked.manifest.pictures, checked.guide, strict=True)
    ]
    replace_guideline(study, classes, pictures)


def _add_patches(study: Study, patches: Sequence[CheckedPatch]) -> list[Reading]:
    """Returns the readings that are new."""
    own = {each.uuid: each for each in own_readings(study)}
    prefilled = {each.patch_id for each in study.readings(rater_id=PREFILL_ID)}
    new, saves = [], []
    for patch in patches:
        reading = own.get(patch.record.reading)
        if reading is None:
            new.append(reading := _add_patch(study, patch))
        if patch.start is not None and reading.head is None:
            saves.append(_started(reading, patch))
        if patch.prefill is not None and reading.patch_id not in prefilled:
            blank = study.reading(reading.patch_id, PREFILL_ID)
            saves.append(history.replacement(blank, patch.prefill, study.actor))
        if patch.answer is not None:
            put_answer(study, reading.uuid, patch.answer)
    history.store(study, saves)
    for record in (patch.record for patch in patches):
        if record.start and record.start.sent_back:
            reopen_in_packet(study, record.reading, record.start.head, record.start.sent_back)
    hand_out(study, new)
    return new


def _add_patch(study: Study, patch: CheckedPatch) -> Reading:
    """Each reading is a patch of its own, even a repeat, under the reading's random name."""
    record, (width, height) = patch.record, patch.size_px
    name = record.reading
    image = Image(0, name, f"{PICTURES}/{name}.png", width, height, record.mpp_x, record.mpp_y)
    patch_id = add_image_with_patch(study, image, (record.x, record.y, record.width, record.height))
    reading = Reading(name, patch_id, ANNOTATOR_ID, queue_position=patch_id)
    if patch.trial:
        reading = replace(reading, round=TRIAL_ROUND)
        add_trials(study, [Trial(reading, patch.trial.attempt, patch.trial.practice)])
    else:
        add_reading(study, reading)
    return reading


def _started(reading: Reading, patch: CheckedPatch) -> history.Save:
    """The work so far stands under the name of its last edit, so that new edits follow that."""
    start, points = patch.record.start, patch.start
    assert start is not None
    assert points is not None
    edit = history.Edit(
        reading.uuid, None, "", history.REPLACE, State.OPEN, start.active_s,
        detail={"assisted": start.assisted}, uuid=start.head,
    )  # fmt: skip
    return history.Save(edit, history.advanced(reading, edit, len(points)), points)


def _withdraw(study: Study, withdrawn: set[str]) -> None:
    """What the annotator is in the middle of stays, unless it is of a test that is over."""
    readings = own_readings(study)
    stays = {r.uuid for r in readings if r.state == State.OPEN and r.round != TRIAL_ROUND}
    gone = withdrawn - stays
    set_excluded(study, {each.patch_id: each.uuid in gone for each in readings})
