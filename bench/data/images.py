"""Decoding images. Labels refer to the stored pixels, so EXIF rotation is never applied."""

from pathlib import Path

import numpy as np
from PIL import Image, UnidentifiedImageError

from bench.errors import DetreproError

IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".webp")

# DOTA 2.0's largest scenes have about 0.8 gigapixels. Pillow refuses twice this figure.
Image.MAX_IMAGE_PIXELS = 1_000_000_000


def decode(path: Path) -> Image.Image:
    """The whole image, in the mode that it is stored in."""
    try:
        with path.open("rb") as file:
            image = Image.open(file)
            image.load()
    except FileNotFoundError as error:
        raise DetreproError(f"{path}: the image is missing") from error
    except UnidentifiedImageError as error:
        raise DetreproError(f"{path}: corrupt, or not an image") from error
    except Image.DecompressionBombError as error:
        raise DetreproError(f"{path}: the image is over the limit of 2 gigapixels") from error
    except (OSError, SyntaxError, ValueError) as error:  # each is Pillow's word for broken data
        raise DetreproError(f"{path}: corrupt image ({error})") from error
    if image.mode in ("I", "F"):
        raise DetreproError(f"{path}: 32-bit pixels have no agreed range; save it with 8 or 16")
    return image


def as_rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith("I;16"):  # convert() would clip these to white
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    return image if image.mode == "RGB" else image.convert("RGB")
