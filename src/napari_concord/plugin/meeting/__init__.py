"""The Review dock's Meeting tab, and its presentation mode."""
