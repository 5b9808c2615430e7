"""The cell detector: network, training and tiled inference."""
