"""The data card: a data set's manifest, as a page for people."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from napari_concord.dataset.labels import Rule
from napari_concord.model.words import counted

_Facts = Mapping[str, Any]
_MARKUP = re.compile(r"[\\`*\[\]<>|&~#$]|(?<![^\W_])_|_(?![^\W_])|(?<=:)/|(?<=www)\.|@")
_RULES = {
    Rule.TRAINING: (
        "those that `concord train` takes. On a training patch they are a reference's, or else "
        "the anchor's, or else each person's as an example of its own. On the other patches they "
        "are a reference's, or else the consensus"
    ),
    Rule.CONSENSUS: "the consensus of the people who finished each patch",
    Rule.ADJUDICATED: "the adjudicated reference",
    Rule.BEST: "on each patch, those of the anchor or else of the person with the highest mF1",
    Rule.RATER: "those of {rater}",
}
_FILES = (
    ("`examples.csv`, `.parquet`", "A row for each picture and set of labels"),
    ("`points.csv`, `.parquet`", "A row for each labelled cell, with its votes"),
    ("`other_cells.csv`, `.parquet`", "The cells that someone marked but that have no label"),
    ("`readings.csv`, `.parquet`", "Which readings went in, which did not, and why"),
    ("`coco/SPLIT.json`", "The labelled cells, each a key point in the middle of a 10 µm box"),
    ("`images/SPLIT/`", "RGB pictures, white past the edge of a patch"),
    (
        "`ignore/SPLIT/`",
        "255 outside the counted area and on cells whose class is tied. "
        "Leave these pixels out of a loss: they are not background.",
    ),
)


def card_of(facts: _Facts, checksums: Mapping[str, str]) -> str:
    parts = [
        "# Data card",
        f"Cells marked with points. Format `{facts['format']}`, version {facts['version']}, "
        f"written by {facts['software']} on {facts['written_utc'][:10]}. `manifest.json` holds "
        "the same facts for programs.",
        *_contents(facts),
        *_guideline(facts["classes"]),
        *_labels(facts),
        *_agreement(facts),
        *_files(facts),
        "## Checksums",
        "SHA-256. `SHA256SUMS` lists every file but itself and this card; check them all with "
        "`sha256sum -c SHA256SUMS`.",
        _table(["File", "SHA-256"], ((f"`{n}`", f"`{s}`") for n, s in sorted(checksums.items()))),
    ]
    return "\n\n".join(parts) + "\n"


def _contents(facts: _Facts) -> list[str]:
    side, mpp, splits = facts["tile_px"], facts["mpp"], facts["splits"]
    pictures = f"tiles of {side:,} × {side:,} pixels" if side else "whole patches"
    size = f"at {mpp:g} µm per pixel" if mpp else "at their own pixel size (see `examples.csv`)"
    rows = [
        *([name.title(), *(s[name] for s in splits)] for name in ("cases", "patches", "examples")),
        ["Counted area, mm²", *(f"{each['counted_mm2']:.4g}" for each in splits)],
        *(
            [f"Cells: {_text(name)}", *(each["cells"][name] for each in splits)]
            for name in splits[0]["cells"]
        ),
    ]
    return [
        "## Contents",
        f"The pictures are {pictures}, {size}.",
        _table(["", *(each["split"] for each in splits)], rows),
        "A case is all that shares a patient, a slide or an image, as far as the study knows "
        "them. No case is in two splits. "
        + ("Controls are included. " if facts["with_controls"] else "Controls are left out. ")
        + f"The names of patients, slides, images and patches are "
        f"{'in `examples.csv`' if facts['with_names'] else 'left out'}.",
    ]


def _guideline(classes: Sequence[_Facts]) -> list[str]:
    rows = []
    for each in classes:
        said = [each["definition"], "" if each["scored"] else "(Not scored.)"]
        said += [f"Includes {own['name']}. {own['definition']}" for own in each["includes"]]
        rows.append([each["class_id"], *map(_text, (each["name"], each["code"], " ".join(said)))])
    parts = ["## Classes and guideline", _table(["`class_id`", "Name", "Code", "Definition"], rows)]
    for each in classes:
        for picture in each["pictures"]:
            caption = _text(f"{each['name']}: {picture['caption']}".removesuffix(": "))
            parts.append(f"![{_text(each['name'])}]({picture['file']}) {caption}")
    return parts


def _labels(facts: _Facts) -> list[str]:
    readings = facts["readings"]
    rule = _RULES[Rule(facts["labels"])].format(rater=_text(facts["rater"] or ""))
    group = f" Training readings are those of the group {_text(facts['group'] or '')}."
    rows = [
        ["labels", f"round {r['round']}, {'' if r['assisted'] else 'un'}assisted", r["readings"]]
        for r in readings["rounds"]
    ] + [[each["use"], each["reason"], each["readings"]] for each in readings["others"]]
    raters = (
        [_text(r["rater"]), r["kind"], r["labels"], r["assisted"], r["votes_only"]]
        for r in facts["raters"]
    )
    return [
        "## Labels",
        f"The labels are {rule}.{group * bool(facts['group'])} A reading is one rater's work on "
        f"one patch. The labels come from {counted(readings['labels'], 'reading')}, of which "
        f"{readings['assisted_share']:.1%} were assisted by a model's proposals.",
        _table(["Used for", "Which", "Readings"], rows),
        f"For votes, people's points within {facts['radius_um']:g} µm of a cell's centre are one "
        f"cell. A consensus cell needs more than {facts['quorum']:.0%} of the voters. Divide "
        "`votes_CLASS` and `not_marked` by `voters` for soft labels.",
        "## Raters" + " (masked)" * facts["mask_raters"],
        _table(["Rater", "Kind", "Readings as labels", "Of those, assisted", "Votes only"], raters),
    ]


def _agreement(facts: _Facts) -> list[str]:
    if not (own := facts["agreement"]):
        return ["## Agreement", "It is unknown: no patch that is scored has two raters."]
    rows = (
        [
            *(_text(r["rater"]), r["patches"], r["mf1"]),
            None if r["low"] is None else f"{r['low']:.3f} to {r['high']:.3f}",
            "; ".join(filter(None, [r["note"], "voted in the anchor" * r["voted"]])),
        ]
        for r in own["raters"]
    )
    unconfirmed = ", chosen automatically" * own["anchor_automatic"]
    on = counted(own["patches"], "control" if own["on"] == "controls" else "patch")
    return [
        "## Agreement",
        f"On the study's {on}, in round {own['round']}, {'' if own['assisted'] else 'un'}assisted. "
        f"Mean Fleiss' kappa on the anchor's cells: {_shown(own['mean_kappa'])}. Krippendorff's "
        f"alpha on all marked cells: {_shown(own['alpha'])}. mF1 is the mean of the classes' F1 "
        f"against the anchor ({_text(own['anchor'])}{unconfirmed}), with points matched within "
        f"{facts['radius_um']:g} µm.",
        _table(["Rater", "Patches", "mF1", "95% interval", "Note"], rows),
    ]


def _files(facts: _Facts) -> list[str]:
    rows = list(_FILES)
    if facts["masks"]:
        radius_um = facts["disk_radius_um"]
        shape = f"within {radius_um:g} µm of" if radius_um else "at the pixel nearest to"
        rows.append(("`masks/SPLIT/`", f"`class_id` {shape} each point, and 0 elsewhere"))
    return [
        "## Files",
        _table(["File", "Holds"], rows),
        "In the tables, x is the column and y the row of the example's picture, and (0, 0) is the "
        "centre of its first pixel. COCO measures from that pixel's corner, so it has 0.5 more.",
    ]


def _table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *([_shown(value) for value in row] for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _shown(value: object) -> str:
    if isinstance(value, str):
        return value
    return "–" if value is None else format(value, ".3f" if isinstance(value, float) else ",")


def _text(typed: str) -> str:
    """One line in which nothing is Markdown, HTML or a link."""
    return _MARKUP.sub(r"\\\g<0>", " ".join(typed.split()))
