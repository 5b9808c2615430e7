from napari_concord.store import create_study
from napari_concord.store.backups import keep_backup


def test_restore_offers_the_kept_backups_and_the_window_follows(lead, tmp_path):
    study = create_study(tmp_path / "study.concord", preset="three")
    study.ensure_rater("first")
    keep_backup(study, "automatic")
    study.ensure_rater("second")
    lead.open(study)
    lead.press(lead.tab("Settings").restore)
    assert lead.dialog.backups.currentText().endswith("· automatic")
    lead.press(lead.dialog.ok)
    assert "before-restoring" in lead.told
    assert [each.name for each in lead.context.workspace.raters.values()] == ["first"]
