"""Agreement on a million simulated screens against 100,000, from the files to the JSON."""

import sys
import tempfile
from functools import partial
from pathlib import Path

from benchmarks.timing import medians_s, verdict
from napari_concord.simulate.notes import mark_spans, simulate_notes, write_tasks
from napari_concord.text.scoring import score_text


def write_raters(folder: Path, screens: int) -> Path:
    for seed in (1, 2):
        marked = mark_spans(simulate_notes(screens), ("SIGN", "SYMPTOM"), 0.05, seed)
        write_tasks(marked, folder / f"rater_{seed}.jsonl")
    return folder


def score(folder: Path) -> None:
    score_text(folder).to_dict()


def main(screens: int = 1_000_000) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        small, large = (write_raters(Path(scratch, str(n)), n) for n in (screens // 10, screens))
        # The small runs lie on both sides of the large one, so that they meet the same load.
        [before_s] = medians_s(partial(score, small), rounds=2)
        [large_s] = medians_s(partial(score, large), rounds=1, warm_up=False)
        [after_s] = medians_s(partial(score, small), rounds=2, warm_up=False)
    small_s = (before_s + after_s) / 2
    print(
        f"Two raters: {screens // 10:,} screens in {small_s:.2f} s, {screens:,} in {large_s:.1f} s"
    )
    verdict("Ten times the screens, times as long", large_s / small_s, at_most=12)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
