"""Errors' and notices' texts, with advice that a command and the window each word their own way."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self


@dataclass(frozen=True)
class Remedy:
    """One piece of advice, as a whole sentence. An empty wording means that it does not apply."""

    command: str  # names a flag or a command
    window: str  # names a button or a field
    about: str = ""  # the argument that would mend it, such as "mpp"


class Message(str):
    """Reads as a command would print it. Its parts are joined by spaces.

    Formatting it into another string loses the remedies; make a new `Message` of it instead.
    """

    parts: tuple[str | Remedy, ...]

    def __new__(cls, *parts: str | Remedy) -> Self:
        return cls.joined(" ", parts)

    @classmethod
    def joined(cls, separator: str, parts: Iterable[str | Remedy]) -> Self:
        flat: list[str | Remedy] = []
        for part in parts:
            flat += [separator] * bool(flat)
            flat += part.parts if isinstance(part, Message) else [part]
        message = super().__new__(cls, _worded(flat, "command"))
        message.parts = tuple(flat)
        return message

    @property
    def cause(self) -> str:
        return _worded(self.parts, None)

    @property
    def remedies(self) -> list[Remedy]:
        return [part for part in self.parts if isinstance(part, Remedy)]


def for_window(text: str) -> str:
    """A notice or an error's message, with its advice naming buttons and fields."""
    return _worded(text.parts, "window") if isinstance(text, Message) else text


def _worded(parts: Iterable[str | Remedy], wording: str | None) -> str:
    text = ""
    for part in parts:
        if not isinstance(part, Remedy):
            text += str(part)
        elif advice := wording and getattr(part, wording):
            text += advice
        else:
            text = text.removesuffix(" ")
    return text
