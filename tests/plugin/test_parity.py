"""Whatever a dock can do to a study, a command and a library call can.

The first test works the docks' real controls and notes how each write reached the database. The
others read the source, for what only a rarer state of a study offers.
"""

import ast
import inspect
import shutil
import sys
from functools import cache
from itertools import count
from pathlib import Path

import pandas as pd
import pytest
import sqlalchemy as sa
from PIL import Image
from qtpy.QtWidgets import QPushButton

import napari_concord
from napari_concord.api import study as library
from napari_concord.model import errors
from napari_concord.plugin import launch
from napari_concord.store import Study
from tests.plugin.crawler import Crawler

SOURCE = Path(napari_concord.__file__).parent
# Marking points and taking the next patch of a queue. By command, points come in by an import.
CLICK_PATH = {"napari_concord.store.editor", "napari_concord.campaign.queue"}


@cache
def actions():
    """The code of each public function and method → the words that reach it from the library."""
    found = {}

    def collect(thing, words):
        if inspect.isclass(thing):
            for name in dir(thing):
                member = getattr(thing, name)
                if isinstance(member, property):
                    returned = member.fget.__annotations__.get("return")
                    if getattr(returned, "__module__", "").startswith("napari_concord.api."):
                        collect(returned, (*words, name))
                elif not name.startswith("_"):
                    collect(member, (*words, name))
        elif inspect.isfunction(thing) or inspect.ismethod(thing):
            found[inspect.unwrap(thing).__code__] = words

    for name in napari_concord.__all__:
        thing = getattr(napari_concord, name)
        collect(thing, () if inspect.isclass(thing) else (name,))
    return found


@cache
def modules():
    return {
        ".".join(path.relative_to(SOURCE.parent).with_suffix("").parts): ast.parse(
            path.read_text(encoding="utf-8")
        )
        for path in SOURCE.rglob("*.py")
    }


@cache
def mentions(tree):
    """The imports, names and attributes in a module or in one of its statements."""
    if isinstance(tree, ast.Module):
        return [node for statement in tree.body for node in mentions(statement)]
    return [n for n in ast.walk(tree) if isinstance(n, (ast.ImportFrom, ast.Name, ast.Attribute))]


@cache
def words_in(package):
    """For each of its modules, the names and attributes that its functions use."""
    return [
        {getattr(node, "attr", None) or getattr(node, "id", None) for node in mentions(tree)}
        for name, tree in modules().items()
        if name.startswith(f"napari_concord.{package}.")
    ]


def has_command(words):
    return any(set(words) <= used for used in words_in("cli"))


@pytest.fixture
def writes():
    """Calls `note(words)` for each write: an action's words, or None if it went past them all."""

    def on_statement(connection, cursor, statement, *_):
        if statement.lstrip()[:6].upper() not in ("INSERT", "UPDATE", "DELETE"):
            return
        frame, frames = sys._getframe(), []
        while frame:
            frames.append(frame)
            frame = frame.f_back
        passed = [actions()[each.f_code] for each in frames if each.f_code in actions()]
        if passed or not CLICK_PATH & {each.f_globals.get("__name__") for each in frames}:
            for note in listeners:
                note(passed[-1] if passed else None)

    listeners = []
    actions()
    sa.event.listen(sa.Engine, "before_cursor_execute", on_statement)
    yield listeners
    sa.event.remove(sa.Engine, "before_cursor_execute", on_statement)


def in_mid_campaign(study, folder):
    """Gives most controls something to do. Returns a packet, and files to offer to dialogs."""
    lead = library.around(study)
    for name in ("d.png", "e.png", "new.png"):
        Image.new("RGB", (256, 256), (228, 180, 210)).save(folder / name)
    lead.add_images([folder / "d.png", folder / "e.png"], mpp=0.5)
    lead.change_patches(["a.png", "b.png"], set="control")
    lead.add_class_pictures("other", folder / "new.png")
    points = pd.DataFrame({"rater": "rater_4", "image": "a.png", "x": [40], "y": 40})
    lead.import_points(points.assign(**{"class": "tumor"}))
    points.assign(rater="rater_5", **{"class": "other"}).to_csv(folder / "new.csv", index=False)
    proposals = pd.DataFrame({"image": lead.patches()["image"], "x": 70, "y": 70, "kind": "model"})
    lead.import_points(proposals.assign(rater="model", **{"class": "tumor"}))
    lead.campaign.plan(anchor="rater_1", readers="all", seed=0)
    lead.campaign.packets(folder / "packets", "rater_4")
    (packet,) = (folder / "packets").iterdir()
    with library.Study.open_packet(packet) as opened:
        opened.campaign.save_results(results := folder / "new.concord-results")
    return packet, [folder / "new.png", folder / "new.csv", results]


@pytest.mark.long
def test_every_control_writes_through_an_action_that_a_command_reaches(
    context, study, writes, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    # No network runs, as if it were not installed. Pre-fill offers a model's stored points.
    monkeypatch.setattr(errors, "find_spec", lambda _: None)
    context.window.setUpdatesEnabled(False)
    packet, offered = in_mid_campaign(study, tmp_path)
    study.close()
    copies, seen = (tmp_path / f"copy-{number}.concord" for number in count()), set()
    crawler = Crawler(context, monkeypatch, tmp_path, offered)

    def as_lead():
        launch.show_study(context, Study(shutil.copy(study.location, next(copies))))

    as_lead()
    for name in launch._DOCKS:
        launch.show_dock(context, name)
    planted = QPushButton("Planted")
    planted.clicked.connect(lambda: context.workspace.study.ensure_rater("past the actions"))
    launch.find_dock(context, "Study").widget().body.addWidget(planted)
    writes.append(lambda words: seen.add((crawler.doing, words)))
    for place in list(crawler.places()):
        crawler.work(place, as_lead)
    launch.show_study(context, launch.study_at(packet))
    for place in list(crawler.places()):
        crawler.work(place, lambda: None)

    assert {control for control, words in seen if words is None} == {"Study > Planted"}
    assert [each for each in seen if each[1] and not has_command(each[1])] == []
    # The crawler must itself keep working: it has to get through dialogs, menus and the canvas.
    reached = {".".join(words) for _, words in seen if words}
    assert reached >= {"merge_raters", "change_patches", "add_patch", "campaign.plan", "configure"}


@cache
def writers():
    """The functions that can write to a study, by their full names."""
    uses = {
        f"{module}.{node.name}": used_by(module, node)
        for module, tree in modules().items()
        for node in tree.body
        if isinstance(node, ast.FunctionDef)
    }
    for module in modules():
        if module.endswith(".__init__"):  # which only passes names on
            own = module.removesuffix(".__init__")
            uses |= {f"{own}.{name}": {full} for name, full in imports_of(module).items()}
    found, size = {"the store itself"}, 0
    while len(found) > size:
        size = len(found)
        found |= {name for name, used in uses.items() if used & found}
    return found


@cache
def imports_of(module):
    return {
        name.asname or name.name: f"{node.module}.{name.name}"
        for node in mentions(modules()[module])
        if isinstance(node, ast.ImportFrom)
        for name in node.names
    }


@cache
def writing_methods():
    methods = inspect.getmembers(Study, inspect.isfunction)
    own = {name for name, each in methods if "transaction" in each.__code__.co_names}
    return own - {"connection"} | {"transaction"}


def used_by(module, tree):
    imports, used = imports_of(module), set()
    holds_actions = imports.get("Study") == "napari_concord.api.study.Study"
    for node in mentions(tree):
        if isinstance(node, ast.Name):
            used.add(imports.get(node.id, f"{module}.{node.id}"))
        elif isinstance(node, ast.Attribute):
            owner = getattr(node.value, "id", None) or getattr(node.value, "attr", "")
            used.add(f"{imports.get(owner)}.{node.attr}")
            is_store = owner.endswith(("study", "store")) and not holds_actions
            if is_store and node.attr in writing_methods():
                used.add("the store itself")
    return used


def test_no_dock_names_a_function_that_writes_but_an_action():
    assert "napari_concord.store.removing.remove_unread" in writers()
    allowed = tuple(f"napari_concord.{package}." for package in ("api", "plugin"))
    allowed += tuple(f"{module}." for module in CLICK_PATH)
    direct = [
        f"{module} uses {name}"
        for module, tree in modules().items()
        if module.startswith("napari_concord.plugin.")
        for name in used_by(module, tree) & writers()
        if not name.startswith(allowed)
    ]
    assert not direct, "\n".join(direct)


def test_every_action_that_writes_and_that_the_window_names_has_a_command():
    def writes_to_a_study(code):
        module = inspect.getmodule(code).__name__
        functions = (n for n in ast.walk(modules()[module]) if isinstance(n, ast.FunctionDef))
        own = min(functions, key=lambda node: abs(node.lineno - code.co_firstlineno))
        return used_by(module, own) & writers()

    named = set().union(*words_in("plugin"))
    in_window = [w for code, w in actions().items() if w[-1] in named and writes_to_a_study(code)]
    assert ("remove_class_pictures",) in in_window
    lacking = [".".join(words) for words in in_window if not has_command(words)]
    assert not lacking, "\n".join(lacking)
