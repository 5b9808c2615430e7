"""The report and the feedback sheet in Chromium, on screen and on paper."""

import re
import shutil

import pandas as pd
import pytest

from napari_concord import write_report
from napari_concord.simulate.sample import copy_sample
from tests.analyses.browser import running_browser

RATERS = {
    "sim_careful": "<b>x</b><img src=x onerror=alert(1)>",
    "sim_hasty": "=1+1",
    "sim_overmarks": "Zoë 李 $a^$",
    "sim_overcalls_tumor": "007",
    "sim_trainee": "</svg></title><script>alert(1)</script>",
}
CLASSES = {"tumor": '"><b>tumor', "other": "NA"}
PRINTED_WIDTH_PX = 680  # A4 without its margins


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    program = next(filter(None, map(shutil.which, ("chromium", "google-chrome"))), None)
    if program is None:
        pytest.skip("Chromium is not installed")
    with running_browser(program, tmp_path_factory.mktemp("profile")) as running:
        yield running


@pytest.fixture(scope="module")
def pages(tmp_path_factory):
    """The sample under awkward names. Its images are gone by the time that the pages are opened."""
    folder = tmp_path_factory.mktemp("pages")
    sample = copy_sample(folder / "sample").parent
    table = pd.read_csv(sample / "points.csv").replace({"rater": RATERS, "class": CLASSES})
    table = table[table["image"].str.endswith(".jpg")].assign(mpp=0.25)
    options = {"anchor": "sim_expert", "images": sample}
    report, feedback = folder / "report.html", folder / "feedback.html"
    write_report(table, report, **options)
    write_report(table, feedback, rater=RATERS["sim_trainee"], **options)
    shutil.rmtree(sample)
    return {"report": report, "feedback": feedback}


@pytest.fixture(params=["report", "feedback"])
def page(request, pages):
    return pages[request.param]


def test_nothing_is_loaded_from_outside_and_every_picture_shows(browser, page):
    browser.open(page)
    asked = [own["request"]["url"] for own in browser.seen("Network.requestWillBeSent")]
    assert [url for url in asked if not url.startswith("data:")] == [page.as_uri()]
    assert browser.seen("Log.entryAdded") == []
    assert set(browser.each("img", "e.naturalWidth")) == {320}


def test_awkward_names_stay_text(browser, pages):
    for path in pages.values():
        browser.open(path)
        assert browser.each("script, b, [onerror]", "e.outerHTML") == []
        assert set(CLASSES.values()) <= set(browser.each("th", "e.innerText"))
    assert browser.value("document.title") == f"Feedback for {RATERS['sim_trainee']}"
    browser.open(pages["report"])
    assert set(RATERS.values()) <= set(browser.each("td", "e.innerText"))
    assert {"=1+1", "007", "Zoë 李 $a^$"} <= set(browser.each("svg text", "e.textContent"))


def test_the_findings_come_first_and_the_links_lead_to_their_sections(browser, pages):
    browser.open(pages["report"])
    titles = browser.each("h2", "e.innerText")
    assert (titles[0], titles[-1]) == ("Findings", "Methods")
    assert browser.each(".finding", "e.getBoundingClientRect().top")[2] < 768
    assert browser.each("nav a", "document.querySelector(e.hash + ` h2`).innerText") == titles
    assert min(browser.each("svg", "e.getBoundingClientRect().height")) > 150


def test_a_table_downloads_as_csv_that_runs_no_formula(browser, pages, tmp_path):
    browser.open(pages["report"])
    browser.call("Page.setDownloadBehavior", behavior="allow", downloadPath=str(tmp_path))
    browser.click('[download="raters.csv"]')
    browser.wait_for("Page.downloadProgress", state="completed")
    names = pd.read_csv(tmp_path / "raters.csv", dtype=str)["rater"]
    assert set(names) == set(RATERS.values()) - {"=1+1"} | {"'=1+1"}


@pytest.mark.parametrize(("width_px", "media"), [(400, "screen"), (PRINTED_WIDTH_PX, "print")])
def test_nothing_runs_off_the_page(browser, page, width_px, media):
    browser.open(page, width_px, media)
    assert browser.value("document.documentElement.scrollWidth") <= width_px


def test_it_prints_on_a_few_pages(browser, page):
    browser.open(page, media="print")
    assert not any(browser.each("nav, .downloads", "e.offsetHeight"))
    assert 2 <= len(re.findall(rb"/Type /Page\b", browser.pdf())) <= 9
