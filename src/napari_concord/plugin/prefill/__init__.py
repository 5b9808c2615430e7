"""Pre-filling a patch with a model's proposals."""
