"""Jobs, tables and the key file, which need no napari window."""

import threading
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from qtpy.QtCore import QObject, Qt
from qtpy.QtWidgets import QScrollArea, QWidget

from napari_concord.model.errors import ConcordError
from napari_concord.model.messages import Message, Remedy
from napari_concord.model.reporting import tell
from napari_concord.plugin.canvas import keymap
from napari_concord.plugin.canvas.modes import Action, Mode, Modes
from napari_concord.plugin.dock_parts.dock import section
from napari_concord.plugin.dock_parts.job_bar import JobBar
from napari_concord.plugin.jobs import Job
from napari_concord.plugin.widgets.banner import Banner
from napari_concord.plugin.widgets.long_names import shortened
from napari_concord.plugin.widgets.table import FrameTable
from napari_concord.plugin.widgets.text import stack_in
from napari_concord.plugin.workspace import Workspace


@pytest.fixture
def job(qapp):
    owner = QObject()
    job = Job(owner)
    yield job
    job.close()


def test_a_restarted_job_drops_the_stale_result(job, qtbot):
    begun, go_on, results = threading.Event(), threading.Event(), []

    def slow(_progress):
        begun.set()
        go_on.wait(10)
        return "stale"

    job.start(slow, results.append)
    begun.wait(10)
    job.start(
        lambda _: "fresh", lambda result: results.append((result, threading.current_thread()))
    )
    go_on.set()
    qtbot.waitUntil(lambda: not job.running)
    assert results == [("fresh", threading.main_thread())]


def test_a_job_reports_progress_and_refusals(job, qtbot):
    def refuse(progress):
        progress(1, 4)
        raise ConcordError("No such file.")

    shares = []
    job.progressed.connect(shares.append)
    with qtbot.waitSignal(job.failed) as failure:
        job.start(refuse, pytest.fail)
    assert (shares, failure.args, job.running) == ([0.25], ["No such file."], False)


def test_a_table_keeps_its_order_and_choice_through_new_values(qtbot):
    table = FrameTable()
    qtbot.addWidget(table)
    frame = pd.DataFrame({"rater": ["<b>x</b>", "007", "NA"], "mF1": [0.5, np.nan, 0.9]}, [7, 8, 9])
    table.set_frame(frame, reasons=pd.DataFrame({"mF1": {8: "<no> controls"}}))
    table.horizontalHeader().setSortIndicator(1, Qt.SortOrder.DescendingOrder)
    assert list(table.frame.index) == [9, 7, 8]
    undefined = table.model().index(2, 1)
    assert undefined.data() == "–"
    assert "&lt;no&gt; controls" in undefined.data(Qt.ItemDataRole.ToolTipRole)
    table.select(7)
    table.set_frame(frame.assign(mF1=[0.95, np.nan, 0.9]))
    assert [index.data() for index in table.selectedIndexes()] == ["<b>x</b>", "0.950"]
    assert list(table.frame.index) == [7, 9, 8]


def test_only_background_modes_are_heard_beneath_the_top_one():
    def mode(name, **options):
        return Mode(name, Action(name, name, (), print), **options)

    modes, review = Modes(), mode("review", background=True)
    annotate, adjudicate = mode("annotate"), mode("adjudicate")
    for each in (annotate, adjudicate, review):
        modes.set_active(each)
    assert [action.name for action in modes.actions()] == ["adjudicate", "review"]
    modes.set_active(adjudicate, False)
    assert modes.top is annotate


@pytest.mark.parametrize(
    "text", ["", "[1]", '{"version": 1}', '{"version": 2, "keys": {"a": "B"}}']
)
def test_a_bad_or_newer_key_file_leaves_the_defaults(text, tmp_path, monkeypatch):
    monkeypatch.setattr(keymap, "keys_file", lambda: tmp_path / "keys.json")
    keymap.keys_file().write_text(text)
    keys = keymap.Keymap()
    with pytest.raises(ConcordError, match="default keys apply"):
        keys.load()
    assert keys.keys(Action("a", "a", ("Delete",), print)) == ("Del",)


def test_a_section_that_unfolds_below_the_edge_is_scrolled_to(qtbot):
    area, body, above, content = QScrollArea(widgetResizable=True), QWidget(), QWidget(), QWidget()
    above.setFixedHeight(150)
    content.setFixedHeight(120)
    fold = section("More", content)
    stack_in(body, above, fold)
    area.setWidget(body)
    area.resize(200, 200)
    qtbot.addWidget(area)
    area.show()
    fold.heading.click()
    qtbot.waitUntil(lambda: content.visibleRegion().boundingRect().height() == 120)


def test_a_jobs_notices_follow_its_result_and_outlast_a_next_step(job, qtbot):
    notice = Message("No pixel size.", Remedy(command="Use --mpp.", window="Fill it in."))
    heard = []
    job.told.connect(heard.append)
    job.start(lambda _: tell("dropped with its result"), pytest.fail)
    job.start(
        lambda _: tell(notice, notice), lambda _: job.start(lambda _: tell("Next."), heard.append)
    )
    qtbot.waitUntil(lambda: len(heard) == 2)
    assert heard == [None, ["No pixel size. Fill it in.", "Next."]]


def test_a_job_bar_shows_news_refusals_and_notices_and_is_otherwise_hidden(job, qtbot):
    workspace, holder, elsewhere = Workspace(), QWidget(), []
    workspace.told.connect(lambda notices: elsewhere.extend(notices))
    bar = JobBar(SimpleNamespace(workspace=workspace, job=lambda report: job))
    stack_in(holder, bar)
    qtbot.addWidget(holder)
    holder.show()

    def outcome(work, on_done):
        bar.run("Working…", work, on_done)
        qtbot.waitUntil(lambda: not job.running)
        return bar.text, bar.isVisible()

    def refuse(_progress):
        raise ConcordError("No size.", Remedy(command="Use --mpp.", window="Fill it in."))

    assert not bar.isVisible()
    assert outcome(lambda _: tell("Depth is ignored."), lambda _: bar.say("Imported.")) == (
        "Imported.\nDepth is ignored.",
        True,
    )
    assert outcome(refuse, pytest.fail) == ("No size. Fill it in.", True)
    assert outcome(lambda _: None, lambda _: None) == ("", False)
    outcome(lambda _: tell("After its dialog."), lambda _: holder.close())
    assert elsewhere == ["After its dialog."]


def test_a_notice_across_the_canvas_stays_until_it_is_clicked(qtbot):
    canvas = QWidget()
    qtbot.addWidget(canvas)
    banner = Banner(canvas)
    canvas.show()
    banner.notify([f"Notice {number}." for number in range(6)])
    banner.problem("A problem.")
    seen = []
    for _ in range(3):
        seen.append(banner.text().splitlines()[-2:])
        qtbot.mouseClick(banner, Qt.MouseButton.LeftButton)
    assert seen == [
        ["A problem."],
        ["Notice 4.", "Click for 1 more."],
        ["Notice 5.", "Click to close."],
    ]
    assert not banner.isVisible()


def test_long_names_keep_what_tells_them_apart():
    slides = "TCGA-A2-A0T0-01Z-00-DX1.0F7C21AB-7D3E", "TCGA-A2-A0YM-01Z-00-DX1.55E1B0C4-19AA"
    names = sorted(
        f"{slide}.svs x{x} y{y} at 40x, second scan"
        for slide in slides
        for x in (100, 1000)
        for y in (2048, 4096)
    )
    short = [shortened(name, names, lambda text: len(text) <= 28) for name in names]
    assert (len(set(short)), max(map(len, short)) <= 28) == (8, True)
    assert shortened("a.png", ["a.png"], lambda _: True) == "a.png"
