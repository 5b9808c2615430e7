"""One lazy interface for plain images and pyramids."""

from napari_concord.slides.opening import is_image as is_image
from napari_concord.slides.opening import open_slide as open_slide
from napari_concord.slides.slide import Slide as Slide
