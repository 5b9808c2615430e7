import io
import json
import subprocess
import sys
import zipfile

import imagecodecs
import numpy as np
import pytest
from PIL import Image as Picture
from PIL.PngImagePlugin import PngInfo

from napari_concord.campaign.merging import merge_results
from napari_concord.campaign.opened_packet import is_packet, results_name, unsent, write_results
from napari_concord.campaign.packets import write_packets
from napari_concord.campaign.plan import Plan
from napari_concord.campaign.planning import pause, plan_campaign, resume
from napari_concord.campaign.status import campaign_status
from napari_concord.model.entities import Kind, PatchSet, State
from napari_concord.model.errors import Cancelled, ConcordError
from napari_concord.model.points import Origin, new_points
from napari_concord.store import history
from napari_concord.store.changes import unpack_points
from napari_concord.store.classes import add_example, examples, update_class
from napari_concord.store.editor import Editor
from napari_concord.store.images import add_images
from tests.campaign.lab import (
    MARGIN_PX,
    SIDE_PX,
    add_model,
    add_slide,
    contents,
    make_study,
    mark,
    marks_of,
    members,
    on_sqlite,
    patches_of,
    queue_of,
)

pytestmark = on_sqlite


def test_a_packet_brings_the_pixels_in_queue_order_with_their_margin(planned, packet, laptop):
    own = laptop(packet)
    assert is_packet(packet.rename(packet.with_name("renamed by mail.zip")))
    assert own.rater.name == "r_b"
    for reading, patch in zip(own.readings(), patches_of(planned, "r_b"), strict=True):
        mine = own.study.patch(reading.patch_id)
        assert (mine.x, mine.y, mine.width, mine.set) == (MARGIN_PX, MARGIN_PX, SIDE_PX, None)
        left, top, side = patch.x - MARGIN_PX, patch.y - MARGIN_PX, SIDE_PX + 2 * MARGIN_PX
        slide = np.asarray(Picture.open(planned.image_path(patch.image)))
        sent = np.asarray(Picture.open(own.study.image_path(mine.image)))
        assert np.array_equal(sent, slide[top : top + side, left : left + side])


def test_the_guideline_travels_without_its_pictures_metadata(planned, tmp_path, laptop):
    png, info = io.BytesIO(), PngInfo()
    info.add_text("Patient", "secret name")
    Picture.new("RGB", (9, 7), "red").save(png, "PNG", pnginfo=info)
    update_class(planned, 2, definition="Small, <b>dark</b>.\nRound.")
    add_example(planned, 2, png.getvalue(), "Zoë 李")
    own = laptop(write_packets(planned, tmp_path, ["r_b"]).files["r_b"])
    [example] = examples(own.study)
    assert own.study.classes() == planned.classes()
    assert (example.class_id, example.caption) == (2, "Zoë 李")
    assert Picture.open(io.BytesIO(example.png)).getpixel((8, 6)) == (255, 0, 0)
    assert b"secret" not in example.png


def traits(path):
    """All that a packet says of each patch but its random name, its pixels and its proposals."""
    parts = members(path)
    with zipfile.ZipFile(path) as file:
        infos = {info.filename: info for info in file.infolist()}
    for record in json.loads(parts["manifest.json"])["patches"]:
        name = record.pop("reading")
        own = [info for info in infos.values() if name in info.filename]
        stamps = [
            (i.filename.replace(name, ""), i.date_time, i.extra, i.comment, i.external_attr)
            for i in own
        ]
        png = Picture.open(io.BytesIO(parts[f"patches/{name}.png"]))
        png.load()
        points = unpack_points(parts[f"prefill/{name}.points"])
        kinds = points[["x", "y", "origin", "model_id"]].tolist()
        yield name, repr((record, stamps, png.size, png.mode, png.info, kinds))


def test_a_packets_structure_does_not_tell_controls_apart(location, tmp_path):
    """The controls differ in every way that they do in life: they are small JPEG files of their
    own with no margin, from another scanner, and already have answers and imported proposals.
    """
    with make_study(location, tmp_path, train=60) as study:
        for n in range(20):
            picture = Picture.new("RGB", (SIDE_PX, SIDE_PX), (n, 9, 9))
            picture.save(tmp_path / f"control-{n}.jpg", comment="scanner B", dpi=(72, 72))
        add_images(study, sorted(tmp_path.glob("*.jpg")), mpp=0.4612, set=PatchSet.CONTROL)
        controls = study.patches(set=PatchSet.CONTROL)
        model = add_model(study, study.patches(set=PatchSet.TRAIN))
        for patch in controls:
            mark(study, study.reading(patch.id, study.ensure_rater("expert").id), (11.125, 13.375))
            points = new_points([(5, 6), (20, 20)], [1, 2], Origin.IMPORTED, score=0.75)
            history.store(
                study, [history.replacement(study.reading(patch.id, model.id), points, "")]
            )
        plan_campaign(study, Plan(control_rate=0.25, seed=3), ["r_b"], "expert", prefill=True)
        path = write_packets(study, tmp_path / "out").files["r_b"]
        is_control = {r.uuid: r.patch_id in {p.id for p in controls} for r in study.readings()}

    said = dict(traits(path))
    flags = np.array([is_control[name] for name in said])
    assert 10 <= flags.sum() <= 20
    assert len(set(said.values())) == 1
    parts = members(path)
    assert [n[8:-4] for n in parts if n.startswith("patches/")] == list(said)
    # Neither the queue's order nor that of the names gathers the controls at one end.
    for order in (flags, flags[np.argsort(list(said))]):
        assert 0.2 < np.flatnonzero(order).mean() / len(order) < 0.8
    everything = path.read_bytes() + b"".join(parts.values())
    secrets = [b"control", b"train", b"slide", b"patient", b"expert", b"scanner", b"0.4612"]
    assert not [each for each in [*secrets, np.float64(11.125).tobytes()] if each in everything]


def test_controls_of_another_size_are_pointed_out(planned, tmp_path):
    add_slide(planned, tmp_path, "zoomed", 2, PatchSet.CONTROL, mpp=0.25)
    [notice] = [each for each in campaign_status(planned).notices if "is a giveaway" in each]
    assert "'zoomed-0', 'zoomed-1'" in notice


def test_prefill_is_on_all_patches_or_on_none(planned, tmp_path):
    def prefilled():
        path = write_packets(planned, tmp_path / "out", ["r_a"]).files["r_a"]
        return sum(name.startswith("prefill/") for name in members(path))

    planned.configure(prefill=True)
    assert "no model" in write_packets(planned, tmp_path / "out", ["r_a"]).notices[0]
    add_model(planned, planned.patches(set=PatchSet.CONTROL))
    with pytest.raises(ConcordError, match="could give the controls away"):
        prefilled()
    add_model(planned, planned.patches())
    assert prefilled() == len(patches_of(planned, "r_a"))
    planned.configure(prefill=False)
    assert prefilled() == 0


def test_accepted_prefill_comes_back_as_assisted_by_its_model(planned, tmp_path, laptop):
    model = add_model(planned, planned.patches())
    planned.configure(prefill=True)
    own = laptop(write_packets(planned, tmp_path, ["r_b"]).files["r_b"])
    editor = Editor(own.study, own.readings()[0])
    [local] = [rater for rater in own.study.raters() if rater.kind == Kind.MODEL]
    proposals = history.points_of(own.study, own.study.reading(editor.patch.id, local.id))
    editor.accept(proposals, local.id)
    editor.finish()
    merge_results(planned, [own.save()])
    [reading] = planned.readings(uuid=editor.reading.uuid)
    assert (reading.assisted, reading.assisted_by) == (True, model.id)
    assert marks_of(planned, reading.uuid) == [(5, 6), (20, 20)]
    assert set(history.points_of(planned, reading)["model_id"]) == {model.id}


def test_unsent_counts_patches_until_they_are_saved(packet, laptop):
    own = laptop(packet)
    first = own.mark(0, (1, 1))
    own.mark(1, (1, 1), finish=False)
    Editor(own.study, own.readings()[2]).mark_unusable("a fold")
    assert unsent(own.study) == 2
    own.save()
    first.active_s += 5
    first.save_time()
    assert unsent(own.study) == 0
    first.undo()
    assert unsent(own.study) == 1


def test_work_outlives_reopening_and_packets_add_up_to_one_queue(planned, tmp_path, laptop):
    first = write_packets(planned, tmp_path, ["r_b"], patches=2).files["r_b"]
    second = write_packets(planned, tmp_path, ["r_b"], only_new=True).files["r_b"]
    own = laptop(first)
    own.mark(0, (1, 1))
    for path in (second, first):
        own.open(path)
    assert (first.name, second.name) == ("r_b-1.concord-packet", "r_b-2.concord-packet")
    assert [r.uuid for r in own.readings()] == [r.uuid for r in queue_of(planned, "r_b").readings()]
    assert own.readings()[0].state == State.FINISHED


def test_begun_work_goes_on_on_a_new_computer(planned, packet, tmp_path, laptop):
    old = laptop(packet)
    uuid = old.mark(0, (1, 1), finish=False, active_s=10).reading.uuid
    merge_results(planned, [old.save()])
    new = laptop(write_packets(planned, tmp_path, ["r_b"]).files["r_b"])
    new.mark(0, (2, 2), active_s=5)
    assert not merge_results(planned, [new.save()]).conflicts
    assert marks_of(planned, uuid) == [(1, 1), (2, 2)]
    assert planned.readings(uuid=uuid)[0].active_s == 15


def test_a_new_packet_withdraws_what_was_handed_over(planned, packet, tmp_path, laptop):
    own = laptop(packet)
    pause(planned, "r_b", hand_over=True)
    resume(planned, "r_b")
    own.open(write_packets(planned, tmp_path, ["r_b"]).files["r_b"])
    own.open(packet)
    assert [r.uuid for r in own.readings()] == [r.uuid for r in queue_of(planned, "r_b").readings()]


def test_what_is_out_in_a_packet_is_not_dealt_to_another(planned, packet):
    sent = queue_of(planned, "r_b").readings()
    plan_campaign(planned, raters=["r_e", "r_f"])
    assert queue_of(planned, "r_b").readings()[: len(sent)] == sent


def test_awkward_names_stay_in_the_folder_and_survive(study, tmp_path, laptop):
    names = ["<b>x</b>", "=1+1", "../x", "007", "NA", "Zoë 李", "a\\b:c", ".", "𠀀" * 400]
    names += ["𠀀" * 399 + "!"]
    plan_campaign(study, raters=names)
    written = write_packets(study, tmp_path / "out")
    assert sorted((tmp_path / "out").iterdir()) == sorted(written.files.values())
    assert len(set(written.files.values())) == len(names)
    (tmp_path / "in").mkdir()
    for name in names[:-1]:
        own = laptop(written.files[name])
        own.mark(0)
        write_results(own.study, tmp_path / "in" / results_name(own.study))
        assert own.rater.name == name
    assert merge_results(study, [tmp_path / "in"]).files == len(names) - 1
    assert campaign_status(study).raters["finished"].tolist() == [1] * 9 + [0]


def test_a_missing_image_or_a_cancel_leaves_nothing(planned, tmp_path):
    def cancel(done, total):
        raise Cancelled

    before = contents(planned)
    with pytest.raises(Cancelled):
        write_packets(planned, tmp_path / "out", progress=cancel)
    (tmp_path / "train-slide.png").unlink()
    with pytest.raises(ConcordError, match=r"train-slide\.png is missing"):
        write_packets(planned, tmp_path / "out")
    assert contents(planned) == before
    assert not list((tmp_path / "out").iterdir())


def test_results_never_replace_another_kind_of_file(packet, laptop):
    with pytest.raises(ConcordError, match="was not replaced"):
        write_results(laptop(packet).study, packet)


def test_results_replace_only_what_they_hold(packet, laptop):
    home, office = laptop(packet), laptop(packet)
    home.mark(0, (1, 1))
    path = home.save()
    saved = path.read_bytes()
    office.mark(1, (2, 2))
    with pytest.raises(ConcordError, match="another annotator or computer"):
        write_results(office.study, path)
    assert path.read_bytes() == saved
    home.mark(1, (3, 3))
    assert write_results(home.study, path) == 2


def test_each_image_is_decoded_once_and_the_file_keeps_queue_order(planned, tmp_path, monkeypatch):
    decoded, decode = [], imagecodecs.png_decode
    monkeypatch.setattr(imagecodecs, "png_decode", lambda png: decoded.append(png) or decode(png))
    files = write_packets(planned, tmp_path / "out").files
    assert (len(files), len(decoded)) == (4, 3)
    with zipfile.ZipFile(files["r_b"]) as file:
        pictures = [name for name in file.namelist() if name.startswith("patches/")]
    assert pictures == [f"patches/{each.uuid}.png" for each in queue_of(planned, "r_b").readings()]


def test_a_packet_opens_without_torch_or_qt(packet, tmp_path):
    code = (
        "import sys; from napari_concord.campaign.opened_packet import open_packet\n"
        "open_packet(sys.argv[1]); print({'torch', 'qtpy', 'psycopg'} & set(sys.modules))"
    )
    run = subprocess.run([sys.executable, "-c", code, packet], capture_output=True, text=True)
    assert run.stdout.strip() == "set()", run.stderr
