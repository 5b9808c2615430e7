"""Likely answers to an import's questions, for the user to confirm in a preview."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from napari_concord.formats import ReadOptions
from napari_concord.formats.finding import holds_annotations
from napari_concord.formats.pattern import PathPattern, files_under
from napari_concord.model.errors import ConcordError
from napari_concord.model.names import folded
from napari_concord.store.image_names import ImageNames
from napari_concord.store.study import Study

USUAL_PATTERNS = (
    "{rater}/{image}.*",
    "{image}/{rater}.*",
    "{image}_{rater}.*",
    "{rater}_{image}.*",
    "{image}-{rater}.*",
    "{rater}-{image}.*",
)


def suggest_pattern(study: Study, paths: Sequence[Path]) -> str | None:
    """The usual pattern under which most files name one of the study's images, if any does.

    The name of a folder that was itself given is not taken for a rater's.
    """
    names = ImageNames(study.images())
    files = [
        (file, len(file.relative_to(path).parts) or 1)
        for path in paths
        for file in (files_under(path) if path.is_dir() else [path])
        if file == path or holds_annotations(file, ReadOptions())
    ]

    def known(text: str) -> int:
        pattern = PathPattern(text)
        matches = (pattern.match(file) for file, depth in files if depth > text.count("/"))
        try:
            return sum(names.find(found["image"]) is not None for found in matches if found)
        except ConcordError:  # a name that several images share
            return 0

    counts = {text: known(text) for text in USUAL_PATTERNS}
    best = max(counts, key=counts.__getitem__)
    return best if counts[best] else None


def suggest_class(name: str, classes: Iterable[str]) -> str | None:
    """The class of that name, or else the only one that is the same word, as "Tumour cells" is
    "tumor". Mere likeness is not enough: "CD4 cell" is not "CD8 cell".
    """
    alike = [each for each in classes if _word(each) == _word(name)]
    exact = [each for each in alike if folded(each) == folded(name)]
    return next(iter(exact), alike[0] if len(alike) == 1 else None)


def _word(name: str) -> str:
    return re.sub(r"([ _]cell)?s?$", "", folded(name)).replace("our", "or")
