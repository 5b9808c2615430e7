"""A table with headers of its own, mapped in the import dialog."""

import numpy as np
from PIL import Image

from napari_concord.store import create_study
from napari_concord.store.images import add_images


def test_rows_and_columns_are_asked_for_shown_on_the_tissue_and_remembered(lead, tmp_path):
    pixels = np.full((250, 250, 3), 200, np.uint8)
    pixels[38:43, 118:123] = (90, 0, 120)
    Image.fromarray(pixels).save(tmp_path / "a.png")
    for name in ("r1", "r2"):
        content = f"Observer;Slide;row;col;Cell type\n{name};a.png;40;120;tumor"
        (tmp_path / f"{name}.csv").write_text(content)
    study = create_study(tmp_path / "s.concord", ["tumor"])
    add_images(study, [tmp_path / "a.png"], mpp=0.5)
    lead.open(study)
    files = lead.tab("Files")

    lead.drop(files, tmp_path / "r1.csv")
    dialog, roles = lead.dialog, lead.dialog.columns.roles
    assert dialog.columns.isVisible()
    assert dialog.columns.rows.frame.to_numpy().tolist() == [["r1", "a.png", "40", "120", "tumor"]]
    proposed = [box.currentData() for box in roles.values()]
    assert proposed == [None, None, "Cell type", "Observer", "Slide"]
    assert "Choose the columns of x" in dialog.bar.text
    assert not dialog.ok.isEnabled()
    lead.pick(roles["x"], "col")
    lead.pick(roles["y"], "row")
    shown = dialog.tissue.picture.pixmap().toImage()
    assert shown.pixelColor(120, 40).getRgb()[:3] == (90, 0, 120)
    assert shown.pixelColor(126, 40).blue() < 60  # the ring around the cell
    assert "Would import 1 reading" in dialog.bar.text
    lead.press(dialog.ok)

    lead.drop(files, tmp_path / "r2.csv")
    assert lead.dialog.columns.roles["x"].currentData() == "col"
    lead.press(lead.dialog.ok)
    points = lead.context.workspace.actions.points()
    assert points[["rater", "x", "y"]].to_numpy().tolist() == [["r1", 120, 40], ["r2", 120, 40]]

    (tmp_path / "gt.csv").write_text(content.replace("r2", "ground truth"))
    lead.drop(files, tmp_path / "gt.csv")
    assert "Is 'ground truth' a person?" in lead.dialog.bar.text
    assert not lead.dialog.ok.isEnabled()
    lead.pick(lead.dialog.kinds.choices["ground truth"], "A reference, with none")
    lead.press(lead.dialog.ok)
    assert study.rater("ground truth").kind == "reference"
