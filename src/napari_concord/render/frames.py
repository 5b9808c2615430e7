"""Findings as a table, for the library and the JSON."""

from collections.abc import Iterable

import pandas as pd

from napari_concord.analyses.base.result import Finding


def findings_frame(findings: Iterable[Finding]) -> pd.DataFrame:
    rows = [
        (each.severity.value, each.rater, each.headline, " ".join(filter(None, each.evidence)))
        for each in findings
    ]
    return pd.DataFrame(rows, columns=["severity", "rater", "text", "evidence"])
