"""The items that raters are compared on."""

import pandas as pd

from napari_concord.formats.columns import categorical
from napari_concord.text.corpus import Corpus


def marks_of(corpus: Corpus) -> pd.DataFrame:
    """The spans with their reading's rater, round and screen, and one row for each place.

    `item` is equal for spans with the same screen and offsets. Several labels that one rater put
    on the same offsets become one label, such as "A + B".
    """
    owners = corpus.readings[["rater", "round", "screen"]].iloc[corpus.spans["reading"]]
    marks = corpus.spans.join(owners.reset_index(drop=True))
    place = [marks["screen"], marks["start"], marks["end"], marks["pieces"].cat.codes]
    marks["item"] = marks.groupby(place, sort=False).ngroup()
    if marks["fragments"].notna().any():
        # One span reads the same for all, whether or not it was cut at a line end.
        marks["text"] = marks.groupby("item")["text"].transform("first")
    key = ["reading", "item"]
    if (several := marks.duplicated(key, keep=False)).any():
        labels = marks["label"].astype(object)
        labels[several] = (
            labels[several]
            .groupby([marks[name][several] for name in key])
            .transform(lambda own: " + ".join(sorted(own)))
        )
        codes, names = pd.factorize(labels)
        marks = marks.assign(label=categorical(list(names), codes)).drop_duplicates(key)
    return marks
