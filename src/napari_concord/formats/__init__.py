"""Annotation files of other tools, read into tables and written from them."""
