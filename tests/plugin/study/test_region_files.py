from tests.api.test_region_files import geojson, ring


def test_regions_come_in_and_go_out_by_the_files_tab(lead, study, tmp_path):
    lead.open(study)
    tab, actions = lead.tab("Files"), lead.context.workspace.actions
    tumour = "Tumor", "Polygon", [ring(0, 0, 150, 150)]
    lead.will_choose(geojson(tmp_path / "from qupath.geojson", tumour))
    lead.menu(tab.regions, "Import regions…")
    lead.press(lead.dialog.ok)
    assert "Choose it under “Image”" in lead.dialog.bar.text
    lead.pick(lead.dialog.image, "a.png")
    lead.press(lead.dialog.ok)
    assert lead.told.startswith("Changed the regions of 1 patch.")
    assert actions.regions()[["patch", "name"]].to_numpy().tolist() == [["a.png", "Tumor"]]
    lead.will_choose(tmp_path / "back.xml")
    lead.menu(tab.regions, "Export regions…")
    lead.pick(lead.dialog.format, "ASAP XML")
    lead.press(lead.dialog.ok)
    assert 'Name="Tumor" Type="Polygon"' in (tmp_path / "back.xml").read_text()
