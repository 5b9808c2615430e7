"""Writing packets: one file for each annotator, with all that they need and nothing else."""

import io
import math
import statistics
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

import imagecodecs
import numpy as np
import sqlalchemy as sa
from PIL import Image as Picture

from napari_concord.campaign import archive, records
from napari_concord.campaign.blindness import is_alike, prefill_model
from napari_concord.campaign.handouts import DONE, hand_out, is_handed_out, is_served, lock_queues
from napari_concord.campaign.plan import blind_margin_um, required_campaign
from napari_concord.campaign.successors import rater_successors
from napari_concord.model.entities import Kind, Patch, Rater, Reading, State
from napari_concord.model.errors import ConcordError, refuse_all
from napari_concord.model.files import file_name, replacing
from napari_concord.model.points import Origin, Points, new_points, xy_of
from napari_concord.model.progress import Progress, no_progress
from napari_concord.slides import open_slide
from napari_concord.study import Study, history, schema
from napari_concord.study.changes import pack_points
from napari_concord.study.classes import examples
from napari_concord.study.store import as_reading, batches, new_uuid

WRITE_ACTION = "write packet"
_THREADS = 4
_READING = schema.reading.c


@dataclass(frozen=True)
class WrittenPackets:
    files: dict[str, Path] = field(default_factory=dict)  # by rater
    patches: dict[str, int] = field(default_factory=dict)
    notices: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class _Piece:
    """One reading on its way into a packet."""

    reading: Reading
    patch: Patch
    path: Path
    box: tuple[int, int, int, int]  # the picture's x, y, width and height on the image
    record: records.PacketPatch


def write_packets(
    study: Study,
    folder: str | Path,
    raters: Iterable[str] = (),
    *,
    patches: int | None = None,
    only_new: bool = False,
    progress: Progress = no_progress,
) -> WrittenPackets:
    """Write the unfinished part of each queue, or of those of `raters`, to a file in `folder`.

    `patches` limits each packet to the queue's next so many. `only_new` leaves out what an
    earlier packet held. No file is ever overwritten.
    """
    if patches is not None and not 0 < patches <= records.MAX_PATCHES:
        raise ConcordError(f"A packet holds from 1 to {records.MAX_PATCHES:,} patches.")
    with study.connection():
        required_campaign(study.settings)
        loads = _loads(study, list(raters), patches or records.MAX_PATCHES, only_new)
        pieces = [piece for load in loads.values() for piece in load]
        model_id, notice = prefill_model(study, {piece.patch.id for piece in pieces})
    _check(pieces)
    try:
        Path(folder).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise ConcordError(f"Cannot make the folder {folder}: {error.strerror}.") from error
    written, done = WrittenPackets(notices=[notice] if notice else []), count(1)
    for rater, load in loads.items():
        path = _free_path(Path(folder), rater, len(_earlier_packets(study, rater)) + 1)
        with replacing(path) as draft:
            with archive.writing(draft, archive.PACKET) as writer:
                for piece, png in zip(load, _pictures(load), strict=True):
                    writer.add(f"patches/{piece.reading.uuid}.png", png)
                    _add_points(writer, study, piece, model_id)
                    progress(next(done), len(pieces))
                packet = _with_guideline(writer, study, rater, load, model_id is not None)
                digest = writer.finish(packet)
            _record(study, packet, digest, [piece.reading for piece in load], model_id)
        written.files[rater.name], written.patches[rater.name] = path, len(load)
    return written


def packet_digests(study: Study) -> dict[str, str]:
    """Those of all the packets that the study wrote, by uuid."""
    return {each["uuid"]: each["digest"] for each in _written(study)}


def _written(study: Study) -> Sequence[dict]:
    event = schema.event.c
    with study.connection() as db:
        return db.scalars(sa.select(event.detail).where(event.action == WRITE_ACTION)).all()


def _earlier_packets(study: Study, rater: Rater) -> list[dict]:
    return [each for each in _written(study) if each["rater_id"] == rater.id]


def _free_path(folder: Path, rater: Rater, number: int) -> Path:
    stem = file_name(rater.name[:60])[:180]
    paths = (folder / f"{stem}-{n}{archive.PACKET_SUFFIX}" for n in count(number))
    return next(path for path in paths if not path.exists())


def _loads(study: Study, names: list[str], most: int, only_new: bool) -> dict[Rater, list[_Piece]]:
    people = [each for each in study.raters() if each.kind == Kind.PERSON and not each.paused]
    query = schema.reading.select().join(schema.patch).order_by(_READING.queue_position)
    query = query.where(is_served(study.settings.anchor_id), _READING.state.not_in(DONE))
    query = query.where(~is_handed_out(packed=True)) if only_new else query
    patches, loads = {patch.id: patch for patch in study.patches()}, {}
    root, margin_um = study.root, blind_margin_um(study.settings)
    with study.connection() as db:
        for rater in [study.rater(name) for name in names] or people:
            if rater.paused:
                raise ConcordError(f"'{rater.name}' is paused. Resume them first.")
            rows = db.execute(query.where(_READING.rater_id == rater.id).limit(most))
            if pairs := [(as_reading(row), patches[row.patch_id]) for row in rows]:
                usual_mpp = statistics.median(patch.image.mpp_x for _, patch in pairs)
                loads[rater] = [_piece(*pair, root, margin_um, usual_mpp) for pair in pairs]
            elif names:
                raise ConcordError(f"'{rater.name}' has no patches to send. Plan again first.")
    if not loads:
        raise ConcordError("Nobody has patches to send. Add patches and plan again.")
    return loads


def _piece(
    reading: Reading, patch: Patch, root: Path, margin_um: float, usual_mpp: float
) -> _Piece:
    image = patch.image
    assert image.path and image.width and image.height and patch.width and patch.height  # noqa: PT018
    # An exact pixel size is a scanner's fingerprint, and controls often share a scanner.
    mpp_x, mpp_y = (
        float(f"{usual_mpp if is_alike(mpp, usual_mpp) else mpp:.2g}")
        for mpp in (image.mpp_x, image.mpp_y)
    )
    margin = math.ceil(margin_um / mpp_x)
    left, top = max(patch.x - margin, 0), max(patch.y - margin, 0)
    right = min(patch.x + patch.width + margin, image.width)
    bottom = min(patch.y + patch.height + margin, image.height)
    if max(right - left, bottom - top) > records.MAX_SIDE_PX:
        raise ConcordError(
            f"'{patch.name}' is too large for a packet, whose limit is {records.MAX_SIDE_PX:,} "
            "pixels a side with the margin. Cut it into patches, or exclude it."
        )
    start = None
    if reading.head:
        start = records.Start(
            head=reading.head, active_s=reading.active_s, assisted=reading.assisted
        )
    record = records.PacketPatch(
        reading=reading.uuid,
        x=patch.x - left,
        y=patch.y - top,
        width=patch.width,
        height=patch.height,
        mpp_x=mpp_x,
        mpp_y=mpp_y,
        start=start,
    )
    return _Piece(
        reading, patch, root / image.path, (left, top, right - left, bottom - top), record
    )


def _check(pieces: Sequence[_Piece]) -> None:
    missing = sorted(path for path in {piece.path for piece in pieces} if not path.exists())
    problems = [f"The image {path} is missing. Put it back, or relink it." for path in missing]
    refuse_all(problems, "No packet was written.")


def _pictures(load: Sequence[_Piece]) -> Iterator[bytes]:
    with ThreadPoolExecutor(_THREADS) as pool:
        # A few at a time, to bound both memory and the wait after a cancel.
        for start in range(0, len(load), 2 * _THREADS):
            yield from pool.map(_picture, load[start : start + 2 * _THREADS])


def _picture(piece: _Piece) -> bytes:
    with open_slide(piece.path) as slide:
        return _png(slide.read(*piece.box))


def _png(pixels: np.ndarray) -> bytes:
    """Encoding bare pixels afresh leaves no metadata, nor a trace of the source's format."""
    return bytes(imagecodecs.png_encode(pixels, level=1))


def _add_points(writer: archive.Writer, study: Study, piece: _Piece, model_id: int | None) -> None:
    reading, patch = piece.reading, piece.patch
    if reading.head:
        points = records.shifted(history.points_of(study, reading), -patch.x, -patch.y)
        points["model_id"] = np.where(points["model_id"] == model_id, records.PREFILLED, 0)
        writer.add(f"start/{reading.uuid}.points", pack_points(points))
    if model_id is not None:
        latest = study.readings(patch_id=patch.id, rater_id=model_id, state=State.FINISHED)[-1]
        points = records.shifted(history.points_of(study, latest), -patch.x, -patch.y)
        writer.add(f"prefill/{reading.uuid}.points", pack_points(_anonymous(points)))


def _anonymous(points: Points) -> Points:
    """Without the ids, order and origin that show how and when they were stored."""
    points = np.sort(points, order=("y", "x"))
    classes, scores = points["class_id"], points["score"]
    return new_points(xy_of(points), classes, Origin.ACCEPTED, records.PREFILLED, scores)


def _with_guideline(
    writer: archive.Writer, study: Study, rater: Rater, load: Sequence[_Piece], prefill: bool
) -> records.Packet:
    """Add the guideline's pictures, and return the manifest."""
    settings, pictures = study.settings, examples(study)
    for position, example in enumerate(pictures):
        with Picture.open(io.BytesIO(example.png)) as picture:
            writer.add(f"guide/{position:x}.png", _png(np.asarray(picture.convert("RGB"))))
    fields = records.GuideClass.model_fields
    campaign = required_campaign(settings)
    return records.Packet(
        uuid=new_uuid(),
        address=records.Address(
            study=study.uuid, campaign=campaign.uuid, rater_id=rater.id, rater=rater.name
        ),
        sequence=study.revision(),
        radius_um=settings.radius_um,
        margin_um=blind_margin_um(settings),
        prefill=prefill,
        classes=[
            records.GuideClass(**{name: getattr(each, name) for name in fields})
            for each in study.classes()
        ],
        pictures=[records.GuidePicture(class_id=e.class_id, caption=e.caption) for e in pictures],
        patches=[piece.record for piece in load],
        withdrawn=_withdrawn(study, rater),
    )


def _withdrawn(study: Study, rater: Rater) -> list[str]:
    """What was handed over, excluded or exposed, and what an earlier round finished."""
    settings, handout = study.settings, schema.handout.c
    current = (_READING.round == settings.round) | _READING.state.not_in(DONE)
    kept = sa.select(_READING.uuid).join(schema.patch).where(_READING.rater_id == rater.id)
    kept = kept.where(is_served(settings.anchor_id), current)
    ids = [old for old, now in rater_successors(study).items() if now == rater.id]
    sent = sa.select(handout.reading).where(handout.rater_id.in_(ids), handout.packed)
    with study.connection() as db:
        return sorted(db.scalars(sent.where(handout.reading.not_in(kept))))


def _record(
    study: Study, packet: records.Packet, digest: str, readings: list[Reading], model_id: int | None
) -> None:
    handout = schema.handout
    with study.transaction() as db:
        lock_queues(db)
        for batch in batches(readings):
            uuids = [reading.uuid for reading in batch]
            if len(study.readings(uuid=uuids)) < len(batch):
                raise ConcordError("The queues were dealt again meanwhile. Write the packets anew.")
            hand_out(study, batch)
            # An opened packet keeps the first pre-fill that it gets for a patch.
            model = sa.func.coalesce(handout.c.model_id, model_id)
            sent = handout.update().where(handout.c.reading.in_(uuids))
            db.execute(sent.values(packed=True, model_id=model))
        study.log(WRITE_ACTION, uuid=packet.uuid, digest=digest, rater_id=packet.address.rater_id)
