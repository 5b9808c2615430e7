import pytest

from napari_concord.model.errors import ConcordError
from napari_concord.model.indices import Index, parse_index

CLASSES = ["pos", "neg", "mast cell", "CD8+", "CD3+/CD8+", "a", "b", "a+b", "other (rare)"]
SHARE = Index("x", ("pos",), ("pos", "neg"))


@pytest.mark.parametrize(
    ("formula", "index"),
    [
        ("pos/pos+neg", SHARE),
        (" POS / ( pos + neg ) ", SHARE),
        ("(pos + neg) / mast  cell", Index("x", ("pos", "neg"), ("mast cell",))),
        ("pos + other (rare)", Index("x", ("pos", "other (rare)"))),
        ("CD8+/CD8++CD3+/CD8+", Index("x", ("CD8+",), ("CD8+", "CD3+/CD8+"))),
        ('"a" + "b"', Index("x", ("a", "b"))),
        ('"a+b"', Index("x", ("a+b",))),
        ("pos/2mm2", Index("x", ("pos",), per_mm2=2)),
        ("pos per 0,237 mm²", Index("x", ("pos",), per_mm2=0.237)),
        ("(pos + neg) / mm^2", Index("x", ("pos", "neg"), per_mm2=1)),
    ],
)
def test_a_formula_is_read_and_written_back(formula, index):
    assert parse_index("x", formula, CLASSES) == index
    assert parse_index("x", index.formula, CLASSES) == index


@pytest.mark.parametrize(
    ("formula", "cut_off", "words"),
    [
        ("pos / (pos + negative)", None, "'negative', which is not a class"),
        ("__import__('os').getcwd()", None, "not a class"),
        ("100 * pos / neg", None, "not a class"),
        ("a+b", None, "two ways"),
        ("pos + pos", None, "different classes"),
        ("pos / neg / a", None, "not a sum"),
        ("pos / (pos + neg", None, "not a sum"),
        ("", None, "not a sum"),
        ("pos / 0 mm2", None, "above 0"),
        ("/+" * 1500, None, "2,000 characters"),
        ("pos/pos+neg", "20", "like 20% or 0.2"),
        ("pos/pos+neg", "nan", "above 0"),
        ("pos/mm2", "20%", "not a ratio"),
        ("pos/mm2", "1,000", "two ways"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_what_is_refused(formula, cut_off, words):
    with pytest.raises(ConcordError, match=words):
        parse_index("x", formula, CLASSES, cut_off)


def test_cut_offs_as_people_write_them():
    assert {SHARE.with_cut_off(each).cut_off for each in ("14.3%", "14,3 %", 0.143)} == {0.143}
