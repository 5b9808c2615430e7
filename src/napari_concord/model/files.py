"""Writing output so that a failure leaves the old file as it was."""

import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import quote

from napari_concord.model.errors import ConcordError


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a hidden neighbour to write to, which becomes `path` only if all goes well."""
    draft = path.with_name(f".{secrets.token_hex(6)}{path.suffix}")
    try:
        yield draft
        draft.replace(path)
    except OSError as error:
        raise ConcordError(f"Cannot write {path}: {error.strerror or error}.") from error
    finally:
        with suppress(OSError):
            draft.unlink()


@contextmanager
def new_folder(path: Path) -> Iterator[Path]:
    """Like `replacing`, for a folder. One in use is refused: someone may be working in it."""
    target = path.resolve()
    draft = target.parent / f".{secrets.token_hex(6)}"
    try:
        if target.exists() and (not target.is_dir() or any(target.iterdir())):
            raise ConcordError(
                f"This export needs a folder of its own, but {path} already exists. "
                "Choose a new name, or remove it."
            )
        draft.mkdir()
        yield draft
        if target.exists():
            target.rmdir()
        draft.rename(target)
    except OSError as error:
        raise ConcordError(f"Cannot write {path}: {error.strerror or error}.") from error
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def file_name(name: str) -> str:
    """A user's name as one harmless path component; `urllib.parse.unquote` restores it."""
    escaped = "".join(c if c.isalnum() or c in " -_.()+," else quote(c, safe="") for c in name)
    return "%2E" + escaped[1:] if escaped.startswith(".") else escaped
