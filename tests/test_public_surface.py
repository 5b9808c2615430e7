"""Programs written against a release must keep working. To record an addition:
python -m tests.test_public_surface
"""

import inspect
import json
from pathlib import Path

import typer

import napari_concord
from napari_concord.cli._app import build_app

RECORD = Path(__file__).with_name("public_surface.json")
SAMPLE = Path(__file__).parents[1] / "sample_data"


def call(function):
    signature = inspect.signature(function)
    bare = [each.replace(annotation=each.empty) for each in signature.parameters.values()]
    return str(signature.replace(parameters=bare, return_annotation=signature.empty))


def library():
    found = {}
    for name in napari_concord.__all__:
        thing = getattr(napari_concord, name)
        found[name] = call(thing) if inspect.isfunction(thing) else type(thing).__name__
        for member, value in vars(thing).items() if inspect.isclass(thing) else ():
            if isinstance(value, property):
                found[f"{name}.{member}"] = "property"
            elif not member.startswith("_"):
                found[f"{name}.{member}"] = call(getattr(thing, member))
    return found | {"Study": call(napari_concord.Study)}


def columns():
    scores = napari_concord.score(SAMPLE / "points.csv")
    members = {n: getattr(scores, n) for n in vars(type(scores)) if not n.startswith("_")}
    results = {name: each() if callable(each) else each for name, each in members.items()}
    return {name: " ".join(t.columns) for name, t in results.items() if hasattr(t, "columns")}


def commands(command, name="concord"):
    flags = [
        "/".join([*sorted(each.opts), *each.secondary_opts]) + "!" * each.required
        for each in command.params
    ]
    found = {name: " ".join(flags)}
    for word, child in getattr(command, "commands", {}).items():
        found |= commands(child, f"{name} {word}")
    return found


def surface():
    return {
        "library": library(),
        "columns": columns(),
        "commands": commands(typer.main.get_command(build_app())),
    }


def test_the_public_surface_is_the_recorded_one():
    assert surface() == json.loads(RECORD.read_text())


def test_the_manual_names_every_command():
    manual = (RECORD.parents[1] / "docs" / "commands.md").read_text()
    names = commands(typer.main.get_command(build_app()))
    assert [name for name in names if name not in manual] == []


if __name__ == "__main__":
    RECORD.write_text(json.dumps(surface(), indent=1, sort_keys=True) + "\n")
