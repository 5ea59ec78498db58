"""Writing PNG. ISA-L deflates four times as fast as libpng's zlib, to files as small."""

import struct

import numpy as np
from isal import isal_zlib
from numpy.typing import NDArray

_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_RGB, _UP = 2, 2  # the specification's colour type, and its filter that subtracts the row above
_CHUNK_BYTES = 2**20  # readers limit a chunk's length


def encode_png(pixels: NDArray[np.uint8]) -> bytes:
    """(H, W, 3)."""
    height, width, _ = pixels.shape
    rows = pixels.reshape(height, 3 * width)
    filtered = np.empty((height, 1 + 3 * width), np.uint8)
    filtered[:, 0], filtered[0, 1:] = _UP, rows[0]
    np.subtract(rows[1:], rows[:-1], out=filtered[1:, 1:])
    stream = memoryview(isal_zlib.compress(filtered.data, 1))
    chunks = [
        (b"IHDR", memoryview(struct.pack(">2I5B", width, height, 8, _RGB, 0, 0, 0))),
        *((b"IDAT", stream[at : at + _CHUNK_BYTES]) for at in range(0, len(stream), _CHUNK_BYTES)),
        (b"IEND", memoryview(b"")),
    ]
    parts: list[bytes | memoryview] = [_SIGNATURE]
    for kind, data in chunks:
        checksum = isal_zlib.crc32(data, isal_zlib.crc32(kind))
        parts += [len(data).to_bytes(4), kind, data, checksum.to_bytes(4)]
    return b"".join(parts)
