"""Files of format version 1, which every later release must open whole."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from napari_concord.campaign.merging import merge_results
from napari_concord.campaign.plan import Plan, campaign_of
from napari_concord.model.entities import Kind, State
from napari_concord.store import Study, history
from napari_concord.store.checking import check_study
from napari_concord.store.classes import examples
from tests.campaign.lab import Laptop, marks_of, patches_of, queue_of

RATER = "Zoë 李"


@pytest.fixture
def v1(tmp_path):
    """A copy, since opening a study may migrate it."""
    return shutil.copytree(Path(__file__).parent / "fixtures" / "v1", tmp_path / "v1")


@pytest.fixture
def study(v1):
    with Study(v1 / "study.concord") as study:
        yield study


def check_guideline(study):
    assert [each.name for each in study.classes()] == ["tumor", "lymphocyte", "other"]
    assert study.classes()[0].definition == "Large, irregular nuclei."
    assert [(each.class_id, each.caption) for each in examples(study)] == [
        (1, "A simulated nucleus")
    ]


def test_the_study(study):
    assert check_study(study) == []
    check_guideline(study)
    assert [patch.set for patch in study.patches()] == ["control", "control", "train", "train"]
    assert (study.anchor_name(), study.rater("model").kind) == ("anchor", Kind.MODEL)
    assert campaign_of(study.settings).plan == Plan(onboarding=2, seed=1)
    answers = study.readings(rater_id=study.rater("anchor").id)
    assert [marks_of(study, each.uuid) for each in answers] == [[(5, 6), (25, 25)]] * 2
    states = [each.state for each in queue_of(study, RATER).readings()]
    assert states == [State.OPEN, *[State.QUEUED] * 3]


def test_the_packet(study, v1, tmp_path):
    own = Laptop(tmp_path / "laptop", v1 / "packet.concord-packet")
    with own.study as opened:
        assert (own.rater.name, check_study(opened)) == (RATER, [])
        check_guideline(opened)
        [model] = [each for each in opened.raters() if each.kind == Kind.MODEL]
        for reading, patch in zip(own.readings(), patches_of(study, RATER), strict=True):
            slide = np.asarray(Image.open(study.image_path(patch.image)))
            sent = np.asarray(Image.open(opened.image_path(opened.patch(reading.patch_id).image)))
            assert np.array_equal(sent, slide[patch.y - 8 :, patch.x - 8 :][:48, :48])
            proposals = opened.reading(reading.patch_id, model.id)
            assert marks_of(opened, proposals.uuid) == [(5, 6), (20, 20)]
            assert history.points_of(opened, proposals)["score"].tolist() == [0.75, 0.75]
        uuid = own.mark(0, (9, 9)).reading.uuid
        merge_results(study, [own.save()])
    assert marks_of(study, uuid) == [(5, 6), (9, 9)]


def test_the_results(study, v1, concord):
    concord("campaign", "merge", study.location, v1 / "results.concord-results")
    first, second, flagged, left = queue_of(study, RATER).readings()
    assert (marks_of(study, first.uuid), first.active_s) == ([(5, 6), (25, 25)], 30)
    assert marks_of(study, second.uuid) == [(5.5, 6.25)]
    assert (flagged.note, left.state) == ("out of focus", State.QUEUED)
    assert check_study(study) == []
    # Three of the anchor's four cells were found, and none was invented: F1 = 6 / 7.
    raters = concord("score", study.location, "--json").json["raters"]
    assert {each["rater"]: each["mf1"] for each in raters}[RATER] == pytest.approx(6 / 7)
