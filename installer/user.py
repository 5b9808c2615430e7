"""What a lead and two annotators do through the library. The installed Python runs this file."""

import sys
from pathlib import Path

import numpy as np
from PIL import Image

import napari_concord as concord
from napari_concord.api.study_base import store_of
from napari_concord.campaign.opened_packet import packet_rater
from napari_concord.campaign.queue import RaterQueue
from napari_concord.store.editor import Editor

RATERS = ("李 Wei", "AUX", "Dr. B.")
CELLS = [(40, 40), (120, 60), (200, 180)]


def round_trip() -> None:
    """Everyone marks the same three cells, but the last rater misses one."""
    tissue = np.full((256, 256, 3), (228, 150, 200), np.uint8)
    Image.fromarray(tissue).save("Gewebe ä.png")
    with concord.Study.create("Studie ü.concord", preset="three") as study:
        study.add_images("Gewebe ä.png", mpp=0.5)
        study.campaign.plan(raters=RATERS, readers="all", prefill=False)
        study.campaign.packets("packets")
        for number, packet in enumerate(sorted(Path("packets").iterdir())):
            with concord.Study.open_packet(packet) as opened:
                store = store_of(opened)
                rater = packet_rater(store)
                editor = Editor(store, RaterQueue(store, rater).readings()[0])
                for x, y in CELLS[: 2 if rater.name == RATERS[-1] else 3]:
                    editor.add((editor.patch.x + x, editor.patch.y + y), 1)
                editor.finish()
                opened.campaign.save_results(f"{number}.concord-results")
            study.campaign.merge(f"{number}.concord-results")
        points = study.points()
    for rater, cells in zip(RATERS, (CELLS, CELLS, CELLS[:2]), strict=True):
        own = points[points["rater"] == rater]
        assert sorted(zip(own["x"], own["y"], strict=True)) == cells, own


def deal_more() -> None:
    """A second packet for everyone, with a patch still to mark."""
    Image.open("Gewebe ä.png").resize((300, 300)).save("Gewebe ö.png")
    with concord.Study("Studie ü.concord") as study:
        study.add_images("Gewebe ö.png", mpp=0.5)
        study.campaign.plan(raters=RATERS, readers="all", prefill=False)
        study.campaign.packets("packets")


def count_points(packet: str) -> None:
    with concord.Study.open_packet(packet) as opened:
        print(sum(reading.cells for reading in store_of(opened).readings()))


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
