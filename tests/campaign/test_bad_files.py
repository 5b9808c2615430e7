"""A bad packet or results file is refused by name, and changes nothing."""

import json
import random
import zipfile

import pytest
from PIL import Image

from napari_concord.campaign import archive
from napari_concord.campaign.guideline import add_picture
from napari_concord.campaign.merging import merge_results
from napari_concord.campaign.opened_packet import open_packet, write_results
from napari_concord.campaign.packets import write_packets
from napari_concord.campaign.planning import plan_campaign
from napari_concord.model.errors import ConcordError
from napari_concord.store.checking import check_study
from napari_concord.store.editor import Editor
from tests.campaign.lab import (
    Laptop,
    add_model,
    contents,
    copy_of,
    make_study,
    mark,
    members,
    queue_of,
    repack,
)

FUZZ, SEED = 80, 0


class Files:
    """A lead's study, a packet with every kind of part, and results with every kind of edit."""

    def __init__(self, folder):
        self.study = study = make_study(folder / "lead.concord", folder, control=1, train=1)
        Image.new("RGB", (4, 4)).save(folder / "guide.png")
        add_picture(study, 1, folder / "guide.png", "typical")
        add_model(study, study.patches())
        plan_campaign(study, raters=["r_b"], anchor="r_b", prefill=True)
        mark(study, queue_of(study, "r_b").resume(), (1, 1), finish=False)
        self.packet = write_packets(study, folder).files["r_b"]
        own = Laptop(folder / "laptop", self.packet)
        editor = own.mark(0, (2, 2), (3, 3))
        editor.undo()
        editor.redo()
        editor.remove(editor.points["id"][:1])
        editor.mark_assisted(2)
        Editor(own.study, own.readings()[1]).mark_unusable("a fold")
        self.results = own.save()
        own.close()


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    made = Files(tmp_path_factory.mktemp("files"))
    yield made
    made.study.close()


@pytest.fixture(params=["packet", "results"])
def refused(request, files, tmp_path):
    """Call it with a message, once `.path` holds a spoilt copy of `.good`."""

    def take(path):
        if request.param == "packet":
            open_packet(path, folder=tmp_path / "home")
        else:
            merge_results(files.study, [path])

    def check(message):
        before = contents(files.study)
        with pytest.raises(ConcordError, match=message) as caught:
            take(check.path)
        assert str(check.path) in str(caught.value)
        assert contents(files.study) == before
        assert [each for each in tmp_path.rglob("*") if each.is_file()] in ([check.path], [])

    check.good = getattr(files, request.param)
    check.path = tmp_path / f"bad{check.good.suffix}"
    return check


def test_a_missing_file(refused):
    refused("Cannot read")


def test_a_truncated_file(refused):
    whole = refused.good.read_bytes()
    for size in (0, 1, 40, len(whole) // 2, len(whole) - 1):
        refused.path.write_bytes(whole[:size])
        refused("incomplete")


def test_an_altered_added_or_removed_part(refused):
    parts = members(refused.good)
    for name in parts.keys() - {"concord.json"}:
        repack(refused.path, parts | {name: parts[name] + b" "})
        refused("does not match its checksum")
        repack(refused.path, {n: content for n, content in parts.items() if n != name})
        refused("added or removed")
    repack(refused.path, parts | {"extra.json": b"{}"})
    refused("added or removed")


def test_paths_that_lead_outside(refused, tmp_path):
    for name in ("../x.png", "patches/../../x.png", f"{tmp_path}/x.png", "..\\x.png", "C:x.png"):
        repack(refused.path, members(refused.good) | {name: b"x"}, seal=True)
        refused("forbidden path")


@pytest.mark.parametrize(
    ("folder", "count", "size_mib", "limit"),
    [("patches", 65, 256, "(16|1) GiB"), ("guide", 40, 30, "1 GiB"), ("", 1, 33, "32 MiB")],
)
def test_a_file_that_unpacks_past_a_limit(refused, folder, count, size_mib, limit):
    """The sizes are only declared, which is all that the reader may look at."""
    names = [f"{folder}/a{n:x}.png" for n in range(count)] if folder else ["manifest.json"]
    repack(refused.path, members(refused.good) | dict.fromkeys(names, b""), seal=True)
    with zipfile.ZipFile(refused.path, "a") as file:
        for name in names:
            file.getinfo(name).file_size = size_mib * 2**20
        file.comment = b""  # so that the directory is written again
    refused(f"unpacks past the limit of {limit}")


def test_too_many_parts(refused, monkeypatch):
    monkeypatch.setattr(archive, "MAX_MEMBERS", 4)
    refused.path.write_bytes(refused.good.read_bytes())
    refused("limit of 4 parts")


def test_nesting_without_end(refused):
    repack(refused.path, members(refused.good) | {"manifest.json": b"[" * 100_000}, seal=True)
    refused("manifest.json")


def test_a_newer_version(refused):
    label = json.loads(members(refused.good)["concord.json"]) | {"version": 3, "sha256": 7}
    repack(refused.path, {"concord.json": json.dumps(label), "New Part": b""})
    refused("newer version")


def test_another_kind_of_file(refused, files):
    other = files.results if refused.good == files.packet else files.packet
    refused.path.write_bytes(other.read_bytes())
    refused("It is a (packet|results file)")
    refused.path.write_text("rater,image,x,y,class\n")
    refused("is not a Concord")


def test_results_from_another_study(files, tmp_path):
    with make_study(tmp_path / "other.concord", tmp_path, train=1) as other:
        plan_campaign(other, raters=["r_b"])
        before = contents(other)
        with pytest.raises(ConcordError, match=f"{files.results.name} belongs to another study"):
            merge_results(other, [files.results])
        assert contents(other) == before


def test_results_from_a_packet_that_was_altered_with_care(files, tmp_path):
    parts = members(files.packet)
    parts["manifest.json"] = parts["manifest.json"].replace(b"typical", b"unusual")
    own = Laptop(tmp_path / "laptop", repack(tmp_path / "x.concord-packet", parts, seal=True))
    own.mark(0)
    with copy_of(files.study, tmp_path / "lead.concord") as lead:
        with pytest.raises(ConcordError, match="packet that was altered"):
            merge_results(lead, [own.save()])
        own.open(files.packet)
        assert merge_results(lead, [own.save()]).readings
    own.close()


ODD_VALUES = [
    None, True, -1, 0, 1, 2, 2**31, 10**30, 1e308, float("nan"), "", " ", "x", "\0", "\ud800",
    "0" * 32, "undo", "redo", "replace", "resolve", "time", "finished", "0001-01-01T00:00:00+23:00",
    [], [[]], {}, {"note": 5}, {"assisted_by": 9}, {"assisted": None}, {"dropped": 1},
]  # fmt: skip


def places(value):
    keys = (
        value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    )
    for key in keys:
        yield value, key
        yield from places(value[key])


def scrambled(content, rng):
    at, spoilt = rng.randrange(len(content)), bytearray(content)
    spoilt[at : at + rng.choice([1, 1, 1, 4])] = rng.choice(
        [rng.randbytes(1), rng.randbytes(4), b"\xff" * 4, b"\xff", b"\x7f", b"\0", b""]
    )
    return bytes(spoilt)


def mutants(good, path, count, seed=0):
    """Damage to the container, and damage behind valid checksums."""
    rng, parts = random.Random(seed), members(good)
    names = sorted(parts.keys() - {"concord.json"})
    for _ in range(count):
        name = rng.choice(names + [each for each in names if each.endswith(".json")] * 2)
        if rng.random() < 0.25:
            path.write_bytes(scrambled(good.read_bytes(), rng))
        elif name.endswith(".json"):
            value = json.loads(parts[name])
            spots = list(places(value))
            (holder, key), (other, other_key) = rng.choice(spots), rng.choice(spots)
            if rng.random() < 0.15:
                del holder[key]
            else:
                borrowed = json.loads(json.dumps(other[other_key]))
                holder[key] = borrowed if rng.random() < 0.3 else rng.choice(ODD_VALUES)
            repack(path, parts | {name: json.dumps(value).encode()}, seal=True)
        else:
            repack(path, parts | {name: scrambled(parts[name], rng)}, seal=True)
        yield path


def refusal_of(call):
    try:
        call()
    except ConcordError as error:
        return str(error)
    return ""


def test_fuzzed_packets_are_refused_or_usable(files, tmp_path):
    def use():
        study, rater = open_packet(path, folder=tmp_path / str(number))
        with study:
            for reading in study.readings(rater_id=rater.id):
                mark(study, reading)
            write_results(study, tmp_path / f"{number}.concord-results")
            assert check_study(study) == []

    refusals = []
    for number, path in enumerate(
        mutants(files.packet, tmp_path / "bad.concord-packet", FUZZ, SEED)
    ):
        if refusal := refusal_of(use):
            assert str(path) in refusal
            assert not list((tmp_path / str(number)).rglob("*.*"))
        refusals.append(bool(refusal))
    assert 0.5 < sum(refusals) / len(refusals) < 1


def test_fuzzed_results_are_refused_or_leave_a_whole_study(files, tmp_path):
    class Undo(Exception):
        pass

    def merge_and_undo():
        with study.transaction():
            merge_results(study, [path])
            assert check_study(study) == []
            for reading in study.readings(rater_id=study.rater("r_b").id):
                editor = Editor(study, reading)
                while editor.can_undo:
                    editor.undo()
            assert check_study(study) == []
            raise Undo

    study, accepted, before = files.study, 0, contents(files.study)
    for path in mutants(files.results, tmp_path / "bad.concord-results", FUZZ, SEED):
        try:
            assert str(path) in refusal_of(merge_and_undo)
        except Undo:
            accepted += 1
    assert contents(study) == before
    assert 0 < accepted < FUZZ / 2
