"""What makes an action all or nothing."""

from collections.abc import Iterator
from contextlib import contextmanager

from napari_concord.model.reporting import current_progress
from napari_concord.store import Study


@contextmanager
def all_or_nothing(study: Study) -> Iterator[None]:
    """One transaction, which a Cancel at any time before its end still undoes."""
    with study.transaction():
        yield
        current_progress()(1, 1)
