from napari_concord.store import Study, schema
from napari_concord.store.checking import check_study
from napari_concord.store.classes import add_example, update_class
from napari_concord.store.repairs import merge_raters


def test_a_backup_of_a_study_in_use_is_whole(study, editor, concord, contents):
    editor.add((1, 1), 1)
    concord("backup", study.location, "-o", "backup.concord")
    with Study("backup.concord") as backup:
        assert contents(backup) == contents(study)
    assert "does not exist yet" in concord("backup", study.location, "-o", "a.png", ok=False).err


def test_a_study_copies_to_postgresql_and_back(
    study, editor, postgres, concord, contents, tmp_path
):
    editor.add((1, 1), 1)
    editor.finish()
    update_class(study, 1, merged_into=3)
    add_example(study, 1, b"\0picture")
    dropped = study.ensure_rater("r2")
    merge_raters(study, dropped.id, editor.reading.rater_id)
    url = postgres.new_database()
    (tmp_path / "elsewhere").mkdir()
    concord("copy", study.location, url)
    concord("copy", url, "elsewhere/back.concord")
    for location in (url, "elsewhere/back.concord"):
        with Study(location) as copy:
            assert contents(copy, without=["image"]) == contents(study, without=["image"])
            assert check_study(copy) == []
            assert copy.ensure_rater("r3").id > dropped.id
    assert "not empty" in concord("copy", study.location, url, ok=False).err


def test_check_names_a_damaged_reading(study, editor, concord):
    editor.add((1, 1), 1)
    editor.finish()
    with study.transaction() as db:
        db.execute(schema.snapshot.update().values(points=b"\1\0\0\0\0"))
    assert "'r1' on 'a.png'" in concord("check", study.location, ok=False).err
