"""What doubts and the look of the tissue cost a click and a change of patch."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from time import process_time

from qtpy.QtWidgets import QApplication

from benchmarks.window_parts import (
    RATER,
    bare_twin,
    compare,
    crowd_study,
    free_positions,
    workplace,
)
from napari_concord.model.points import xy_of
from napari_concord.plugin import launch
from napari_concord.slides.looks import Look, Stain
from tests.plugin.hand import Hand

ROUNDS = 15
UNSURE = 30


def cpu_ms(hand: Hand, act: Callable[[], object]) -> float:
    """Of the window's process, until it has been drawn again."""
    hand.settle()
    start_s = process_time()
    act()
    QApplication.processEvents()
    return 1000 * (process_time() - start_s)


def clicks(hand: Hand) -> None:
    workspace = hand.context.workspace
    editor, (first, second, *_) = workspace.editor, workspace.classes
    editor.set_unsure(editor.points["id"][:UNSURE])
    positions, count = free_positions(hand), len(editor.points)
    others = editor.points[editor.points["class_id"] == second.id][-ROUNDS:].copy()
    with bare_twin(hand) as twin:
        layer, adding, relabelling, bare = twin.layers[f"{RATER} · {first.name}"], [], [], []
        for marked in xy_of(others):
            xy = next(positions)
            adding.append(cpu_ms(hand, partial(hand.click, xy)))
            relabelling.append(cpu_ms(hand, partial(hand.click, marked)))
            bare.append(cpu_ms(hand, partial(layer.add, xy[::-1])))
    assert len(editor.points) == count + ROUNDS
    assert [each.operation for each in editor.done].count("reclassify") == ROUNDS
    compare(f"A click among {UNSURE} unsure cells / Points.add, CPU", adding, bare, at_most=2)
    compare("A click that relabels / Points.add, CPU", relabelling, bare, at_most=2)


def switches(hand: Hand, look: Look) -> list[float]:
    """To a patch that was read ahead, as the next of a queue is."""
    workspace, canvas, taken = hand.context.workspace, hand.context.canvas, []
    canvas.tissue.set_look(look)
    for patch in workspace.study.patches()[1 : ROUNDS + 1]:
        hand.settle()
        canvas.prepare(patch)
        taken.append(cpu_ms(hand, partial(workspace.show, patch)))
    return taken


def run(hand: Hand, folder: Path) -> None:
    context = launch.open_window(
        crowd_study(folder / "a.concord", 3, ROUNDS + 1), RATER, viewer=hand.context.viewer
    )
    context.workspace.show(context.workspace.study.patches()[0])
    hand.settle()
    clicks(hand)
    plain, alone = (switches(hand, look) for look in (Look(), Look(gamma=1.5, stain=Stain.DAB)))
    compare("Switching with DAB alone and a gamma / as stored, CPU", alone, plain, at_most=1.5)


if __name__ == "__main__":
    with workplace() as place:
        run(*place)
