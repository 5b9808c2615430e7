"""What can be known of the installers without building them; `make test-windows` tries the rest."""

from installer import lock


def test_the_locked_lists_hold_every_dependency(monkeypatch):
    assert lock.unlocked() == [], "run `make installer-lock`"
    monkeypatch.setitem(lock.PROJECT, "dependencies", ["numpy<1", "not-locked"])
    assert lock.unlocked() == ["not-locked", "numpy<1"]
