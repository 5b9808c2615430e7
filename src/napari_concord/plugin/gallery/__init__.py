"""A gallery of cells under the tissue, which the docks fill."""
