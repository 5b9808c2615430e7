"""One seeded run: random steps on one study, and what it must hold after them."""

import random
import shutil
import time
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

from napari_concord.store import Study, history
from napari_concord.store.checking import check_study

WINDOWS = ("first", "second")  # each is also the rater who clicks in it
IMAGE, WIDTH_PX = "a.png", 512
_STEPS = 7
_IDLE_S = 20  # two seconds are promised; the rest is for a busy machine
_ANYWHERE = {
    "click": 4, "import_in_window": 0.5, "command": 3, "click_during_command": 2,
    "kill_window": 1.2, "kill_command": 0.3, "close": 1, "back_up": 2, "restore": 3,
}  # fmt: skip
_ON_FILE = {"stray_open": 4, "copy": 1.5, "crash_and_copy": 0.3, "crash_and_put_back": 2}
_ON_SERVER = {"outage": 4}


@dataclass
class Expected:
    """Points, as (rater, x). Each group in doubt was under way at a kill: it is whole or absent."""

    sure: set = field(default_factory=set)
    in_doubt: list = field(default_factory=list)

    def copy(self):
        return Expected(set(self.sure), list(self.in_doubt))

    def fault(self, found):
        if lost := self.sure - found:
            return f"acknowledged points are lost: {sorted(lost)}"
        if extra := found - self.sure.union(*self.in_doubt):
            return f"points are there that should be gone: {sorted(extra)}"
        if any(group & found and group - found for group in self.in_doubt):
            return "an import is there in part"
        return None


def points_in(location):
    with Study(location) as study, study.connection():
        assert (problems := check_study(study)) == [], f"{location} is corrupt: {problems}"
        names = {rater.id: rater.name for rater in study.raters()}
        found = [
            (names[reading.rater_id], int(x))
            for reading in study.readings()
            for x in history.points_of(study, reading)["x"]
        ]
    assert len(found) == len(set(found)), "a point is there twice"
    return set(found)


def verify(location, *allowed):
    """Returns the one of the allowed states that the study is in."""
    found = points_in(location)
    faults = [each.fault(found) for each in allowed]
    assert None in faults, f"{Path(location).name}: {faults}"
    return allowed[faults.index(None)]


def planned_steps(chance, on_file):
    weights, steps = _ANYWHERE | (_ON_FILE if on_file else _ON_SERVER), []
    while len(steps) < _STEPS:
        [step] = chance.choices(list(weights), list(weights.values()))
        if {"back_up", "copy"} & set(steps) or step not in ("restore", "crash_and_put_back"):
            steps.append(step)
    return steps


class Story:
    def __init__(self, seed, folder, location, processes):
        self._chance, self._numbers = random.Random(seed), count(1)
        self._folder, self._location, self._processes = folder, location, processes
        self._on_file = isinstance(location, Path)
        self._expected, self._open, self._backups = Expected(), set(), []
        self._planned = planned_steps(self._chance, self._on_file)
        self.steps, self.edits = [], 0

    def run(self):
        self.click()
        for step in self._planned:
            self.steps.append(step)
            getattr(self, step)()
        for name in sorted(self._open):
            self._kill(name) if self._chance.random() < 0.1 else self._close(name)
        verify(self._location, self._expected)
        for path, expected in self._backups:
            verify(path, expected)

    def click(self):
        name = self._window()
        self._finish_clicks(name, self._start_clicks(name))

    def stray_open(self):
        self._processes[self._window()].call("read_every_file", self._folder)

    def outage(self):
        self._processes[name := self._window()].call("lose_the_server")
        self._finish_clicks(name, self._start_clicks(name))

    def import_in_window(self):
        path, points = self._table()
        self._processes[self._window()].call("import_file", path)
        self._expected.sure |= points

    def command(self):
        self._finish_command(self._start_command())

    def click_during_command(self):
        """Meanwhile another thread of the window opens every file, again and again."""
        window = self._processes[name := self._window()]
        window.call("start_reading", self._folder)
        points = self._start_command()
        self._finish_clicks(name, self._start_clicks(name))
        window.call("stop_reading")
        self._finish_command(points)

    def kill_window(self):
        edits = self._start_clicks(name := self._window())
        answered = self._chance.randrange(len(edits))
        for _ in range(answered):
            self._processes[name].answer()
        time.sleep(self._chance.uniform(0, 0.003))
        answered += self._kill(name)
        self._acknowledge(name, edits[:answered])
        for verb, x in edits[answered : answered + 1]:
            if verb != "finish":
                self._expected.sure.discard((name, x))
                self._expected.in_doubt.append({(name, x)})

    def kill_command(self):
        points = self._start_command()
        time.sleep(self._chance.uniform(0, 0.1))
        if self._kill("terminal"):
            self._expected.sure |= points
        else:
            self._expected.in_doubt.append(points)

    def close(self):
        self._close(self._window())

    def back_up(self):
        path = self._new_path(".concord")
        self._processes["terminal"].call("command", "backup", self._location, "-o", path)
        self._backups.append((path, self._expected.copy()))

    def copy(self):
        """The file alone, while a window is open and idle."""
        window, log = self._processes[self._window()], Path(f"{self._location}-wal")
        deadline = time.monotonic() + _IDLE_S
        while log.exists() and log.stat().st_size and time.monotonic() < deadline:
            time.sleep(0.1)
        window.call("copy", self._location, path := self._new_path(".concord"))
        self._backups.append((path, self._expected.copy()))

    def crash_and_copy(self):
        """The file with its log, as when the whole folder is copied."""
        self._crash()
        path = self._new_path(".concord")
        for end in ("", "-wal", "-shm"):
            if Path(f"{self._location}{end}").exists():
                shutil.copy(f"{self._location}{end}", f"{path}{end}")
        verify(path, self._expected)

    def crash_and_put_back(self):
        """By hand, beside the crash's log, which may apply only if it continues that very copy."""
        self._crash()
        path, expected = self._chance.choice(self._backups)
        if self._chance.random() < 0.5:
            self._location.unlink()
        shutil.copy(path, self._location)
        self._expected = verify(self._location, expected, self._expected).copy()

    def restore(self):
        path, expected = self._chance.choice(self._backups)
        for name in self._open:
            self._processes[name].call("wait_for_the_server")
        if not self._on_file:
            verify(self._location, self._expected)  # which sends what killed windows left unsent
        self._processes["terminal"].start(("restore", path, self._location))
        if self._chance.random() < 0.25:
            time.sleep(self._chance.uniform(0, 0.1))
            allowed = [expected] if self._kill("terminal") else [expected, self._expected]
            expected = verify(self._location, *allowed)
        else:
            replaced = self._processes["terminal"].answer()
            # It looks for the image from where the study is.
            verify(shutil.copy(replaced, self._new_path(".concord")), self._expected)
        self._expected = expected.copy()
        for name in self._open:
            self._processes[name].call("catch_up")

    def _window(self):
        [name] = self._chance.choices(WINDOWS, (9, 1))
        if name not in self._open:
            self._processes[name].call("open", self._location, name)
            self._open.add(name)
        return name

    def _close(self, name):
        self._processes[name].call("close")
        self._open.remove(name)

    def _kill(self, name, with_children=False):
        self._open.discard(name)
        return self._processes.kill(name, with_children or self._chance.random() < 0.7)

    def _crash(self):
        self.click()
        for name in sorted(self._open):
            self._kill(name, with_children=True)

    def _start_clicks(self, name):
        edits, own = [], sorted(x for rater, x in self._expected.sure if rater == name)
        for _ in range(self._chance.randint(1, 3)):
            edits.append(("add", x := next(self._numbers)))
            then = self._chance.choice(["add", "undo", "finish", "remove"])
            if then == "remove" and own:
                edits.append((then, own.pop(self._chance.randrange(len(own)))))
            elif then in ("undo", "finish"):
                edits.append((then, x))
        self._processes[name].start(*edits)
        return edits

    def _finish_clicks(self, name, edits):
        for _ in edits:
            self._processes[name].answer()
        self._acknowledge(name, edits)

    def _acknowledge(self, name, edits):
        self.edits += len(edits)
        for verb, x in edits:
            if verb == "add":
                self._expected.sure.add((name, x))
            elif verb != "finish":
                self._expected.sure.remove((name, x))

    def _start_command(self):
        """Returns the points that it adds."""
        words, points = ["check", self._location], set()
        if self._chance.random() < 0.35:
            path, points = self._table()
            words = ["import", self._location, path]
        self._processes["terminal"].start(("command", *words))
        return points

    def _finish_command(self, points):
        self._processes["terminal"].answer()
        self._expected.sure |= points

    def _table(self):
        path = self._new_path(".csv")
        points = {(f"rater {path.stem}", x) for x in range(3)}
        rows = [f"{rater},{IMAGE},{x},1,tumor\n" for rater, x in sorted(points)]
        path.write_text("".join(["rater,image,x,y,class\n", *rows]))
        return path, points

    def _new_path(self, suffix):
        return self._folder / f"{next(self._numbers)}{suffix}"
