"""One lazy interface for plain images and pyramids."""
