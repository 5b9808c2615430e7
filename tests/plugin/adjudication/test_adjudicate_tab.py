import numpy as np

from napari_concord.adjudication.log import decision_log
from napari_concord.plugin.adjudication.panel import AdjudicatePanel
from napari_concord.plugin.gallery.dock import GalleryDock
from napari_concord.plugin.launch import show_study
from napari_concord.plugin.live_scores import LiveScores
from napari_concord.store import Study
from napari_concord.store.classes import examples
from tests.adjudication.panel import (
    AGREED,
    LYMPHOCYTE,
    MAJORITY,
    MINORITY,
    MISSED,
    OTHER,
    STRAY,
    TIE,
    TUMOR,
    read,
    reference,
)
from tests.plugin.adjudication.window import answering, open_tab, pick, type_in

CLOSE = "In the reference as lymphocyte, by a single vote."


def test_a_lead_adjudicates_with_keys_and_mouse_and_resumes_later(context, hand, tmp_path):
    study, panel = open_tab(context, hand, tmp_path, AdjudicatePanel)
    people = study.readings()

    def centred():
        assert np.allclose(
            context.canvas.view.box().mean(axis=0), panel.adjudicator.case.xy, atol=0.5
        )
        return panel.adjudicator.case.xy

    assert panel.verticalScrollBar().maximum() == panel.horizontalScrollBar().maximum() == 0
    assert panel.quorum.text() == "Accept 2 at quorum (Q)"
    hand.key("Q")
    assert reference(study) == {AGREED: TUMOR, MAJORITY: LYMPHOCYTE}
    assert centred() == TIE
    assert panel.close_votes.text() == "See 1 close vote (V)"
    hand.key("V")
    assert (centred(), panel.controls.state.text()) == (MAJORITY, CLOSE)
    hand.key("A")
    assert context.banner.text() == "Accepted as lymphocyte. Its votes: lymphocyte 3, tumor 2."
    assert (centred(), panel.close_votes.isEnabled()) == (TIE, False)
    assert [(bar.answer, bar.names) for bar in panel.controls.votes.bars] == [
        ("tumor", ["r_a", "r_b"]),
        ("lymphocyte", ["=1+1", "r_c <b>x</b>"]),
        ("not marked", ["Zoë 李"]),
    ]
    hand.key("A")
    assert "tied" in context.banner.text()
    hand.key("S")
    assert centred() == MINORITY

    hand.key("C")
    type_in(hand, "a sax 2")  # all of them keys that decide
    hand.key("Return")
    assert panel.adjudicator.case.remarks == ["a sax 2"]
    hand.key("A")
    assert centred() == STRAY
    hand.key("X")
    hand.key("Ctrl+Z")
    assert centred() == STRAY
    hand.key("Return")
    assert centred() == TIE
    assert not panel.adjudicator.adjudication.finished

    hand.key("C")
    type_in(hand, "unsent")
    show_study(context, study := Study(study.location, actor="second lead"))
    hand.settle()
    assert centred() == STRAY
    hand.key("N")
    assert (centred(), "again to go back to the 2 cells" in context.banner.text()) == (STRAY, True)
    hand.key("B")
    hand.key("B")
    assert (centred(), panel.adjudicator.case.remarks) == (TIE, ["unsent"])
    hand.press(panel.controls.class_buttons[LYMPHOCYTE])
    hand.key("W")
    hand.click(MISSED)
    hand.key("3")
    hand.key("G")
    assert [each.class_id for each in examples(study)] == [OTHER]
    hand.right_click(MAJORITY)
    with answering("Finish") as asked:
        hand.key("Return")
    assert "reject 1 short of the quorum" in asked[0]
    hand.settle()

    cells = reference(study)
    (added,) = cells.keys() - {AGREED, TIE, MINORITY}
    assert np.allclose(added, MISSED, atol=1)
    assert cells == {AGREED: TUMOR, TIE: LYMPHOCYTE, MINORITY: OTHER, added: OTHER}
    assert [each for each in study.readings() if each.based_on is None] == people
    assert decision_log(study)["by"].unique().tolist() == ["lead", "second lead"]
    assert context.workspace.patch.name == "b.png"
    assert panel.patches.frame["Status"].tolist() == ["adjudicated", "to do"]
    assert "adjudicated" in LiveScores.of(context).board.scores.rater_names
    assert not any(patch.exposed for patch in study.patches())

    read(study, "late", "a.png", {AGREED: TUMOR})
    hand.settle()
    hand.key("Shift+P")
    context.workspace.refresh(readings=True)
    hand.settle()
    assert panel.patches.frame["Status"].tolist() == ["⚑ new readings", "to do"]
    assert panel.notice.isVisible()
    assert "'late'" in panel.notice.text()
    hand.key("Return")
    hand.settle()
    assert panel.patches.frame["Status"].tolist() == ["adjudicated", "to do"]

    hand.key("Shift+G")
    hand.settle()
    grid = GalleryDock.of(context).grid
    assert [grid.tile_at(at).xy for at in grid.in_view()] == [TIE, MINORITY, STRAY]
    pick(hand, grid, 0)
    assert centred() == TIE
    hand.key("1")
    hand.key("Ctrl+A")
    hand.key("X")
    assert reference(study, "b.png") == {TIE: TUMOR}
    assert context.banner.text() == "Rejected 2 cells."
    with answering("Finish all") as asked:
        hand.press(panel.finish_all.button)
        hand.settle()
    assert asked == [
        "This will finish 1 patch by majority. That includes 1 cell won by a single vote."
    ]
    assert reference(study, "b.png") == {AGREED: TUMOR, MAJORITY: LYMPHOCYTE, TIE: TUMOR}
    assert panel.patches.frame["Status"].tolist() == ["adjudicated"] * 2
