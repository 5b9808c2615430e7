"""Kill a process at random moments while it edits, imports and merges, then look at the study.

It forks, which is quick but unsafe beside Qt's threads, so it runs as a program of its own:
python -m tests.kills FOLDER
"""

import json
import os
import random
import shutil
import signal
import sys
import time
import traceback
import zlib
from collections import Counter
from pathlib import Path

import numpy as np
from PIL import Image

from napari_concord.campaign.merging import merge_results
from napari_concord.campaign.opened_packet import open_packet, results_name, write_results
from napari_concord.campaign.packets import write_packets
from napari_concord.campaign.plan import Plan, Scheme
from napari_concord.campaign.planning import plan_campaign
from napari_concord.simulate.crowd import simulate_crowd
from napari_concord.store import Study, history
from napari_concord.store.checking import check_study
from napari_concord.store.creating import create_study
from napari_concord.store.editor import Editor
from napari_concord.store.images import add_images
from napari_concord.store.importing import import_annotations, read_for

SIZE_PX = 64
chance = random.Random(0)


def killed(work, after_s):
    """What `work(say)` said before it died. With no time limit, it runs to its end."""
    reading_end, writing_end = os.pipe()
    if not (child := os.fork()):
        try:
            os.setpgid(0, 0)
            work(lambda *words: os.write(writing_end, json.dumps(words).encode() + b"\n"))
        except BaseException:
            traceback.print_exc()
            os._exit(1)
        os._exit(0)
    os.close(writing_end)
    with os.fdopen(reading_end) as pipe:
        lines = [pipe.readline()]  # the clock starts with the first word
        if after_s is not None:
            time.sleep(after_s)
            # With the process that holds its connections, as in a power cut, or without.
            chance.choice([os.killpg, os.killpg, os.kill])(child, signal.SIGKILL)
        assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) in (0, -signal.SIGKILL)
        return [json.loads(line) for line in [*lines, *pipe]]


def digest(points):
    return zlib.crc32(np.sort(points, order="id").tobytes())


def kill_while_editing(location, number):
    patch_id, rater = number % 3 + 1, f"clicker {number // 9}"

    def click(say):
        study = Study(location)
        editor = Editor(study, study.reading(patch_id, study.ensure_rater(rater).id))
        editor.changed.connect(lambda _: say(editor.reading.head, digest(editor.points)))
        while True:
            xy = [chance.uniform(0, SIZE_PX - 1) for _ in "xy"]
            point_id = editor.add(xy, 1)["id"][0]
            chance.choice(
                [
                    lambda: editor.move(point_id, xy[::-1]),  # noqa: B023
                    lambda: editor.reclassify(editor.points["id"][:5], chance.randint(1, 3)),
                    lambda: editor.remove(editor.points["id"][:2]),
                    editor.undo,
                    editor.finish,
                ]
            )()

    shown = killed(click, chance.uniform(0, 0.04))
    with Study(location) as study:
        reading = study.reading(patch_id, study.rater(rater).id)
        line = history.lineage(history.edits_of(study, reading.uuid), reading.head)
        stored = [edit.uuid for edit in line]
        assert {head for head, _ in shown} <= set(stored)
        head, points = shown[-1]
        assert digest(history.replay(study, line[: stored.index(head) + 1]).points) == points
    return len(shown)


def contents(location):
    with Study(location) as study, study.connection():
        assert check_study(study) == []
        readings = [(r.patch_id, r.rater_id, r.state, r.cells) for r in study.readings()]
        return readings, study.raters()


def kill_during(job, original, times):
    """Each time, the study must be as before the job or as after it."""

    def attempt(after_s):
        copy = original.with_name(f"{chance.getrandbits(64)}.concord")
        shutil.copy(original, copy)

        def work(say):
            say("begun", time.monotonic())
            with Study(copy) as study:
                job(study)
                say("done", time.monotonic())

        said = killed(work, after_s)
        return dict(said), contents(copy)

    before, (said, after) = contents(original), attempt(None)
    assert before != after
    taken_s, outcomes = said["done"] - said["begun"], Counter()
    for _ in range(times):
        said, found = attempt(chance.uniform(0, 1.2 * taken_s))
        assert found == after or (found == before and "done" not in said)
        outcomes["whole" if found == after else "untouched"] += 1
    return outcomes


def campaign_with_results(folder, crowd):
    for name in crowd.truth:
        Image.new("RGB", (SIZE_PX, SIZE_PX), "pink").save(folder / name)
    with create_study(folder / "study.concord", crowd.classes) as study:
        add_images(study, [folder], mpp=crowd.mpp)
        plan_campaign(study, Plan(Scheme.EVERYONE), ["a", "b"])
        packets = write_packets(study, folder / "packets").files.values()
    (folder / "inbox").mkdir()
    for packet in packets:
        own, rater = open_packet(packet)
        with own:
            for reading in own.readings(rater_id=rater.id):
                editor = Editor(own, reading)
                for x in range(10):
                    editor.add((x, x), own.classes()[0].id)
                editor.finish()
            write_results(own, folder / "inbox" / results_name(own))
    return folder / "study.concord"


def main(folder):
    crowd = simulate_crowd(4, 3, 200, size_px=SIZE_PX)
    table, location = crowd.table(), campaign_with_results(folder, crowd)
    jobs = {
        "importing": lambda study: import_annotations(study, read_for(study, table)),
        "merging": lambda study: merge_results(study, [folder / "inbox"]),
    }
    outcomes = {name: kill_during(job, location, 50) for name, job in jobs.items()}
    outcomes["edits shown"] = sum(kill_while_editing(location, number) for number in range(100))
    contents(location)
    print(json.dumps(outcomes))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
