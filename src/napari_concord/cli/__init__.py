"""The `concord` command: thin commands over the library."""

from napari_concord.cli._app import main

__all__ = ["main"]
