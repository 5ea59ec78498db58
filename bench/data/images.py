"""The one decoder. An image is what a viewer shows: turned as EXIF says, with 8 bits a band."""

import math
import struct
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import imagecodecs
import numpy as np
import tifffile
from numpy.typing import NDArray
from PIL import ExifTags, Image, UnidentifiedImageError

from bench.data.png import encode_png
from bench.errors import DetreproError

MAX_PIXELS = 2 * 10**9  # DOTA 2.0's largest scenes have about 0.8 gigapixels
Image.MAX_IMAGE_PIXELS = None  # the limit above holds for every format
_LARGE_PIXELS = 100_000_000
_one_large_image = threading.Lock()

_TIFF_SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_PLAIN_BANDS = (tifffile.PHOTOMETRIC.MINISBLACK, tifffile.PHOTOMETRIC.RGB)
_SENSOR_BITS = 14  # the most that sensors store unscaled; brighter images use the whole range
_T = Image.Transpose
# By EXIF orientation: from the stored pixels to the shown ones.
_TURNS = {
    2: _T.FLIP_LEFT_RIGHT,
    3: _T.ROTATE_180,
    4: _T.FLIP_TOP_BOTTOM,
    5: _T.TRANSPOSE,
    6: _T.ROTATE_270,
    7: _T.TRANSVERSE,
    8: _T.ROTATE_90,
}


class Header(NamedTuple):
    stored_size: tuple[int, int]  # width and height
    orientation: int  # EXIF's

    @property
    def is_turned(self) -> bool:
        return self.orientation in _TURNS

    @property
    def size(self) -> tuple[int, int]:
        """As it is shown."""
        width, height = self.stored_size
        return (height, width) if self.orientation in (5, 6, 7, 8) else (width, height)


_Opened = tuple[Header, Callable[[], Image.Image]]  # and what loads the stored pixels


def decode(path: Path, *, as_stored: bool = False) -> Image.Image:
    """The whole image. One band stays one band."""
    with _opened(path) as (header, load):
        image = load()
    turns = header.is_turned and not as_stored
    return image.transpose(_TURNS[header.orientation]) if turns else image


def read_header(path: Path) -> Header:
    with _opened(path) as (header, _):
        return header


def as_rgb(image: Image.Image) -> Image.Image:
    return image if image.mode == "RGB" else image.convert("RGB")


def save_lossless(image: Image.Image, path: Path) -> None:
    """RGB, as .png or .tif. The TIFF is as small, and several times faster to read."""
    pixels = np.asarray(image)
    if path.suffix == ".png":
        path.write_bytes(encode_png(pixels))
    else:
        path.write_bytes(
            imagecodecs.tiff_encode(
                pixels, photometric="rgb", compression="zstd", level=1, predictor=True
            )
        )


def room_for(path: Path) -> AbstractContextManager[object]:
    """Threads take turns with large images, so that memory does not grow with their number."""
    is_large = math.prod(read_header(path).size) > _LARGE_PIXELS
    return _one_large_image if is_large else nullcontext()


@contextmanager
def _opened(path: Path) -> Iterator[_Opened]:
    try:
        with path.open("rb") as file:
            is_tiff = file.peek(4)[:4] in _TIFF_SIGNATURES
            header, load = (_open_tiff if is_tiff else _open_other)(file)
            if not 0 < math.prod(header.size) <= MAX_PIXELS:
                cause = "over the limit of 2 gigapixels" if all(header.size) else "empty"
                raise DetreproError(f"the image is {cause}")
            yield header, load
    except DetreproError as error:
        raise DetreproError(f"{path}: {error}") from error
    except FileNotFoundError as error:
        raise DetreproError(f"{path}: the image is missing") from error
    except PermissionError as error:
        raise DetreproError(f"{path}: {error.strerror}") from error
    except MemoryError as error:
        raise DetreproError(f"{path}: the image does not fit in memory") from error
    except UnidentifiedImageError as error:
        is_heic = path.suffix.lower() in (".heic", ".heif")
        cause = "HEIC is not read; export it as JPEG" if is_heic else "corrupt, or not an image"
        raise DetreproError(f"{path}: {cause}") from error
    except Exception as error:  # on broken data, the decoders raise every kind
        raise DetreproError(f"{path}: corrupt image ({' '.join(str(error).split())})") from error


def _open_other(file: BinaryIO) -> _Opened:
    image = Image.open(file)

    def load() -> Image.Image:
        if image.format == "PNG" and ";16" in str(image.tile[0].args):  # Pillow keeps 8 of RGB's
            file.seek(0)
            return _from_bands(imagecodecs.png_decode(file.read()))
        image.load()
        return _from_bands(np.asarray(image)) if image.mode[0] in "IF" else image

    return Header(image.size, _orientation(image)), load


def _orientation(image: Image.Image) -> int:
    """As in viewers, EXIF that is damaged, or that follows a PNG's pixels, turns nothing."""
    if "exif" not in image.info:
        return 1
    try:
        (exif := Image.Exif()).load(image.info["exif"])
        return int(exif.get(ExifTags.Base.Orientation, 1))
    except (SyntaxError, TypeError, ValueError, struct.error):
        return 1


def _open_tiff(file: BinaryIO) -> _Opened:
    """Pillow refuses or scrambles much of what GDAL writes."""
    page = tifffile.TiffFile(file).pages.first
    orientation = int(page.tags.valueof(ExifTags.Base.Orientation, 1))
    header = Header((int(page.imagewidth), int(page.imagelength)), orientation)
    if page.photometric not in _PLAIN_BANDS or page.bitspersample < 8:
        return header, partial(_coded_tiff, file, orientation)
    if page.samplesperpixel > 4:
        raise DetreproError(
            f"has {page.samplesperpixel} bands; keep the three to use, as gdal_translate -b does"
        )

    def load() -> Image.Image:
        if page.compression == tifffile.COMPRESSION.ZSTD:  # our tiles; libtiff is a fifth faster
            file.seek(0)
            pixels = imagecodecs.tiff_decode(file.read())
        else:
            pixels = page.asarray(maxworkers=1)
        no_data = page.nodata if "GDAL_NODATA" in page.tags else None
        return _from_bands(np.moveaxis(pixels, 0, -1) if page.axes == "SYX" else pixels, no_data)

    return header, load


def _coded_tiff(file: BinaryIO, orientation: int) -> Image.Image:
    """A palette, CMYK and the like. Pillow knows their colours, but turns a TIFF unasked."""
    image: Image.Image = Image.open(file)
    image.load()
    back = _TURNS.get({6: 8, 8: 6}.get(orientation, orientation))
    image = _from_bands(np.asarray(image)) if image.mode[0] in "IF" else image
    return image if back is None else image.transpose(back)


def _from_bands(pixels: NDArray[Any], no_data: float | None = None) -> Image.Image:
    """A second or fourth band, alpha or infrared, is left out."""
    if pixels.ndim == 3:
        pixels = pixels[..., :3] if pixels.shape[2] >= 3 else pixels[..., 0]
    return Image.fromarray(pixels if pixels.dtype == np.uint8 else _eight_bits(pixels, no_data))


def _eight_bits(pixels: NDArray[Any], no_data: float | None) -> NDArray[np.uint8]:
    """The upper eight of the bits in use. An 11-bit scene stored in 16 would otherwise be black."""
    if pixels.dtype.kind == "f" or pixels.max() >= 2**16:
        raise DetreproError("32-bit and floating-point pixels have no agreed range; use 8 or 16")
    step = max(math.isqrt(pixels.size) // 1024, 1)
    sample = pixels[::step, ::step].ravel()
    sample, bits = sample[sample != no_data], 16
    if sample.size and sample.min() < sample.max():  # a flat image says nothing of its depth
        used = int(max(np.quantile(sample, 0.999), 0)).bit_length()  # hot pixels aside
        bits = max(used, 8) if used <= _SENSOR_BITS else 16
    shifted = pixels >> (bits - 8)
    return shifted.clip(0, 255, out=shifted).astype(np.uint8)
