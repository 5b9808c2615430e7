"""The lead's regions and indices reach annotators in packets."""

import json

import pytest
import shapely

from napari_concord.api.study import around
from napari_concord.campaign.opened_packet import open_packet
from napari_concord.campaign.packets import write_packets
from napari_concord.campaign.status import campaign_status
from napari_concord.model.errors import ConcordError
from napari_concord.model.indices import parse_index
from napari_concord.model.reporting import reporting
from napari_concord.store.classes import update_class
from napari_concord.store.indices import indices_of, set_indices
from napari_concord.store.regions import counted_area
from tests.campaign.lab import members, on_sqlite, patches_of, repack

pytestmark = on_sqlite


def draw(study, patch, *box, **options):
    """Positions count from the patch's corner."""
    shape = shapely.affinity.translate(shapely.box(*box), patch.x, patch.y)
    around(study).add_regions(patch.name, [shape], **options)


def counted(own, position, *xy):
    patch = own.study.patch(own.readings()[position].patch_id)
    return (
        counted_area(own.study, patch).holds([(patch.x + x, patch.y + y) for x, y in xy]).tolist()
    )


def test_regions_and_indices_travel_and_the_newest_packet_rules(planned, laptop, tmp_path):
    first, second, third, fourth = patches_of(planned, "r_b")[:4]
    draw(planned, first, -500, -500, 20, 20, name="Mrs Patient")
    draw(planned, first, 5, 5, 10, 10, leave_out=True)
    draw(planned, second, -9, -9, 99, 99, leave_out=True)
    update_class(planned, 3, merged_into=1)
    names = [each.name for each in planned.classes()]
    set_indices(planned, [parse_index("Share", "lymphocyte / (lymphocyte + tumor)", names, "20%")])
    planned.configure(target_cells=500)
    older = write_packets(planned, tmp_path / "out", ["r_b"], patches=3).files["r_b"]
    told = b"".join(part for name, part in members(older).items() if name.endswith(".json"))
    assert b"Patient" not in told
    assert b"-500" not in told
    own = laptop(older)
    assert counted(own, 0, (0, 0), (20, 20), (20.1, 20), (7, 7), (5, 7)) == [1, 1, 0, 0, 1]
    assert (counted(own, 1, (3, 3)), counted(own, 2, (3, 3))) == ([False], [True])
    (index,) = indices_of(own.study.settings, own.study.classes())
    assert (index.formula, index.cut_off) == ("lymphocyte / (lymphocyte + tumor + other)", 0.2)
    assert own.study.settings.target_cells == 500
    with pytest.raises(ConcordError, match="set by the study's lead"):
        around(own.study).remove_regions(own.readings()[0].uuid)

    around(planned).remove_regions(first.name)
    for patch in (third, fourth):
        draw(planned, patch, 10, 10, 20, 20)
    own.open(write_packets(planned, tmp_path / "out", ["r_b"], only_new=True).files["r_b"])
    own.open(older)
    assert [counted(own, position, (7, 7))[0] for position in range(4)] == [1, 0, 0, 0]


def test_a_spoilt_area_or_index_is_refused(planned, tmp_path):
    draw(planned, patches_of(planned, "r_b")[0], 0, 0, 20, 20)
    parts = members(write_packets(planned, tmp_path / "out", ["r_b"], patches=1).files["r_b"])
    (name,) = [each for each in parts if each.startswith("areas/")]
    square = [(0, 0), (9, 0), (9, 9), (0, 9)]
    index = {"name": "x", "formula": "__import__('os')", "cut_off": None}
    for member, content, message in [
        (name, {"polygons": [[[(0, 0), (9, 9), (9, 0), (0, 9)]]]}, "not hold an area"),
        (name, {"polygons": [[square], [square]]}, "not hold an area"),
        (name, {"polygons": [[[(0, 0), (99, 0), (9, 9)]]]}, "not hold an area"),
        (name, {"polygons": [[[]]]}, "not hold an area"),
        (name, {"polygons": [[[(0, 0), (float("nan"), 0), (9, 9)]]]}, "polygons"),
        (name, {"polygons": [[square * 50_001]]}, "200,000 corners"),
        ("manifest.json", json.loads(parts["manifest.json"]) | {"indices": [index]}, "'x'"),
    ]:
        spoilt = parts | {member: json.dumps(content).encode()}
        path = repack(tmp_path / "bad.concord-packet", spoilt, seal=True)
        with pytest.raises(ConcordError, match=f"incomplete or altered.*{message}"):
            open_packet(path, folder=tmp_path / "home")
    assert not list((tmp_path / "home").iterdir())


def test_the_lead_is_warned_while_regions_give_the_controls_away(planned, tmp_path):
    def warned(notices):
        return any("Regions limit" in each for each in notices)

    control, other = planned.patch("control-0"), planned.patch("train-0")
    draw(planned, control, -9, -9, 99, 99)
    assert not warned(campaign_status(planned).notices)  # nothing is left out
    with reporting(notify=(notices := []).append):
        draw(planned, control, 5, 5, 10, 10, leave_out=True)
    assert notices[0].startswith("Regions limit 1 of 6 controls and 0 of 20 other patches")
    assert warned(campaign_status(planned).notices)
    assert warned(write_packets(planned, tmp_path / "out", ["r_b"], patches=1).notices)
    for patch in (other, planned.patch("train-1")):
        draw(planned, patch, 0, 0, 9, 9)
    assert not warned(campaign_status(planned).notices)
