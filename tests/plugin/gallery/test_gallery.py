"""Galleries, through real mouse and key events."""

import numpy as np
from PIL import Image
from qtpy.QtCore import Qt

from napari_concord.model.entities import Image as StudyImage
from napari_concord.model.points import Origin, new_points
from napari_concord.plugin import launch
from napari_concord.plugin.gallery.dock import GalleryDock
from napari_concord.store import Study, create_study, history
from napari_concord.store.editor import Editor
from napari_concord.store.images import insert_images
from napari_concord.store.patches import NewPatch, add_patches
from tests.adjudication.panel import LYMPHOCYTE, MAJORITY, TIE, TUMOR, make_study, reference
from tests.plugin.adjudication.window import pick

CELLS = [(40 + 30 * column, 40 + 30 * line) for line in range(3) for column in range(6)]
PALE, CORNER = CELLS[8], (21, 21)
SHIFT, CONTROL = Qt.KeyboardModifier.ShiftModifier, Qt.KeyboardModifier.ControlModifier


def own_study(folder):
    """One patch of a slide: dark cells, a pale one, and one whose picture leaves the margin."""
    pixels = np.random.default_rng(0).integers(200, 215, (300, 300, 3), np.uint8)
    for x, y in [*CELLS, CORNER]:
        pixels[y - 5 : y + 6, x - 5 : x + 6] -= 20 if (x, y) == PALE else 150
    Image.fromarray(pixels).save(folder / "secret.png")
    study = create_study(folder / "own.concord", preset="three")
    study.configure(margin_um=2)
    insert_images(study, [StudyImage(0, "secret.png", "secret.png", 300, 300, 0.5, 0.5)])
    (patch,) = add_patches(study, [NewPatch(study.images()[0], (20, 20, 220, 220))])
    theirs = study.reading(patch.id, study.ensure_rater("colleague").id)
    history.store(study, [history.replacement(theirs, new_points([(200, 200)], TUMOR), "")])
    Editor(study, study.reading(patch.id, study.ensure_rater("me").id)).add([*CELLS, CORNER], TUMOR)
    return study


def test_a_lead_settles_confusions_and_an_annotator_corrects_her_own(context, hand, tmp_path):
    study = make_study(tmp_path / "team.concord", tmp_path)
    launch.show_study(context, study, anchor=study.rater("r_a"))
    hand.settle()
    review = launch.find_dock(context, "Review").widget()
    people, bar, table = (
        study.readings(),
        review.scores.views.tabBar(),
        review.scores.confusion.table,
    )
    hand.press(bar, bar.tabRect(1).center())
    hand.settle()
    count = table.model().index(0, 2)  # tumor, taken for lymphocyte
    hand.press(table.viewport(), table.visualRect(count).center())
    hand.settle()
    gallery = GalleryDock.of(context)
    grid = gallery.grid

    def shown():
        return [grid.tile_at(at) for at in range(len(grid.rows))]

    def centre():
        return tuple(context.canvas.view.box().mean(axis=0).round())

    assert count.data() == "4"
    assert [(t.patch.name, t.xy, t.caption) for t in shown()] == [
        (name, TIE, "2 of 4") for name in ("a.png", "b.png")
    ]
    assert hand.canvas.width() >= 0.6 * context.window.width()
    pick(hand, grid, 1)
    assert (context.workspace.patch.name, centre()) == ("b.png", TIE)
    pick(hand, grid, 0, SHIFT)
    for key in ("X", "Ctrl+Z", "Ctrl+A", "2"):  # none waits for the last
        hand.key(key)
    hand.settle()
    assert reference(study, "a.png") == reference(study, "b.png") == {TIE: LYMPHOCYTE}
    assert [tile.caption for tile in shown()] == ["✓ lymphocyte"] * 2
    hand.key("Ctrl+Z")
    hand.settle()
    assert reference(study, "a.png") == reference(study, "b.png") == {}
    assert [each for each in study.readings() if each.based_on is None] == people
    review.report.view.pair_chosen.emit("lymphocyte", "tumor")
    hand.settle()
    assert {tile.xy for tile in shown()} == {MAJORITY}

    study = own_study(tmp_path)
    launch.show_study(context, study, study.rater("me"))
    hand.settle()
    assert (gallery.isVisible(), shown()) == (False, [])
    hand.key("Shift+G")
    hand.settle()

    def stored():
        with Study(study.location) as other:
            points = history.points_of(other, other.readings(rater_id=other.rater("me").id)[0])
        return {(x, y): class_id for x, y, class_id in points[["x", "y", "class_id"]].tolist()}

    before, first = stored(), [tile.xy for tile in shown()]
    assert (first[0], set(first)) == (PALE, {*CELLS, CORNER})
    assert not [tile for tile in shown() if "secret" in tile.tip or "colleague" in tile.tip]
    picture = grid.thumbnails.get(grid.tile_at(first.index(CORNER)))
    assert picture.pixelColor(42, 42).lightness() < 80
    assert picture.pixelColor(42, 19).lightness() == 255  # 8 µm beyond the patch

    pick(hand, grid, 0)
    assert centre() == PALE
    pick(hand, grid, 2, SHIFT)
    pick(hand, grid, 5, CONTROL)
    hand.key("2")
    assert stored() == before | {first[at]: LYMPHOCYTE for at in (0, 1, 2, 5)}
    assert [gallery.tabs.tabText(at) for at in (0, 1)] == ["tumor: 15", "lymphocyte: 4"]
    pick(hand, grid, 0)
    hand.key("Shift+Right")
    hand.key("X")
    assert before.keys() - stored().keys() == {first[3], first[4]}
    hand.key("Ctrl+Z")
    hand.key("Ctrl+Z")
    assert (stored(), [tile.xy for tile in shown()]) == (before, first)

    pick(hand, grid, 0)
    hand.click((PALE[0] + 15, PALE[1] + 15))  # the tissue takes the click, and the keys after it
    hand.key("3")
    assert (len(stored()), set(stored().values())) == (len(before) + 1, {TUMOR})

    editor = context.workspace.editor
    proposals = new_points([(60, 200), (90, 200)], TUMOR, Origin.ACCEPTED, score=[0.9, 0.4])
    editor.accept(proposals, study.ensure_rater("model", "model").id)
    editor.set_unsure(editor.points["id"][:1])
    hand.press(gallery.leave)
    hand.key("Shift+G")
    assert [tile.caption for tile in shown()[:4]] == [
        "? tumor",
        "0.40 tumor",
        "0.90 tumor",
        "tumor",
    ]
