"""A pytest plugin for Windows, `-p tests.platforms`: it skips what cannot run there, and says why."""

import sys
from fnmatch import fnmatch

import pytest

# Files that cannot even be imported.
POSIX_FILES = ("tests/store/test_faults.py",)
POSIX_TESTS = {}


def pytest_ignore_collect(collection_path):
    return (sys.platform == "win32" and any(map(collection_path.match, POSIX_FILES))) or None


def pytest_collection_modifyitems(items):
    if sys.platform != "win32":
        return
    for item in items:
        parameters = getattr(item, "callspec", None) and item.callspec.params
        if "postgres" in item.fixturenames or (parameters or {}).get("location") == "postgresql":
            item.add_marker(pytest.mark.skip("the tests start PostgreSQL only on POSIX"))
        for pattern, reason in POSIX_TESTS.items():
            if fnmatch(item.nodeid, pattern):
                item.add_marker(pytest.mark.skip(reason))
