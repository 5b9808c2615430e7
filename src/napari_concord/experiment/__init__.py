"""Training one detector for each conformity group."""
