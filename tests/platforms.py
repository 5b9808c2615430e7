"""A pytest plugin for Windows and macOS, `-p tests.platforms`: it skips what cannot run there."""

import os
import sys
from fnmatch import fnmatch

import pytest

LINUX_FILES = ("tests/store/test_faults.py",)  # it sets another process's limits
_NO_HOLDER = "on Windows, no second process holds the connections"
POSIX_TESTS = {
    "*::test_a_killed_program_leaves_all_its_work_in_the_file*": _NO_HOLDER,
    "*::test_work_goes_on_when_the_process_that_holds_the_connections_dies*": _NO_HOLDER,
    "*::test_no_click_goes_into_a_file_that_has_been_replaced*": "Windows replaces no open file",
    "*::test_pycocotools_loads_*": "pycocotools is not installed there",
}
_MORE_DATA = 234


def pytest_ignore_collect(collection_path):
    return (sys.platform != "linux" and any(map(collection_path.match, LINUX_FILES))) or None


def pytest_collection_modifyitems(items):
    for item in items if sys.platform != "linux" else ():
        parameters = item.callspec.params if hasattr(item, "callspec") else {}
        if "postgres" in item.fixturenames or parameters.get("location") == "postgresql":
            item.add_marker(pytest.mark.skip("the tests start PostgreSQL only on Linux"))
        for pattern, reason in POSIX_TESTS.items() if sys.platform == "win32" else ():
            if fnmatch(item.nodeid, pattern):
                item.add_marker(pytest.mark.skip(reason))


@pytest.fixture(autouse=True)
def _without_links_or_pipes(monkeypatch):
    """Windows makes symbolic links only for an administrator, and Wine only says that it has."""

    def symlink(target, link, *_, **__):
        if not str(link).endswith("current"):  # which pytest puts beside each temporary folder
            pytest.skip("Windows has no symbolic links")

    if sys.platform == "win32":
        monkeypatch.setattr(os, "symlink", symlink)
        monkeypatch.setattr(os, "mkfifo", lambda *_: pytest.skip("no pipes"), raising=False)


@pytest.fixture(autouse=True)
def _long_real_paths(monkeypatch):
    """Wine, unlike Windows, cannot resolve a path of over 260 characters."""
    resolve = os.path.realpath

    def realpath(path, **options):
        try:
            return resolve(path, **options)
        except OSError as error:
            if error.winerror != _MORE_DATA:
                raise
            return os.fspath(path)

    if "WINEPREFIX" in os.environ:
        monkeypatch.setattr(os.path, "realpath", realpath)
