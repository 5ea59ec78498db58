"""An image is what a viewer shows, however it is stored."""

import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageOps

from bench.data.images import as_rgb, decode, read_header, save_lossless
from bench.errors import DetreproError

COLOURS = np.random.default_rng(0).integers(256, size=(24, 40, 3), dtype=np.uint8)


def pixels_of(path):
    return np.asarray(as_rgb(decode(path)), dtype=int)


@pytest.mark.parametrize(
    ("mode", "name"),
    [
        ("L", "a.png"), ("LA", "a.png"), ("P", "a.png"), ("RGBA", "a.PNG"), ("CMYK", "a.tif"),
        ("CMYK", "a b é.JPG"), ("I;16", "a.png"), ("I;16", "a.tiff"), ("I;16B", "a.tif"),
        ("P", "a.tif"), ("LA", "a.tif"), ("I;16", "a.pgm"), ("I;16", "a.jp2"), ("L", "a.gif"),
    ],
)  # fmt: skip
def test_every_kind_of_pixel_gives_the_same_picture(tmp_path, mode, name):
    grey = np.kron(np.array([[0, 51], [153, 255]], np.uint8), np.ones((16, 24), np.uint8))
    if mode.startswith("I;16"):
        image = Image.fromarray((grey.astype(int) * 257).astype(">u2" if "B" in mode else "<u2"))
    else:
        image = Image.fromarray(grey).convert(mode)
    image.save(tmp_path / name)
    np.testing.assert_allclose(pixels_of(tmp_path / name), np.dstack([grey] * 3), atol=2)


@pytest.mark.parametrize("bits", [8, 10, 11, 12, 14, 16])
@pytest.mark.parametrize(
    "layout",
    [
        {"photometric": "minisblack", "planarconfig": "contig"},  # GDAL's default
        {"photometric": "rgb", "planarconfig": "separate"},
        {"photometric": "rgb", "planarconfig": "separate", "compression": "zstd"},
        {"photometric": "rgb", "compression": "lzw", "tile": (16, 16), "byteorder": ">"},
        {"photometric": "rgb", "bigtiff": True},
        "png",
    ],
)
def test_deep_images_keep_the_upper_eight_of_the_bits_in_use(tmp_path, bits, layout):
    deep, path = COLOURS.astype(np.uint16) << (bits - 8), tmp_path / "scene"
    if layout == "png":
        path.write_bytes(imagecodecs.png_encode(deep))
    else:
        is_planar = layout.get("planarconfig") == "separate"
        tifffile.imwrite(path, np.moveaxis(deep, 2, 0) if is_planar else deep, **layout)
    np.testing.assert_array_equal(pixels_of(path), COLOURS)


@pytest.mark.parametrize(("kind", "no_data"), [(np.uint16, 65535), (np.int16, -9999)])
def test_no_data_and_infrared_do_not_darken_a_scene(tmp_path, kind, no_data):
    deep = np.dstack([COLOURS.astype(kind) << 3, np.full(COLOURS.shape[:2], 30_000, kind)])
    deep[:4] = no_data
    options = {"photometric": "minisblack", "planarconfig": "contig"}
    tag = (42113, "s", 0, str(no_data), True)
    tifffile.imwrite(path := tmp_path / "a.tif", deep, extratags=[tag], **options)
    np.testing.assert_array_equal(pixels_of(path)[4:], COLOURS[4:])


@pytest.mark.parametrize(
    ("pixels", "cause"),
    [(np.ones((8, 8), np.float32), "no agreed range"), (np.ones((8, 8, 8), np.uint8), "8 bands")],
)
def test_pixels_without_one_meaning_are_refused(tmp_path, pixels, cause):
    tifffile.imwrite(tmp_path / "a.tif", pixels, photometric="minisblack", planarconfig="contig")
    with pytest.raises(DetreproError, match=rf"a\.tif: .*{cause}"):
        decode(tmp_path / "a.tif")


@pytest.mark.parametrize(
    ("mode", "suffix"),
    [("RGB", "jpg"), ("RGB", "png"), ("RGB", "webp"), ("RGB", "tif"), ("P", "tif")],
)
def test_an_image_is_turned_as_exif_says(tmp_path, mode, suffix):
    image, path = Image.fromarray(COLOURS).convert(mode), tmp_path / f"turned.{suffix}"
    image.save(plain := tmp_path / f"plain.{suffix}")
    for orientation in range(1, 9):
        (exif := Image.Exif())[0x0112] = orientation
        image.save(path, exif=exif)
        (stored := Image.open(plain).convert("RGB")).getexif()[0x0112] = orientation
        shown = ImageOps.exif_transpose(stored)
        assert read_header(path).size == shown.size
        np.testing.assert_array_equal(pixels_of(path), shown)
        np.testing.assert_array_equal(as_rgb(decode(path, as_stored=True)), stored)


def test_damaged_exif_turns_nothing(tmp_path):
    Image.fromarray(COLOURS).save(path := tmp_path / "a.png", exif=b"Exif\0\0nonsense")
    np.testing.assert_array_equal(pixels_of(path), COLOURS)


@pytest.mark.parametrize("shape", [(1, 1), (3, 1), (700, 600)])
def test_libpng_reads_our_png(tmp_path, shape):
    pixels = np.random.default_rng(0).integers(256, size=(*shape, 3), dtype=np.uint8)
    save_lossless(Image.fromarray(pixels), path := tmp_path / "a.png")
    np.testing.assert_array_equal(imagecodecs.png_decode(path.read_bytes()), pixels)
