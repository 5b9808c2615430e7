"""The napari side: layers, keys and docks."""
