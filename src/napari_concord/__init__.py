"""Mark cells with points, and measure how well annotators agree."""

from importlib.metadata import version

__version__ = version("napari-concord")
