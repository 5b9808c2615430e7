"""Slides, very many points, and layers that are reused."""

import gc
import weakref
from contextlib import nullcontext

import numpy as np
import pytest
import tifffile
from napari.layers import Points

from napari_concord.model.points import new_points
from napari_concord.plugin.canvas import visuals
from napari_concord.plugin.canvas.density import density_map
from napari_concord.plugin.canvas.layers import MOST_DRAWN
from napari_concord.simulate.pyramid import write_repeated_pyramid
from napari_concord.store import history
from napari_concord.store.images import add_images
from napari_concord.store.patches import NewPatch, add_patches
from napari_concord.store.scoreboard import Scoreboard
from napari_concord.store.study import Study

SIDE_PX = 20_000


def add_slide(study, name):
    pixels = np.random.default_rng(0).integers(0, 255, (256, 256, 3), dtype=np.uint8)
    write_repeated_pyramid(study.root / name, (SIDE_PX, SIDE_PX), pixels, 0.5)
    add_images(study, [study.root / name])
    return study.patch(name)


def drawn(context):
    return sum(len(layer.data) for layer in context.viewer.layers if isinstance(layer, Points))


def seen_um(context):
    """The outer corners of all the tissue that is shown, y first."""
    pictures = [context.canvas.tissue.image.layer, context.canvas.tissue.surroundings.layer]
    corners = np.vstack([each.extent.world for each in pictures if each and each.visible])
    return np.array([corners.min(axis=0), corners.max(axis=0)])


def test_slides(study, context, hand):
    workspace, view = context.workspace, context.canvas.view
    whole = add_slide(study, "whole.tif")
    [patch] = add_patches(
        study, [NewPatch(add_slide(study, "cut.tif").image, (5000, 7000, 256, 256))]
    )
    rater, everything = study.rater("rater_1"), [(0, 0), (SIDE_PX, SIDE_PX)]

    workspace.open(Study(study.location), annotator=rater)
    workspace.show(patch)
    view.fit(everything)
    hand.settle()
    margin = [(-32, -32), (160, 160)]  # and counted from the patch, not from the slide
    assert seen_um(context) == pytest.approx(np.array(margin), abs=1)

    workspace.open(Study(study.location))
    workspace.show(patch)
    view.fit(everything)
    hand.settle()
    assert seen_um(context) == pytest.approx(np.array(everything) / 2, abs=20)
    view.centre_on((12_000, 9000), width_um=100)
    hand.settle()
    around = context.canvas.tissue.surroundings.layer
    assert tuple(around.scale) == (0.5, 0.5)
    pixel = context.canvas.tissue.slide.read(12_000, 9000, 1, 1)[0, 0]
    assert tuple(around.get_value((4500, 6000), world=True)) == tuple(pixel)

    xy = np.random.default_rng(0).uniform(0, SIDE_PX - 1, (100_000, 2))
    reading = study.reading(whole.id, rater.id)
    history.store(study, [history.replacement(reading, new_points(xy, 1), "test")])
    workspace.edit_as(rater)
    workspace.show(whole)
    hand.settle()
    assert drawn(context) == 0
    assert context.viewer.layers["density"].visible
    view.centre_on((9000, 9000), width_um=300)
    hand.settle()
    in_view = ((xy >= view.box()[0]) & (xy <= view.box()[1])).all(axis=1).sum()
    assert 0 < in_view <= drawn(context) < MOST_DRAWN
    assert not context.viewer.layers["density"].visible
    before = drawn(context)
    workspace.editor.add((9000, 9000), 2)
    assert drawn(context) == before + 1
    layer = context.viewer.layers["rater_1 · tumor"]
    assert len(context.canvas.points_of(layer)) == len(xy)
    for width_um in (200, 20):
        view.centre_on(xy[0], width_um)
        hand.settle()
        assert layer.border_width * layer.size * view.zoom == pytest.approx(2.5, abs=0.5)

    with tifffile.TiffFile(study.root / "cut.tif") as file:
        tile_at = file.pages[0].dataoffsets[0]
    with (study.root / "cut.tif").open("r+b") as file:
        file.seek(tile_at)
        file.write(bytes(1000))
    workspace.show(patch)
    assert "cut.tif" in context.banner.text()
    assert not context.canvas.tissue.image.layer.visible

    times = np.zeros((5, 64, 64), np.uint8)
    tifffile.imwrite(study.root / "five.ome.tif", times, metadata={"axes": "TYX"})
    add_images(study, [study.root / "five.ome.tif"], mpp=0.5)
    workspace.show(study.patch("five.ome.tif"))
    [unshown] = context.canvas.tissue.slide.unshown
    assert "time points" in unshown
    assert unshown in context.banner.text()
    assert any(unshown in each for each in Scoreboard.load(study).notices)


def test_switching_patches_reuses_layers_and_leaks_nothing(study, context, hand):
    workspace, canvas = context.workspace, context.canvas
    workspace.open(study)
    workspace.edit_as(study.rater("rater_1"))
    patches, other = study.patches(), study.rater("rater_3")

    def fill():
        if workspace.patch.name != "c.png":
            reading = study.reading(workspace.patch.id, other.id)
            canvas.raters.show({other.id: history.points_of(study, reading)})
            canvas.markers("overlay").show(
                [(9, 9), (30, 30)], ["red", "#00ff00"], ["x", "disc"], text=["1", "2"]
            )

    def objects_after(switches):
        for step in range(switches):
            workspace.show(patches[step % 3])
        hand.settle()
        gc.collect()
        # sqlite3 keeps a weak reference to each cursor, and prunes them only now and then.
        return sum(not isinstance(each, weakref.ref) for each in gc.get_objects())

    workspace.patch_shown.connect(fill)
    objects_after(1)  # the first census makes PyQt fill in its lazily built classes
    context.watch.look()  # and the first look compiles queries, which are then kept
    before, layers = objects_after(4), list(context.viewer.layers)
    assert objects_after(16) - before < 64  # a leak of four a switch would show
    assert list(context.viewer.layers) == layers
    assert drawn(context) == 6 + 6 + 2
    assert {str(unit) for layer in layers for unit in layer.units} == {"micrometer"}

    for layer in layers:
        layer.visible = False  # napari then stops keeping them up to date
    canvas.markers("overlay").show([(9, 9)], ["blue"], text=["3"])
    assert list(context.viewer.layers["overlay"].text.values) == ["3"]

    workspace.set_masked(True)
    names = [layer.name for layer in context.viewer.layers]
    assert f"{workspace.rater_name(other.id)} · tumor" in names
    assert not any("rater_" in name for name in names)
    workspace.show(patches[2])
    assert drawn(context) == 0  # c.png has no readings, and nothing stays from a.png


def test_the_shortcuts_draw_what_napari_would(study, context, hand, monkeypatch):
    def picture():
        context.workspace.open(Study(study.location))
        context.workspace.edit_as(study.rater("rater_3"))
        for patch, symbols in zip(
            study.patches(), (["disc"] * 2, ["star", "square"]), strict=False
        ):
            context.workspace.show(patch)
            xy = np.array([(60, 60), (90, 90)]) + 10 * patch.id
            context.canvas.markers("overlay").show(xy, ["red", "blue"], symbols, text=["1", "2"])
            context.canvas.lines("lines").show(xy, xy + 30, ["red", "green"])
            hand.settle()
        return context.viewer.screenshot(flash=False)

    def set_points(layer, data, colour, symbol, size, ring):
        layer.data = data
        if len(data):
            layer.border_color, layer.symbol = colour, symbol
            layer.size, layer.border_width = size, ring

    def move(_viewer, layer, scale, translate):
        layer.scale, layer.translate = scale, translate

    quick = picture()
    for name, unaided in {
        "set_points": set_points,
        "move": move,
        "set_visible": lambda _viewer, layer, visible: setattr(layer, "visible", visible),
        "redraw": lambda _viewer, layer: layer.refresh(),
        "one_camera_move": lambda _viewer: nullcontext(),
        "skip_view_updates": lambda _layer: None,
    }.items():
        monkeypatch.setattr(visuals, name, unaided)
    assert len(np.unique(quick.reshape(-1, 4), axis=0)) > 100
    assert np.abs(quick.astype(int) - picture()).max() <= 1


def test_density_mixes_the_colours_of_classes():
    points = new_points([(1, 1), (1, 1), (159, 79)], [1, 2, 2])
    rgba = density_map(points, np.array([(0, 0), (160, 80)]), {1: "#ff0000", 2: "#0000ff"})
    assert rgba.shape == (80, 160, 4)
    assert tuple(rgba[1, 1, :3]) == (127, 0, 127)
    assert rgba[1, 1, 3] > rgba[79, 159, 3] > 0
    assert np.count_nonzero(rgba[..., 3]) == 2
