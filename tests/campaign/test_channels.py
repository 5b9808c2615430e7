"""Channels and focal planes in a study and its packets."""

import re

import numpy as np
import pytest
import tifffile

import napari_concord
from napari_concord.api.study_base import store_of
from napari_concord.campaign.channels import retell_channels
from napari_concord.campaign.packets import write_packets
from napari_concord.campaign.plan import Plan
from napari_concord.campaign.planning import plan_campaign
from napari_concord.model.errors import ConcordError
from napari_concord.model.reporting import reporting
from napari_concord.slides import open_slide
from napari_concord.slides.looks import Look
from napari_concord.store.channels import told_channels
from tests.campaign.lab import members

USUAL = {"DAPI": 0x0000FFFF, "CD3": 0x00FF00FF, "CD8": 0x7F0000FF}
LEVELS = {"dapi": 0.8, "hoechst": 0.8, "cd3": 0.4, "cd8": 0.2, "truth": 0.6}


def write(path, colours, white, planes=1):
    """Each stain is flat, at its own share of `white`. Planes before the last are dark."""
    levels = np.array([round(LEVELS[name.lower()] * white) for name in colours])
    stack = np.zeros((planes, len(colours), 32, 32), np.uint8 if white == 255 else np.uint16)
    stack[-1] = levels[:, None, None]
    about = {"axes": "ZCYX", "Channel": {"Name": [*colours], "Color": [*colours.values()]}}
    tifffile.imwrite(path, stack, ome=True, photometric="minisblack", metadata=about)
    return path


@pytest.fixture
def study(tmp_path):
    with napari_concord.Study.create(tmp_path / "s.concord", preset="three") as study:
        yield study


def packet_of(study, tmp_path):
    store, notices = store_of(study), []
    store.configure(prefill=False)
    plan_campaign(store, Plan(control_rate=0.5, seed=1), ["r_a", "r_b"], anchor="r_a")
    with reporting(notify=notices.append):
        return write_packets(store, tmp_path / "out", ["r_b"]).files["r_b"], " ".join(notices)


def test_channels_do_not_tell_controls_apart(study, tmp_path, laptop):
    """The controls have another order, spelling, colours, bit depth, and a further channel."""
    odd = {"cd8": 0x00FFFFFF, "Hoechst": 0x7F7F7FFF, "CD3": 0x11AA11FF, "truth": 0x22FF22FF}
    others = [write(tmp_path / f"o{n}.ome.tif", USUAL, 4095, planes=3) for n in range(4)]
    study.add_images(others, mpp=0.5, set="train", plane="max")
    controls = [write(tmp_path / f"c{n}.ome.tif", odd, 255) for n in range(2)]
    study.add_images(controls, mpp=0.5, set="control")
    packet, notices = packet_of(study, tmp_path)
    assert "'Hoechst' as 'DAPI'" in notices
    assert "do not see 'truth'" in notices
    everything = b"".join(members(packet).values())
    # A checksum's digits can spell "cd8".
    assert not re.findall(rb"Hoechst|truth|#00ffff|[\"'>\s]cd8[\"'<\s]", everything)

    def seen(store, look):
        for patch in store.patches():
            with open_slide(store.image_path(patch.image)) as slide:
                listed = look.listed(slide)
                values = np.array([slide.read_channel(at, 0, 0, 32, 32) for _, at in listed])
                assert values.mean(axis=(1, 2)) == pytest.approx([0.8, 0.4, 0.2], abs=0.002)
                yield tuple((each.name, each.colour) for each, _ in listed), values

    told = (("DAPI", "#0000ff"), ("CD3", "#00ff00"), ("CD8", "#7f0000"))
    sent = list(seen(laptop(packet).study, Look()))
    assert len(sent) > 2
    assert {channels for channels, _ in sent} == {told}
    assert all(len(np.unique(values[0])) > 1 for _, values in sent)  # no gaps between levels
    store = store_of(study)
    retell_channels(store)
    assert {channels for channels, _ in seen(store, Look(told=told_channels(store)))} == {told}


def test_deep_colour_goes_as_plain_beside_plain_and_a_giveaway_is_named(study, tmp_path, laptop):
    for name, pixels, patch_set in [
        *((f"o{n}.tif", np.full((32, 32, 3), 200, np.uint8), "train") for n in range(3)),
        ("c.tif", np.full((32, 32, 3), 200 * 257, np.uint16), "control"),
    ]:
        tifffile.imwrite(tmp_path / name, pixels)
        study.add_images(tmp_path / name, mpp=0.5, set=patch_set)
    packet, notices = packet_of(study, tmp_path)
    assert not notices
    assert len({png for name, png in members(packet).items() if name.startswith("patches/")}) == 1
    store = store_of(study)
    with open_slide(tmp_path / "c.tif") as slide:
        assert slide.channels
        assert not Look(told=told_channels(store)).listed(slide)

    told = []
    with reporting(notify=told.append):
        study.add_images(write(tmp_path / "f.ome.tif", USUAL, 255), mpp=0.5, set="control")
        write_packets(store, tmp_path / "out", ["r_b"])
    assert "1 control has channels, and no other patch has, which is a giveaway" in told[-1]


def test_the_study_records_the_plane(study, tmp_path, concord):
    def run(command, *words):
        return concord(command, study.location, *words)

    stack, flat = (write(tmp_path / f"{n}.ome.tif", USUAL, 4095, planes=n) for n in (3, 1))
    assert "The study shows plane 1" in run("add", stack, flat, "--mpp", 0.5).err
    assert not study.read_patch(stack.name).any()
    run("plane", "3")
    assert study.read_patch(stack.name)[0, 0].tolist() == [25, 102, 204]
    assert run("images", "--json").json == [
        {"image": stack.name, "plane": "3", "channels": [*USUAL]},
        {"image": flat.name, "plane": None, "channels": [*USUAL]},
    ]
    for plane, images, cause in [(4, (), "no plane 4"), ("max", flat.name, "is no z-stack")]:
        with pytest.raises(ConcordError, match=cause):
            study.set_plane(plane, images)
    assert study.images()["plane"][0] == "3"
