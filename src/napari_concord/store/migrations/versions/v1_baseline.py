"""Version 1, from which later revisions start."""

revision = "1"
down_revision = None


def upgrade() -> None:
    """No study is older than this. New ones are made from `schema.py` and stamped."""
