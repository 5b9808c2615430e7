"""From the files and folders that a user names to files of spans, each with its rater and round."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from napari_concord.formats.pattern import PathPattern, files_under, name_from_path
from napari_concord.model.errors import ConcordError
from napari_concord.model.messages import Remedy
from napari_concord.model.words import listed

BRAT, PRODIGY = ".ann", ".jsonl"
_PUBTATOR_SUFFIXES = (".txt", ".pubtator")
_PUBTATOR_TITLE = re.compile(r"\s*[^|\s]+\|t\|")


@dataclass(frozen=True)
class SpanFile:
    path: Path
    rater: str  # from the path; a Prodigy task's own id comes first, unless `rater_is_given`
    rater_is_given: bool = False
    round: int = 1
    document: str = ""  # a brat file's name below its rater's folder
    in_every_round: bool = False  # named outright, but outside the pattern: only for a model

    @property
    def is_brat(self) -> bool:
        return self.path.suffix.lower() == BRAT


def is_pubtator(path: Path) -> bool:
    """By its first line, since it shares its suffix with brat's texts."""
    if path.suffix.lower() not in _PUBTATOR_SUFFIXES or os.path.exists(path.with_suffix(BRAT)):  # noqa: PTH110
        return False
    with suppress(OSError), path.open(encoding="utf-8-sig", errors="replace") as file:
        return bool(_PUBTATOR_TITLE.match(file.read(200)))
    return False


def pattern_remedy(example: str) -> Remedy:
    """The end of a sentence that asks for a pattern."""
    return Remedy(
        f"a --pattern such as '{example}'.", f"a “Pattern” such as '{example}'.", "pattern"
    )


def find_span_files(
    paths: Sequence[Path], pattern: str | None, notices: list[str]
) -> list[SpanFile]:
    """Each file once, or once for each round if it is `in_every_round`."""
    fields = PathPattern(pattern, ("rater", "round")) if pattern else None
    found: dict[str, SpanFile] = {}
    for path in paths:
        if os.path.isdir(path):  # noqa: PTH112 (pathlib's raises on an overlong name)
            files = _in_folder(path, fields, notices, is_alone=len(paths) == 1)
        else:
            files = [_named_outright(path, fields)]
        for file in files:
            found.setdefault(os.path.realpath(file.path), file)
    if not found:
        raise ConcordError("No file of spans was given.")
    rounds = sorted({file.round for file in found.values() if not file.in_every_round}) or [1]
    return [
        replace(file, round=round)
        for file in found.values()
        for round in (rounds if file.in_every_round else [file.round])
    ]


def _named_outright(path: Path, pattern: PathPattern | None) -> SpanFile:
    plain = _by_place(path, _absolute(path).parent)
    if pattern is None:
        return plain
    return _by_pattern(path, pattern) or replace(plain, in_every_round=True)


def _in_folder(
    folder: Path, pattern: PathPattern | None, notices: list[str], is_alone: bool
) -> list[SpanFile]:
    everything = files_under(folder)
    paths = [p for p in everything if p.suffix.lower() in (BRAT, PRODIGY) or is_pubtator(p)]
    if not paths:
        raise ConcordError(
            f"{folder} holds no Prodigy export ({PRODIGY}) and no brat annotations ({BRAT}), "
            "nor a doccano or PubTator file."
        )
    annotated = {path.with_suffix("") for path in paths if path.suffix.lower() == BRAT}
    texts = sorted({path for path in everything if path.suffix == ".txt"}.difference(paths))
    if annotated and (bare := [p for p in texts if p.with_suffix("") not in annotated]):
        notices.append(f"Texts with no {BRAT} file count as not completed: {listed(bare, most=3)}.")
    if pattern is None:
        is_one_rater = not is_alone and any(path.parent == folder for path in annotated)
        return [_by_place(path, _rater_folder(path, folder, is_one_rater)) for path in paths]
    fitting = {path: _by_pattern(path, pattern) for path in paths}
    if not any(fitting.values()):
        raise ConcordError(f"No file in {folder} fits the pattern '{pattern.text}': {paths[0]}.")
    if others := [path for path, file in fitting.items() if not file]:
        notices.append(f"Files outside the pattern were passed over: {listed(others, most=3)}.")
    return [file for file in fitting.values() if file]


def _rater_folder(path: Path, folder: Path, is_one_rater: bool) -> Path:
    below = path.relative_to(folder).parts[:-1]
    return _absolute(folder if is_one_rater or not below else folder / below[0])


def _by_place(path: Path, rater_folder: Path) -> SpanFile:
    if path.suffix.lower() != BRAT:
        return SpanFile(path, name_from_path(path.stem))
    document = _absolute(path).relative_to(rater_folder).with_suffix("").as_posix()
    return SpanFile(path, name_from_path(rater_folder.name), document=name_from_path(document))


def _by_pattern(path: Path, pattern: PathPattern) -> SpanFile | None:
    """A pattern with no suffix may stop at a folder, or leave out a Prodigy file's suffix."""
    whole = _absolute(path)
    if pattern.text.lower().endswith((BRAT, PRODIGY, *_PUBTATOR_SUFFIXES, ".json", "*")):
        places = [whole]
    else:
        stem = [] if path.suffix.lower() == BRAT else [whole.parent / whole.stem]
        places = [*stem, *whole.parents]
    fields = next((found for found in map(pattern.match, places) if found is not None), None)
    if fields is None:
        return None
    rater = fields.get("rater")
    own_folders = (f for f in whole.parents if rater and rater in name_from_path(f.name))
    file = _by_place(path, next(own_folders, whole.parent))
    return replace(
        file,
        rater=rater or file.rater,
        rater_is_given=bool(rater),
        round=int(fields.get("round", 1)),
    )


def _absolute(path: Path) -> Path:
    return Path(os.path.normpath(path.absolute()))
