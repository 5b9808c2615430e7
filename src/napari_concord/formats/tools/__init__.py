"""Other tools' formats, one to a module."""
