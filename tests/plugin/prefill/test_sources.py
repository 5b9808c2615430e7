"""Proposals from a user's own layers and from an installed detector, and the warning."""

from importlib.metadata import EntryPoint, EntryPoints

import numpy as np
from PIL import Image

from napari_concord.api.study import around
from napari_concord.detector import prefill as core
from napari_concord.detector import protocol
from napari_concord.model.entities import Kind
from napari_concord.model.points import xy_of
from napari_concord.plugin.prefill.layer_dialog import LayerDialog, Placing
from napari_concord.store import create_study
from napari_concord.store.images import add_images


class Middle:
    name, classes, mpp = "middle-1", ("tumor", "lymphocyte", "other"), 0.5

    def find(self, rgb):
        return [(rgb.shape[1] / 2, rgb.shape[0] / 2)], [1], [0.5]


def choose(panel, beginning):
    menu = panel.options.menu()
    menu.aboutToShow.emit()
    next(each for each in menu.actions() if each.text().startswith(beginning)).trigger()


def test_layers_detectors_and_the_warning(detector, context, hand, panel_on, tmp_path, monkeypatch):
    study = create_study(tmp_path / "s.concord", preset="three")
    Image.new("RGB", (600, 400), (228, 180, 210)).save(tmp_path / "slide.png")
    add_images(study, [tmp_path / "slide.png"], mpp=0.5)
    around(study).add_patch("slide.png", 300, 100, 256, 200)
    panel, viewer = panel_on(study), context.viewer

    def proposed(placing):
        choose(panel, "A Points or Labels layer")
        (dialog,) = [d for d in context.window.findChildren(LayerDialog) if d.isVisible()]
        assert dialog.placing.currentData() == placing
        dialog.ok.click()
        hand.settle()
        return xy_of(panel.offered).tolist(), panel.offered["class_id"].tolist()

    choose(panel, "A Points or Labels layer")
    assert "No Points or Labels layer of your own" in context.banner.text()

    # An annotator's world is in µm from the patch's corner, y first.
    kinds = {"area": [5, 6], "kind": ["other", "tumor"]}
    viewer.add_points(
        [(10, 30), (20, 5)], name="Dots", scale=(2, 1), translate=(4, 8), features=kinds
    )
    assert proposed(Placing.SHOWN) == ([[376, 148], [326, 188]], [3, 1])
    assert study.rater("Dots").kind == Kind.MODEL
    assert context.workspace.editor.reading.assisted_by == study.rater("Dots").id

    labels = np.zeros((200, 256), np.uint16)
    labels[10:15, 100:111] = 7
    viewer.add_labels(labels, name="Bare")
    assert proposed(Placing.PATCH) == ([[405, 112]], [1])
    turned = viewer.add_labels(
        labels, name="Turned", rotate=90, scale=(0.5, 0.5), translate=(80, 9)
    )
    y_um, x_um = turned.data_to_world((12, 105))
    assert np.allclose(proposed(Placing.SHOWN)[0], [(300 + 2 * x_um, 100 + 2 * y_um)])
    assert not turned.visible

    installed = EntryPoints(
        [EntryPoint("middle", f"{__name__}:Middle", protocol.ENTRY_POINT_GROUP)]
    )
    monkeypatch.setattr(protocol, "entry_points", installed.select)
    choose(panel, "The detector middle")
    hand.settle()
    assert panel.count.text() == "1 cross from middle-1."

    monkeypatch.setattr(core.Prefiller, "_warning", lambda *_: core.warning("This is", "blur"))
    choose(panel, "The shipped model (breast H&&E)")
    hand.settle()
    assert panel.warning.text().endswith("learn from it. Once a field is right, press Shift+L.")
    assert panel.warning.isVisible()
