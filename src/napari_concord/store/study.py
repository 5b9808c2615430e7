"""An open study."""

from contextlib import ExitStack
from pathlib import Path
from typing import Self

from napari_concord.model.access import Login
from napari_concord.model.errors import ConcordError
from napari_concord.model.places import long_path
from napari_concord.store import journal
from napari_concord.store.backups import RollingBackups
from napari_concord.store.database import MAKE_ONE, is_url
from napari_concord.store.records import Records
from napari_concord.store.records import Settings as Settings
from napari_concord.store.records import as_reading as as_reading
from napari_concord.store.records import batches as batches
from napari_concord.store.records import new_uuid as new_uuid
from napari_concord.store.upgrading import open_database


class Study(Records):
    """A handle on one study. It caches nothing, and may be used from several threads."""

    def __init__(
        self, location: str | Path, actor: str | None = None, *, read_only: bool = False
    ) -> None:
        """Open a study. `actor` is who the log says made the changes."""
        if not is_url(location) and not long_path(location).is_file():
            raise ConcordError(f"There is no study at {location}.", MAKE_ONE)
        with ExitStack() as closer:
            database = open_database(location, closer, read_only=read_only)
            super().__init__(database, actor)
            self._backups: RollingBackups | None = None
            if not database.file:
                journal.attach(self)
            elif not database.file.read_only:
                self._backups = RollingBackups(database)
            self._closer = closer.pop_all()

    @property
    def actor(self) -> str:
        """With a login of their own, a person works under no other name."""
        return self.login.person if self.login else self._actor

    @actor.setter
    def actor(self, name: str) -> None:
        self._actor = name

    @property
    def login(self) -> Login | None:
        """Whose own login this is. None for a file, and for a login that is shared."""
        return self.database.login

    @property
    def is_blind(self) -> bool:
        """Whether the server shows only an annotator's own queue, as an opened packet does."""
        return self.database.is_blind

    @property
    def is_offline(self) -> bool:
        """Whether the server is out of reach."""
        return self.database.link.down

    @property
    def unsent_edits(self) -> int:
        """How many wait on this computer for the server to return."""
        return self.database.link.unsent

    def close(self) -> None:
        backups, self._backups = self._backups, None
        with self._closer:
            if backups:
                backups.close()
        self.database.close()  # a closed study that was used again has connected anew

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()
