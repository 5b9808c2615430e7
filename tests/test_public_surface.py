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


def members(thing, name):
    """With those of the objects that its properties lead to, such as `Study.campaign`."""
    found = {}
    for member in dir(thing):
        value = getattr(thing, member)
        if member.startswith("_") or hasattr(Exception, member):
            continue
        found[f"{name}.{member}"] = call(value) if callable(value) else "property"
        returned = isinstance(value, property) and value.fget.__annotations__.get("return")
        if getattr(returned, "__module__", "").startswith("napari_concord.api."):
            found |= members(returned, f"{name}.{member}")
    return found


def library():
    found = {}
    for name in napari_concord.__all__:
        thing = getattr(napari_concord, name)
        found[name] = call(thing) if inspect.isfunction(thing) else type(thing).__name__
        if inspect.isclass(thing):
            found |= members(thing, name)
    return found | {"Study": call(napari_concord.Study)}


def needs_arguments(function):
    parameters = inspect.signature(function).parameters.values()
    return any(each.default is each.empty and each.kind != each.VAR_KEYWORD for each in parameters)


def columns():
    scores = napari_concord.score(SAMPLE / "points.csv")
    public = {n: getattr(scores, n) for n in dir(scores) if not n.startswith("_")}
    results = {
        name: each() if callable(each) else each
        for name, each in public.items()
        if not (callable(each) and needs_arguments(each))
    }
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
