"""Sharing work among the processes that `torchrun` started. One process alone needs no torch."""

import os


def rank_and_count() -> tuple[int, int]:
    """This process's number, and how many `torchrun` started."""
    return int(os.environ.get("RANK", "0")), int(os.environ.get("WORLD_SIZE", "1"))
