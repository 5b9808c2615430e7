"""Reading files of spans, all or nothing, into screens that raters have in common."""

import os
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from napari_concord.formats.columns import categorical
from napari_concord.formats.names import unified
from napari_concord.model.annotations import Caveat
from napari_concord.model.errors import ConcordError, refuse_all
from napari_concord.model.messages import Remedy
from napari_concord.model.progress import Progress
from napari_concord.model.words import listed
from napari_concord.text.brat import read_brat
from napari_concord.text.collecting import Collector
from napari_concord.text.offsets import BadLine
from napari_concord.text.prefill import PrefillMark
from napari_concord.text.prodigy import read_prodigy
from napari_concord.text.pubtator import read_pubtator
from napari_concord.text.raters import among, known_raters, set_assisted_apart
from napari_concord.text.sources import SpanFile, find_span_files, is_pubtator, pattern_remedy

_READING_COLUMNS = ["rater", "round", "screen", "text", "file", "line", "document", "name"]


@dataclass(frozen=True)
class Corpus:
    """What the raters completed and marked. A screen has one number for all raters and rounds.

    - `readings`, one for each rater, round and screen: rater, round, screen, text (a place in
      `texts`), file, line, document (a number that the screens of one note share), name (of that
      note, if known), and trained_on (true for a model's reading of a screen that it learnt from).
    - `spans`: reading (a row of `readings`), line, start, end, fragments (of a discontinuous span,
      as "0 5;9 12"), pieces (the same, without the cuts at which only spaces were left out), text,
      label and code. For scoring, there are concept and code only if they can be compared.
    - `assisted`: the raters who corrected a pre-fill. Someone who also worked unassisted is two
      raters, so that the two kinds of work are never pooled.
    """

    texts: list[str]
    readings: pd.DataFrame
    spans: pd.DataFrame
    models: frozenset[str]
    assisted: frozenset[str]
    notices: list[str]


def read_corpus(
    paths: Sequence[Path],
    pattern: str | None,
    models: Collection[str],
    progress: Progress,
    assisted: Collection[str] = (),
    document_key: str | None = None,
    is_whole: bool = True,
) -> Corpus:
    """`assisted` declares raters, files or folders so, beside those that carry the mark.

    Unless `is_whole`, the names and the pattern were given for other files too, and need not apply.
    """
    found = Collector(document_key)
    _read_files(find_span_files(paths, pattern, found.notices), found, progress)
    refuse_all(list(dict.fromkeys(found.problems)), "Some files cannot be read:")
    notices: list[str] = [
        Caveat(f"{what} were left out: {count:,}.")
        for what, count in found.left_out.items()
        if count
    ]
    notices += dict.fromkeys(found.notices)
    if not found.count:
        raise ConcordError(f"There is no accepted screen in {listed(paths)}.")

    readings, spans, texts = found.readings(), found.spans(), list(found.texts)
    readings["rater"] = unified(readings["rater"], notices)
    spans["label"] = unified(spans["label"], notices)
    raters = readings["rater"].cat.categories
    if not is_whole:
        models, assisted = among(models, raters), among(assisted, raters)
    model_names = frozenset(known_raters(models, raters, "a model"))
    if is_whole:
        _check_unplaced(readings, found.files, model_names, pattern)
    _check_documents(readings, found.files, texts)
    assisted_names = set_assisted_apart(readings, found.files, model_names, assisted, notices)
    readings["trained_on"] = readings["rater"].isin(list(model_names)) & (
        readings["prefill"] == PrefillMark.TRAINED_ON
    )
    readings["screen"] = _screens(readings)
    readings["document"] = _documents(readings)
    if document_key and is_whole and readings["name"].isna().all():
        raise ConcordError(
            f"No task has '{document_key}', by itself or under 'meta'.",
            Remedy("Check --document-key.", "", "document_key"),
        )
    readings["file"] = categorical([_shown(file.path) for file in found.files], readings["file"])

    kept = _latest_answers(readings, notices)
    spans = spans[kept[spans["reading"]]]
    spans = spans.assign(reading=(np.cumsum(kept) - 1)[spans["reading"]])
    spans = spans.drop_duplicates(["reading", "start", "end", "pieces", "label"])
    readings = readings.loc[kept, [*_READING_COLUMNS, "trained_on"]].reset_index(drop=True)
    spans = spans.reset_index(drop=True)
    return Corpus(texts, readings, spans, model_names, assisted_names, notices)


def _documents(readings: pd.DataFrame) -> np.ndarray:
    """A text belongs to the first document that is named for it, or else is one by itself."""
    named = readings["name"].cat.codes.where(readings["name"].notna())
    first = named.groupby(readings["text"]).transform("first")
    return pd.factorize(first.fillna(-1 - readings["text"]))[0]


def _read_files(files: list[SpanFile], found: Collector, progress: Progress) -> None:
    sizes = [_size(file.path) for file in files]
    done, total = 0, sum(sizes)

    def reached(position: int) -> None:
        progress(done + position, total)

    for file, size in zip(files, sizes, strict=True):
        reached(0)
        with found.reading(file):
            try:
                if file.is_brat:
                    read_brat(file, found)
                elif is_pubtator(file.path) or file.path.suffix.lower() == ".pubtator":
                    read_pubtator(file, found, reached)
                else:
                    read_prodigy(file, found, reached)
            except BadLine as fault:
                raise ConcordError(f"{file.path}: {fault} Rename the file or folder.") from None
        done += size
    reached(0)


def _size(path: Path) -> int:
    """Its reader explains a file that cannot be opened."""
    with suppress(OSError):
        return path.stat().st_size
    return 0


def _shown(path: Path) -> str:
    return os.fsencode(path).decode(errors="replace")


def _check_unplaced(
    readings: pd.DataFrame, files: list[SpanFile], models: Collection[str], pattern: str | None
) -> None:
    """A model's one file of predictions serves every round; a person's work has a round."""
    unplaced = np.array([file.in_every_round for file in files])[readings["file"]]
    wrong = readings["file"][unplaced & ~readings["rater"].isin(list(models))]
    if len(wrong):
        raise ConcordError(
            f"{files[wrong.iloc[0]].path} does not fit the pattern '{pattern}'. Move it, or, if it "
            "holds a model's predictions for every round,",
            Remedy("give --as-model.", "name its rater as a model.", "models"),
        )


def _check_documents(readings: pd.DataFrame, files: list[SpanFile], texts: list[str]) -> None:
    """Offsets into two versions of one document cannot be compared."""
    own = readings[np.array([file.is_brat for file in files])[readings["file"]]]
    # Where one rater has several documents of one name, that name does not identify a document.
    own = own[~own.duplicated(["round", "tag", "rater"], keep=False)]
    firsts = own.groupby(["round", "tag"])[["file", "text"]].transform("first")
    differing = own["text"] != firsts["text"]
    problems = []
    for copy, first in zip(
        own[differing].itertuples(), firsts[differing].itertuples(), strict=True
    ):
        one, other = (files[row.file].path.with_suffix(".txt") for row in (copy, first))
        alike = os.path.commonprefix([texts[copy.text], texts[first.text]])  # noqa: RUF071
        line = alike.count("\n") + 1
        same_words = (
            len({tuple(texts[r.text].lstrip("\ufeff").split()) for r in (copy, first)}) == 1
        )
        how = ", if only in line ends, spacing or a byte-order mark" if same_words else ""
        problems.append(
            f"{one}, line {line} differs from {other}{how}. Give every rater the same text."
        )
    refuse_all(problems, "The raters' copies of some documents differ:")


def _screens(readings: pd.DataFrame) -> pd.Series:
    """A screen is known by its text, since predictions have no hash, and hashes can collide.

    Only a text that one rater met under several hashes or names is split by them.
    """
    met = readings[readings.duplicated(["round", "rater", "text"], keep=False)]
    met = met.drop_duplicates(["round", "rater", "text", "tag"])
    split = met["text"][met.duplicated(["round", "rater", "text"])]
    tags = readings["tag"].where(readings["text"].isin(split), -1)
    return tags.groupby([readings["text"], tags], sort=False).ngroup()


def _latest_answers(readings: pd.DataFrame, notices: list[str]) -> np.ndarray:
    """Which readings count. Prodigy can show a screen twice, but a second file is a mistake."""
    key = ["round", "rater", "screen"]
    earlier = readings.duplicated(key, keep="last").to_numpy()
    if not earlier.any():
        return ~earlier
    by_file = readings.drop_duplicates([*key, "file"])
    twice = by_file[by_file.duplicated(key, keep=False)].sort_values(key, kind="stable")
    if len(twice):
        one, other = twice.head(2).itertuples()
        raise ConcordError(
            f"{one.file}, line {one.line} and {other.file}, line {other.line} both hold the answer "
            f"of '{one.rater}' on one screen. Leave out the copy, or tell rounds and raters apart "
            "with",
            pattern_remedy("round{round}/{rater}"),
        )
    one = next(readings[earlier].itertuples())
    notices.append(
        f"Answers replaced by the same rater's later answer on that screen: {earlier.sum():,}. "
        f"The first is {one.file}, line {one.line}."
    )
    return ~earlier
