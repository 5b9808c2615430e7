"""Clicks, imports, commands, stray opens, copies, restores and kills, interleaved at random.

It forks, which is quick but unsafe beside Qt's threads, so it runs as a program of its own:
python -m tests.stateful.runs FIRST_SEED RUNS [AN_EMPTY_DATABASE'S_URL]

A seed fixes the steps, though not the instant at which a kill lands.
"""

import gc
import io
import json
import os
import shutil
import sys
import tempfile
import traceback
from collections import Counter
from contextlib import redirect_stdout
from pathlib import Path

import psycopg
from PIL import Image

from napari_concord.store import Study, create_study
from napari_concord.store.copying import copy_study
from napari_concord.store.images import add_images
from tests.stateful.actors import Program, processes
from tests.stateful.story import IMAGE, WIDTH_PX, WINDOWS, Story, points_in


def make_template(folder):
    folder.mkdir()
    Image.new("RGB", (WIDTH_PX, 4), "pink").save(folder / IMAGE)
    with create_study(folder / "study.concord", preset="three") as study:
        add_images(study, [folder / IMAGE], mpp=0.5)
        for name in WINDOWS:
            study.ensure_rater(name)
    return folder


def warm_up(folder):
    """Import all that the children will need, once."""
    location, table = folder / "study.concord", folder / "a.csv"
    table.write_text(f"rater,image,x,y,class\nr,{IMAGE},1,1,tumor\n")
    with redirect_stdout(io.StringIO()):
        Program().command("import", location, table)
    points_in(location)
    gc.freeze()


def place_study(folder, url):
    if not url:
        return folder / "study.concord"
    with psycopg.connect(url) as connection:
        connection.execute("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
    with Study(folder / "study.concord") as study:
        copy_study(study, url)
    return url


def run(seeds, scratch, url=None):
    os.environ["XDG_DATA_HOME"] = str(scratch / "data")
    template = make_template(scratch / "template")
    warm_up(shutil.copytree(template, scratch / "warm"))
    steps, edits, failures = Counter(), 0, {}
    with processes() as running:
        for seed in seeds:
            shutil.rmtree(scratch / "data", ignore_errors=True)
            folder = shutil.copytree(template, scratch / str(seed))
            story = Story(seed, folder, place_study(folder, url), running)
            try:
                story.run()
            except Exception:
                failures[seed] = f"after {', '.join(story.steps)}:\n{traceback.format_exc()}"
                print(f"Seed {seed} failed {failures[seed]}", file=sys.stderr)
                running.kill_all()
            steps.update(story.steps)
            edits += story.edits
            shutil.rmtree(folder)
            if seed % 25 == 24:
                print(f"Seeds {seeds[0]} to {seed}: {len(failures)} failed.", file=sys.stderr)
    return {"runs": len(seeds), "edits": edits, "steps": steps, "failed": list(failures)}


if __name__ == "__main__":
    first, runs = map(int, sys.argv[1:3])
    with tempfile.TemporaryDirectory() as temporary:
        outcome = run(range(first, first + runs), Path(temporary), *sys.argv[3:])
    print(json.dumps(outcome))
    sys.exit(bool(outcome["failed"]))
