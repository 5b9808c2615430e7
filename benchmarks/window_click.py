"""A click against napari's own: with Review live, and with live counts in a detailed region.

Also among a million points.
"""

from pathlib import Path

import numpy as np
from shapely import Point

from benchmarks.window_parts import (
    ANCHOR,
    PATCH_PX,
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
from napari_concord.api.study import around
from napari_concord.model.entities import State
from napari_concord.model.points import new_points
from napari_concord.plugin import launch
from napari_concord.store import history
from tests.plugin.hand import Hand

ROUNDS = 25
SLIDE_PX = 60_000
VERTICES = 10_000


def with_review(hand: Hand, folder: Path) -> None:
    context = hand.context
    launch.open_window(crowd_study(folder / "crowd.concord", 120), None, ANCHOR, context.viewer)
    hand.settle()
    launch.find_dock(context, "Annotate").widget().edit_as(context.workspace.study.rater(RATER))
    launch.annotate_beside_review(context)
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


def in_region(hand: Hand, folder: Path) -> None:
    """Clicks that fall inside a ragged region, and outside it, where they are crossed out."""
    with slide_study(folder / "region.concord", PATCH_PX) as study:
        actions, patch, rng = around(study), study.patches()[0], np.random.default_rng(0)
        angles = np.linspace(0, 2 * np.pi, VERTICES, endpoint=False)
        radii = PATCH_PX * (0.36 + 0.04 * np.sin(40 * angles)) + rng.uniform(-2, 2, VERTICES)
        outline = PATCH_PX / 2 + radii[:, None] * np.column_stack([np.cos(angles), np.sin(angles)])
        actions.add_regions(patch.name, [outline])
        first, second, *_ = study.classes()
        actions.set_index("Share", f"{first.name} / ({first.name} + {second.name})", cut_off=0.2)
        actions.set_index("Density", f"{first.name} / mm2")
        actions.set_target(500)
        points = new_points(rng.uniform(0, PATCH_PX - 1, (300, 2)), [first.id, second.id] * 150)
        reading = study.reading(patch.id, study.ensure_rater(RATER).id)
        history.store(study, [history.replacement(reading, points, RATER, State.OPEN)])
    context = launch.open_window(study.location, RATER, viewer=hand.context.viewer)
    hand.settle()
    lines, area = launch.find_dock(context, "Annotate").widget().count_lines, context.workspace.area
    clear = (xy for xy in free_positions(hand) if area.shape.boundary.distance(Point(xy)) > 3)
    with bare_twin(hand) as twin:
        layer = twin.layers[f"{RATER} · {first.name}"]
        for inside, line in ((True, lines.indices[1][0]), (False, lines.area)):
            ours, bare = [], []
            for _ in range(ROUNDS):
                xy, before = next(xy for xy in clear if area.holds(xy)[0] == inside), line.text()
                ours.append(click_ms(hand, xy))
                assert line.text() != before, "the counts did not follow the click"
                bare.append(taken_ms(hand, lambda xy=xy: layer.add(xy[::-1])))
            where = f"{'in' if inside else 'outside'} a region of {VERTICES:,} vertices"
            compare(f"A click {where}, with live counts / Points.add", ours, bare, at_most=2)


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
        in_region(hand, folder)
        with_review(hand, folder)


if __name__ == "__main__":
    main()
