"""What a data set says about itself: `manifest.json`, from which its card is written."""

from collections import Counter
from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from io import BytesIO
from pathlib import Path
from typing import Any

from napari_concord.adjudication.masking import masked
from napari_concord.agreement.intervals import intervals
from napari_concord.agreement.json_values import json_value
from napari_concord.campaign.guideline import bare_png
from napari_concord.dataset.labels import Use
from napari_concord.dataset.plan import Plan
from napari_concord.dataset.rows import Totals
from napari_concord.dataset.splits import SPLITS
from napari_concord.model.entities import Kind, PatchSet
from napari_concord.model.progress import Progress, weighted
from napari_concord.model.version import __version__
from napari_concord.store import Study
from napari_concord.store.classes import examples
from napari_concord.store.scoreboard import Scoreboard
from napari_concord.store.voters import people_by_patch

FORMAT_NAME, VERSION = "concord-dataset", 1
_SHORTEST_NAME = 3  # a patient "2" must not be struck out of "2 nucleoli"


def manifest_of(
    study: Study, plan: Plan, totals: Mapping[str, Totals], folder: Path, agreement: object
) -> dict[str, Any]:
    """Also writes the guideline's pictures."""
    options, choice, settings = plan.options, plan.choice, study.settings
    rater = plan.rater_names[choice.rater.id] if choice.rater else None
    return json_value(
        {"format": FORMAT_NAME, "version": VERSION, "software": f"napari-concord {__version__}"}
        | {"written_utc": datetime.now(UTC).replace(microsecond=0)}
        # The aliases can be worked out from it.
        | {"study": None if options.mask_raters else study.uuid}
        | {"labels": choice.rule.value, "rater": rater, "round": plan.request.round}
        | {"group": plan.request.group, "radius_um": settings.radius_um, "quorum": settings.quorum}
        | {"mpp": options.mpp, "tile_px": options.tile_px, "masks": options.masks}
        | {"disk_radius_um": options.mask_radius_um or None, "with_names": options.with_names}
        | {"with_controls": options.with_controls, "mask_raters": options.mask_raters}
        | {"classes": _classes(study, plan, folder), "splits": _splits(plan, totals)}
        | {"readings": _readings(plan), "raters": _raters(study, plan), "agreement": agreement}
    )


def agreement_of(study: Study, plan: Plan, progress: Progress) -> dict[str, Any] | None:
    """The figures of `concord score`, without its notices, which name patches."""
    controls = study.patches(set=PatchSet.CONTROL)
    kinds = {each.kind for each in study.raters()}
    if not (controls or people_by_patch(study) or Kind.REFERENCE in kinds):
        return None  # and every point of the study would be loaded to find that out
    scoring, grouping = weighted(progress, 1, 1)
    scores = Scoreboard.load(study, progress=scoring).with_cells(grouping).scores
    if not len(scores.rows):
        return None
    names = {each.name: plan.rater_names[each.id] for each in study.raters()}
    raters = scores.raters.merge(intervals(scores)).dropna(subset="mf1")
    raters = raters.assign(rater=raters["rater"].map(names)).sort_values("rater")
    selection = scores.selection
    return (
        {"on": "controls" if controls else "patches", "patches": len(scores.patches)}
        | {"anchor": names.get(scores.anchor or ""), "anchor_automatic": selection.automatic}
        | {"round": selection.round, "assisted": selection.assisted}
        | {"mean_kappa": scores.mean_kappa, "alpha": scores.alpha}
        | {"raters": raters[["rater", "kind", "patches", "mf1", "low", "high", "voted", "note"]]}
    )


def _classes(study: Study, plan: Plan, folder: Path) -> list[dict[str, Any]]:
    pictures, scrubbed = examples(study), _scrubber(study, plan)
    described = []
    for number, whole in enumerate(plan.classes, 1):
        parts = [each for each in plan.all_classes if each.merged_into == whole.id]
        own = {each.id for each in (whole, *parts)}
        shown = []
        for place, picture in enumerate((p for p in pictures if p.class_id in own), 1):
            (path := folder / "guideline" / f"{number}_{place}.png").parent.mkdir(exist_ok=True)
            path.write_bytes(bare_png(BytesIO(picture.png)))
            shown.append({"file": f"guideline/{path.name}", "caption": scrubbed(picture.caption)})
        merged = [{"name": each.name, "definition": scrubbed(each.definition)} for each in parts]
        described.append(
            {"class_id": number, "name": whole.name, "code": whole.code, "colour": whole.colour}
            | {"scored": whole.scored, "definition": scrubbed(whole.definition)}
            | {"includes": merged, "pictures": shown}
        )
    return described


def _scrubber(study: Study, plan: Plan) -> Callable[[str], str]:
    """For what people typed, which may name what the data set must not."""
    names: dict[str, str] = {}
    if not plan.options.with_names:
        known = [*plan.patch_names.values()]
        for image in study.images():
            known += [image.name, Path(image.name).stem, image.slide or "", image.patient or ""]
        classes = {each.name.casefold() for each in plan.all_classes}
        kept = (n for n in known if len(n) >= _SHORTEST_NAME and n.casefold() not in classes)
        names = dict.fromkeys(kept, "[name left out]")
    names |= {each.name: plan.rater_names[each.id] for each in study.raters()}

    def scrubbed(text: str) -> str:
        lower = text.lower()
        return masked(text, {name: alias for name, alias in names.items() if name.lower() in lower})

    return scrubbed


def _splits(plan: Plan, totals: Mapping[str, Totals]) -> list[dict[str, Any]]:
    return [
        {"split": split.value, "cases": len({plan.splits.case[id_] for id_ in own.patches})}
        | {"patches": len(own.patches), "examples": own.examples}
        | {"counted_mm2": round(own.counted_mm2, 9)}
        | {"cells": {each.name: own.cells[label] for label, each in enumerate(plan.classes)}}
        for split in SPLITS
        if (own := totals.get(split))
    ]


def _readings(plan: Plan) -> dict[str, Any]:
    choice = plan.choice
    taken = choice.labelling
    rounds = Counter((each.round, each.assisted) for each in taken)
    uses = Counter(
        (choice.use(each).value, choice.reasons[each.uuid])
        for each in choice.readings
        if each.uuid in choice.reasons
    )
    return {
        "labels": len(taken),
        "assisted_share": sum(each.assisted for each in taken) / len(taken),
        "rounds": [
            {"round": number, "assisted": assisted, "readings": count}
            for (number, assisted), count in sorted(rounds.items())
        ],
        "others": [
            {"use": use, "reason": reason, "readings": count}
            for (use, reason), count in uses.most_common()
        ],
    }


def _raters(study: Study, plan: Plan) -> list[dict[str, Any]]:
    choice = plan.choice
    uses = Counter((each.rater_id, choice.use(each)) for each in choice.readings)
    assisted = Counter(each.rater_id for each in choice.labelling if each.assisted)
    rows = [
        {"rater": plan.rater_names[each.id], "kind": each.kind.value}
        | {"labels": uses[each.id, Use.LABELS], "assisted": assisted[each.id]}
        | {"votes_only": uses[each.id, Use.VOTES]}
        for each in study.raters()
        if uses[each.id, Use.LABELS] or uses[each.id, Use.VOTES]
    ]
    return sorted(rows, key=lambda row: str(row["rater"]))
