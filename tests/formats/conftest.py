import json
import sqlite3
from contextlib import closing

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


@pytest.fixture(scope="session")
def write_sliderunner():
    """Two people who differ on a spot; a box that one of them drew; and a deleted spot."""

    def write(path):
        with closing(sqlite3.connect(path)) as db:
            db.executescript("""
                PRAGMA page_size = 512;
                CREATE TABLE Slides (uid, filename);
                CREATE TABLE Persons (uid, name);
                CREATE TABLE Classes (uid, name);
                CREATE TABLE Annotations (uid, slide, type, deleted);
                CREATE TABLE Annotations_coordinates (coordinateX, coordinateY, annoId, orderIdx);
                CREATE TABLE Annotations_label (person, class, annoId);
                INSERT INTO Slides VALUES (1, 'a.svs'), (2, 'unread.svs');
                INSERT INTO Persons VALUES (1, 'r1'), (2, 'r2');
                INSERT INTO Classes VALUES (1, 'mitosis'), (2, 'look-alike');
                INSERT INTO Annotations VALUES (1, 1, 1, 0), (2, 1, 2, 0), (3, 1, 1, 1);
                INSERT INTO Annotations_coordinates
                    VALUES (10, 20, 1, 1), (40, 60, 2, 1), (60, 80, 2, 2), (5, 5, 3, 1);
                INSERT INTO Annotations_label VALUES (1, 1, 1), (2, 2, 1), (2, 1, 2), (1, 1, 3);
            """)
        return path

    return write
