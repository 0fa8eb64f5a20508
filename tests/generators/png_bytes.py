"""PNG files of the kinds that Pillow does not write."""

import struct
import zlib


def png(width, height, depth, interlace, rows, kind=0, late=None, **early):
    """`early` and `late` are the chunks before and after the pixels."""
    header = struct.pack(">IIBBBBB", width, height, depth, kind, 0, 0, interlace)
    chunks = {"IHDR": header, **early, "IDAT": zlib.compress(rows), **(late or {}), "IEND": b""}
    data = b"\x89PNG\r\n\x1a\n"
    for name, content in chunks.items():
        body = name.encode() + content
        data += len(content).to_bytes(4) + body + zlib.crc32(body).to_bytes(4)
    return data


def exif(orientation, byte_order):
    mark = b"II" if byte_order == "<" else b"MM"
    return struct.pack(f"{byte_order}2sHIHHHIHHI", mark, 42, 8, 1, 0x0112, 3, 1, orientation, 0, 0)
