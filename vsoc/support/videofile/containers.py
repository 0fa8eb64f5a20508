"""This module lists the containers that are read, and how each is known to be whole."""

from __future__ import annotations

import math
from typing import Any, Literal, NamedTuple

from vsoc.support.videofile import wholeness
from vsoc.support.videofile.codecs import CodecCheck
from vsoc.support.videofile.content import Content


class Container(NamedTuple):
    """This describes a container format, and what shows that a file of it is whole."""

    name: str
    walk: wholeness.Walk | None = None
    ends_with_a_frame: bool = False
    """Whether bytes after the last frame are part of one that was cut."""
    counts_frames: bool = False
    """Whether its header's count is that of the frames that are stored."""
    indexes_frames: bool = False
    """Whether FFmpeg's index of it gives the place of each frame."""
    delimits_frames: bool = True
    """Whether it states each frame's size. If not, only the codec can show that one was cut."""
    clock: Literal["pts", "dts"] | None = "pts"
    """Whether it has the times at which frames are shown, only those of decoding, or none."""
    starts_anywhere: bool = False
    """Whether its times are those of a running clock, whose zero means nothing."""


def _bare(name: str, walk: wholeness.Walk | None = None) -> Container:
    """Describe a codec's stream without a container."""
    return Container(name, walk, delimits_frames=False, clock=None)


# By FFmpeg's name for the demuxer.
CONTAINERS = {
    "matroska": Container("Matroska, WebM", wholeness.walk_matroska),
    "mov": Container("MP4, MOV", wholeness.walk_mp4, indexes_frames=True),
    "avi": Container("AVI", wholeness.walk_avi, indexes_frames=True, clock="dts"),
    "mpegts": Container(
        "MPEG-TS", wholeness.walk_transport_stream, delimits_frames=False, starts_anywhere=True
    ),
    "mpeg": Container("MPEG-PS", wholeness.walk_program_stream, starts_anywhere=True),
    "flv": Container("FLV", wholeness.walk_flv),
    "asf": Container("WMV", wholeness.walk_asf, clock="dts"),
    "ogg": Container("Ogg", wholeness.walk_ogg),
    "mxf": Container("MXF", wholeness.walk_mxf),
    "nut": Container("NUT"),
    "yuv4mpegpipe": Container("Y4M", ends_with_a_frame=True),
    "ivf": Container("IVF", wholeness.walk_ivf),
    "dv": Container("DV", ends_with_a_frame=True),
    "cine": Container("Cine", indexes_frames=True),
    "ser": Container("SER", counts_frames=True),
    "gif": Container("GIF", wholeness.walk_gif),
    "apng": Container("APNG", wholeness.walk_apng),
    "h264": _bare("H.264"),
    "hevc": _bare("HEVC"),
    "obu": _bare("AV1", wholeness.walk_av1),
    "mpegvideo": _bare("MPEG-2"),
    "m4v": _bare("MPEG-4"),
    "mjpeg": _bare("Motion JPEG"),
    "jpeg_pipe": _bare("Motion JPEG"),
}


class UnknownFormat(ValueError):
    """The file is in none of the containers."""


def container_of(demuxer: Any) -> Container:
    """Return the container that a demuxer reads. Raises UnknownFormat."""
    key = demuxer.name.partition(",")[0]
    if key not in CONTAINERS:
        raise UnknownFormat(f"its format, {demuxer.long_name}, is not read as a video")
    return CONTAINERS[key]


class Inspection:
    """An inspection follows a stream's packets, and raises ValueError if the file is not whole."""

    def __init__(self, container: Container, content: Content, stream: Any) -> None:
        self._container, self._content, self._stream = container, content, stream
        self._codec = CodecCheck(stream.codec_context)
        self._walk = container.walk(content) if container.walk else iter(())
        self._walked: float = 0
        self._packets, self._end = 0, 0

    def see(self, packet: Any) -> None:
        if packet.is_corrupt or self._codec.finds_damage(packet):
            raise ValueError(f"it is damaged or truncated at frame {self._packets}")
        if packet.size:
            self._packets += 1
        self._end = max(self._end, (packet.pos or 0) + packet.size)
        while self._walked < self._end:
            self._walked = next(self._walk, math.inf)
        self._content.release(self._end)

    def finish(self) -> None:
        """Check the rest of the file, after the last packet."""
        container, content, stream = self._container, self._content, self._stream
        for offset in self._walk:
            content.release(offset)
        size, index = content.finish(), stream.index_entries
        if container is CONTAINERS["nut"]:
            wholeness.check_nut_index(content)
        if (
            (container.counts_frames and self._packets < stream.frames)
            or (container.ends_with_a_frame and size != self._end)
            or (container.indexes_frames and len(index) and index[len(index) - 1].pos >= self._end)
            or (not container.delimits_frames and self._codec.is_last_cut())
        ):
            raise ValueError(f"it is damaged or truncated after {self._packets} frame(s)")
