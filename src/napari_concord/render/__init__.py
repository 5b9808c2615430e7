"""A result as terminal text, JSON, HTML or CSV."""
