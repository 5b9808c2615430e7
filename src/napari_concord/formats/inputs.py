"""Opening users' files: limits on size, and one message for each way that it can fail."""

import json
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, ParseError

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import iterparse

from napari_concord.model.errors import Cancelled, ConcordError

MAX_TABLE_BYTES = 4 * 2**30
MAX_DOCUMENT_BYTES = 2**29  # JSON and XML are held whole, at about ten times their size
MAX_XML_DEPTH = 100


@contextmanager
def opening(path: Path, max_bytes: int) -> Iterator[None]:
    """Refuse a file that is too large, and explain one that cannot be read as text."""
    try:
        if path.exists() and not path.is_file():
            raise ConcordError(f"{path} is not a file.")
        if path.stat().st_size > max_bytes:
            raise ConcordError(
                f"{path} is larger than the limit of {max_bytes // 2**20:,} MB. "
                "Split it, or export it again without measurements."
            )
        yield
    except OSError as error:
        raise ConcordError(f"Cannot read {path}: {error.strerror or error}.") from error
    except UnicodeError as error:
        raise ConcordError(
            f"{path} is not UTF-8 text. Save it again as UTF-8 (in Excel, 'CSV UTF-8')."
        ) from error


def load_json(path: Path) -> Any:
    try:
        with opening(path, MAX_DOCUMENT_BYTES):
            return json.loads(path.read_text(encoding="utf-8-sig"))
    except ValueError as error:
        raise ConcordError(f"{path} is not valid JSON: {error}. Export it again.") from error
    except RecursionError:
        raise ConcordError(f"{path} is nested too deeply to be an annotation file.") from None


def load_xml(path: Path) -> Element:
    """The root element. Entities are refused, since they can expand without bound."""
    try:
        with opening(path, MAX_DOCUMENT_BYTES), path.open("rb") as file:
            depth = 0
            elements = iterparse(file, events=("start", "end"))
            for event, _ in elements:
                depth += 1 if event == "start" else -1
                if depth > MAX_XML_DEPTH:
                    raise ConcordError(f"{path} is nested too deeply to be an annotation file.")
            return elements.root
    except DefusedXmlException as error:
        raise ConcordError(
            f"{path} declares XML entities, which are unsafe to expand. "
            "Export it again from the tool that made it."
        ) from error
    except (ParseError, LookupError, ValueError) as error:
        raise ConcordError(f"{path} is not valid XML: {error}. Export it again.") from error


@contextmanager
def decoding(path: Path, what: str) -> Iterator[None]:
    """Explain a failure of a library that reads a binary format. They share no exception class."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except (ConcordError, Cancelled):
        raise
    except Exception as error:
        cause = str(error).partition("\n")[0][:200].rstrip(". ") or type(error).__name__
        raise ConcordError(
            f"{path} cannot be read as {what}: {cause}. Export it again from the tool that made it."
        ) from error


def has_content(path: Path) -> bool:
    with suppress(OSError):
        return path.stat().st_size > 0
    return False
