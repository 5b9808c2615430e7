import pytest

from napari_concord.adjudication.session import Adjudication
from tests.adjudication.panel import LYMPHOCYTE, MINORITY, TIE, make_study


@pytest.fixture
def study(tmp_path):
    with make_study(tmp_path / "study.concord", tmp_path) as study:
        yield study


@pytest.fixture
def settled(study):
    """a.png is finished: the tie is a lymphocyte, the minority is right, the stray is not."""
    work = Adjudication(study, "a.png")
    work.set_class(work.nearest(TIE, 1), LYMPHOCYTE)
    work.accept(work.nearest(MINORITY, 1))
    work.finish(rest_by_consensus=True)
    return work
