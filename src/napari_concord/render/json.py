"""Results as values that are ready for JSON. Each object opens with the findings."""

from collections.abc import Iterable
from typing import Any

from napari_concord.agreement.json_values import json_value
from napari_concord.analyses.base.result import Document, Result
from napari_concord.analyses.documents.count_table import CountTable
from napari_concord.analyses.documents.score_sheet import ScoreSheet
from napari_concord.render.frames import findings_frame
from napari_concord.text.scoring import TextScores

_COUNTS_VERSION = 1


def sheet_json(sheet: ScoreSheet) -> dict[str, Any]:
    keys = _findings(sheet.document) | _keys(sheet.results) | {"notices": sheet.notices}
    return keys | {"assisted_scores": _keys(sheet.assisted)} if sheet.assisted else keys


def counts_json(counts: CountTable) -> dict[str, Any]:
    chosen = counts.selection
    return (
        {"findings": json_value(findings_frame(counts.findings)), "version": _COUNTS_VERSION}
        | {"by": counts.by.value, "anchor": chosen.anchor, "anchor_automatic": chosen.automatic}
        | {"round": chosen.round, "assisted": chosen.assisted}
        | _keys([counts.agreement])
        | {"counts": json_value(counts.table), "notices": counts.notices}
    )


def text_json(scores: TextScores, summary: Document) -> dict[str, Any]:
    return _findings(summary) | scores.to_dict()


def _findings(document: Document) -> dict[str, Any]:
    return {"findings": json_value(findings_frame(document.findings))}


def _keys(results: Iterable[Result]) -> dict[str, Any]:
    return {key: json_value(value) for own in results for key, value in (own.json or {}).items()}
