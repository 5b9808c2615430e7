"""From an image to a study of one's own."""
