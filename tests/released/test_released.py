"""What was written against the first release works unchanged. surface.json is what that offered."""

import ast
import json
import re
from pathlib import Path

import pytest
import typer

import napari_concord
from napari_concord.cli._app import build_app
from tests.released import program
from tests.test_public_surface import call, commands

HERE = Path(__file__).parent
SURFACE = json.loads((HERE / "surface.json").read_text())


def test_a_program_gets_the_same_answers(tmp_path):
    source = (HERE / "program.py").read_text()
    used = set(re.findall(r"\.(\w+)", source))
    assert {name.split(".")[-1] for name in SURFACE["library"]} <= used
    found = program.run(tmp_path)
    printed = (HERE / "expected.json").read_text().replace("FOLDER", tmp_path.as_posix())
    for name, expected in json.loads(printed).items():
        if isinstance(expected, list):
            assert found[name] == pytest.approx(expected), name
            continue
        assert [column for column in found[name] if column in expected] == list(expected), name
        for column, values in expected.items():
            # Notes are sentences for people, and may be reworded.
            if not column.endswith("note"):
                close = [pytest.approx(v, abs=1e-8) if isinstance(v, float) else v for v in values]
                assert found[name][column] == close, (name, column)


def parameters(signature):
    """(the positional ones, the keyword-only ones), each with its default or None."""
    given = ast.parse(f"def f{signature}: ...").body[0].args
    defaults = [None] * (len(given.args) - len(given.defaults)) + given.defaults
    return [
        {name.arg: value and ast.unparse(value) for name, value in zip(*pair, strict=True)}
        for pair in ((given.args, defaults), (given.kwonlyargs, given.kw_defaults))
    ]


def test_every_call_takes_the_same_arguments():
    for name, signature in SURFACE["library"].items():
        if signature.startswith("("):
            thing = napari_concord
            for word in name.split("."):
                thing = getattr(thing, word)
            (positional, named), (old, old_named) = parameters(call(thing)), parameters(signature)
            assert list(positional.items())[: len(old)] == list(old.items()), name
            assert old_named.items() <= (positional | named).items(), name
            new = (positional | named).keys() - (old | old_named).keys()
            assert all((positional | named)[each] for each in new), name


def test_every_command_takes_the_same_flags():
    def read(words):
        arguments = [word.rstrip("!") for word in words.split() if word[0] != "-"]
        flags = {flag for word in words.split() if word[0] == "-" for flag in spellings(word)}
        return arguments, flags, {spellings(word)[0] for word in words.split() if word[-1] == "!"}

    def spellings(word):
        return word.rstrip("!").split("/")

    now = commands(typer.main.get_command(build_app()))
    for name, words in SURFACE["commands"].items():
        (arguments, flags, required), old = read(now[name]), read(words)
        assert arguments[: len(old[0])] == old[0], name
        assert flags >= old[1], name
        assert required <= old[2], name
