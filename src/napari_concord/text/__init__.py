"""Agreement on text spans."""
