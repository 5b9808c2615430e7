import io
import json
import random
import re
import zipfile

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from napari_concord.formats import (
    FORMATS,
    WriteOptions,
    delimited,
    inputs,
    pattern,
    write_annotations,
)
from napari_concord.formats.source import Syntax
from napari_concord.formats.tools import excel
from napari_concord.model.annotations import REGION_COLUMNS, Annotations
from napari_concord.model.errors import ConcordError

TABLE = pd.DataFrame(
    {"rater": "r", "image": "a", "x": [1.5, 30], "y": [2, 40], "class": ["tumor", "b"], "round": 1}
)
ENTITIES = '<!DOCTYPE a [<!ENTITY b "bb"><!ENTITY c "&b;&b;">]><annotations>&c;</annotations>'


def workbook():
    buffer = io.BytesIO()
    TABLE.to_excel(buffer, index=False)
    return buffer.getvalue()


def with_sheet(change):
    """A workbook whose sheet's XML has been changed."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(workbook())) as old, zipfile.ZipFile(buffer, "w") as new:
        for name in old.namelist():
            new.writestr(name, change(old.read(name)) if "sheet1" in name else old.read(name))
    return buffer.getvalue()


BAD = {
    "entities.xml": (ENTITIES, "declares XML entities"),
    "cut.xml": ("<annotations>\n<image>", "not valid XML: no element found: line 2"),
    "deep.xml": ("<a>" * 101 + "</a>" * 101, "nested too deeply"),
    "other.xml": ("<svg/>", "XML of an unknown kind"),
    "video.xml": ("<annotations><track/></annotations>", "CVAT for images"),
    "gap.xml": ('<annotations><image><box xtl="1"/></image></annotations>', "image 1, shape 1"),
    "deep.json": ("[" * 100_000, "nested too deeply"),
    "fenced.json": ("```\n{}\n```", "not valid JSON"),
    "other.json": ({"a": 1}, "JSON of an unknown kind"),
    "nan.json": ('{"type": "Point", "coordinates": [NaN, 1]}', "'nan' is not a position"),
    "project.qpproj": ({"images": []}, "Export objects as GeoJSON"),
    "renamed.json": ({"version": "0.5", "createTimestamp": 1}, "QuPath project"),
    "units.tsv": ("Centroid X\tCentroid Y\n1\t2", "does not declare the units"),
    "areas.tsv": ("Centroid X µm\tCentroid Y µm\tNum Detections\n1\t2\t3", "measures annotations"),
    "total.tsv": ("ROI\tCentroid X px\tCentroid Y px\nPolygon\t1\t2\n\t1\t2", "line 3"),
    "header.tsv": ("Centroid X px\tCentroid Y px\n", "holds no points"),
    "shapes.csv": ("index,shape-type,vertex-index,axis-0,axis-1\n", "Shapes layer"),
    "wide.csv": ("x,y,class" + ",c" * 2000, "more than 2,000 columns"),
    "old.xls": (b"\xd0\xcf\x11\xe0", "Save it as plain .xlsx"),
    "cut.xlsx": (b"PK\x03\x04", "not a sound Excel workbook"),
    "points.zip": (b"PK\x03\x04", "Unpack it"),
}


@pytest.mark.parametrize("name", BAD)
def test_the_message_names_the_file_and_the_cause(name, save, refusal):
    content, cause = BAD[name]
    message = refusal(save(name, content), rater="r")
    assert name in message
    assert cause in message


def test_a_missing_file_and_wrong_options(tmp_path, refusal):
    assert "Cannot read" in refusal(tmp_path / "absent.csv")
    assert "'qupath-geojson'" in refusal(tmp_path, format="qupath")
    assert "outside" in refusal(tmp_path, mpp=250)


def test_a_workbook_with_entities_is_refused(save, refusal):
    content = with_sheet(lambda xml: b'<!DOCTYPE a [<!ENTITY b "b">]>' + xml[xml.index(b"<work") :])
    assert "not a sound Excel workbook" in refusal(save("a.xlsx", content))


@pytest.mark.parametrize(
    ("name", "limit"), [("a.csv", inputs.MAX_TABLE_BYTES), ("a.json", inputs.MAX_DOCUMENT_BYTES)]
)
def test_an_oversized_file_is_refused_unread(name, limit, save, refusal):
    path = save(name, "[{")
    with path.open("r+b") as sparse:
        sparse.truncate(limit + 1)
    assert "larger than the limit" in refusal(path)


@pytest.mark.parametrize(
    ("module", "limit", "value", "name", "message"),
    [
        (delimited, "MAX_ROWS", 1, "a.csv", "more than 1 rows"),
        (excel, "_MAX_ROWS", 1, "a.xlsx", "more than 1 rows"),
        (excel, "MAX_DOCUMENT_BYTES", 10_000, "a.xlsx", "unpacks to more than"),
        (pattern, "MAX_FILES", 1, "", "more than 1 files"),
    ],
)
def test_limits(module, limit, value, name, message, tmp_path, save, refusal, monkeypatch):
    save("a.csv", TABLE.to_csv())
    save("a.xlsx", workbook())
    monkeypatch.setattr(module, limit, value)
    assert message in refusal(tmp_path / name)


_SIZED = {"original_width": 50, "original_height": 50}
_RESULTS = [
    {"type": "keypointlabels", "value": {"x": 1, "y": 2, "keypointlabels": ["t"]}, **_SIZED},
    {"type": "rectangle", "value": {"x": 1, "y": 2, "width": 3, "height": 4}, **_SIZED},
    {"type": "polygon", "value": {"points": [[1, 2], [3, 4], [6, 5]]}, **_SIZED},
]
_MILLIMETRES = {"type": "Multiple points", "points": [{"point": [0.1, 0.2, 0], "probability": 1}]}
SEEDS = {
    "qupath-detections": "Image\tClass\tCentroid X µm\tCentroid Y µm\na\tt\t1\t2\na\tt\t3\t4\n",
    "aperio": '<Annotations MicronsPerPixel="0.5"><Annotation Name="t"><Regions><Region Type="2">'
    '<Vertex X="1" Y="2"/><Vertex X="5" Y="6"/></Region></Regions></Annotation></Annotations>',
    "label-studio": json.dumps(
        [{"data": {"image": "a.png"}, "annotations": [{"completed_by": 1, "result": _RESULTS}]}]
    ),
    "midog": json.dumps(_MILLIMETRES),
    "midog-coco": json.dumps(
        {
            "images": [{"id": 1, "file_name": "a", "width": 90, "height": 90}],
            "categories": [{"id": 1, "name": "t"}],
            "annotations": [
                {"image_id": 1, "category_id": 1, "bbox": [1, 2, 51, 52], "labels": [1]}
            ],
        }
    ),
    "tiger": json.dumps(_MILLIMETRES),
}
TOKENS = [b"", b"null", b"[]", b"{}", b'""', b"-1", b"0", b"1e999", b"9" * 400, b"NaN", b"true"]
TOKENS += [b'"', b",", b"\t", b"\n", b"\xff", b"\0", b"\\ud800", b"1,5", b"9999999"]
MUTANTS = 60


def mutated(content, rng):
    """One to three values replaced, or a piece cut out or doubled."""
    for _ in range(rng.randint(1, 3)):
        values = re.finditer(
            rb"\[[^\[\]]*\]|\{[^{}]*\}|[\w.]+" if rng.random() < 0.3 else rb"[\w.]+", content
        )
        spans = [match.span() for match in values]
        if spans and rng.random() < 0.85:
            start, end = rng.choice(spans)
            content = content[:start] + rng.choice(TOKENS) + content[end:]
        else:
            content = (
                content[: rng.randint(0, len(content))] + content[rng.randint(0, len(content)) :]
            )
    return content


def sound_file(entry, folder, write_sliderunner):
    """A small file in the format; nothing for a workbook, whose sheet is changed in its place."""
    path, mask = folder / "seed", np.zeros((12, 12), np.uint8)
    mask[2:5, 2:5], mask[8, 8] = 1, 2
    if entry.writable:
        region = pd.DataFrame([("r", "a", "p", 0, 0, 64, 64)], columns=list(REGION_COLUMNS))
        path = path.with_suffix(entry.suffixes[-1])
        write_annotations(
            Annotations(TABLE, region), path, WriteOptions(format=entry.name, mpp=0.5)
        )
    elif entry.name == "parquet":
        TABLE.to_parquet(path)
    elif entry.name == "sliderunner":
        write_sliderunner(path)
    elif entry.name == "label-mask":
        Image.fromarray(mask).save(path, "PNG")
    elif entry.name == "dot-map":
        np.save(path := path.with_suffix(".npy"), mask)
    else:
        return SEEDS.get(entry.name, "").encode()
    return path.read_bytes()


def garbled(content, rng):
    """A binary file cut short, or with a few of its bytes changed."""
    if rng.random() < 0.3:
        return content[: rng.randrange(len(content))]
    changed, filled = bytearray(content), np.flatnonzero(np.frombuffer(content, np.uint8)).tolist()
    for place in rng.sample(filled, 3):
        changed[place] = rng.choice([0, 255, rng.randrange(256)])
    return bytes(changed)


@pytest.mark.parametrize("entry", FORMATS, ids=lambda entry: entry.name)
def test_damaged_files_are_read_soundly_or_refused(entry, tmp_path, save, read, write_sliderunner):
    rng, seed = random.Random(0), sound_file(entry, tmp_path, write_sliderunner)
    damage, messages = garbled if entry.has(Syntax.BINARY) else mutated, []
    for _ in range(MUTANTS):
        content = damage(seed, rng) if seed else with_sheet(lambda xml: mutated(xml, rng))
        named = rng.choice([None, entry.name])
        try:
            result = read(save("mutant", content), rater="r", mpp=0.5, format=named)
        except ConcordError as error:
            messages.append(str(error))
            continue
        points = result.points
        assert points[["rater", "image"]].notna().all(axis=None)
        assert np.isfinite(points[["x", "y"]]).eq(points["class"].notna(), axis=0).all(axis=None)
        assert (result.regions[["width", "height"]] > 0).all(axis=None)
    assert messages
    assert [message for message in messages if "mutant" not in message] == []
