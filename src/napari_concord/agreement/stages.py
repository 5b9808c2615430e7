"""One progress bar over several steps."""

from napari_concord.model.progress import Progress

_STEPS = 1000


def stage(progress: Progress, number: int, stages: int) -> Progress:
    """The callback for one of several equal stages, counted from 0."""
    return lambda done, total: progress(
        number * _STEPS + (_STEPS * done // total if total else _STEPS), stages * _STEPS
    )
