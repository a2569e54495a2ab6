"""Finding images, and turning files, Pillow images and arrays into the 8-bit pixels that the kernels take."""

from haarwolf.media.images.files import upright_size
from haarwolf.media.images.folders import (
    IMAGE_SUFFIXES,
    each_image,
    find_files,
    find_images,
    for_workers,
    image_list,
)
from haarwolf.media.images.pixels import Grey, ImageLike, Pixels, as_8_bit, as_grey, as_pixels

__all__ = [
    "IMAGE_SUFFIXES",
    "Grey",
    "ImageLike",
    "Pixels",
    "as_8_bit",
    "as_grey",
    "as_pixels",
    "each_image",
    "find_files",
    "find_images",
    "for_workers",
    "image_list",
    "upright_size",
]
