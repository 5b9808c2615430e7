from napari_concord.api.minutes import write_minutes as write_minutes
