from napari_concord.render.html import check_destination as check_destination
