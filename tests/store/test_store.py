import os
import shutil
import sqlite3
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from napari_concord.model.entities import CellClass, Kind
from napari_concord.model.errors import ConcordError
from napari_concord.store import Study, create_study, schema
from napari_concord.store.classes import add_classes, update_class
from napari_concord.store.images import add_images


def test_the_paper_preset_scores_two_classes_and_merges_the_rest(location):
    with create_study(location, preset="paper") as study:
        classes = study.classes()
    other = classes[-1]
    assert [c.name for c in classes if c.scored and not c.merged_into] == ["tumor", "lymphoplasma"]
    assert [c.merged_into for c in classes[2:5]] == [other.id] * 3
    assert [c.key for c in classes] == list("123456")
    assert len({c.colour for c in classes}) == 6
    assert all(c.code.startswith("CL:") for c in classes)


def test_a_study_is_never_made_over_another(study, location, contents):
    before = contents(study)
    with pytest.raises(ConcordError, match=r"already exists|not empty"):
        create_study(location)
    assert contents(study) == before


def test_a_failed_step_undoes_the_whole_transaction(study, contents):
    before = contents(study)

    def two_steps():
        with study.transaction():
            study.ensure_rater("r9")
            add_classes(study, ["TUMOR"])

    with pytest.raises(ConcordError, match="already a class 'tumor'"):
        two_steps()
    assert contents(study) == before


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"name": " "}, "needs a name"),
        ({"name": "a\nb"}, "one line"),
        ({"key": "2"}, "already chooses 'lymphocyte'"),
        ({"colour": "red"}, "#ff8800"),
        ({"merged_into": 1}, "scored as another class"),
    ],
)
def test_bad_class_changes_are_refused(study, changes, message):
    with pytest.raises(ConcordError, match=message):
        update_class(study, 1, **changes)
    assert study.classes()[0] == CellClass("tumor", "#ff2b2b", "1", "CL:0001064", id=1)


def test_raters_are_found_in_any_case_and_keep_their_kind(study):
    rater = study.ensure_rater("Zoë 李")
    assert study.ensure_rater("ZOE\u0308  李") == rater
    with pytest.raises(ConcordError, match="is a person"):
        study.ensure_rater("Zoë 李", Kind.MODEL)


def test_the_folder_can_move(tmp_path, picture):
    image = picture("old/pictures/a.png")
    with create_study(tmp_path / "old" / "s.concord") as study:
        add_images(study, [image.parent], mpp=0.5)
    assert sorted(path.name for path in (tmp_path / "old").iterdir()) == ["pictures", "s.concord"]
    new = tmp_path / ("new #1" if os.name == "nt" else "new #1?")
    shutil.move(tmp_path / "old", new)
    with Study(new / "s.concord") as study:
        assert study.image_path(study.images()[0]).exists()


@pytest.mark.parametrize("kind", ["text", "empty", "other database"])
def test_a_file_that_is_no_study_is_refused_untouched(tmp_path, kind):
    path = tmp_path / "x.concord"
    if kind == "other database":
        with closing(sqlite3.connect(path)) as db:
            db.execute("CREATE TABLE study (a)")
    else:
        path.write_text("rater,image\n" * 50 if kind == "text" else "")
    before = path.read_bytes()
    with pytest.raises(ConcordError, match="not a Concord study"):
        Study(path)
    assert path.read_bytes() == before


def test_a_newer_study_is_refused(study, location):
    with study.transaction() as db:
        db.exec_driver_sql("UPDATE alembic_version SET version_num = '99'")
    with pytest.raises(ConcordError, match="newer version"):
        Study(location)


def test_a_new_study_is_stamped_with_the_version_of_its_tables(study):
    with study.connection() as db:
        context = MigrationContext.configure(db)
        assert context.get_current_revision() == schema.VERSION
        differences = compare_metadata(context, schema.metadata)
    only_in_files = [] if study.path else sorted(f"copy_{name}" for name in schema.COPIES)
    assert sorted(index.name for _, index in differences) == only_in_files
