"""The flags that say how to score, which `concord score` and `concord report` share."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Any

from napari_concord.cli import _format_options as flags
from napari_concord.cli import _options as options


def _terms(
    mpp: options.Mpp = None,
    radius_um: options.RadiusUm = None,
    anchor: options.Anchor = None,
    round: options.Round = None,
    assisted: options.Assisted = None,
    classes: options.Classes = None,
    merges: flags.ClassMap = None,
    models: options.Models = None,
    quorum: options.Quorum = None,
    ratios: options.Ratios = None,
    cut_offs: options.CutOffs = None,
    candidates: options.Candidates = None,
    margin: options.Margin = None,
    with_rejected: options.WithRejected = False,
    seed: options.Seed = 0,
    image: flags.ImageName = None,
    pattern: flags.Pattern = None,
    format: flags.InputFormat = None,
    column: flags.Column = None,
    cell_class: flags.CellClassName = None,
    units: flags.Units = None,
    sheet: flags.Sheet = None,
) -> dict[str, Any]:
    """The flags as the keywords of the library's `score`."""
    return {
        "mpp": mpp,
        "radius_um": radius_um,
        "anchor": anchor,
        "round": round,
        "assisted": assisted,
        "classes": options.class_names(classes),
        "class_map": flags.class_map(merges),
        "models": models or (),
        "quorum": quorum,
        "candidates": candidates or (),
        "margin": margin,
        "with_rejected": with_rejected,
        "seed": seed,
        "image": image,
        "pattern": pattern,
        "format": format,
        **options.index_options(ratios, cut_offs),
        **flags.table_options(column, cell_class, units, sheet),
    }


def with_scoring_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command these flags after its own. It takes their values as `**terms`."""
    own, shared = (inspect.signature(each).parameters for each in (command, _terms))

    @wraps(command)
    def run(**given: Any) -> None:
        terms = _terms(**{name: given.pop(name) for name in shared if name in given})
        command(**given, **terms)

    parameters = [*(each for each in own.values() if each.name != "terms"), *shared.values()]
    run.__annotations__ = {each.name: each.annotation for each in parameters}
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    return run
