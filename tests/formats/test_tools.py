import pytest
from openpyxl import Workbook

from napari_concord.formats import ImageInfo, ReadOptions, read_regions

XY_CLASS = ("x", "y", "class")


def square(left, top, side):
    return [
        [[left + side * u, top + side * v] for u, v in ((0, 0), (1, 0), (1, 1), (0, 1), (0, 0))]
    ]


@pytest.mark.parametrize(
    "fields",
    [
        {
            "id": "PathCellObject",
            "properties": {"classification": {"name": "A: B", "colorRGB": -1}},
        },
        {"properties": {"object_type": "cell", "classification": {"name": "A: B"}}},
        {"properties": {"objectType": "cell", "classification": {"names": ["A", "B"]}}},
    ],
)
def test_each_qupath_version_gives_the_nucleus(fields, feature, save, read, rows):
    nucleus = {"type": "Polygon", "coordinates": square(10, 20, 300)}
    cell = feature("Polygon", square(0, 0, 500)) | fields | {"nucleusGeometry": nucleus}
    assert rows(read(save("a.json", cell), rater="r"), *XY_CLASS) == [(159.5, 169.5, "A: B")]


def test_shapes_are_sorted_by_their_size_in_micrometres(feature, save, read, rows):
    shapes = [
        feature("Polygon", square(100, 200, 150), "t", name="field"),
        feature("Polygon", square(0, 0, 10), "Region*"),
        feature("Polygon", square(0, 0, 10), objectType="tile"),
        feature("LineString", [[0, 0], [5, 5]]),
        feature("Polygon", [[[0, 0], [900, 0], [0, 900]]], childObjects=[feature("Point", [7, 8])]),
    ]
    path = save("a.geojson", shapes)
    assert rows(read(path, rater="r", mpp=0.25), "x", "y") == [(6.5, 7.5), (174.5, 274.5)]
    coarse = read(path, rater="r", mpp=0.5)
    assert rows(coarse, "x", "y") == [(6.5, 7.5)]
    assert coarse.regions.to_numpy().tolist() == [
        ["r", "a", "field", 100, 200, 150, 150],
        ["r", "a", "", 0, 0, 10, 10],
    ]
    assert "Regions over 50 µm across were skipped: 1." in coarse.notices


def test_rectangles_alone_define_patches_but_are_no_reading(feature, save, read, rows, refusal):
    path = save("a.geojson", [feature("Polygon", square(-20.2, 10.4, 500))])
    options = ReadOptions(image_info=lambda name: ImageInfo(width=400, height=900))
    assert read_regions(path, options).to_numpy().tolist() == [["a", "", 0, 10, 400, 500]]
    assert "--allow-empty" in refusal(path, rater="r")
    assert rows(read(path, rater="r", allow_empty=True)) == [("r", "a", None, None, None)]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ('{"type": "Point", "coordinates": [10, 20]}', (1009.5, 2019.5)),
        ("x\ty\t\n10\t20\n", (1009.5, 2019.5)),
        ("Centroid X µm\tCentroid Y µm\n10\t20\n", (1019.5, 2079.5)),
        ("Centroid X px,Centroid Y px\n10,20\n", (1009.5, 2019.5)),
        ("x\ty\tclass\n10\t20\tt\n", (10, 20)),
        ("index,axis-0,axis-1\n0,20,10\n", (10, 20)),
    ],
)
def test_only_qupath_measures_from_the_bounds(content, expected, save, read, rows):
    info = {"s": ImageInfo(mpp_x=0.5, mpp_y=0.25, bounds_offset=(1000, 2000))}
    result = read(save("a.txt", content), rater="r", image="s", image_info=info.get)
    assert rows(result, "x", "y") == [expected]


def test_a_qupath_table_gives_only_its_cells(save, read, rows):
    content = (
        "Image\tObject type\tClassification\tCentroid X px\tCentroid Y px\n"
        "s\tAnnotation\tTissue\t500\t500\ns\tCell\tTumor\t1\t2\n"
    )
    assert rows(read(save("a.tsv", content), rater="r")) == [("r", "s", 0.5, 1.5, "Tumor")]


def test_asap_point_sets_and_decimal_commas(save, read, rows):
    content = """<ASAP_Annotations><Annotations><Annotation Type="PointSet" PartOfGroup="None">
        <Coordinates><Coordinate Order="1" X="3" Y="4"/><Coordinate Order="0" X="1,5" Y="2,5"/>
        </Coordinates></Annotation></Annotations></ASAP_Annotations>"""
    found = rows(read(save("a.xml", content), rater="r"), *XY_CLASS)
    assert found == [(1, 2, "unclassified"), (2.5, 3.5, "unclassified")]


def test_aperio(save, read, rows):
    def region(kind, *vertices):
        inner = "".join(f'<Vertex X="{x}" Y="{y}"/>' for x, y in vertices)
        return f'<Region Type="{kind}"><Vertices>{inner}</Vertices></Region>'

    regions = [
        region(5, (1, 2)),
        region(2, (10, 10), (30, 20)),
        region(3, (0, 0), (9, 9)),
        region(1, *square(0, 0, 150)[0][:4]),
    ]
    content = f"""<Annotations MicronsPerPixel="0.5"><Annotation Name="tumor">
        <Regions>{"".join(regions)}</Regions></Annotation></Annotations>"""
    result = read(save("a.xml", content), rater="r")
    assert rows(result, *XY_CLASS, "mpp") == [(0.5, 1.5, "tumor", 0.5), (19.5, 14.5, "tumor", 0.5)]
    assert result.regions["width"].tolist() == [150]


def test_cvat_tells_unvisited_images_from_empty_ones(save, read, rows):
    content = """<annotations><image name="unvisited"/><image name="empty"><tag label="no cells"/>
        </image><image name="a"><ellipse label="t" cx="5" cy="6" rx="2" ry="3"/>
        <skeleton><points label="knee" points="1,1"/></skeleton></image></annotations>"""
    result = read(save("a.xml", content), rater="r")
    assert rows(result, "image", "x") == [("empty", None), ("a", 4.5)]
    assert "Images with no points were taken as not read: 1." in result.notices


def result_of(kind, **value):
    return {"id": "1", "type": kind, "original_width": 200, "original_height": 100, "value": value}


def test_label_studio_keeps_annotators_apart(save, read, rows):
    point = result_of("keypointlabels", x=50, y=10, keypointlabels=["t"])
    turned = result_of("rectangle", x=50, y=50, width=10, height=10, rotation=90)
    annotations = [
        {"completed_by": {"id": 1, "email": "rater_1@example.org"}, "result": [point]},
        {
            "completed_by": 2,
            "updated_at": "2025-02",
            "result": [turned, result_of("labels", labels=["l"])],
        },
        {"completed_by": 2, "updated_at": "2025-01", "result": [point]},
        {"completed_by": 3, "result": []},
        {"completed_by": 4, "result": [], "was_cancelled": True},
        {"completed_by": 5, "result": [result_of("brushlabels")]},
    ]
    task = {"data": {"img": "/data/upload/3/0a1b2c3d-my%20a.png"}, "annotations": annotations}
    assert rows(read(save("a.json", [task]), rater="ignored")) == [
        ("rater_1@example.org", "my a.png", 99.5, 9.5, "t"),
        ("annotator_2", "my a.png", 94.5, 59.5, "l"),
        ("annotator_3", "my a.png", None, None, None),
    ]


def test_label_studio_images_of_one_name_stay_apart(save, read):
    done = [{"completed_by": 1, "result": []}]
    tasks = [
        {"data": {"image": f"/data/local-files/?d={f}/a.png"}, "annotations": done} for f in "xy"
    ]
    assert read(save("a.json", tasks)).points["image"].tolist() == ["x/a.png", "y/a.png"]


def challenge(*points, **extra):
    return {"type": "Multiple points", "points": list(points), **extra}


def test_ocelot_truth_counts_its_empty_images(save, read, rows):
    content = challenge({"name": "image_1", "point": [3, 4, 2], "probability": 0.5}, num_images=2)
    assert rows(read(save("a.json", content), rater="r"), "image", *XY_CLASS, "score") == [
        ("image_0", None, None, None, None),
        ("image_1", 3, 4, "tumor", 0.5),
    ]


def test_millimetres_need_a_dialect_and_a_pixel_size(save, read, rows, refusal):
    tiger = save("t.json", challenge({"point": [0.1, 0.2, 0.501]}))
    assert "does not declare its units" in refusal(tiger, rater="r", mpp=0.5)
    assert "--mpp" in refusal(tiger, rater="r", format="tiger")
    assert rows(read(tiger, rater="r", mpp=0.5, format="tiger"), "x", "y") == [(199.5, 399.5)]
    midog = save("m.json", challenge({"point": [0.1, 0.2, 0], "name": "mitotic figure"}))
    assert rows(read(midog, rater="r", mpp=0.5), *XY_CLASS) == [(200, 400, "mitotic figure")]


def test_excel(tmp_path, read, rows, refusal):
    book, path = Workbook(), tmp_path / "a.xlsx"
    book.active.append(["Notes"])
    sheet = book.create_sheet("Points")
    for row in [
        ["Counts"],
        [],
        ["Rater", "Image", "X", "Y", "Class"],
        ["007", 12, 1.125, "2,5", "NA"],
    ]:
        sheet.append(row)
    sheet.append([8, 12])
    book.save(path)
    assert rows(read(path)) == [
        ("007", "12", pytest.approx(1.125), 2.5, "NA"),
        ("8", "12", None, None, None),
    ]
    sheet.append([8, 12, "?", 1, "t"])
    book.save(path)
    assert "line 6: x is '?'" in refusal(path)
    book.copy_worksheet(sheet)
    book.save(path)
    assert "sheets 'Points', 'Points Copy'" in refusal(path)
