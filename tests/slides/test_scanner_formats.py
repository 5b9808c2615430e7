"""Generated files in the formats that have no real sample. OpenSlide vouches for each."""

import io
import re
import struct
from itertools import product

import imagecodecs
import numpy as np
import openslide
import pytest
import tifffile
from PIL import Image

from napari_concord.model.errors import ConcordError
from napari_concord.slides import open_slide

TILED = {"tile": (128, 128), "compression": "zlib", "photometric": "rgb", "metadata": None}


def encoded(pixels, kind, **options):
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, kind, **options)
    return file.getvalue()


def tiles_of(pixels, side=128):
    rows, columns = (range(0, length, side) for length in pixels.shape[:2])
    return [pixels[y : y + side, x : x + side] for y in rows for x in columns]


def write_ndpi(path, pixels, offsets_nm=(0,)):
    """Each level is one JPEG with restart markers, in a TIFF with 64-bit directory offsets."""
    content = bytearray(b"II*\0" + bytes(8))
    link = 4
    for shrink, offset_nm in product((1, 4), offsets_nm):
        level = pixels[::shrink, ::shrink] // (2 if offset_nm else 1)  # darker out of focus
        jpeg = encoded(level, "JPEG", quality=95, subsampling=0, restart_marker_blocks=8)
        scan = jpeg.index(b"\xff\xda") + 14
        starts = [scan, *(scan + m.end() for m in re.finditer(rb"\xff[\xd0-\xd7]", jpeg[scan:]))]
        tags = [
            (256, 4, "I", [level.shape[1]]),
            (257, 4, "I", [level.shape[0]]),
            (258, 3, "H", [8, 8, 8]),
            (259, 3, "H", [7]),
            (262, 3, "H", [6]),
            (271, 2, "B", b"Hamamatsu\0"),
            (273, 4, "I", [len(content)]),
            (277, 3, "H", [3]),
            (278, 4, "I", [level.shape[0]]),
            (279, 4, "I", [len(jpeg)]),
            (282, 5, "I", [40_000 // shrink, 1]),
            (283, 5, "I", [50_000 // shrink, 1]),
            (296, 3, "H", [3]),
            (530, 3, "H", [1, 1]),
            (65420, 4, "I", [1]),
            (65421, 11, "f", [40 / shrink]),
            (65424, 9, "i", [offset_nm]),
            (65426, 4, "I", starts),
        ]
        content += jpeg
        directory = struct.pack("<H", len(tags))
        for code, kind, letter, values in tags:
            value = struct.pack(f"<{len(values)}{letter}", *values)
            if len(value) > 4:
                content += value
                value = struct.pack("<I", len(content) - len(value))
            directory += struct.pack("<HHI4s", code, kind, 1 if kind == 5 else len(values), value)
        struct.pack_into("<Q", content, link, len(content))
        link = len(content) + len(directory)
        content += directory + bytes(8 + 4 * len(tags))
    path.write_bytes(content)


def write_scn(path, pixels):
    """A scanned area that lies at (300, 200) on a larger slide. Lengths are in nm."""
    xml = """<?xml version="1.0"?>
    <scn xmlns="http://www.leica-microsystems.com/scn/2010/10/01">
      <collection sizeX="500000" sizeY="400000"><image>
        <pixels sizeX="512" sizeY="384">
          <dimension sizeX="512" sizeY="384" r="0" ifd="0"/>
          <dimension sizeX="128" sizeY="96" r="1" ifd="1"/>
        </pixels>
        <view sizeX="256000" sizeY="192000" offsetX="150000" offsetY="100000"/>
        <scanSettings>
          <objectiveSettings><objective>20</objective></objectiveSettings>
          <illuminationSettings><illuminationSource>brightfield</illuminationSource>
          </illuminationSettings>
        </scanSettings>
      </image></collection></scn>"""
    with tifffile.TiffWriter(path, bigtiff=True) as file:
        file.write(pixels, description=xml, resolution=(2e4, 2e4), resolutionunit=3, **TILED)
        file.write(pixels[::4, ::4], **TILED)


def write_philips(path, pixels):
    def spacing(mm):
        return f'<Attribute Name="DICOM_PIXEL_SPACING">"{mm}" "{mm}"</Attribute>'

    levels = "".join(
        f'<DataObject ObjectType="PixelDataRepresentation">{spacing(mm)}</DataObject>'
        for mm in (0.00025, 0.0005)
    )
    xml = f"""<?xml version="1.0" encoding="UTF-8" ?>
    <DataObject ObjectType="DPUfsImport"><Attribute Name="PIM_DP_SCANNED_IMAGES"><Array>
      <DataObject ObjectType="DPScannedImage">
        <Attribute Name="PIM_DP_IMAGE_TYPE">WSI</Attribute>{spacing(0.00025)}
        <Attribute Name="PIIM_PIXEL_DATA_REPRESENTATION_SEQUENCE"><Array>{levels}</Array>
        </Attribute>
      </DataObject></Array></Attribute></DataObject>"""
    padded_to_whole_tiles = np.pad(pixels[::2, ::2], ((0, 64), (0, 0), (0, 0)))
    with tifffile.TiffWriter(path) as file:
        file.write(pixels, description=xml, software="Philips DP v1.0", **TILED)
        file.write(padded_to_whole_tiles, subfiletype=1, **TILED)


def write_mrxs(path, pixels):
    """One level of 8 × 6 camera images, of which those from column 2 and row 1 were scanned."""
    path.write_bytes(encoded(pixels[::8, ::8], "JPEG"))
    folder = path.with_suffix("")
    folder.mkdir()
    settings = {
        "GENERAL": "SLIDE_VERSION=1.9 SLIDE_ID=abcd IMAGENUMBER_X=8 IMAGENUMBER_Y=6 "
        "OBJECTIVE_MAGNIFICATION=20",
        "HIERARCHICAL": "HIER_COUNT=1 NONHIER_COUNT=0 INDEXFILE=Index.dat HIER_0_COUNT=1 "
        "HIER_0_VAL_0_SECTION=LEVEL_0 HIER_0_NAME=Slide+zoom+level",
        "DATAFILE": "FILE_COUNT=1 FILE_0=Data0000.dat",
        "LEVEL_0": "IMAGE_CONCAT_FACTOR=0 OVERLAP_X=0 OVERLAP_Y=0 IMAGE_FORMAT=PNG "
        "MICROMETER_PER_PIXEL_X=0.24 MICROMETER_PER_PIXEL_Y=0.25 IMAGE_FILL_COLOR_BGR=16777215 "
        "DIGITIZER_WIDTH=128 DIGITIZER_HEIGHT=128",
    }
    lines = [line for name, keys in settings.items() for line in (f"[{name}]", *keys.split())]
    (folder / "Slidedat.ini").write_text("\n".join(lines).replace("+", " "))
    images, entries = b"", []
    for number, tile in enumerate(tiles_of(pixels)):
        row, column = divmod(number, 4)
        png = encoded(tile, "PNG")
        entries += [(row + 1) * 8 + column + 2, len(images), len(png), 0]
        images += png
    (folder / "Data0000.dat").write_bytes(images)
    # The two roots, the table of levels, an empty first page, and then the page of entries.
    words = [17, 17, 21, 0, 29, len(entries) // 4, 0, *entries]
    (folder / "Index.dat").write_bytes(b"01.02abcd" + struct.pack(f"<{len(words)}i", *words))


def write_ycbcr_svs(path, pixels):
    ycbcr = np.asarray(Image.fromarray(pixels).convert("YCbCr"))
    tiles = [
        imagecodecs.jpeg2k_encode(tile.copy(), codecformat="j2k", mct=False)
        for tile in tiles_of(ycbcr)
    ]
    tifffile.imwrite(
        path,
        iter(tiles),
        shape=pixels.shape,
        dtype=np.uint8,
        description="Aperio Image Library v11\n512x384 J2K/YUV16 Q=70|AppMag = 40|MPP = 0,2520",
        **TILED | {"compression": 33003},
    )


@pytest.mark.parametrize(
    ("name", "write", "vendor", "mpp", "offset"),
    [
        ("a.ndpi", write_ndpi, "hamamatsu", (0.25, 0.2), (0, 0)),
        ("a.scn", write_scn, "leica", (0.5, 0.5), (300, 200)),
        ("renamed.tif", write_scn, "leica", (0.5, 0.5), (300, 200)),
        ("a.tiff", write_philips, "philips", (0.25, 0.25), (0, 0)),
        ("a.mrxs", write_mrxs, "mirax", (0.24, 0.25), (256, 128)),
        ("a.svs", write_ycbcr_svs, "aperio", (0.252, 0.252), (0, 0)),
    ],
)
def test_scanner_format(tmp_path, picture, difference, whole, name, write, vendor, mpp, offset):
    path = tmp_path / name
    write(path, picture)
    with open_slide(path) as slide, openslide.OpenSlide(path) as oracle:
        assert oracle.properties["openslide.vendor"] == vendor
        sizes = [(level.width, level.height) for level in slide.levels]
        # OpenSlide adds computed levels to the two that the NDPI stores.
        assert sizes == ([(512, 384), (128, 96)] if "ndpi" in name else [*oracle.level_dimensions])
        assert slide.mpp == pytest.approx(mpp)
        assert slide.bounds_offset == offset
        assert difference(slide.read(*offset, 512, 384), picture) < 2
        for level, size in enumerate(sizes):
            rgba = np.asarray(oracle.read_region((0, 0), oracle.level_dimensions.index(size), size))
            on_white = np.where(rgba[..., 3:] == 0, 255, rgba[..., :3])
            assert difference(whole(slide, level), on_white) < 1


@pytest.mark.parametrize(
    ("name", "write"), [("a.ndpi", write_ndpi), ("a.scn", write_scn), ("a.tiff", write_philips)]
)
@pytest.mark.parametrize("kept", [0.5, 0.97])
def test_truncation_is_refused(tmp_path, picture, capfd, name, write, kept):
    path = tmp_path / name
    write(path, picture)
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * kept)])
    with pytest.raises(ConcordError, match=f"{name}.*truncated"):
        open_slide(path)
    assert capfd.readouterr().err == ""


def test_an_mrxs_file_without_its_folder_is_not_taken_for_its_preview(tmp_path, picture):
    (tmp_path / "a.mrxs").write_bytes(encoded(picture, "JPEG"))
    with pytest.raises(ConcordError, match="needs its folder 'a'"):
        open_slide(tmp_path / "a.mrxs")


def test_one_bad_tile_leaves_the_others_readable(tmp_path, picture):
    write_mrxs(tmp_path / "a.mrxs", picture)
    with (tmp_path / "a" / "Data0000.dat").open("r+b") as file:
        file.write(bytes(100))
    with open_slide(tmp_path / "a.mrxs") as slide:
        with pytest.raises(ConcordError, match=r"a\.mrxs at x=256, y=128"):
            slide.read(256, 128, 10, 10)
        np.testing.assert_array_equal(slide.read(512, 128, 99, 99), picture[:99, 256:355])


def test_a_z_stack_opens_in_focus(tmp_path, picture, difference, whole):
    write_ndpi(tmp_path / "a.ndpi", picture, offsets_nm=(-1200, 0, 1200))
    with open_slide(tmp_path / "a.ndpi") as slide, openslide.OpenSlide(slide.path) as oracle:
        theirs = np.asarray(oracle.read_region((0, 0), 0, oracle.dimensions))[..., :3]
        assert difference(whole(slide, 0), theirs) < 1
        assert difference(whole(slide, 1), picture[::4, ::4]) < 9
        assert "in focus out of 3 planes" in slide.unshown[0]
