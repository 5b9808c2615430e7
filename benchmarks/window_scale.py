"""An annotator's steps in a study of the paper's size, against one of a hundredth of it.

`python -m benchmarks.window_scale 0.1` takes a tenth as the large study.
"""

import sys
from collections import defaultdict
from functools import partial

from benchmarks.big_study import ANNOTATOR, big_study
from benchmarks.window_parts import click_ms, compare, free_positions, taken_ms, workplace
from napari_concord.plugin import launch

ROUNDS, PATCHES, CLICKS = 4, 3, 3


def main(share: float = 1.0) -> None:
    with workplace() as (hand, folder):
        viewer, workspace, positions = (
            hand.context.viewer,
            hand.context.workspace,
            free_positions(hand),
        )
        paths = [big_study(folder / str(each), each, unread=40) for each in (share, share / 100)]
        steps = defaultdict(lambda: {path: [] for path in paths})
        for path in paths * ROUNDS:
            opening = partial(launch.open_window, path, ANNOTATOR, viewer=viewer)
            steps["Opening to the first patch"][path].append(taken_ms(hand, opening))
            for _ in range(PATCHES):
                hand.settle()
                patch = workspace.patch
                steps["A click"][path] += [click_ms(hand, next(positions)) for _ in range(CLICKS)]
                steps["Finish and next"][path].append(taken_ms(hand, partial(hand.key, "Return")))
                assert workspace.patch not in (patch, None)
        for step, taken in steps.items():
            compare(f"{step}, large study / a hundredth", *taken.values(), at_most=1.5)


if __name__ == "__main__":
    main(*map(float, sys.argv[1:]))
