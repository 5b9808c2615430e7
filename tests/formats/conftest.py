import json

import pandas as pd
import pytest

from napari_concord.formats import ReadOptions, read_annotations
from napari_concord.model.errors import ConcordError


@pytest.fixture
def save(tmp_path):
    """Write text, bytes or a JSON value to a file, and return its path."""

    def write(name, content):
        if not isinstance(content, str | bytes):
            content = json.dumps(content)
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture(scope="session")
def read():
    return lambda paths, **options: read_annotations(paths, ReadOptions(**options))


@pytest.fixture(scope="session")
def refusal(read):
    """The message with which reading fails."""

    def message(paths, **options):
        with pytest.raises(ConcordError) as error:
            read(paths, **options)
        return str(error.value)

    return message


@pytest.fixture(scope="session")
def rows():
    """Annotations' points as plain tuples, with None for blanks."""

    def plain(annotations, *columns):
        table = annotations.points[list(columns or ("rater", "image", "x", "y", "class"))]
        return [tuple(None if pd.isna(v) else v for v in row) for row in table.to_numpy(object)]

    return plain


@pytest.fixture(scope="session")
def feature():
    """A GeoJSON feature as QuPath writes it."""

    def make(kind, coordinates, label=None, **properties):
        if label:
            properties["classification"] = {"name": label}
        geometry = {"type": kind, "coordinates": coordinates}
        return {"type": "Feature", "geometry": geometry, "properties": properties}

    return make
