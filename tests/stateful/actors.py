"""Windows and terminals, each in a process of its own that can be killed."""

import io
import os
import signal
import sys
import threading
import time
import traceback
from contextlib import contextmanager, suppress
from functools import cache
from multiprocessing import Pipe
from pathlib import Path

import typer

from napari_concord.cli._app import build_app
from napari_concord.store import Study
from napari_concord.store.editor import Editor
from napari_concord.store.history import ReadingMoved
from napari_concord.store.importing import import_annotations, read_for
from napari_concord.store.restoring import restore_backup

_PATIENCE_S = 300


class Process:
    """Calls the methods of a `Program` in a forked child, which answers each as it returns."""

    def __init__(self):
        self._pipe, theirs = Pipe()
        self._stderr, their_stderr = os.pipe()
        self._pid = os.fork()
        if not self._pid:
            try:
                os.setpgid(0, 0)
                os.dup2(their_stderr, 2)
                self._pipe.close()
                _serve(theirs)
            finally:
                os._exit(0)
        os.setpgid(self._pid, self._pid)
        theirs.close()
        os.close(their_stderr)

    def start(self, *calls):
        self._pipe.send(calls)

    def answer(self):
        assert self._pipe.poll(_PATIENCE_S), "a process hangs"
        failure, value = self._pipe.recv()
        assert not failure, failure
        return value

    def call(self, *call):
        self.start(call)
        return self.answer()

    def kill(self, with_children):
        """Returns how many more calls it had answered."""
        (os.killpg if with_children else os.kill)(self._pid, signal.SIGKILL)
        os.waitpid(self._pid, 0)
        with os.fdopen(self._stderr) as stderr:  # which ends when its children have ended too
            stderr.read()
        answered = 0
        with self._pipe, suppress(EOFError, OSError):
            while True:
                self.answer()
                answered += 1
        return answered


def _serve(pipe):
    program = Program()
    while True:
        calls = pipe.recv()
        sys.stdout = sys.stderr = io.StringIO()
        for name, *arguments in calls:
            try:
                pipe.send((None, getattr(program, name)(*arguments)))
            except Exception:
                pipe.send((traceback.format_exc(), None))


@cache
def commands():
    return typer.main.get_command(build_app())


def read_every_file(folder):
    """As a file dialog, a reader plugin or a virus scanner does."""
    for parent, _, names in os.walk(folder):
        for name in names:
            with suppress(FileNotFoundError), Path(parent, name).open("rb") as file:
                file.read(100)


class Program:
    def open(self, location, rater):
        self._study = study = Study(location)
        self._editor = Editor(study, study.reading(study.patches()[0].id, study.rater(rater).id))

    def close(self):
        self._study.close()

    def add(self, x):
        self._edit(lambda: self._editor.add((x, 1), 1))

    def undo(self, _x):
        self._editor.undo()

    def remove(self, x):
        editor = self._editor
        self._edit(lambda: editor.remove(editor.points["id"][editor.points["x"] == x]))

    def finish(self, _x):
        self._edit(self._editor.finish)

    def _edit(self, edit):
        try:
            edit()
        except ReadingMoved:  # after a restore, the window asks for it to be repeated
            edit()

    def catch_up(self):
        self._editor.reload()

    def lose_the_server(self):
        self._study.database.link.drop()

    def wait_for_the_server(self):
        while self._study.database.link.down:
            time.sleep(0.05)

    def import_file(self, path):
        self.wait_for_the_server()
        import_annotations(self._study, read_for(self._study, [path]))

    def read_every_file(self, folder):
        read_every_file(folder)

    def start_reading(self, folder):
        def read():
            for _ in range(10):
                time.sleep(0.003)
                read_every_file(folder)

        self._reader = threading.Thread(target=read)
        self._reader.start()

    def stop_reading(self):
        self._reader.join()

    def copy(self, source, target):
        Path(target).write_bytes(Path(source).read_bytes())

    def command(self, *words):
        assert not commands().main(list(map(str, words)), standalone_mode=False)

    def restore(self, backup, location):
        return restore_backup(backup, location)


class Processes(dict):
    """By name. One that was not killed serves the next run too, which saves most of the cost."""

    def __missing__(self, name):
        self[name] = Process()
        return self[name]

    def kill(self, name, with_children=True):
        return self.pop(name).kill(with_children)

    def kill_all(self):
        for name in list(self):
            with suppress(AssertionError):
                self.kill(name)


@contextmanager
def processes():
    running = Processes()
    try:
        yield running
    finally:
        running.kill_all()
