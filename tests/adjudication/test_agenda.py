import base64
import io
import re

import pandas as pd
import pytest
from PIL import Image

from napari_concord.adjudication.agenda import (
    Topic,
    case_at,
    expose,
    gather_agenda,
    keep_agenda,
    last_agenda,
)
from napari_concord.adjudication.masking import masked
from napari_concord.adjudication.session import Adjudication
from napari_concord.api.minutes import write_minutes
from napari_concord.campaign.plan import Plan
from napari_concord.campaign.planning import plan_campaign
from napari_concord.campaign.queue import RaterQueue
from napari_concord.model.entities import PatchSet
from napari_concord.model.errors import Cancelled, ConcordError
from napari_concord.store import create_study
from napari_concord.store.patches import update_patches
from tests.adjudication.panel import MAJORITY, MINORITY, PEOPLE, STRAY, TIE, TUMOR


def on_first_patch(study, **topic):
    items = gather_agenda(study, Topic(**topic)).items
    return [(item.x, item.y) for item in items if item.patch_id == study.patch("a.png").id]


def exposed(study):
    return [patch.name for patch in study.patches() if patch.exposed]


@pytest.mark.parametrize(
    ("topic", "cells"),
    [
        ({}, [TIE, MAJORITY, MINORITY]),
        ({"most_agreeing": 0.5}, [TIE]),
        ({"most_agreeing": 1}, [TIE, MAJORITY, MINORITY, STRAY]),
        ({"answers": ["Lymphocyte", "tumor"]}, [TIE, MAJORITY]),
        ({"answers": ["tumor", "not marked"], "most_agreeing": 0.8}, [STRAY]),
        ({"answers": ["other"]}, [MINORITY]),
        ({"answers": ["other", "tumor"]}, []),
        ({"with_blind": False}, []),
    ],
)
def test_the_agenda_is_filtered_by_class_pair_and_vote_split(study, topic, cells):
    assert on_first_patch(study, **topic) == cells


def test_a_short_agenda_takes_the_closest_votes_of_all_patches(study):
    revision = study.revision()
    agenda = gather_agenda(study, Topic(most_cells=2))
    assert [(item.patch_id, item.x) for item in agenda.items] == [(1, TIE[0]), (2, TIE[0])]
    assert agenda.matching == 6
    assert study.revision() == revision
    keep_agenda(study, agenda)
    assert last_agenda(study) == agenda


def test_cells_decided_one_by_one_stay_off_the_next_agenda(study, settled):
    assert on_first_patch(study) == [MAJORITY]
    assert on_first_patch(study, with_decided=True) == [TIE, MAJORITY, MINORITY]


@pytest.mark.parametrize(
    "topic",
    [
        {"answers": ["tumour"]},
        {"answers": ["tumor"] * 2},
        {"most_agreeing": 0},
        {"most_cells": 501},
    ],
)
def test_a_bad_topic_is_refused(study, topic):
    with pytest.raises(ConcordError):
        gather_agenda(study, Topic(**topic))


def test_an_empty_study_has_an_empty_agenda(tmp_path, concord):
    with create_study(tmp_path / "empty.concord") as study:
        agenda = gather_agenda(study)
        with pytest.raises(ConcordError, match="empty"):
            write_minutes(study, agenda, tmp_path / "m.html")
    assert "nothing to adjudicate" in concord("adjudication", study.location).out


@pytest.mark.parametrize("campaign", [False, True])
def test_an_exposed_control_is_not_served_again(study, campaign):
    update_patches(study, [study.patch("c.png").id], set=PatchSet.TRAIN)
    newcomer = study.ensure_rater("newcomer")
    if campaign:
        plan_campaign(study, Plan(onboarding=2, seed=0), ["newcomer"], anchor="r_a")
    queue = RaterQueue(study, newcomer)
    assert sorted(each.patch_id for each in queue.readings()) == [1, 2, 3]
    assert [patch.name for patch in expose(study, [1, 3])] == ["a.png"]
    assert exposed(study) == ["a.png", "c.png"]
    assert sorted(each.patch_id for each in queue.readings()) == [2, 3]
    assert queue.resume().patch_id != 1


def test_the_minutes_hold_pictures_decisions_and_no_masked_name(study, tmp_path, concord):
    agenda = gather_agenda(study, Topic(most_agreeing=0.5))
    study.actor = "r_b"
    work = Adjudication(study, "a.png", in_meeting=True)
    case = case_at(work, agenda.items[0])
    work.set_class(case, TUMOR)
    work.comment(case, "R_a saw <i>nucleoli</i>")
    aliases = {name: f"Rater {number}" for number, name in enumerate(PEOPLE, 1)}
    (notice,) = write_minutes(study, agenda, tmp_path / "m.html", aliases)
    assert "2 control patches" in notice
    assert exposed(study) == ["a.png", "b.png"]

    html = (tmp_path / "m.html").read_text()
    pictures = re.findall(r'image/jpeg;base64,([^"]+)', html)
    assert [Image.open(io.BytesIO(base64.b64decode(p))).format for p in pictures] == ["JPEG"] * 2
    table = pd.read_csv(io.BytesIO(base64.b64decode(re.search('csv;base64,([^"]+)', html)[1])))
    assert table["decision"].tolist() == ["tumor", "not decided"]
    assert table.loc[0, ["by", "comments"]].tolist() == ["Rater 2", "Rater 1 saw <i>nucleoli</i>"]
    text = re.sub('base64,[^"]+', "", html)
    assert "tumor (2): Rater 1, Rater 2" in text
    assert not re.search(r"(?i)\b(r_a|r_b|r_c|Zoë)\b|<i>", text)

    keep_agenda(study, agenda)
    (tmp_path / "b.png").unlink()
    assert "b.png" in concord("adjudication", study.location, "--minutes", tmp_path / "m.html").err
    assert "r_c &lt;b&gt;x&lt;/b&gt;" in (tmp_path / "m.html").read_text()


def test_minutes_that_are_not_written_expose_nothing(study, tmp_path):
    def cancel(done, total):
        raise Cancelled

    agenda = gather_agenda(study)
    with pytest.raises(Cancelled):
        write_minutes(study, agenda, tmp_path / "m.html", progress=cancel)
    (tmp_path / "taken.html").mkdir()
    with pytest.raises(ConcordError, match="Cannot write"):
        write_minutes(study, agenda, tmp_path / "taken.html")
    assert not exposed(study)


def test_only_whole_names_are_masked():
    aliases = {"r_a": "Rater 1", "r_a x2": "Rater 2", "r(1)": "Rater 3", "net": "net"}
    assert (
        masked("R_a X2, R_A's plan, r(1), net", aliases) == "Rater 2, Rater 1's plan, Rater 3, net"
    )
