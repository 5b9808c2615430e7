"""An open study."""

from pathlib import Path
from typing import Self

from napari_concord.model.errors import ConcordError
from napari_concord.store.database import MAKE_ONE, Database, is_url
from napari_concord.store.records import Records
from napari_concord.store.records import Settings as Settings
from napari_concord.store.records import as_reading as as_reading
from napari_concord.store.records import batches as batches
from napari_concord.store.records import new_uuid as new_uuid


class Study(Records):
    """A handle on one study. It caches nothing, and may be used from several threads."""

    def __init__(self, location: str | Path, actor: str | None = None) -> None:
        """Open a study. `actor` is who the log says made the changes."""
        if not is_url(location) and not Path(location).is_file():
            raise ConcordError(f"There is no study at {location}.", MAKE_ONE)
        database = Database(location)
        try:
            database.bring_up_to_date()
            super().__init__(database, actor)
            if not self.path:
                from napari_concord.store import journal

                # Send the edits that an outage left on this machine: now, and after each later one.
                journal.send(self)
                database.link.recover = lambda: journal.send(self)
        except BaseException:
            database.close()
            raise

    @property
    def is_offline(self) -> bool:
        """Whether the server is out of reach."""
        return self.database.link.down

    @property
    def unsent_edits(self) -> int:
        """How many wait on this computer for the server to return."""
        return self.database.link.unsent

    def close(self) -> None:
        self.database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()
