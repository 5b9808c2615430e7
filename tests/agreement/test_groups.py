from dataclasses import replace

import numpy as np
import pytest

from napari_concord.agreement.groups import line_up, parse_group
from napari_concord.agreement.scoring import score
from napari_concord.model.errors import ConcordError

TWO = [(0, "t"), (50, "t")]


@pytest.fixture
def lineup(build):
    work = {"anchor": "z", "good": "fed", "poor": "hgi", "unscored": "j"}
    readings = build(
        *[("anchor", "control", TWO), ("good", "control", TWO), ("poor", "control", TWO[:1])],
        *[(rater, patch, TWO) for rater, patches in work.items() for patch in patches],
        ("net", "d", TWO, {"kind": "model"}),
    )
    patches = readings.patches.assign(set=["control"] + ["train"] * 8)
    readings = replace(
        readings, patches=patches, readings=readings.readings.assign(active_s=1800.0)
    )
    return line_up(readings, np.diff(readings.offsets), score(readings))


def test_patches_line_up_by_conformity_then_name_with_the_anchor_last(lineup):
    assert "".join(lineup.readings["patch"]) == "ghidefz"
    assert lineup.unscored == ["unscored"]


def test_a_cut_falls_at_the_floor_and_can_split_a_rater(lineup):
    found = [("".join(lineup.group(name)["patch"])) for name in ("p0-25", "p25-75", "p75-100")]
    assert found == ["g", "hide", "fz"]
    row = lineup.table(["p25-75"]).iloc[0]
    assert tuple(row) == ("p25-75", ("poor", "good"), 4, 8, 2.0, 2 / 3, 1.0)


@pytest.mark.parametrize("name", ["25-100", "p50-50", "p0-101", "p75-25", "best"])
def test_a_bad_group_name_is_explained(name):
    with pytest.raises(ConcordError, match="such as p25-100"):
        parse_group(name)
