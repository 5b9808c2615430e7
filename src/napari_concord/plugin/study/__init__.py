"""The Study dock, and napari's readers and writers of annotation files."""
