"""The studies and packets that were last opened on this computer."""

import json
from contextlib import suppress
from pathlib import Path

import platformdirs

from napari_concord.model.errors import ConcordError
from napari_concord.model.files import replacing
from napari_concord.store.database import is_url

_MOST = 6


def recent_file() -> Path:
    return platformdirs.user_config_path("napari-concord") / "recent.v1.json"


def recent() -> dict[str, str]:
    """What to call each, by location, the newest first. Without the list, nothing is lost."""
    try:
        stored = json.loads(recent_file().read_text(encoding="utf-8"))
        return {at: str(name) for at, name in stored.items() if is_url(at) or Path(at).is_file()}
    except (OSError, ValueError, AttributeError):
        return {}


def remember(location: str, name: str) -> None:
    """`location` is a `Study.location`, which holds no password."""
    others = [(at, its_name) for at, its_name in recent().items() if at != location]
    with suppress(ConcordError), replacing(recent_file()) as draft:
        draft.parent.mkdir(parents=True, exist_ok=True)
        draft.write_text(json.dumps(dict([(location, name), *others][:_MOST])), encoding="utf-8")
