import pytest

from tests.access.team import Team


@pytest.fixture
def team(postgres, tmp_path):
    yield (team := Team(postgres, tmp_path))
    team.close()
