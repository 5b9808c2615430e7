"""What is drawn on the tissue, and what the mouse and the keys do there."""
