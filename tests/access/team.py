from contextlib import ExitStack

import psycopg
import pytest

from napari_concord.api.study import around
from napari_concord.store import Study
from tests.campaign.lab import make_study
from tests.postgres_server import own_login


class Team:
    """A blind campaign on a database whose owner is no superuser. `expert` is its anchor."""

    def __init__(self, postgres, root):
        self._postgres, self._closer, self._urls = postgres, ExitStack(), {}
        self.url = postgres.new_owned_database()
        with pytest.MonkeyPatch.context() as patch:
            patch.chdir(root)
            self.store = self._closer.enter_context(make_study(self.url, root, control=4, train=8))
        self.lead = around(self.store)
        self.lead.add_raters(["expert"])
        self.lead.campaign.plan(["alice", "bob"], anchor="expert", control_rate=0.5, seed=1)

    def url_of(self, person, role="annotator"):
        if person not in self._urls:
            self._urls[person] = own_login(self.lead, person, role)
        return self._urls[person]

    def open(self, person, role="annotator"):
        return self._closer.enter_context(Study(self.url_of(person, role)))

    def psql(self, person, role="annotator"):
        connection = psycopg.connect(self.url_of(person, role), autocommit=True)
        return self._closer.enter_context(connection)

    def close(self):
        self._closer.close()
        self._postgres.drop_database(self.url)
