"""The card, privacy, resuming and refusals."""

import hashlib
from io import BytesIO

import pytest
from PIL import Image

from napari_concord.dataset import grid, tables
from napari_concord.model.entities import Kind, PatchSet
from napari_concord.model.errors import Cancelled
from napari_concord.slides.png_jpeg import PlainImage
from napari_concord.store.classes import add_example, update_class
from napari_concord.store.patches import NewPatch, add_patches, update_patches


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def entries(folder):
    """Without the study's backups, which come when they will."""
    return {path for path in folder.iterdir() if "backups" not in path.name}


def test_the_card_tells_all_but_the_names(shop):
    for name, set in (("Smith-biopsy.png", "train"), ("Jones-biopsy.png", "control")):
        dots = shop.add(name, set, patient=f"MRN-{name[:5]}", slide=f"S24-{name[:5]}")
        shop.finish(name, "Zoltan", dots.xy, dots.labels)
        shop.finish(name, "<b>Yolanda|", dots.xy[2:], dots.labels[2:])
    shop.finish("Smith-biopsy.png", "Dr Xavier", [(5, 5)], kind=Kind.REFERENCE)
    shop.store.configure(anchor_id=shop.store.rater("Zoltan").id)
    update_patches(shop.store, [1], attributes={"ward": "Nightingale"})
    update_class(shop.store, 1, definition="Large <i>nuclei</i>.\nAsk zoltan.", code="CL:0001064")
    Image.new("RGB", (8, 8)).save(png := BytesIO(), "PNG")
    add_example(shop.store, 1, png.getvalue(), "From MRN-Smith")

    export = shop.export(mask_raters=True, masks="disks", with_controls=True)
    files = contents(export.folder)
    parquet = (export.examples, export.points, export.other_cells, export.readings)
    everything = str(files).lower() + "".join(each.to_csv() for each in parquet).lower()
    for name in ("smith", "jones", "mrn-", "s24-", "zoltan", "yolanda", "xavier", "nightingale"):
        assert name not in everything
    assert shop.store.uuid not in everything
    sums = dict(line.split("  ")[::-1] for line in files["SHA256SUMS"].decode().splitlines())
    actual = {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}
    assert sums == {name: actual[name] for name in actual.keys() - {"SHA256SUMS", "README.md"}}
    assert all(actual[name] in export.card for name in ("SHA256SUMS", "points.parquet"))
    assert "![tumor](guideline/1_1.png) tumor: From \\[name left out\\]" in export.card

    export = shop.export(with_names=True)
    named = export.examples[["patient", "slide", "attribute_ward", "labels"]].to_numpy().tolist()
    assert named == [["MRN-Smith", "S24-Smith", "Nightingale", "Dr Xavier"]]
    assert (export.manifest["format"], export.manifest["version"]) == ("concord-dataset", 1)
    assert "| CL:0001064 | Large \\<i\\>nuclei\\</i\\>. Ask zoltan. |" in export.card
    scores = shop.actions.score()
    rater = scores.raters.set_index("rater").loc["<b>Yolanda|"]
    assert f"| \\<b\\>Yolanda\\| | 1 | {rater['mf1']:.3f} |" in export.card
    assert rater["mf1"] < 1
    assert export.manifest["agreement"]["alpha"] == pytest.approx(scores.alpha)


def test_it_decodes_each_image_once_and_resumes(shop, monkeypatch):
    for name in ("a.png", "b.jpg"):
        shop.add(name, None)
    images = shop.store.images()
    for left in range(0, 96, 16):  # the patches of the two images alternate
        boxes = [NewPatch(i, (left, 0, 16, 40), f"{i.id}-{left}", PatchSet.TRAIN) for i in images]
        add_patches(shop.store, boxes)
        for each in boxes:
            shop.finish(each.name, "r", [(left + 3, 20)])
    calls = {"_decode": 0, "cut": 0}

    def count(owner, name):
        def counted(*args, original=getattr(owner, name)):  # noqa: B008
            calls[name] += 1
            return original(*args)

        monkeypatch.setattr(owner, name, counted)

    def cancel(done, total):
        if calls["cut"] >= 20:
            raise Cancelled

    count(PlainImage, "_decode")
    count(grid.Grid, "cut")
    options = {"tile_px": 16, "masks": "disks"}
    whole = contents(shop.export(**options).folder)
    assert calls == {"_decode": 2, "cut": 36}

    calls["cut"], before = 0, entries(shop.folder)
    with pytest.raises(Cancelled):
        shop.export("again", cancel, **options)
    (kept,) = entries(shop.folder) - before
    pictures = sorted(kept.iterdir())
    assert kept.name == "again.unfinished"
    assert 16 < len(pictures) <= 20
    pictures[0].write_bytes(pictures[0].read_bytes()[:-20])  # as a power cut may leave it
    (kept / "notes.txt").write_text("mine")
    calls["cut"] = 0
    monkeypatch.setattr(tables, "_GROUP_ROWS", 5)
    again = shop.export("again", **options)
    assert calls["cut"] == 36 - len(pictures) + 1
    assert f"Resumed, with {len(pictures) - 1} pictures" in again.notices
    assert contents(kept) == {"notes.txt": b"mine"}
    files = contents(again.folder)
    assert files.keys() == whole.keys()
    assert all(files[n] == whole[n] for n in files if n.endswith((".png", ".csv", "train.json")))
    assert len(again.points) == 12


def test_a_refusal_names_its_cause_and_leaves_nothing(shop, concord, monkeypatch):
    def refusal(*flags, output="out", format="dataset"):
        target = ("-o", shop.folder / output, "--format", format)
        return concord("export", shop.store.location, *target, *flags, ok=False).err

    shop.add("control.png", "control")
    assert "--with-controls" in refusal()
    shop.add("a.png")
    assert "Finish or import" in refusal()
    shop.finish("a.png", "r", [(5, 5)])
    before = entries(shop.folder)
    assert "not replaced" in refusal(output="dots.concord")
    assert "not replaced" in refusal(output="a.png")
    assert "already exists" in refusal(output=".")
    assert "Cannot write" in refusal(output="no/where")
    assert "or one of the raters: 'r'" in refusal("--labels", "nobody")
    assert "1 reading (of another round)" in refusal("--round", 2)
    assert "from 16 to 10,000" in refusal("--tile", 0)
    assert "not nan" in refusal("--mpp", "nan")
    assert "--masks disks" in refusal("--disk-radius", 2)
    assert "above 0" in refusal("--masks", "disks", "--disk-radius", 0)
    assert "Drop --outlines" in refusal("--outlines")
    assert "--format dataset" in refusal("--tile", 64, format="table")
    with monkeypatch.context() as patch:
        patch.setattr(grid, "MAX_PICTURE_PX", 96 * 64 - 1)
        assert "--tile" in refusal("--mpp", 2)
    Image.new("RGB", (9, 9)).save(shop.folder / "a.png")
    assert "changed its size" in refusal()
    (shop.folder / "a.png").unlink()
    assert "is missing" in refusal()
    assert entries(shop.folder) <= before
