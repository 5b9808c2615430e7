"""Where file dialogs start, and that one module opens them."""

from pathlib import Path

from napari_concord.plugin import files, launch
from napari_concord.plugin.files import home_of
from napari_concord.simulate.sample import copy_sample, scratch_folder


def test_nothing_is_offered_a_place_in_a_folder_that_is_about_to_go(context, study):
    with scratch_folder() as scratch:
        launch.open_window(copy_sample(Path(scratch)), viewer=context.viewer)
        assert home_of(context.workspace) == Path.home()
        launch.show_study(context, study)
        assert home_of(context.workspace) == study.path.parent


def test_no_other_module_opens_a_file_dialog():
    modules = Path(files.__file__).parent.rglob("*.py")
    assert [m.name for m in modules if "QFileDialog" in m.read_text("utf-8")] == ["files.py"]
