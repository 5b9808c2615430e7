"""Shortening names that do not fit, so that what tells them apart stays on screen."""

import re
from bisect import bisect_left
from collections.abc import Callable, Sequence
from itertools import accumulate, groupby

_WORD = re.compile(r"[^\W_]{1,8}[\W_]*|[\W_]+")
_LAST = chr(0x10FFFF)


def shortened(name: str, among: Sequence[str], fits: Callable[[str], bool]) -> str:
    """Drop the words at which the name parts from none of `among`, which is sorted.

    Names from a scanner share their start, their end or both, so no fixed place suits the "…".
    The result may still be too long, if all that is left is needed.
    """
    words = _WORD.findall(name)
    sharing = [len(among)]
    for start in accumulate(words):
        sharing.append(bisect_left(among, start + _LAST) - bisect_left(among, start))
    spare = [place for place in range(len(words)) if sharing[place + 1] == sharing[place]]
    kept, text = [True] * len(words), name
    for place in sorted(spare, key=lambda each: abs(each - len(words) / 2)):
        if fits(text):
            break
        kept[place] = False
        runs = groupby(zip(kept, words, strict=True), key=lambda pair: pair[0])
        text = "".join("".join(word for _, word in run) if stays else "…" for stays, run in runs)
    return text
