"""One module for each annotation format, and one table listing them."""

from napari_concord.formats.image_list import read_image_list as read_image_list
from napari_concord.formats.options import ImageInfo as ImageInfo
from napari_concord.formats.options import ReadOptions as ReadOptions
from napari_concord.formats.options import WriteOptions as WriteOptions
from napari_concord.formats.reading import check_table as check_table
from napari_concord.formats.reading import read_annotations as read_annotations
from napari_concord.formats.reading import read_regions as read_regions
from napari_concord.formats.registry import FORMATS as FORMATS
from napari_concord.formats.writing import write_annotations as write_annotations
