"""Channels, focal planes, and the look of the tissue."""

import pickle

import imagecodecs
import numpy as np
import pytest
import tifffile
import zarr

from napari_concord.model.errors import ConcordError
from napari_concord.model.planes import at_plane, checked_plane
from napari_concord.slides import channel_layers, open_slide
from napari_concord.slides.channels import channels_of
from napari_concord.slides.looks import ChannelLook, Look, Stain, fitted, stain_alone

NAMES = ["DAPI", "CD3", "CD8 <b>", "Ki-67", "PanCK"]
COLOURS = ["#0000ff", "#00ff00", "#ff0000", "#ffff00", "#ff00ff"]
STACK = np.random.default_rng(0).integers(0, 4096, (4, 5, 24, 32), np.uint16)  # z, c, y, x


def write_ome(path):
    packed = [int.from_bytes(bytes.fromhex(f"{c[1:]}ff"), signed=True) for c in COLOURS]
    metadata = {"axes": "CZYX", "Channel": {"Name": NAMES, "Color": packed}}
    options = {"ome": True, "photometric": "minisblack", "tile": (16, 16)}
    tifffile.imwrite(path, STACK.swapaxes(0, 1), metadata=metadata, **options)


def write_imagej(path):
    tables = [np.outer(list(bytes.fromhex(c[1:])), np.linspace(0, 1, 256)) for c in COLOURS]
    metadata = {"axes": "ZCYX", "Labels": NAMES * 4, "LUTs": [t.astype("u1") for t in tables]}
    tifffile.imwrite(path, STACK, imagej=True, metadata=metadata)


def write_zarr(path):
    group = zarr.open_group(path, mode="w")
    group.create_array("0", data=STACK.swapaxes(0, 1), chunks=(1, 1, 16, 16))
    image = {"axes": [{"name": axis} for axis in "czyx"], "datasets": [{"path": "0"}]}
    shown = [{"label": n, "color": c[1:].upper()} for n, c in zip(NAMES, COLOURS, strict=True)]
    group.attrs["ome"] = {"multiscales": [image], "omero": {"channels": shown}}


@pytest.mark.parametrize(
    ("name", "write"), [("a.ome.tif", write_ome), ("a.tif", write_imagej), ("a.zarr", write_zarr)]
)
def test_every_channel_and_plane_is_read(name, write, tmp_path):
    write(path := tmp_path / name)
    expected = {None: STACK[0], "3": STACK[2], "max": STACK.max(0), "min": STACK.min(0)}
    for plane, samples in (expected | {"mean": np.rint(STACK.mean(0))}).items():
        with open_slide(at_plane(path, plane)) as slide:
            assert [(c.name, c.colour) for c in slide.channels] == [
                *zip(NAMES, COLOURS, strict=True)
            ]
            assert (slide.planes, bool(slide.unshown)) == (4, plane is None)
            read = [slide.read_channel(channel, 3, 5, 20, 14) for channel in range(5)]
            np.testing.assert_allclose(np.multiply(read, 4095), samples[:, 5:19, 3:23], atol=0.01)
            light = np.einsum("cyx,ck->yxk", read, [list(bytes.fromhex(c[1:])) for c in COLOURS])
            np.testing.assert_allclose(slide.read(3, 5, 20, 14), light.clip(0, 255), atol=0.51)
            assert slide.path == at_plane(path, plane)
    with pytest.raises(ConcordError, match="4 focal planes, and so no plane 5"):
        open_slide(at_plane(path, "5"))


def test_a_viewer_gets_each_channel_s_own_counts(tmp_path, monkeypatch):
    monkeypatch.setattr(channel_layers, "_COARSEST_PX", 10)
    monkeypatch.setattr(channel_layers, "_BAND_PX", 300)
    write_ome(tmp_path / "a.ome.tif")
    layers = channel_layers.channel_layers(open_slide(tmp_path / "a.ome.tif"))
    assert [each.channel.name for each in layers] == NAMES
    for step, level in zip((1, 2, 4), layers[3].levels, strict=True):
        np.testing.assert_array_equal(level[1:, 2:], STACK[0, 3, ::step, ::step][1:, 2:])


def test_qptiff(tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.qptiff") as file:
        for samples, about in [
            (STACK[0, 0], "<Name>DAPI</Name><Color>0,0,255</Color>"),
            (STACK[0, 1], "<Name>Opal 570</Name><Biomarker>CD8</Biomarker><Color>255,9,0</Color>"),
        ]:
            tag = "PerkinElmer-QPI-ImageDescription"
            xml = f'<?xml version="1.0" encoding="utf-16"?><{tag}>{about}</{tag}>'
            file.write(samples, description=xml, software="PerkinElmer-QPI", metadata=None)
    found = [(c.name, c.colour) for c in open_slide(tmp_path / "a.qptiff").channels]
    assert found == [("DAPI", "#0000ff"), ("CD8", "#ff0900")]


def test_only_deep_or_separate_samples_are_channels(tmp_path, picture):
    deep = picture.astype(np.uint16) * 16
    for name, pixels, names in [
        ("a.png", picture, []),
        ("a.tif", picture, []),
        ("a.ome.tif", picture, []),
        ("grey.tif", picture[..., 0], []),
        ("b.png", deep, ["Red", "Green", "Blue"]),
        ("b.ome.tif", deep, ["Red", "Green", "Blue"]),
        ("c.png", deep[..., 0].copy(), ["Grey"]),
        ("c.tif", deep[..., 0], ["Grey"]),
    ]:
        (imagecodecs if name.endswith("png") else tifffile).imwrite(tmp_path / name, pixels)
        with open_slide(tmp_path / name) as slide:
            assert [each.name for each in slide.channels] == names, name
            mixed = Look().source(slide).read(0, 0, 64, 64)
            np.testing.assert_allclose(mixed, slide.read(0, 0, 64, 64), atol=1)


def test_names_and_colours_that_a_file_lacks_or_repeats():
    stated = [("CD3", "ffffff"), ("cd3\n", "ffffff"), ("Hoechst", "ffffff"), (None, "ffffff")]
    assert [(c.name, c.colour) for c in channels_of(4, stated)] == [
        ("CD3", "#ff0000"),
        ("cd3 (2)", "#00ff00"),
        ("Hoechst", "#0000ff"),
        ("Channel 4", "#ff00ff"),
    ]


def test_a_path_keeps_its_plane_in_caches_and_other_processes(tmp_path):
    paths = [at_plane(tmp_path, plane) for plane in (None, "1", "max")]
    assert len({*paths, *pickle.loads(pickle.dumps(paths))}) == 3
    assert [checked_plane(each) for each in (2, " 02", "Maximum")] == ["2", "2", "max"]
    for wrong in (0, "-1", "1.5", "²", ""):
        with pytest.raises(ConcordError, match="is no plane"):
            checked_plane(wrong)


def test_a_stain_alone_is_what_that_stain_would_have_absorbed():
    """Pixels made by the Beer–Lambert law, from the densities in Ruifrok and Johnston (2001)."""
    densities = np.array([[0.65, 0.70, 0.29], [0.07, 0.99, 0.11], [0.27, 0.57, 0.78]])
    amounts = np.random.default_rng(0).uniform(0, 0.8, (20, 20, 3))
    pixels = np.rint(255 * np.exp(-amounts @ densities)).astype(np.uint8)
    for stain, row in ((Stain.HEMATOXYLIN, 0), (Stain.DAB, 2)):
        alone = 255 * np.exp(-amounts[..., row, None] * densities[row])
        np.testing.assert_allclose(stain_alone(pixels, stain), alone, atol=3)


def test_tone_and_each_channel_s_switch_and_contrast(tmp_path):
    write_ome(tmp_path / "a.ome.tif")
    slide = open_slide(tmp_path / "a.ome.tif")
    levels = np.array([[[0, 64, 255]]], np.uint8)
    assert Look(stain=Stain.DAB).toned(levels, slide) is levels  # fluorescence has no stains
    assert Look(brightness=0.2).toned(levels, slide).tolist() == [[[51, 115, 255]]]
    assert Look(contrast=0.5).toned(levels, slide).tolist() == [[[64, 96, 191]]]
    assert Look(gamma=2).toned(levels, slide).tolist() == [[[0, 16, 255]]]

    off = {name.lower(): ChannelLook(on=False) for name in NAMES}
    look = Look(channels=off | {"cd3": ChannelLook(True, 0.25, 0.5)})
    green = 255 * ((STACK[0, 1] / 4095 - 0.25) * 4).clip(0, 1)
    expected = np.stack([0 * green, green, 0 * green], axis=2)
    np.testing.assert_allclose(look.source(slide).read(0, 0, 32, 24), expected, atol=0.51)
    limits = fitted(slide, look.listed(slide), [(0, 0), (32, 24)])
    assert limits["cd3"] == pytest.approx(np.percentile(STACK[0, 1], (1, 99.9)) / 4095, abs=1e-5)
