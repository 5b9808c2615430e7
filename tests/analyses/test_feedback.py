"""One annotator's sheet, on the simulated sample."""

import base64
import io
import re

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from napari_concord import reporting, write_report
from napari_concord.analyses.documents.feedback import feedback_sheet
from napari_concord.api.report import prepared
from napari_concord.api.study import around
from napari_concord.model.errors import ConcordError
from napari_concord.model.progress import no_progress
from napari_concord.simulate.sample import copy_sample
from napari_concord.store import Study
from tests.analyses.reading import cards


@pytest.fixture
def study(tmp_path):
    with Study(copy_sample(tmp_path / "sample")) as study:
        yield study


def exposed(study):
    return {patch.name for patch in study.patches() if patch.exposed}


@pytest.mark.parametrize("anchor", ["sim_expert", "consensus"])
def test_a_sheet_names_no_colleague_and_exposes_what_it_shows(concord, study, tmp_path, anchor):
    flags = ("--rater", "sim_overcalls_tumor", "--anchor", anchor, "-o", tmp_path / "f.html")
    outcome = concord("report", study.location, *flags)
    html = (tmp_path / "f.html").read_text("utf-8")
    tables = [base64.b64decode(own).decode() for own in re.findall(r'csv;base64,(.*?)"', html)]
    assert set(re.findall(r"sim_\w+", " ".join([html, *tables]))) == {"sim_overcalls_tumor"}
    assert not any(patch.name in html for patch in study.patches())
    assert "Most often: lymphocyte taken for tumor" in html
    assert "<img" in html
    (warning,) = [line for line in outcome.err.splitlines() if "reveals" in line]
    assert set(re.findall("'(.*?)'", warning)) == exposed(study) != set()


def test_a_whole_teams_sheets_cost_few_blind_controls(study, tmp_path):
    for rater in study.raters():
        if rater.name != study.anchor_name():
            write_report(around(study), tmp_path / "f.html", rater=rater.name)
    assert 1 <= len(exposed(study)) <= 3


def test_a_sheet_that_cannot_be_written_exposes_nothing(study, tmp_path):
    (tmp_path / "f.html").mkdir()
    with pytest.raises(ConcordError, match="Cannot write"):
        write_report(around(study), tmp_path / "f.html", rater="sim_hasty")
    assert not exposed(study)


def test_missing_images_give_a_sheet_without_pictures(study, tmp_path):
    (study.root / "images").rename(study.root / "moved")
    notices = []
    with reporting(notify=notices.append):
        write_report(around(study), tmp_path / "f.html", rater="sim_hasty")
    assert "<img" not in (tmp_path / "f.html").read_text("utf-8")
    assert "reveals no control patch" in notices[-1]
    assert not exposed(study)


def test_pictures_show_the_error_and_not_where_most_side_with_the_rater(tmp_path):
    pixels = np.full((100, 400, 3), 255, np.uint8)
    pixels[45:56, 95:106], pixels[45:56, 295:306] = (255, 0, 0), (0, 0, 255)
    Image.fromarray(pixels).save(tmp_path / "p.png")
    marks = {"a": (100, 200, 300), "b": (100, 200), "c": (100, 200), "me": (200,)}
    table = pd.DataFrame([(r, x) for r, own in marks.items() for x in own], columns=["rater", "x"])
    table = table.assign(image="p.png", y=50, **{"class": "t"})
    options = {"anchor": "a", "mpp": 1, "images": tmp_path}
    page, shown = feedback_sheet(prepared(table, no_progress, **options), "ME", ())
    (card,) = cards(page, "Your typical errors")
    assert (shown, card.heading) == (["p.png"], "You: no mark")
    picture = Image.open(io.BytesIO(card.jpeg))
    assert picture.getpixel((160, 160)) == pytest.approx((255, 0, 0), abs=10)
