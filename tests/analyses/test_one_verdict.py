"""Every face opens with the same findings, the worst first."""

import html
import re

from napari_concord import Study, score
from napari_concord.api.report import findings_of

WORST = r"(expert_\d+) left 23 of the pre-fill's 25 errors in place\."


def test_an_expert_who_left_the_prefills_errors_comes_first(concord, data, tmp_path):
    study, table = tmp_path / "asthma.concord", data / "asthma/assisted.csv"
    concord("init", study)
    concord("import", study, table, "--mpp", 0.25, "--assisted", "--as-model", "algorithm")
    found = concord("score", study, "--json").json["findings"]
    headlines = [each["text"] for each in found]
    assert re.fullmatch(WORST, headlines[0])[1] == found[0]["rater"]
    assert found[0]["severity"] == "alert"

    with Study(study) as opened:
        scores = score(opened)
        assert [each.headline for each in findings_of(opened)] == headlines  # the docks' call
    assert scores.findings["text"].tolist() == headlines  # after the study is closed
    terminal = concord("score", study).out.partition("========\n")[2].splitlines()
    unindented = [re.sub("^[A-Z]+: ", "", line) for line in terminal if line[:1].strip()]
    assert unindented[: len(headlines)] == headlines
    concord("report", study, "-o", tmp_path / "r.html")
    for page in ((tmp_path / "r.html").read_text("utf-8"), scores._repr_html_()):
        assert [html.unescape(each) for each in re.findall("<h3>(.*)</h3>", page)] == headlines
