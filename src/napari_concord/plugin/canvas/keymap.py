"""Which key runs which action, with the user's own choices kept between runs."""

import json
from collections.abc import Iterable
from functools import cache
from pathlib import Path

import platformdirs
from psygnal import Signal
from qtpy.QtGui import QKeySequence

from napari_concord.model.errors import ConcordError
from napari_concord.model.files import replacing
from napari_concord.plugin.canvas.modes import Action

_VERSION = 1


def keys_file() -> Path:
    return platformdirs.user_config_path("napari-concord") / "keys.json"


@cache
def _as_qt_spells(key: str) -> str:
    return QKeySequence(key).toString()


class Keymap:
    """The default keys, and those that the user chose in their place."""

    changed = Signal()

    def __init__(self) -> None:
        self._chosen: dict[str, str] = {}

    def load(self) -> None:
        path = keys_file()
        try:
            stored = json.loads(path.read_text(encoding="utf-8-sig"))
            if stored["version"] > _VERSION:
                raise ConcordError(f"{path} is from a newer Concord, so the default keys apply.")
            self._chosen = {name: str(key) for name, key in stored["keys"].items()}
        except FileNotFoundError:
            return
        except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
            raise ConcordError(f"Cannot read {path}, so the default keys apply.") from error
        self.changed.emit()

    def keys(self, action: Action) -> tuple[str, ...]:
        keys = (self._chosen[action.name],) if action.name in self._chosen else action.keys
        return tuple(map(_as_qt_spells, keys))

    def find(self, keys: Iterable[str], actions: list[Action]) -> Action | None:
        """The first action that has one of the keys, which are tried in order."""
        return next((each for key in keys for each in actions if key in self.keys(each)), None)

    def rebind(self, action: Action, key: str, among: list[Action]) -> None:
        """Give an action a key, unless one of those that it is used with has it."""
        holder = self.find([key], [other for other in among if other.name != action.name])
        if holder:
            raise ConcordError(f"{key} is already the key for '{holder.label}'. Change that first.")
        self._save(self._chosen | {action.name: key})

    def reset(self) -> None:
        self._save({})

    def _save(self, chosen: dict[str, str]) -> None:
        with replacing(keys_file()) as draft:
            draft.parent.mkdir(parents=True, exist_ok=True)
            draft.write_text(json.dumps({"version": _VERSION, "keys": chosen}), encoding="utf-8")
        self._chosen = chosen
        self.changed.emit()
