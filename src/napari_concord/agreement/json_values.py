"""Results as plain Python values, ready for JSON."""

import dataclasses
import math
from collections.abc import Mapping
from datetime import datetime
from typing import Any

import numpy as np
import pandas as pd


def json_value(value: Any) -> Any:
    """Frames become lists of rows, dataclasses become dicts, and undefined becomes None."""
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if value is pd.NaT or value is pd.NA or (isinstance(value, float) and not math.isfinite(value)):
        return None
    if isinstance(value, pd.DataFrame):
        return json_value(value.to_dict("records"))
    if dataclasses.is_dataclass(value):
        fields = (field.name for field in dataclasses.fields(value) if field.repr)
        return {name: json_value(getattr(value, name)) for name in fields}
    if isinstance(value, Mapping):
        return {key: json_value(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [json_value(item) for item in value]
    return value.isoformat() if isinstance(value, datetime) else value
