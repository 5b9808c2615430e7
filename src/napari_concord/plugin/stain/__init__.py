"""Seeing the stain: tone, stain separation, channels, focal planes and hidden classes."""
