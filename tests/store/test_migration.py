"""The way that a later release will upgrade a study, tried with made-up revisions."""

import shutil
from pathlib import Path

import pytest

from napari_concord.model.errors import ConcordError
from napari_concord.store import Study, database, schema

REVISION = """
import sqlalchemy as sa
from alembic import op

revision, down_revision = "next", {version!r}

def upgrade():
    with op.batch_alter_table("reading", recreate="always") as table:
        table.add_column(sa.Column("mood", sa.Text))
    op.execute({then!r})
"""


@pytest.fixture
def path(tmp_path):
    return shutil.copy(Path(__file__).parents[1] / "fixtures/v1/study.concord", tmp_path)


def release(patch, folder, then="SELECT 1"):
    """Pretend that the next release copies the table of readings, and then runs a statement."""
    scripts = shutil.copytree(Path(database.__file__).with_name("migrations"), folder / "scripts")
    (scripts / "versions/next.py").write_text(REVISION.format(version=schema.VERSION, then=then))
    patch.setattr(database, "_MIGRATIONS", str(scripts))
    patch.setattr(schema, "VERSION", str(int(schema.VERSION) + 1))


def test_rebuilding_a_table_keeps_the_rows_that_refer_to_it(path, tmp_path, monkeypatch, contents):
    with Study(path) as study:
        before = contents(study)
    release(monkeypatch, tmp_path)
    with Study(path) as study, study.connection() as db:
        assert db.exec_driver_sql("SELECT count(*) FROM reading WHERE mood IS NULL").scalar()
        assert db.exec_driver_sql("PRAGMA foreign_keys").scalar() == 1
        assert before["edit"]
        assert contents(study) == before


def test_an_upgrade_that_would_orphan_rows_changes_nothing(path, tmp_path, monkeypatch, contents):
    with Study(path) as study:
        before = contents(study)
    with monkeypatch.context() as patch:
        release(patch, tmp_path, then="DELETE FROM reading")
        with pytest.raises(ConcordError, match="could not be upgraded"):
            Study(path)
    with Study(path) as study:
        assert contents(study) == before
