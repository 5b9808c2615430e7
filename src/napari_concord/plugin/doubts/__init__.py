"""Unsure cells and comments: how they are drawn, and the lead's list of them."""
