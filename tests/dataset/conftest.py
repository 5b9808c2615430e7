"""Studies of simulated dots, and their exports read back without Concord."""

import json
from itertools import count

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from napari_concord.api.study import around
from napari_concord.model.entities import Kind
from napari_concord.model.points import new_points
from napari_concord.model.reporting import reporting
from napari_concord.store import create_study, history
from napari_concord.store.images import add_images
from tests.detector.conftest import Dots


class Export:
    def __init__(self, folder, said, notices):
        self.folder, self.said, self.notices = folder, said, "\n".join(notices)

    def __getattr__(self, table):
        return pd.read_parquet(self.folder / f"{table}.parquet")

    @property
    def manifest(self):
        return json.loads((self.folder / "manifest.json").read_bytes())

    @property
    def card(self):
        return (self.folder / "README.md").read_text(encoding="utf-8")

    def pixels(self, name):
        return np.asarray(Image.open(self.folder / name))


class Workshop:
    def __init__(self, store, folder):
        self.store, self.folder, self.actions = store, folder, around(store)
        self._numbers = count()

    def add(self, name, set="train", size=(96, 64), mpp=0.5, **origin):
        dots = Dots(*size, seed=next(self._numbers))
        dots.save(self.folder / name)
        listed = pd.DataFrame([{"image": name, "mpp": mpp, "set": set, **origin}])
        listed.to_csv(self.folder / "images.csv", index=False)
        add_images(self.store, [self.folder / "images.csv"])
        return dots

    def finish(self, patch, rater, xy, labels=0, kind=Kind.PERSON, round=1, **detail):
        rater_id = self.store.ensure_rater(rater, kind).id
        reading = self.store.reading(self.store.patch(patch).id, rater_id, round)
        points = new_points(xy, np.asarray(labels, int) + 1)
        history.store(self.store, [history.replacement(reading, points, rater, **detail)])

    def export(self, name=None, progress=None, **options):
        folder, notices = self.folder / (name or f"out{next(self._numbers)}"), []
        with reporting(progress, notices.append):
            said = self.actions.export(folder, format="dataset", **options)
        return Export(folder, said, notices)


@pytest.fixture
def shop(tmp_path):
    with create_study(tmp_path / "dots.concord", ["tumor", "-ve"]) as store:
        yield Workshop(store, tmp_path)
