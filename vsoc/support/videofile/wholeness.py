"""This module judges by a container's own structure whether it is whole.

FFmpeg ends a truncated file without complaint, and skips what it cannot parse. So each container
has a walk: a generator that goes through its elements, holds them to their stated sizes and
checksums, and yields the offset that it has reached. It keeps just ahead of the decoder.
"""

from __future__ import annotations

import struct
import zlib
from collections.abc import Callable, Iterator

from vsoc.support.videofile import matroska
from vsoc.support.videofile.content import Content, Truncated

Walk = Callable[[Content], Iterator[int]]

_BLOCK = 1 << 20
_ASF_PROPERTIES = bytes.fromhex("a1dcab8c47a9cf118ee400c00c205365")
_REVERSED_BITS = bytes(int(f"{each:08b}"[::-1], 2) for each in range(256))


class Damaged(ValueError):
    def __init__(self, offset: int) -> None:
        super().__init__(f"it is damaged near byte {offset:,}")


def _is_name(code: bytes) -> bool:
    return all(32 <= each < 127 for each in code)


def _crc32(content: Content, start: int, end: int) -> int:
    checksum = 0
    for offset in range(start, end, _BLOCK):
        checksum = zlib.crc32(content.exactly(offset, min(_BLOCK, end - offset)), checksum)
    return checksum


def big_endian_crc(data: bytes) -> int:
    """Return the CRC of Ogg and FFV1: zlib's with the bits reversed, and no inversions."""
    checksum = zlib.crc32(data.translate(_REVERSED_BITS), 0xFFFF_FFFF) ^ 0xFFFF_FFFF
    return int.from_bytes(checksum.to_bytes(4, "little").translate(_REVERSED_BITS))


def _ebml_header(content: Content, offset: int) -> tuple[int, int, int | None]:
    """Return an element's ID, where its data starts, and where it ends if it states that."""
    fields = []
    for longest in (4, 8):
        length = 9 - content.exactly(offset, 1)[0].bit_length()
        if length > longest:
            raise Damaged(offset)
        fields.append(int.from_bytes(content.exactly(offset, length)))
        offset += length
    unknown = (1 << 7 * length) - 1
    size = fields[1] & unknown
    return fields[0], offset, None if size == unknown else offset + size


def walk_matroska(content: Content) -> Iterator[int]:
    """Walk Matroska's elements. A live recording states no size for its segment or clusters."""
    offset, segment_end, cluster_end = 0, None, None
    while content.has_byte(offset):
        if offset == segment_end:
            if content.at(offset, 4) != matroska.EBML.to_bytes(4):
                return
            segment_end = None
        if offset == cluster_end:
            cluster_end = None
        element, start, end = _ebml_header(content, offset)
        if (end or start) > (cluster_end or segment_end or end or start):
            raise Damaged(offset)
        content.expect(end or start)
        if element == matroska.SEGMENT:
            offset, segment_end = start, end
        elif element == matroska.CLUSTER:
            offset, cluster_end = start, end
        elif end is None or (cluster_end and element not in matroska.IN_CLUSTER):
            raise Damaged(offset)
        else:
            if element == matroska.CRC_32 and cluster_end:
                stated = int.from_bytes(content.exactly(start, 4), "little")
                if stated != _crc32(content, end, cluster_end):
                    raise Damaged(offset)
            offset = end
        yield offset


_MP4_BOXES = (b"mdat", b"moov", b"moof", b"mfra", b"sidx", b"styp", b"free", b"skip", b"uuid")


def walk_mp4(content: Content) -> Iterator[int]:
    """Walk MP4's boxes. Phones append data of their own after the last box."""
    offset = 0
    while header := content.at(offset, 16):
        if len(header) < 8:  # the start of a box's size and name, or else padding
            if header[0] == 0 and any(header):
                raise Truncated
            return
        size, kind = struct.unpack_from(">I4s", header)
        if size == 1:
            size = int.from_bytes(content.exactly(offset + 8, 8))
        if size < 8:  # 0 stands for the rest of the file
            return
        if kind in _MP4_BOXES:
            content.expect(offset + size)
        elif not _is_name(kind):
            if content.at(offset + size + 4, 4) in (b"mdat", b"moof"):
                raise Damaged(offset)
            return
        if kind == b"sidx":
            content.expect(offset + size + _indexed_size(content.exactly(offset, size)))
        if kind == b"moof":  # its samples follow it
            content.expect(offset + size + 8)
        offset += size
        yield offset


def _indexed_size(box: bytes) -> int:
    """Return how many bytes after a segment index belong to the fragments that it lists."""
    width = 8 if any(box[8:9]) else 4
    gap = int.from_bytes(box[20 + width : 20 + 2 * width])
    references = range(24 + 2 * width, len(box) - 11, 12)
    return gap + sum(int.from_bytes(box[at : at + 4]) & 0x7FFF_FFFF for at in references)


def walk_avi(content: Content) -> Iterator[int]:
    """Walk AVI's chunks.

    A dropped frame is an empty chunk. An AVI that went through a pipe states no list's size.
    """
    offset = 0
    frames_end: int | None = 0
    while content.has_byte(offset):
        is_in_frames = frames_end is None or offset < frames_end
        name = content.at(offset, 4)
        if not (_is_name(name) or is_in_frames):
            return  # padding
        if not _is_name(name):
            raise Damaged(offset)
        size = int.from_bytes(content.exactly(offset + 4, 4), "little")
        end = offset + 8 + size
        if name in (b"RIFF", b"LIST"):
            is_stated = 4 <= size < 0xFFFF_FFFF
            if is_stated:  # some writers count the header in the file's size
                content.expect(end - 8 if name == b"RIFF" else end)
            if content.exactly(offset + 8, 4) == b"movi":
                frames_end = end if is_stated else None
            offset += 12
        else:
            content.expect(end)
            if name == b"indx":
                content.expect(_last_indexed(content.exactly(offset + 8, size)))
            offset = end + size % 2
        yield offset


def _last_indexed(index: bytes) -> int:
    """Return the offset of the last part's index. Beyond 1 GiB an AVI has several parts."""
    count = int.from_bytes(index[4:8], "little")
    if index[3:4] != b"\0" or not count:
        return 0
    return int.from_bytes(index[8 + 16 * count : 16 + 16 * count], "little")


def walk_transport_stream(content: Content) -> Iterator[int]:
    """Walk packets of one size that start with "G". Blu-ray's have 4 bytes before that."""
    head = content.at(0, 204 * 16)
    layouts = ((size, at) for at in range(204) for size in (188, 192, 204))
    size, offset = next(
        ((size, at) for size, at in layouts if set(head[at::size]) == {ord("G")}), (0, 0)
    )
    if not size:
        raise Damaged(0)
    while block := content.at(offset, size * 32):
        if set(block[::size]) != {ord("G")}:
            raise Damaged(offset)
        if len(block) % size != (188 if size == 192 else 0) and len(block) < size * 32:
            raise Truncated
        offset += size * 32
        yield offset


def walk_program_stream(content: Content) -> Iterator[int]:
    """Walk packs and packets, which state their sizes. A Video CD has zeros between them."""
    offset = content.at(0, _BLOCK // 16).find(b"\0\0\1")
    while header := content.at(offset, 14):
        if header[:3] != b"\0\0\1":
            if any(header[:3]):
                raise Damaged(offset)
            offset += 1
        elif (code := content.exactly(offset + 3, 1)[0]) == 0xB9:  # the end of a programme
            offset += 4
        elif code == 0xBA:
            is_mpeg_2 = content.exactly(offset + 4, 1)[0] & 0x40
            offset += 14 + (content.exactly(offset + 13, 1)[0] & 7) if is_mpeg_2 else 12
        else:
            offset += 6 + int.from_bytes(content.exactly(offset + 4, 2))
        content.expect(offset)
        yield offset


def walk_flv(content: Content) -> Iterator[int]:
    """Walk FLV's tags. Each is followed by its size, and the first may state the file's."""
    offset = first = int.from_bytes(content.exactly(5, 4)) + 4
    while content.has_byte(offset):
        header = content.exactly(offset, 11)
        size = 11 + int.from_bytes(header[1:4])
        if header[0] & 0x1F not in (8, 9, 18):  # sound, picture, script
            raise Damaged(offset)
        content.expect(offset + size + 4)
        if offset == first and header[0] == 18:
            stated = content.exactly(offset, size).partition(b"\0\x08filesize\0")[2][:8]
            if len(stated) == 8 and 0 < (length := struct.unpack(">d", stated)[0]) < 2**63:
                content.expect(int(length))
        offset += size + 4
        yield offset


def walk_asf(content: Content) -> Iterator[int]:
    """Walk the header object, and then the data object, each with a 16-byte name and its size.

    The data is in packets of one size, each of which starts with its flags.
    """
    start = int.from_bytes(content.exactly(16, 8), "little")
    properties = content.at(0, min(start, _BLOCK)).partition(_ASF_PROPERTIES)[2]
    size = int.from_bytes(properties[76:80], "little")
    end = start + int.from_bytes(content.exactly(start + 16, 8), "little")
    content.expect(end)
    for offset in range(start + 50, end - size + 1, size) if size else ():
        if not any(content.exactly(offset, 2)):
            raise Damaged(offset)
        yield offset


def walk_ogg(content: Content) -> Iterator[int]:
    """Walk Ogg's pages. Each has a checksum, and a stream's last says that it is the last."""
    offset, unfinished = 0, set()
    while content.at(offset, 4) == b"OggS":
        header = content.exactly(offset, 27)
        lengths = content.exactly(offset + 27, header[26])
        page = header[:22] + bytes(4) + content.exactly(offset + 26, 1 + header[26] + sum(lengths))
        if big_endian_crc(page) != int.from_bytes(header[22:26], "little"):
            raise Damaged(offset)
        unfinished.add(header[14:18])
        if header[5] & 4:
            unfinished.remove(header[14:18])
        offset += len(page)
        yield offset
    if unfinished:
        raise Damaged(offset) if content.has_byte(offset + 4) else Truncated()


def walk_mxf(content: Content) -> Iterator[int]:
    """Walk keys with their lengths, of which one starts the footer."""
    offset, has_footer = 0, False
    while content.at(offset, 4) == b"\x06\x0e\x2b\x34":
        key = content.exactly(offset, 17)
        has_footer |= key[4:7] == b"\x02\x05\x01" and key[8:14] == b"\x0d\x01\x02\x01\x01\x04"
        extra = key[16] & 0x7F if key[16] & 0x80 else 0
        size = int.from_bytes(content.exactly(offset + 17, extra)) if extra else key[16]
        offset += 17 + extra + size
        content.expect(offset)
        yield offset
    if not has_footer:
        raise Damaged(offset) if content.has_byte(offset + 4) else Truncated()


def walk_gif(content: Content) -> Iterator[int]:
    """Walk images and extensions, each ending in a chain of blocks, up to a semicolon."""

    def palette_size(flags_offset: int) -> int:
        flags = content.exactly(flags_offset, 1)[0]
        return 6 << (flags & 7) if flags & 0x80 else 0

    offset = 13 + palette_size(10)
    while (kind := content.exactly(offset, 1)) != b";":
        if kind not in b",!":
            raise Damaged(offset)
        offset += 11 + palette_size(offset + 9) if kind == b"," else 2
        while size := content.exactly(offset, 1)[0]:
            offset += 1 + size
        offset += 1
        yield offset


def walk_apng(content: Content) -> Iterator[int]:
    """Walk chunks up to IEND. Those with pixels are held to their checksums."""
    offset, kind = 8, b""
    while kind != b"IEND":
        size, kind = struct.unpack(">I4s", content.exactly(offset, 8))
        end = offset + 8 + size
        stated = int.from_bytes(content.exactly(end, 4))
        if kind in (b"IDAT", b"fdAT", b"fcTL") and stated != _crc32(content, offset + 4, end):
            raise Damaged(offset)
        offset = end + 4
        yield offset


def walk_ivf(content: Content) -> Iterator[int]:
    offset = int.from_bytes(content.exactly(6, 2), "little")
    while content.has_byte(offset):
        offset += 12 + int.from_bytes(content.exactly(offset, 4), "little")
        content.expect(offset)
        yield offset


def walk_av1(content: Content) -> Iterator[int]:
    """Walk AV1's units: a header of one or two bytes, and then a size, 7 bits to a byte."""
    offset = 0
    while header := content.at(offset, 1):
        offset, size = offset + (2 if header[0] & 4 else 1), 0
        for shift in range(0, 56, 7):
            byte = content.exactly(offset, 1)[0]
            offset, size = offset + 1, size | (byte & 0x7F) << shift
            if byte < 0x80:
                break
        offset += size
        content.expect(offset)
        yield offset


def check_nut_index(content: Content) -> None:
    """Check that a NUT file closes with an index, whose last 12 bytes state its length."""
    size = content.finish()
    length = int.from_bytes(content.exactly(size - 12, 8))
    if length > size or content.at(size - length, 8) != b"NX\xdd\x67\x2f\x23\xe6\x4e":
        raise ValueError("it is truncated, or was written without NUT's closing index")
