"""A user's program, written against the first release, that uses every name of its library.

`python program.py EMPTY_FOLDER` prints what it found; expected.json is what that release printed,
with FOLDER for the folder. Neither file may change. The raters are simulated.
"""

import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

import napari_concord as concord

SAMPLE = Path(__file__).parents[2] / "sample_data"


def simulated_points():
    rng, rows = np.random.default_rng(0), []
    for image in ("a.png", "b.png", "c.png"):
        cells = [(x, y, "AB"[(x + y) // 60 % 2]) for x in (30, 90, 150, 210) for y in (30, 90, 150)]
        for rater, missed in (("r1", 0), ("r2", 1), ("r3", 4)):
            for position in rng.permutation(len(cells))[missed:]:
                x, y, name = cells[position]
                rows.append((rater, image, x + missed, y, name if rng.random() > 0.15 else "A"))
    return pd.DataFrame(rows, columns=["rater", "image", "x", "y", "class"])


def on_points(folder):
    concord.write_points(simulated_points(), folder / "points.csv", format="table", mpp=None)
    points = concord.read_points(
        folder / "points.csv",
        rater=None,
        image=None,
        mpp=0.5,
        pattern=None,
        class_map={"B": "b"},
        format="table",
    )
    for name in ("a.png", "b.png", "c.png"):
        Image.new("RGB", (256, 256), "pink").save(folder / name)
    concord.Study.create(folder / "s.concord", ["A", "b"], radius_um=8).close()
    with concord.Study(folder / "s.concord") as study:
        added = study.add_images(sorted(folder.glob("*.png")), mpp=0.5, set="control")
        imported = study.import_points(points, round=1, completed=None, existing="keep")
        scores = concord.score(study, anchor="r1", quorum=0.5, classes=["A", "b"], seed=1)
        findings = concord.write_report(study, folder / "report.html", anchor="r1", radius_um=8)
        return {
            "counts": [added, imported, f"{added} and {imported + 1}"],
            "read": points,
            "study patches": study.patches(),
            "study points": study.points(raters="r3", round=1),
            "kinds": [isinstance(scores, concord.Agreement), isinstance(scores.notices, list)],
            "figures": [scores.anchor, scores.alpha, scores.mean_kappa, scores.radius_um],
            "report": [{type(each).__mro__[-2].__name__ for each in findings} == {"str"}],
            "raters": scores.raters,
            "classes": scores.classes,
            "patches": scores.patches,
            "anchor check": scores.anchor_check(),
            "assistance": scores.assistance(),
            "chance levels": scores.chance_levels(),
            "drift": scores.drift(),
            "intra-rater": scores.intra_rater(),
            "pairs": scores.pairs(),
            "radius curve": scores.radius_curve(),
            "rounds": scores.rounds(),
        }


def on_text(folder):
    folder.mkdir()
    for rater, ends in {"a": (4, 9), "b": (4,), "c": (9,)}.items():
        spans = [{"start": end - 4, "end": end, "label": "sign"} for end in ends]
        screen = {"text": "weak numb", "spans": spans, "answer": "accept"}
        (folder / f"{rater}.jsonl").write_text(json.dumps(screen))
    scores = concord.score_text(folder, pattern=None, models="c", lookup=None)
    return {
        "text kinds": [isinstance(scores, concord.TextAgreement), isinstance(scores.notices, list)],
        "by kind": scores.by_kind,
        "by round": scores.by_round,
        "disagreements": scores.disagreements,
        "text pairs": scores.pairs,
        "spans": scores.spans,
        "unknown phrases": scores.unknown_phrases,
    }


def on_the_rest(folder):
    with Image.open(SAMPLE / "images" / "patch_01.jpg") as picture:
        picture.crop((0, 0, 128, 128)).save(folder / "corner.png")
    found = concord.detect(folder / "corner.png", mpp=0.25, model=None, device="cpu")
    try:
        concord.Study(folder / "absent.concord")
    except concord.ConcordError as error:
        refused = "absent.concord" in str(error)
    return {
        "detected": found.iloc[:0],  # the shipped model may improve
        "the rest": [refused, isinstance(concord.__version__, str)],
    }


def run(folder):
    found = on_points(folder) | on_text(folder / "text") | on_the_rest(folder)
    return {
        name: {column: json.loads(value[column].to_json(orient="values")) for column in value}
        if isinstance(value, pd.DataFrame)
        else value
        for name, value in found.items()
    }


if __name__ == "__main__":
    print(json.dumps(run(Path(sys.argv[1]))))
