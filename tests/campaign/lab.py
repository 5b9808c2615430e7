"""Small campaigns, and annotators who work through them."""

import hashlib
import json
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pytest
from PIL import Image as Picture

from napari_concord.campaign.opened_packet import open_packet, write_results
from napari_concord.campaign.queue import RaterQueue
from napari_concord.model.entities import Image, Kind, PatchSet
from napari_concord.model.points import Origin, new_points
from napari_concord.store import Study, create_study, history, schema
from napari_concord.store.editor import Editor
from napari_concord.store.images import insert_images
from napari_concord.store.patches import NewPatch, add_patches

SIDE_PX, MARGIN_PX, MPP = 32, 8, 0.5

on_sqlite = pytest.mark.parametrize("location", ["sqlite"], indirect=True)
on_postgres = pytest.mark.parametrize("location", ["postgresql"], indirect=True)


def make_study(location, root, *, mpp=MPP, **sizes):
    """`control=3, train=9` gives that many patches, in a row on one slide of noise for each set."""
    study = create_study(location, preset="three")
    study.configure(margin_um=MARGIN_PX * mpp, prefill=False)
    for name, count in sizes.items():
        add_slide(study, root, name, count, None if name == "unset" else PatchSet(name), mpp)
    return study


def add_slide(study, root, name, count, patch_set, mpp=MPP):
    width, height, file = (count + 2) * SIDE_PX, 3 * SIDE_PX, f"{name}-slide.png"
    pixels = np.random.default_rng(list(name.encode())).integers(0, 256, (height, width, 3), "u1")
    Picture.fromarray(pixels).save(Path(root) / file)
    insert_images(study, [Image(0, file, file, width, height, mpp, mpp, patient=f"{name}-patient")])
    image = study.images()[-1]
    places = [(SIDE_PX * (n + 1), SIDE_PX, SIDE_PX, SIDE_PX) for n in range(count)]
    add_patches(
        study, [NewPatch(image, at, f"{name}-{n}", patch_set) for n, at in enumerate(places)]
    )


def add_model(study, patches, name="model"):
    """A model's stored reading of these patches: two proposals on each."""
    model = study.ensure_rater(name, Kind.MODEL)
    saves = []
    for patch in patches:
        xy = np.add([(20, 20), (5, 6)], (patch.x, patch.y))
        points = new_points(xy, [2, 1], Origin.ACCEPTED, model.id, 0.75)
        saves.append(history.replacement(study.reading(patch.id, model.id), points, name))
    history.store(study, saves)
    return model


def queue_of(study, name):
    return RaterQueue(study, study.rater(name))


def patches_of(study, name):
    """A rater's whole queue, in order."""
    patches = {patch.id: patch for patch in study.patches()}
    return [patches[reading.patch_id] for reading in queue_of(study, name).readings()]


def mark(study, reading, *xy, finish=True, active_s=0.0):
    """Positions count from the patch's corner."""
    editor = Editor(study, reading)
    editor.active_s += active_s
    for x, y in xy:
        editor.add((editor.patch.x + x, editor.patch.y + y), 1)
    if finish:
        editor.finish()
    return editor


def work(study, name, most=None, **how):
    """Finish the rater's next patches, with one point each. Returns their readings."""
    queue, done = queue_of(study, name), []
    while len(done) != most and (reading := queue.resume()):
        done.append(mark(study, reading, (3, 4), **how).reading)
    return done


def marks_of(study, uuid):
    """A reading's points, from the patch's corner."""
    [reading] = study.readings(uuid=uuid)
    patch, points = study.patch(reading.patch_id), history.points_of(study, reading)
    return sorted(zip(points["x"] - patch.x, points["y"] - patch.y, strict=True))


class Laptop:
    """An annotator's own computer."""

    def __init__(self, folder, packet):
        self.folder, self.study, self._saves = Path(folder), None, 0
        self.open(packet)

    def open(self, packet):
        opened, self.rater = open_packet(packet, folder=self.folder)
        self.close()
        self.study = opened

    def close(self):
        if self.study:
            self.study.close()

    def readings(self):
        return RaterQueue(self.study, self.rater).readings()

    def mark(self, position, *xy, **how):
        return mark(self.study, self.readings()[position], *xy, **how)

    def save(self):
        self._saves += 1
        path = self.folder / f"{self.folder.name}-{self._saves}.concord-results"
        write_results(self.study, path)
        return path


def copy_of(study, path):
    """A second handle on a copy of a SQLite study that nobody is writing to."""
    with study.database.engine.connect() as db:
        db.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")
    return Study(shutil.copy(study.location, path))


def contents(study, without=()):
    with study.connection() as db:
        return {
            table.name: db.execute(table.select().order_by(*table.primary_key)).all()
            for table in schema.metadata.sorted_tables
            if table.name not in without
        }


def outcome(study):
    """All that merging decides."""
    points = {r.uuid: np.sort(history.points_of(study, r)).tobytes() for r in study.readings()}
    readings = study.readings()
    return readings, points, {k: v for k, v in contents(study).items() if k in ("edit", "conflict")}


def members(path):
    with zipfile.ZipFile(path) as file:
        return {name: file.read(name) for name in file.namelist()}


def repack(path, parts, *, seal=False):
    """Write an archive. With `seal`, its checksums fit, so that the checks behind them are met."""
    if seal:
        index = json.loads(parts["concord.json"])
        sums = {n: hashlib.sha256(c).hexdigest() for n, c in parts.items() if n != "concord.json"}
        parts = parts | {"concord.json": json.dumps(index | {"sha256": sums}).encode()}
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as file:
        for name, content in parts.items():
            file.writestr(name, content)
    return path
