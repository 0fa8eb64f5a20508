"""This module writes Matroska with one track of FFV1 key frames (RFC 9559).

FFmpeg's muxer rounds all times to milliseconds, and PyAV cannot give it a pixel's shape.
"""

from __future__ import annotations

import struct
import zlib
from collections.abc import Mapping
from fractions import Fraction
from typing import Any, BinaryIO

from vsoc.support.videofile.frame import Frame

EBML = 0x1A45DFA3
SEGMENT = 0x18538067
CLUSTER = 0x1F43B675
CRC_32 = 0xBF
_IDS = {
    "EBML": EBML,
    "DocType": 0x4282,
    "DocTypeVersion": 0x4287,
    "DocTypeReadVersion": 0x4285,
    "CRC32": CRC_32,
    "Void": 0xEC,
    "SeekHead": 0x114D9B74,
    "Seek": 0x4DBB,
    "SeekID": 0x53AB,
    "SeekPosition": 0x53AC,
    "Info": 0x1549A966,
    "TimestampScale": 0x2AD7B1,
    "Duration": 0x4489,
    "MuxingApp": 0x4D80,
    "WritingApp": 0x5741,
    "Tracks": 0x1654AE6B,
    "TrackEntry": 0xAE,
    "TrackNumber": 0xD7,
    "TrackUID": 0x73C5,
    "TrackType": 0x83,
    "FlagLacing": 0x9C,
    "Language": 0x22B59C,
    "DefaultDuration": 0x23E383,
    "CodecID": 0x86,
    "CodecPrivate": 0x63A2,
    "Video": 0xE0,
    "PixelWidth": 0xB0,
    "PixelHeight": 0xBA,
    "DisplayWidth": 0x54B0,
    "DisplayHeight": 0x54BA,
    "DisplayUnit": 0x54B2,
    "Tags": 0x1254C367,
    "Tag": 0x7373,
    "Targets": 0x63C0,
    "TagTrackUID": 0x63C5,
    "SimpleTag": 0x67C8,
    "TagName": 0x45A3,
    "TagString": 0x4487,
    "Cluster": CLUSTER,
    "Timestamp": 0xE7,
    "SilentTracks": 0x5854,
    "Position": 0xA7,
    "PrevSize": 0xAB,
    "SimpleBlock": 0xA3,
    "EncryptedBlock": 0xAF,
    "BlockGroup": 0xA0,
    "Block": 0xA1,
    "BlockDuration": 0x9B,
    "Cues": 0x1C53BB6B,
    "CuePoint": 0xBB,
    "CueTime": 0xB3,
    "CueTrackPositions": 0xB7,
    "CueTrack": 0xF7,
    "CueClusterPosition": 0xF1,
}
IN_CLUSTER = {
    _IDS[name]
    for name in (
        *("CRC32", "Void", "Timestamp", "SilentTracks", "Position", "PrevSize"),
        *("SimpleBlock", "EncryptedBlock", "BlockGroup"),
    )
}

_TRACK = 1
_VIDEO_TRACK = 1
_ASPECT_RATIO = 3  # as the unit of the displayed size
_UNKNOWN_SIZE = 2**56 - 1
_NANOSECONDS = 10**9
_WHITE_TAG = "VSOC_WHITE"


def stated_white(tags: Mapping[str, str], stored_format: str) -> int | None:
    """Return the white of a file of ours. Converters copy the tag, so it names its format."""
    white, _, of_format = tags.get(_WHITE_TAG, "").partition(" ")
    return int(white) or None if of_format == stored_format and white.isdecimal() else None


def _bytes(number: int) -> bytes:
    return number.to_bytes(max(1, (number.bit_length() + 7) // 8))


def _size(size: int, length: int) -> bytes:
    return (1 << 7 * length | size).to_bytes(length)


def _elements(**values: int | float | str | bytes) -> bytes:
    """Encode each value as the EBML element that its keyword names."""
    parts: list[bytes] = []
    for name, value in values.items():
        if isinstance(value, int):
            value = _bytes(value)
        elif isinstance(value, float):
            value = struct.pack(">d", value)
        elif isinstance(value, str):
            value = value.encode()
        length = ((len(value) + 1).bit_length() + 6) // 7  # all ones would mean "unknown"
        parts += _bytes(_IDS[name]), _size(len(value), length), value
    return b"".join(parts)


class Writer:
    """Each frame is a cluster with a checksum. A pipe gets no index, and no stated length."""

    def __init__(self, file: BinaryIO, encoder: Any, first: Frame, tick: Fraction | None) -> None:
        """`tick` is the unit of times, in seconds. By default it is far shorter than a frame."""
        self._file = file
        self._tick = tick or Fraction(1, 10**6 if first.period >= 1e-4 else _NANOSECONDS)
        self._track = _track(encoder, first) + (
            _white(first.white, encoder) if first.white else b""
        )
        self._start: int | None = None
        self._end, self._cues = 0, bytearray()
        file.write(
            _elements(EBML=_elements(DocType="matroska", DocTypeVersion=2, DocTypeReadVersion=2))
        )
        self._segment_at = file.tell() if file.seekable() else None
        head = self._head(_UNKNOWN_SIZE, None)
        file.write(head)
        self._size = len(head) - 12  # positions count from after the segment's ID and size

    def add(self, packet: bytes, time: Fraction, duration: Fraction) -> None:
        start, end = (round(each / self._tick) for each in (time, time + duration))
        self._start, self._end = start if self._start is None else self._start, end
        block = _size(_TRACK, 1) + bytes(3) + packet  # at the cluster's time, without flags
        group = _elements(Block=block, BlockDuration=end - start)
        body = _elements(Timestamp=start, BlockGroup=group)
        cluster = _elements(Cluster=_elements(CRC32=zlib.crc32(body).to_bytes(4, "little")) + body)
        self._file.write(cluster)
        if self._segment_at is not None:
            place = _elements(CueTrack=_TRACK, CueClusterPosition=self._size)
            self._cues += _elements(CuePoint=_elements(CueTime=start, CueTrackPositions=place))
        self._size += len(cluster)

    def finish(self) -> None:
        if self._segment_at is not None:
            cues = _elements(Cues=bytes(self._cues))
            self._file.write(cues)
            self._file.seek(self._segment_at)
            self._file.write(self._head(self._size + len(cues), self._size))

    def _head(self, size: int, cues_at: int | None) -> bytes:
        """Return the segment up to its first cluster, which has one length whatever it states."""
        seek = _elements(SeekID=_bytes(_IDS["Cues"]), SeekPosition=(cues_at or 0).to_bytes(8))
        seek_head = _elements(SeekHead=_elements(Seek=seek))
        duration = _elements(Duration=float(self._end - (self._start or 0)))
        if cues_at is None:
            seek_head, duration = (
                _elements(Void=bytes(len(each) - 2)) for each in (seek_head, duration)
            )
        scale = _nanoseconds(self._tick)
        info = _elements(TimestampScale=scale, MuxingApp="vsoc", WritingApp="vsoc") + duration
        return _bytes(SEGMENT) + _size(size, 8) + seek_head + _elements(Info=info) + self._track


def _nanoseconds(seconds: Fraction) -> int:
    return max(1, round(seconds * _NANOSECONDS))


def _track(encoder: Any, first: Frame) -> bytes:
    video = _elements(PixelWidth=encoder.width, PixelHeight=encoder.height)
    if first.pixel_aspect and first.pixel_aspect != 1:
        shape = first.pixel_aspect * encoder.width / encoder.height
        video += _elements(
            DisplayWidth=shape.numerator, DisplayHeight=shape.denominator, DisplayUnit=_ASPECT_RATIO
        )
    entry = _elements(
        TrackNumber=_TRACK,
        TrackUID=_TRACK,
        TrackType=_VIDEO_TRACK,
        FlagLacing=0,
        Language="und",
        DefaultDuration=_nanoseconds(first.period),
        CodecID="V_FFV1",
        Video=video,
    )
    if encoder.extradata:
        entry += _elements(CodecPrivate=encoder.extradata)
    return _elements(Tracks=_elements(TrackEntry=entry))


def _white(white: int, encoder: Any) -> bytes:
    tag = _elements(TagName=_WHITE_TAG, TagString=f"{white} {encoder.pix_fmt}")
    targets = _elements(TagTrackUID=_TRACK)
    return _elements(Tags=_elements(Tag=_elements(Targets=targets, SimpleTag=tag)))
