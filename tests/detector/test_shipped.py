import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pandas as pd
import pytest

from napari_concord.detector import real_demo
from napari_concord.detector.model_info import SHIPPED_MODEL, read_info
from napari_concord.model import errors
from napari_concord.model.entities import Kind
from napari_concord.model.errors import ConcordError
from napari_concord.model.points import xy_of
from napari_concord.store import Study, history

pytestmark = pytest.mark.usefixtures("torch")


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *args):
        pass


@pytest.fixture
def serve(monkeypatch):
    """Stand a folder on the loopback interface in for the data set's repository."""
    servers = []

    def start(folder):
        server = ThreadingHTTPServer(("127.0.0.1", 0), partial(QuietHandler, directory=folder))
        servers.append(server)
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(real_demo, "SOURCE_URL", f"http://127.0.0.1:{server.server_port}/")

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


def test_the_shipped_model_is_small_and_has_three_classes():
    assert SHIPPED_MODEL.stat().st_size < 25_000_000
    assert read_info(SHIPPED_MODEL).classes == ("tumor", "lymphocyte", "other")


def test_the_fast_path_gives_the_maps_of_the_plain_one(data, region_of):
    from scipy.spatial import KDTree

    from napari_concord.detector.inference import Detector
    from napari_concord.detector.model_file import load_model

    region = region_of(next(data.glob("brca/images/TCGA-A8-A06O*")))
    model = load_model(SHIPPED_MODEL)
    fast, plain = (Detector(model, "cpu", eager=eager).detect(region) for eager in (False, True))
    distances, nearest = KDTree(fast.xy).query(plain.xy)
    assert len(fast.xy) == pytest.approx(len(plain.xy), rel=0.03)
    assert ((distances < 1) & (fast.labels[nearest] == plain.labels)).mean() > 0.96


def test_the_real_demo_has_the_labels_the_detector_and_simulated_raters(
    concord, data, serve, tmp_path
):
    serve(data / "brca")
    location = real_demo.build_real_demo(tmp_path / "demo")
    published = pd.read_csv(data / "brca" / "points.csv")
    with Study(location) as study:
        assert (len(study.patches()), study.anchor_name()) == (8, "published_labels")
        names = {each.id: each.name for each in study.classes()}
        for reading in study.readings(rater_id=study.settings.anchor_id):
            points = history.points_of(study, reading)
            rows = published[published["image"] == study.patch(reading.patch_id).name]
            assert xy_of(points).tolist() == rows[["x", "y"]].values.tolist()
            assert [names[i] for i in points["class_id"]] == rows["class"].tolist()
        (model,) = [rater.name for rater in study.raters() if rater.kind == Kind.MODEL]
    scores = {each["rater"]: each for each in concord("score", location, "--json").json["raters"]}
    assert scores[model]["mf1"] > 0.65
    assert scores["simulated_1"]["mf1"] > scores["simulated_4"]["mf1"]
    serve(tmp_path / "nothing")
    assert real_demo.build_real_demo(tmp_path / "demo") == location


def test_without_the_extra_the_demo_says_why_it_has_no_detector(data, serve, tmp_path, monkeypatch):
    serve(data / "brca")
    monkeypatch.setattr(errors, "find_spec", lambda name: None)
    notices = []
    with Study(real_demo.build_real_demo(tmp_path, notify=notices.append)) as study:
        assert {rater.kind for rater in study.raters()} == {Kind.PERSON}
    assert "pip install" in notices[-1]


def test_a_failed_or_altered_download_leaves_no_study(serve, tmp_path):
    serve(tmp_path / "source")
    with pytest.raises(ConcordError, match="Cannot download"):
        real_demo.build_real_demo(tmp_path / "demo")
    first = tmp_path / "source" / real_demo._REGISTRY.read_text().split()[0]
    first.parent.mkdir(parents=True)
    first.write_bytes(b"something else")
    with pytest.raises(ConcordError, match="wrong checksum"):
        real_demo.build_real_demo(tmp_path / "demo")
    assert not [path for path in (tmp_path / "demo").rglob("*") if path.is_file()]
