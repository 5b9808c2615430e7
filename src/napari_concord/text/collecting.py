"""Gathering what the readers find, with each distinct string held once."""

from array import array
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd

from napari_concord.formats.columns import categorical, tidy
from napari_concord.model.annotations import UNCLASSIFIED
from napari_concord.model.errors import ConcordError, message_of
from napari_concord.model.names import checked_name
from napari_concord.text.offsets import BadLine, Fragments, fragments_text
from napari_concord.text.prefill import PrefillMark
from napari_concord.text.sources import SpanFile, pattern_remedy

MAX_RATERS = 500
_FAULTS_PER_FILE = 5
_READING = ("rater", "file", "line", "text", "tag", "document", "prefill")
_SPAN = ("reading", "line", "start", "end", "fragments", "pieces", "text", "label", "code")


class _Codes(dict[Any, int]):
    """Numbers each new key in turn."""

    def __missing__(self, key: Hashable) -> int:
        self[key] = len(self)
        return self[key]


class _Names(_Codes):
    def __init__(self, what: str) -> None:
        self._what = what

    def __missing__(self, key: Hashable) -> int:
        try:
            checked_name(str(key), self._what)
        except ConcordError as error:
            raise BadLine(str(error)) from None
        return super().__missing__(key)


class Collector:
    """A reading is one rater's answer on one screen; its spans follow it."""

    def __init__(self, document_key: str | None = None) -> None:
        self.document_key = document_key
        self.files: list[SpanFile] = []
        self.texts = _Codes()
        self.problems: list[str] = []
        self.notices: list[str] = []
        self.left_out: Counter[str] = Counter()
        self._raters, self._labels = _Names("rater"), _Names("label")
        self._tags, self._phrases, self._fragments = _Codes(), _Codes(), _Codes({"": 0})
        self._concepts, self._documents = _Codes({"": 0}), _Codes({"": 0})
        self._readings, self._spans = array("q"), array("q")
        self._earlier_problems = 0

    @property
    def count(self) -> int:
        """How many readings have been added."""
        return len(self._readings) // len(_READING)

    @contextmanager
    def reading(self, file: SpanFile) -> Iterator[None]:
        """What is added inside belongs to this file. A refusal is kept for `problems`."""
        self.files.append(file)
        self._earlier_problems = len(self.problems)
        try:
            yield
        except ConcordError as error:
            self.problems.append(message_of(error))

    def refuse_line(self, line: int, fault: BadLine) -> None:
        """Note a fault, and give up on a file that has many."""
        message = f"{self.files[-1].path}, line {line}: {fault}"
        if len(self.problems) - self._earlier_problems >= _FAULTS_PER_FILE - 1:
            raise ConcordError(f"{message} Later lines were not checked.")
        self.problems.append(message)

    def add_reading(
        self,
        rater: str,
        line: int,
        text: str,
        tag: Hashable,
        document: str = "",
        prefill: PrefillMark = PrefillMark.NONE,
    ) -> None:
        """`tag` tells screens with one text apart: Prodigy's input hash, or a document's name.

        `document` names the note that the screen is part of, if that is known.
        """
        screen = self.texts[text], self._tags[tag], self._documents[document]
        self._readings.extend((self._raters[rater], len(self.files) - 1, line, *screen, prefill))

    def add_span(
        self,
        line: int,
        fragments: Fragments,
        phrase: str,
        label: str,
        code: str = "",
        pieces: Fragments = (),
    ) -> None:
        """Several `fragments` come in order, with the `pieces` that are left once bridged."""
        (start, end), parts = fragments[0], (0, 0)
        if len(fragments) > 1:
            end = pieces[-1][1]
            parts = (
                self._fragments[fragments_text(fragments)],
                self._fragments[fragments_text(pieces)],
            )
        codes = self._phrases[phrase], self._labels[label or UNCLASSIFIED], self._concepts[code]
        self._spans.extend((self.count - 1, line, start, end, *parts, *codes))

    def rename_raters(self, since: int, rater: str) -> None:
        """Give the readings from number `since` on to one rater."""
        for place in range(since * len(_READING), len(self._readings), len(_READING)):
            self._readings[place] = self._raters[rater]

    def readings(self) -> pd.DataFrame:
        """rater, file (a place in `files`), line, text (a code of `texts`), tag, round, prefill,
        and name (of the document, if the screen names one).
        """
        table = _frame(self._readings, _READING)
        table["rater"] = _named(self._raters, table["rater"]).remove_unused_categories()
        if len(table["rater"].cat.categories) > MAX_RATERS:
            raise ConcordError(
                f"The files name more than {MAX_RATERS} raters. If these are the sessions of fewer "
                "people, name each file after its rater and give",
                pattern_remedy("{rater}.jsonl"),
            )
        table["name"] = categorical(list(self._documents), table.pop("document"))
        table["round"] = np.array([file.round for file in self.files])[table["file"]]
        return table

    def spans(self) -> pd.DataFrame:
        """reading (a row of `readings`), line, start, end, fragments, pieces, text, label, code."""
        table = _frame(self._spans, _SPAN)
        return table.assign(
            fragments=categorical(list(self._fragments), table["fragments"]),
            pieces=categorical(list(self._fragments), table["pieces"]),
            text=categorical(list(self._phrases), table["text"]),
            label=_named(self._labels, table["label"]),
            code=categorical(list(self._concepts), table["code"]),
        )


def _frame(values: "array[int]", columns: Sequence[str]) -> pd.DataFrame:
    return pd.DataFrame(np.frombuffer(values, np.int64).reshape(-1, len(columns)), columns=columns)


def _named(names: _Names, codes: pd.Series) -> pd.Categorical:
    return categorical(list(map(tidy, names)), codes)
