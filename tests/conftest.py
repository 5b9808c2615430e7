import json
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from napari_concord.cli import main
from tests.postgres_server import running_server

settings.register_profile(
    "seeded", derandomize=True, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def data():
    """The folder of real data, which is never committed."""
    if not DATA.is_dir():
        pytest.skip("the real data in ../shared/data is absent")
    return DATA


@pytest.fixture(scope="session", autouse=True)
def _own_home(tmp_path_factory):
    """Keep journals, packets and keys out of the developer's own folders."""
    home = tmp_path_factory.mktemp("home")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_DATA_HOME", str(home / "data"))
        patch.setenv("XDG_CONFIG_HOME", str(home / "config"))
        patch.setenv("XDG_STATE_HOME", str(home / "state"))
        patch.setenv("WIN_PD_OVERRIDE_LOCAL_APPDATA", str(home / "data"))
        patch.delenv("CONCORD_NAME", raising=False)
        yield


@pytest.fixture(scope="session")
def postgres():
    with running_server() as server:
        yield server


@pytest.fixture(params=["sqlite", "postgresql"])
def location(request, tmp_path, monkeypatch):
    """A place for a new study, on each kind of database. Its images' root is `tmp_path`."""
    monkeypatch.chdir(tmp_path)
    if request.param == "sqlite":
        yield str(tmp_path / "study.concord")
    else:
        server = request.getfixturevalue("postgres")
        yield (url := server.new_database())
        server.drop_database(url)


@dataclass
class Outcome:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def concord(capsys):
    """Run the command in this process, and check that it succeeded or failed as expected."""

    def run(*args, ok=True):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main([str(arg) for arg in args])
        outcome = Outcome(stop.value.code or 0, *capsys.readouterr())
        assert (outcome.code == 0) == ok, outcome.err
        return outcome

    return run
