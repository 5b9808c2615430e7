"""Every action of a user, once. `napari_concord.__all__` says which names are public."""
