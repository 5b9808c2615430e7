"""Thirty annotators clicking twice a second on one PostgreSQL server, against one alone."""

import multiprocessing
import os
import random
import tempfile
import time
from multiprocessing.synchronize import Barrier

import numpy as np

from benchmarks.timing import verdict
from napari_concord.model.entities import Image
from napari_concord.store import Study, history
from napari_concord.store.creating import create_study
from napari_concord.store.editor import Editor
from napari_concord.store.images import insert_images
from napari_concord.store.patches import NewPatch, add_patches
from tests.postgres_server import running_server

CLIENTS, CLICKS, BETWEEN_CLICKS_S = 30, 80, 0.5
_WARM_UP_CLICKS = 8


def click(url: str, name: str, together: Barrier, results: multiprocessing.Queue) -> None:
    with Study(url) as study:
        editor = Editor(study, study.reading(1, study.rater(name).id))
        for x in range(_WARM_UP_CLICKS):
            editor.add((x, 0), 1)
        together.wait()
        start_s, saves_s = time.perf_counter() + random.Random(name).random() * BETWEEN_CLICKS_S, []
        for x in range(CLICKS):
            time.sleep(max(start_s + x * BETWEEN_CLICKS_S - time.perf_counter(), 0))
            clicked_s = time.perf_counter()
            editor.add((x, 1), 1)
            saves_s.append(time.perf_counter() - clicked_s)
        together.wait()  # a process that exits takes time from those that still click
    results.put(saves_s)


def slow_save_s(url: str, names: list[str]) -> float:
    """The 95th percentile of a save, with one process for each name."""
    with Study(url) as study:
        for name in names:
            study.ensure_rater(name)
    context = multiprocessing.get_context("fork")
    together, results = context.Barrier(len(names)), context.Queue()
    clients = [context.Process(target=click, args=(url, n, together, results)) for n in names]
    for client in clients:
        client.start()
    saves_s = [results.get(timeout=300) for _ in clients]
    for client in clients:
        client.join()
    return float(np.percentile(saves_s, 95))


def main() -> None:
    with running_server(durable=True) as server, tempfile.TemporaryDirectory() as folder:
        os.environ["XDG_DATA_HOME"] = folder
        url = server.new_database()
        with create_study(url, ["cell"]) as study:
            insert_images(study, [Image(0, "a.png", None, 1024, 1024, 0.25, 0.25)])
            add_patches(study, [NewPatch(study.images()[0])])
        lone_s = slow_save_s(url, ["alone"])
        crowd_s = slow_save_s(url, [f"rater_{number}" for number in range(CLIENTS)])
        with Study(url) as study:
            stored = sum(len(history.points_of(study, each)) for each in study.readings())
    print(f"95th-percentile save: alone {lone_s * 1e3:.1f} ms, among 30 {crowd_s * 1e3:.1f} ms")
    verdict("edits lost", (CLIENTS + 1) * (CLICKS + _WARM_UP_CLICKS) - stored, at_most=0)
    verdict("a save among 30 clients, in lone saves", crowd_s / lone_s, at_most=5)


if __name__ == "__main__":
    main()
