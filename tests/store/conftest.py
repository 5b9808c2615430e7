import pandas as pd
import pytest
from PIL import Image

from napari_concord.store import create_study
from napari_concord.store.editor import Editor
from napari_concord.store.images import add_images
from napari_concord.store.importing import ImportOptions, import_annotations, read_for


@pytest.fixture
def picture(tmp_path):
    def make(name, size=(200, 100)):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.new("RGB", size, "pink").save(path)
        return path

    return make


@pytest.fixture
def study(location, picture):
    """Three classes, and a.png and b.png: 200 × 100 px at 0.5 µm."""
    with create_study(location, preset="three") as study:
        add_images(study, [picture("a.png"), picture("b.png")], mpp=0.5)
        yield study


@pytest.fixture
def editor(study):
    return Editor(study, study.reading(study.patch("a.png").id, study.ensure_rater("r1").id))


@pytest.fixture
def load():
    """Import rows of (rater, image, x, y, class)."""

    def run(study, rows, columns=None, **options):
        table = pd.DataFrame(rows, columns=["rater", "image", "x", "y", "class"])
        annotations = read_for(study, table.assign(**columns or {}))
        return import_annotations(study, annotations, ImportOptions(**options))

    return run


@pytest.fixture
def contents():
    """Every row of every table, to show that nothing changed or that a copy is whole."""
    from napari_concord.store import schema

    def read(study, without=()):
        with study.connection() as db:
            return {
                table.name: db.execute(table.select().order_by(*table.primary_key)).all()
                for table in schema.metadata.sorted_tables
                if table.name not in without
            }

    return read
