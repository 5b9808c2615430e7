"""Settling what the reference is on a patch, alone or in a discrepancy meeting."""
