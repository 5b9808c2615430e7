"""Thirty annotators clicking twice a second on one PostgreSQL server.

Under one shared login against one alone, and under logins of their own against the shared one.
"""

import multiprocessing
import os
import random
import tempfile
import time
from multiprocessing.synchronize import Barrier

import numpy as np

from benchmarks.timing import verdict
from napari_concord.api.study import around
from napari_concord.campaign.queue import RaterQueue
from napari_concord.model.entities import Image
from napari_concord.store import Study, history
from napari_concord.store.creating import create_study
from napari_concord.store.editor import Editor
from napari_concord.store.images import insert_images
from napari_concord.store.patches import NewPatch, add_patches
from tests.postgres_server import Server, own_login, running_server

CLIENTS, CLICKS, BETWEEN_CLICKS_S = 30, 80, 0.5
PATCHES_EACH = 100
_WARM_UP_CLICKS = 8


def click(url: str, name: str, together: Barrier, results: multiprocessing.Queue) -> None:
    with Study(url) as study:
        reading = RaterQueue(study, study.rater(name)).resume()
        assert reading
        editor = Editor(study, reading)
        left, top = editor.patch.x, editor.patch.y
        for x in range(_WARM_UP_CLICKS):
            editor.add((left + x, top), 1)
        together.wait()
        start_s, saves_s = time.perf_counter() + random.Random(name).random() * BETWEEN_CLICKS_S, []
        for x in range(CLICKS):
            time.sleep(max(start_s + x * BETWEEN_CLICKS_S - time.perf_counter(), 0))
            clicked_s = time.perf_counter()
            editor.add((left + x, top + 1), 1)
            saves_s.append(time.perf_counter() - clicked_s)
        together.wait()  # a process that exits takes time from those that still click
    results.put(saves_s)


def campaign(server: Server, names: list[str], own_logins: bool) -> tuple[str, dict[str, str]]:
    """The URL of a new study, and that by which each person opens it."""
    url = server.new_owned_database()
    with create_study(url, ["cell"]) as study:
        insert_images(study, [Image(0, "a.png", "a.png", 128 * PATCHES_EACH, 4096, 0.25, 0.25)])
        [image] = study.images()
        corners = [(128 * x, 128 * y) for x in range(PATCHES_EACH) for y in range(CLIENTS)]
        add_patches(study, [NewPatch(image, (x, y, 128, 128)) for x, y in corners])
        lead = around(study)
        lead.campaign.plan([f"rater_{number}" for number in range(CLIENTS)])
        return url, {name: own_login(lead, name) if own_logins else url for name in names}


def slow_save_s(server: Server, clients: int, *, own_logins: bool = False) -> tuple[float, int]:
    """The 95th percentile of a save, with a process for each client, and the edits lost."""
    url, urls = campaign(server, [f"rater_{number}" for number in range(clients)], own_logins)
    context = multiprocessing.get_context("fork")
    together, results = context.Barrier(clients), context.Queue()
    processes = [
        context.Process(target=click, args=(own, name, together, results))
        for name, own in urls.items()
    ]
    for process in processes:
        process.start()
    saves_s = [results.get(timeout=300) for _ in processes]
    for process in processes:
        process.join()
    with Study(url) as study:
        stored = sum(len(history.points_of(study, each)) for each in study.readings(state="open"))
    return float(np.percentile(saves_s, 95)), clients * (CLICKS + _WARM_UP_CLICKS) - stored


def main() -> None:
    with running_server(durable=True) as server, tempfile.TemporaryDirectory() as folder:
        os.environ["XDG_DATA_HOME"] = folder
        lone_s, lone_lost = slow_save_s(server, 1)
        shared_s, shared_lost = slow_save_s(server, CLIENTS)
        own_s, own_lost = slow_save_s(server, CLIENTS, own_logins=True)
    print(
        f"95th-percentile save: alone {lone_s * 1e3:.1f} ms, among 30 with one login "
        f"{shared_s * 1e3:.1f} ms, and with their own {own_s * 1e3:.1f} ms"
    )
    verdict("edits lost", abs(lone_lost) + abs(shared_lost) + abs(own_lost), at_most=0)
    verdict("a save among 30 clients, in lone saves", shared_s / lone_s, at_most=5)
    verdict("a save with their own logins, in saves with a shared one", own_s / shared_s, at_most=2)


if __name__ == "__main__":
    main()
