from typing import Any

from napari_concord.api.report import report_document
from napari_concord.api.study import around


def experiment_sections(study: Any) -> list[Any]:
    sections = report_document(around(study)).sections
    return [own for own in sections if own.title == "Training experiment"]
