"""A click: with the Review dock live against napari's own, and among a million points."""

from pathlib import Path

import numpy as np

from benchmarks.window_parts import (
    ANCHOR,
    RATER,
    bare_twin,
    click_ms,
    compare,
    crowd_study,
    free_positions,
    slide_study,
    taken_ms,
    workplace,
)
from napari_concord.model.entities import State
from napari_concord.model.points import new_points
from napari_concord.plugin import launch
from napari_concord.store import history
from tests.plugin.hand import Hand

ROUNDS = 25
SLIDE_PX = 60_000


def with_review(hand: Hand, folder: Path) -> None:
    context = hand.context
    launch.open_window(crowd_study(folder / "crowd.concord", 120), None, ANCHOR, context.viewer)
    hand.settle()
    launch.find_dock(context, "Annotate").widget().edit_as(context.workspace.study.rater(RATER))
    panel = launch.find_dock(context, "Review").widget().scores
    panel.choose_rater(RATER)
    hand.settle()
    ours, bare, positions = [], [], free_positions(hand)
    with bare_twin(hand) as twin:
        layer = twin.layers[f"{RATER} · {context.workspace.classes[0].name}"]
        for _ in range(ROUNDS):
            xy, before = next(positions), panel.raters.frame
            ours.append(click_ms(hand, xy))
            assert not panel.raters.frame.equals(before), "the table did not follow the click"
            bare.append(taken_ms(hand, lambda xy=xy: layer.add(xy[::-1])))
    layers = len(context.viewer.layers)
    label = f"A click, saved and rescored for 120 raters / Points.add, {layers} layers"
    compare(label, ours, bare, at_most=2)


def among(hand: Hand, folder: Path, count: int) -> list[float]:
    """Clicks on a slide with that many points, zoomed in so far that cells can be told apart."""
    with slide_study(folder / f"{count}.concord", SLIDE_PX) as study:
        rng, class_ids = np.random.default_rng(0), [each.id for each in study.classes()]
        points = new_points(rng.uniform(0, SLIDE_PX - 1, (count, 2)), rng.choice(class_ids, count))
        reading = study.reading(study.patches()[0].id, study.ensure_rater(RATER).id)
        history.store(study, [history.replacement(reading, points, RATER, State.OPEN)])
    launch.open_window(study.location, RATER, viewer=hand.context.viewer)
    hand.settle()
    hand.context.canvas.view.centre_on((SLIDE_PX / 2, SLIDE_PX / 2), width_um=250)
    hand.settle()
    positions = free_positions(hand)
    return [click_ms(hand, next(positions)) for _ in range(ROUNDS)]


def main() -> None:
    with workplace() as (hand, folder):
        few, many = (among(hand, folder, count) for count in (1000, 1_000_000))
        compare("A click among a million points / among a thousand", many, few, at_most=2)
        with_review(hand, folder)


if __name__ == "__main__":
    main()
