"""Writing packets: one file for each annotator, with all that they need and nothing else."""

import io
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import count
from pathlib import Path
from typing import IO

from napari_concord.campaign import archive, records
from napari_concord.campaign.blindness import prefill_model, region_notices, told_mpps
from napari_concord.campaign.cutouts import Cutout, Pictures, add_points, cut
from napari_concord.campaign.exam_scores import references
from napari_concord.campaign.guideline import bare_png
from napari_concord.campaign.packed_answers import answers_wait, packed_answers
from napari_concord.campaign.packed_regions import add_areas, packed_areas
from napari_concord.campaign.packed_trials import (
    add_answer,
    packed_standing,
    packed_trials,
    verdicts_unsent,
)
from napari_concord.campaign.plan import DEAL_AGAIN, blind_margin_um, required_campaign
from napari_concord.campaign.practice import scored_as
from napari_concord.campaign.questions import giveaway_notices, questions
from napari_concord.model.entities import TRIAL_ROUND, Kind, Rater, Reading
from napari_concord.model.errors import ConcordError, refuse_all
from napari_concord.model.events import WritePacket
from napari_concord.model.files import replacing
from napari_concord.model.messages import Remedy
from napari_concord.model.places import can_write_in, long_path
from napari_concord.model.progress import Progress, no_progress, weighted
from napari_concord.store import Study
from napari_concord.store.answers import mark_answers_packed
from napari_concord.store.classes import examples
from napari_concord.store.events import entries, record
from napari_concord.store.handouts import mark_packed, packed_for
from napari_concord.store.indices import counted_as, indices_of
from napari_concord.store.merged_ids import current_rater_ids
from napari_concord.store.qualification import HELD, candidates
from napari_concord.store.queues import locked_queues, still_served, unfinished
from napari_concord.store.regions import patches_with_regions
from napari_concord.store.sent_back import comment_on
from napari_concord.store.study import batches, new_uuid

_SEE_WHY = Remedy(
    command="See where they stand with 'concord qualification judge'.",
    window="See where they stand under “Qualification”.",
)


@dataclass(frozen=True)
class WrittenPackets:
    files: dict[str, Path] = field(default_factory=dict)  # by rater
    patches: dict[str, int] = field(default_factory=dict)
    notices: list[str] = field(default_factory=list)


def write_packets(
    study: Study,
    folder: str | Path,
    raters: Iterable[str] = (),
    *,
    patches: int | None = None,
    only_new: bool = False,
    progress: Progress = no_progress,
) -> WrittenPackets:
    """With no `raters`, for everyone who has patches left. No file is ever overwritten."""
    if patches is not None and not 0 < patches <= records.MAX_PATCHES:
        raise ConcordError(f"A packet holds from 1 to {records.MAX_PATCHES:,} patches.")
    with study.connection():
        required_campaign(study.settings)
        loads = _loads(study, list(raters), patches or records.MAX_PATCHES, only_new)
        cutouts = [cutout for load in loads.values() for cutout in load]
        paid = {cutout.patch.id for cutout in cutouts if cutout.reading.round != TRIAL_ROUND}
        offered_id = prefill_model(study, paid)
        trials = {r: packed_trials(study, r.id, [c.reading for c in loads[r]]) for r in loads}
        known = references(study) if any(trials.values()) else {}
        drawn = bool(patches_with_regions(study))
        served = {r: _served(study, r, load) if drawn else [] for r, load in loads.items()}
        ids = {reading.patch_id for readings in served.values() for reading in readings}
        areas = packed_areas(study, [patch for patch in study.patches() if patch.id in ids])
        warnings = region_notices(study) + giveaway_notices(questions(study))
    _check(cutouts)
    try:
        long_path(Path(folder)).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise ConcordError(f"Cannot make the folder {folder}: {error.strerror}.") from error
    written, done = WrittenPackets(notices=warnings), count(1)
    if paid and offered_id is None and study.settings.prefill:
        written.notices.append("The packets hold no pre-fill, since no model has read the patches.")
    earlier = Counter(each.rater_id for each in _written(study))
    guide = [
        (records.GuidePicture(class_id=e.class_id, caption=e.caption), bare_png(io.BytesIO(e.png)))
        for e in examples(study)
    ]
    captions = [caption for caption, _ in guide]
    cutting, writing = weighted(progress, 9, 1)
    with _scratch_file(Path(folder)) as scratch:
        pictures = Pictures(scratch, cutouts, cutting, study)
        for rater, load in loads.items():
            path = _free_path(Path(folder), rater, earlier[rater.id] + 1)
            model_id = None if trials[rater] else offered_id  # a test is taken unaided
            practice = {each.reading for each in trials[rater] if each.practice}
            with replacing(path) as draft:
                with archive.writing(draft, archive.PACKET) as writer:
                    for cutout in load:
                        writer.add(f"patches/{cutout.reading.uuid}.png", pictures.png(cutout))
                        add_points(writer, study, cutout, model_id)
                        if (uuid := cutout.reading.uuid) in practice:
                            reference = known.get(cutout.patch.id)
                            add_answer(writer, study, uuid, cutout.patch, reference)
                        writing(next(done), len(cutouts))
                    for position, (_, png) in enumerate(guide):
                        writer.add(f"guide/{position:x}.png", png)
                    limited = add_areas(writer, served[rater], areas)
                    packet = _manifest(
                        study, rater, load, captions, model_id is not None, limited, trials[rater]
                    )
                    digest = writer.finish(packet)
                _record(study, packet, digest, [cutout.reading for cutout in load], model_id)
            written.files[rater.name], written.patches[rater.name] = path, len(load)
    return written


def packet_digests(study: Study) -> dict[str, str]:
    """Those of all the packets that the study wrote, by uuid."""
    return {each.uuid: each.digest for each in _written(study)}


def _written(study: Study) -> list[WritePacket]:
    return [entry.event for entry in entries(study, WritePacket)]


@contextmanager
def _scratch_file(folder: Path) -> Iterator[IO[bytes]]:
    """Beside the packets, since the system's temporary folder may be small, or in memory."""
    try:
        if not can_write_in(folder):  # on Windows, tempfile would try for ever
            raise PermissionError(13, "Permission denied")
        with tempfile.TemporaryFile(prefix=".", dir=long_path(folder)) as file:
            yield file
    except OSError as error:
        raise ConcordError(f"Cannot write to {folder}: {error.strerror or error}.") from error


def _free_path(folder: Path, rater: Rater, number: int) -> Path:
    stem = archive.file_stem(rater.name)
    paths = (folder / f"{stem}-{n}{archive.PACKET_SUFFIX}" for n in count(number))
    return next(path for path in paths if not long_path(path).exists())


def _loads(study: Study, names: list[str], most: int, only_new: bool) -> dict[Rater, list[Cutout]]:
    people = [each for each in study.raters() if each.kind == Kind.PERSON and not each.paused]
    patches, loads = {patch.id: patch for patch in study.patches()}, {}
    root, margin_um = study.root, blind_margin_um(study.settings)
    mpps, judged = told_mpps(list(patches.values())), verdicts_unsent(study)
    held = {each.rater_id for each in candidates(study).values() if each.standing in HELD}
    with study.connection():
        for rater in [study.rater(name) for name in names] or people:
            if rater.paused:
                raise ConcordError(f"'{rater.name}' is paused. Resume them first.")
            readings = unfinished(study, rater.id, most, never_packed=only_new)
            load = [cut(r, patches[r.patch_id], root, margin_um, mpps) for r in readings]
            if load or rater.id in judged or answers_wait(study, rater.id):
                loads[rater] = load
            elif names and rater.id in held:
                raise ConcordError(
                    f"'{rater.name}' has not qualified, and has no test to do.", _SEE_WHY
                )
            elif names:
                raise ConcordError(f"'{rater.name}' has no patches to send.", DEAL_AGAIN)
    if not loads and held:
        raise ConcordError("Nobody has patches to send, and some have not qualified.", _SEE_WHY)
    if not loads:
        raise ConcordError("Nobody has patches to send. Add patches.", DEAL_AGAIN)
    return loads


def _check(cutouts: Sequence[Cutout]) -> None:
    missing = sorted(path for path in {cutout.path for cutout in cutouts} if not path.exists())
    problems = [f"The image {path} is missing. Put it back, or relink it." for path in missing]
    refuse_all(problems, "No packet was written.")


def _manifest(
    study: Study,
    rater: Rater,
    load: Sequence[Cutout],
    guide: list[records.GuidePicture],
    prefill: bool,
    areas: list[str],
    trials: list[records.PacketTrial],
) -> records.Packet:
    settings, fields = study.settings, records.GuideClass.model_fields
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
        pictures=guide,
        patches=[_with_comment(study, cutout) for cutout in load],
        withdrawn=_withdrawn(study, rater),
        areas=areas,
        indices=_indices(study),
        target_cells=settings.target_cells,
        answers=packed_answers(study, rater.id, (cutout.reading.uuid for cutout in load)),
        trials=trials,
        standing=packed_standing(study, rater.id),
        scored_as=scored_as(study) if trials else {},
    )


def _with_comment(study: Study, cutout: Cutout) -> records.PacketPatch:
    own = cutout.record
    if own.start and (comment := comment_on(study, cutout.reading)):
        start = own.start.model_copy(update={"sent_back": comment})
        return own.model_copy(update={"start": start})
    return own


def _indices(study: Study) -> list[records.PacketIndex]:
    """A packet's classes are not merged, so each index names all that it counts."""
    classes = study.classes()
    whole = counted_as(classes)

    def spelt_out(names: Sequence[str]) -> tuple[str, ...]:
        return tuple(each.name for name in names for each in classes if whole[each.id] == name)

    indices = (
        replace(own, numerator=spelt_out(own.numerator), denominator=spelt_out(own.denominator))
        for own in indices_of(study.settings, classes)
    )
    return [
        records.PacketIndex(name=own.name, formula=own.formula, cut_off=own.cut_off)
        for own in indices
    ]


def _served(study: Study, rater: Rater, load: Sequence[Cutout]) -> list[Reading]:
    """The readings that the rater has once this packet is opened."""
    earlier = batches(sorted(_packed_for(study, rater) & still_served(study, rater.id)))
    return [*(c.reading for c in load), *(r for ids in earlier for r in study.readings(uuid=ids))]


def _packed_for(study: Study, rater: Rater) -> set[str]:
    ids = [old for old, now in current_rater_ids(study).items() if now == rater.id]
    return packed_for(study, ids)


def _withdrawn(study: Study, rater: Rater) -> list[str]:
    """What was handed over, excluded or exposed, and what an earlier round finished."""
    with study.connection():
        return sorted(_packed_for(study, rater) - still_served(study, rater.id))


def _record(
    study: Study, packet: records.Packet, digest: str, readings: list[Reading], model_id: int | None
) -> None:
    with locked_queues(study):
        for uuids in batches([reading.uuid for reading in readings]):
            if len(study.readings(uuid=uuids)) < len(uuids):
                raise ConcordError("The queues were dealt again meanwhile. Write the packets anew.")
        mark_packed(study, readings, model_id)
        mark_answers_packed(study, [each.uuid for each in packet.answers])
        record(study, WritePacket(packet.uuid, digest, packet.address.rater_id))
