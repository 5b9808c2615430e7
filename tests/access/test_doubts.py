"""Doubts, answers and focal planes under an annotator's own login."""

from napari_concord.model.planes import plane_of
from napari_concord.store.answers import answers_to
from napari_concord.store.channels import told_channels
from napari_concord.store.planes import record_planes
from tests.campaign.lab import mark, queue_of


def test_an_annotator_asks_and_only_they_get_the_answer(team):
    record_planes(team.store, {image.id: "max" for image in team.store.images()})
    alice = team.open("alice")
    editor = mark(alice, queue_of(alice, "alice").resume(), (3, 4))
    assert plane_of(alice.image_path(editor.patch.image)) == "max"
    assert told_channels(alice) == {}
    editor.set_unsure(editor.points["id"])
    editor.mark_unusable("Folded")
    editor.comment("Only on the left")

    revision, listed = alice.revision(), team.lead.doubts(raters="alice")
    assert listed[["unsure", "comment"]].to_numpy().tolist() == [
        [False, "Only on the left"],
        [True, ""],
    ]
    team.lead.answer_doubts(listed["id"][1], "Tumor.")
    [answer] = answers_to(alice, editor.reading.rater_id)
    assert (answer.cell, answer.text) == (editor.points["id"][0], "Tumor.")
    assert alice.revision() > revision
    assert not answers_to(team.open("bob"))
