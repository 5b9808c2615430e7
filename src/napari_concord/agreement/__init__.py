"""Pure functions on arrays: matching, F1, kappa, consensus and groups."""
