import pytest

from napari_concord.simulate.notes import mark_spans, simulate_notes, write_tasks


@pytest.fixture(autouse=True)
def _in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def jsonl(tmp_path):
    """Write tasks, each a dict or (text, *spans) with spans as (start, end, label)."""

    def task(text, *spans):
        keys = ("start", "end", "label")
        return {"text": text, "spans": [dict(zip(keys, span, strict=True)) for span in spans]}

    def write(name, *tasks):
        write_tasks((t if isinstance(t, dict) else task(*t) for t in tasks), tmp_path / name)
        return name

    return write


@pytest.fixture
def brat(tmp_path):
    """Write a document and its annotations, byte for byte."""

    def write(stem, text, *lines, end="\n"):
        (tmp_path / stem).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / f"{stem}.txt").write_bytes(text.encode())
        (tmp_path / f"{stem}.ann").write_bytes("".join(line + end for line in lines).encode())

    return write


@pytest.fixture
def rounds(tmp_path):
    """Three simulated people, who improve, and a simulated model, in three rounds of new notes."""
    for round, error in enumerate((0.2, 0.1, 0.04), start=1):
        for seed, rater in enumerate(("r1", "r2", "r3", "network")):
            own = 0.3 if rater == "network" else error
            tasks = mark_spans(
                simulate_notes(60, round), ("SIGN", "SYMPTOM"), own, 9 * round + seed
            )
            write_tasks(tasks, tmp_path / f"notes/round{round}/{rater}.jsonl")
    return tmp_path / "notes"
