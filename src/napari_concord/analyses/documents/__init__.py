"""Whole documents, put together from results: the report, sheets and minutes."""
