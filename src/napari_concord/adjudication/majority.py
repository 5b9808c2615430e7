"""Finishing, in one go, the patches on which the vote leaves nothing open."""

import pandas as pd

from napari_concord.adjudication.progress import AdjudicationState, status_table
from napari_concord.adjudication.session import Adjudication
from napari_concord.model.errors import ConcordError, message_of
from napari_concord.model.progress import Progress, tracked
from napari_concord.model.reporting import tell
from napari_concord.model.words import counted
from napari_concord.store import Study

_UNFINISHED = (AdjudicationState.TO_DO, AdjudicationState.BEGUN)


def uncontested(
    study: Study, keep_close: bool, progress: Progress
) -> tuple[list[Adjudication], pd.DataFrame]:
    """Those that can be finished, and of all unfinished: patch, finished, contested and close.

    A finished patch with new readings is left to the lead, who has already had a say in it.
    """
    table, ready, rows = status_table(study), [], []
    for patch_id in tracked(table.index[table["status"].isin(_UNFINISHED)].tolist(), progress):
        try:
            own = Adjudication(study, study.patch(patch_id))
        except ConcordError as error:  # one patch that is too large must not hold up the rest
            tell(message_of(error))
            continue
        contested, close = len(own.to_decide()), len(own.close_votes())
        if finished := bool(own.ballot.voters) and not (contested or (keep_close and close)):
            ready.append(own)
        rows.append((own.patch.name, finished, contested, close))
    frame = pd.DataFrame(rows, columns=["patch", "finished", "contested", "close"])
    return ready, frame.astype({"finished": bool, "contested": int, "close": int})


def majority_summary(table: pd.DataFrame, verb: str) -> str:
    """The table of `uncontested` in sentences. `verb` reads like "Finished"."""
    done, left = table[table["finished"]], table[~table["finished"]]
    text = f"{verb} {counted(len(done), 'patch')} by majority."
    if close := int(done["close"].sum()):
        text += f" That includes {counted(close, 'cell')} won by a single vote."
    if contested := int((left["contested"] > 0).sum()):
        text += f" Left for you: {counted(contested, 'patch')} with contested cells."
    if held := int(((left["contested"] == 0) & (left["close"] > 0)).sum()):
        text += f" Left for their close votes: {counted(held, 'patch')}."
    return text
