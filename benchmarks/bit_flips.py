"""Flip one bit of a study's file at a time. Whatever changes what is scored must be reported."""

import random
import shutil
import sys
import tempfile
from collections import Counter
from pathlib import Path

from napari_concord.model.errors import ConcordError
from napari_concord.model.reporting import reporting
from napari_concord.store import Study
from napari_concord.store.checking import check_study
from napari_concord.store.indexing import reading_set_of

SAMPLE = Path(__file__).parents[1] / "sample_data"
FLIPS = 1000


def scored(study: Study) -> object:
    own = reading_set_of(study)
    frames = (own.classes.drop(columns="colour"), own.raters, own.patches, own.readings)
    arrays = (own.offsets, own.xy, own.labels)
    tables = [frame.drop(columns="imported", errors="ignore").to_csv() for frame in frames]
    return study.settings, tables, [array.tobytes() for array in arrays]


def outcome(path: Path, right: object) -> str:
    notices: list[str] = []
    try:
        with Study(path, read_only=True) as study, reporting(notify=notices.append):
            if scored(study) == right:
                return "scored as before"
            on_reading = "named on reading" if notices else "SILENT on reading"
            return f"changed: {on_reading}, {'failed' if check_study(study) else 'PASSED'} check"
    except ConcordError:
        return "refused with a message"
    except Exception as error:
        return f"RAISED {type(error).__name__}"


def main(flips: int = FLIPS) -> None:
    chance, outcomes = random.Random(0), Counter[str]()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(shutil.copytree(SAMPLE, Path(folder, "sample")), "sample.concord")
        with Study(path) as study:
            right = scored(study)
        whole = path.read_bytes()
        in_use = [place for place, byte in enumerate(whole) if byte]
        for number in range(flips):
            content, flipped = bytearray(whole), path.with_name(f"{number}.concord")
            content[chance.choice(in_use)] ^= 1 << chance.randrange(8)
            flipped.write_bytes(content)
            outcomes[outcome(flipped, right)] += 1
            flipped.unlink()
    for name, times in sorted(outcomes.items()):
        print(f"{times:5} {name}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
