"""Exporting a data set from the Study dock."""

import json


def test_a_data_set_is_written_as_the_dialog_shows(lead, study, tmp_path):
    lead.open(study)
    lead.context.workspace.set_masked(True)
    page = lead.tab("Files")
    lead.press(page.export)
    dialog = lead.dialog
    assert not dialog.masks.isVisible()
    lead.pick(dialog.what, "A data set to train on")
    assert not any(each.isVisible() for each in (dialog.format, dialog.tile, dialog.radius))
    lead.pick(dialog.labels, "The consensus")
    lead.pick(dialog.pictures, "Tiles of one size")
    lead.type(dialog.tile, 128)
    lead.pick(dialog.masks, "A disk on each cell")
    lead.type(dialog.mpp, "99")
    lead.will_choose(tmp_path / "cells")
    lead.press(dialog.ok)
    assert "from 0.05 to 10 µm" in dialog.bar.text
    lead.type(dialog.mpp, "1,5")
    dialog.controls.setChecked(True)
    lead.press(dialog.ok)
    manifest = json.loads((tmp_path / "cells" / "manifest.json").read_bytes())
    asked = {"labels": "consensus", "tile_px": 128, "mpp": 1.5, "masks": "disks"}
    asked |= {"disk_radius_um": 3, "with_controls": True, "with_names": False, "mask_raters": True}
    assert {key: manifest[key] for key in asked} == asked
    assert "The labels are the consensus" in lead.told
