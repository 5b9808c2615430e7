from napari_concord.store import Study
from napari_concord.store.copying import copy_study
from napari_concord.store.postgres import local_folder


def test_the_window_opens_beside_a_damaged_journal_and_says_so_once(
    study, context, postgres, qtbot
):
    copy_study(study, url := postgres.new_database())
    (folder := local_folder(study.uuid) / "unsent").mkdir()
    (folder / f"{1:020}-a.json").write_text('{"version": 1, "rea')
    context.workspace.open(Study(url))
    context.watch.look()
    qtbot.waitUntil(lambda: f"(1) are kept in {folder}" in context.banner.text())
    context.workspace.problem.emit("")
    assert "one shared login" in context.banner.text()
    context.banner.forget_notices()
    answers = []
    context.watch.outage.connect(lambda text: answers.append(text))
    context.watch.look()
    qtbot.waitUntil(lambda: bool(answers))
    assert not context.banner.isVisible()
