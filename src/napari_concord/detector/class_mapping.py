"""Which of a study's classes each of a model's classes stands for."""

from collections.abc import Mapping, Sequence

import numpy as np

from napari_concord.detector.detections import Detections
from napari_concord.model.entities import CellClass
from napari_concord.model.errors import ConcordError
from napari_concord.model.messages import Remedy
from napari_concord.model.names import folded
from napari_concord.model.points import Origin, Points, new_points
from napari_concord.model.words import listed

Targets = tuple[CellClass | None, ...]
"""For each of a model's classes, the study's class, or None to leave its points out."""

LEAVE_OUT = "none"


def _spelling(name: str) -> str:
    return folded(name).replace("tumour", "tumor")


def namesakes(model_classes: Sequence[str], classes: Sequence[CellClass]) -> Targets:
    loosely = {_spelling(each.name): each for each in classes}
    exactly = {folded(each.name): each for each in classes}
    return tuple(exactly.get(folded(name), loosely.get(_spelling(name))) for name in model_classes)


def is_one_to_one(targets: Targets, classes: Sequence[CellClass]) -> bool:
    return len(targets) == len(classes) and set(targets) == set(classes)


def named_targets(
    model_classes: Sequence[str], classes: Sequence[CellClass], renames: Mapping[str, str]
) -> Targets:
    """Targets by name, once `renames` are applied. Nothing is left out unless they say so."""
    if unknown := [old for old in renames if folded(old) not in map(folded, model_classes)]:
        raise ConcordError(
            f"The model has no class {listed(unknown)}. It has {listed(model_classes)}."
        )
    new_names = {folded(old): new for old, new in renames.items()}
    names = [new_names.get(folded(name), name) for name in model_classes]
    targets = namesakes(names, classes)
    for model_class, name, target in zip(model_classes, names, targets, strict=True):
        if target is None and folded(name) != LEAVE_OUT:
            raise ConcordError(
                f"The study has no class '{name}'; it has {listed(c.name for c in classes)}.",
                Remedy(
                    f"Say what the model's '{model_class}' stands for with --map "
                    f"{model_class}=CLASS, or leave it out with --map {model_class}={LEAVE_OUT}.",
                    f"Choose the class that the model's '{model_class}' stands for.",
                    "class_map",
                ),
            )
    return targets


def as_class_map(model_classes: Sequence[str], targets: Targets) -> dict[str, str]:
    """What `named_targets` takes, to give these."""
    pairs = zip(model_classes, targets, strict=True)
    return {name: target.name if target else LEAVE_OUT for name, target in pairs}


def rater_name(model_name: str, model_classes: Sequence[str], targets: Targets) -> str:
    """A model whose classes are read another way gives other points, and so is another rater."""
    changes = [
        f"{name}={target.name if target else LEAVE_OUT}"
        for name, target in zip(model_classes, targets, strict=True)
        if target is None or _spelling(target.name) != _spelling(name)
    ]
    return f"{model_name} ({', '.join(changes)})" if changes else model_name


def as_points(cells: Detections, targets: Targets, model_id: int) -> Points:
    class_ids = np.array([target.id if target else -1 for target in targets])[cells.labels]
    return new_points(cells.xy, class_ids, Origin.ACCEPTED, model_id, cells.scores)[class_ids >= 0]
