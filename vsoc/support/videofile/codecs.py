"""This module finds damage that FFmpeg's decoders patch without a word."""

from __future__ import annotations

from typing import Any

from vsoc.support.videofile.wholeness import big_endian_crc


class CodecCheck:
    """This check follows the packets of one video stream."""

    def __init__(self, decoder: Any) -> None:
        self._decoder = decoder
        self._last: Any = None
        self._last_key: Any = None
        self._has_checksums: bool | None = None

    def finds_damage(self, packet: Any) -> bool:
        """Return whether a packet fails its checksum.

        FFV1 may end each slice with a CRC, which makes that of the whole packet zero. It does so in
        all frames or in none.
        """
        if not packet.size:
            return False
        self._last = packet
        if packet.is_keyframe:
            self._last_key = packet
        if self._decoder.name != "ffv1":
            return False
        is_checked = big_endian_crc(bytes(packet)) == 0
        if self._has_checksums is None:
            self._has_checksums = is_checked
        return is_checked != self._has_checksums

    def is_last_cut(self) -> bool:
        """Return whether the last frame was cut. JPEG's and HEVC's decoders make up the rest."""
        if self._last is None or self._decoder.name not in ("mjpeg", "hevc"):
            return False
        last = bytes(self._last).rstrip(b"\0")  # an unfinished download ends in zeros
        if self._decoder.name == "mjpeg":
            return last.rfind(b"\xff\xd9") < last.rfind(b"\xff\xda")  # no end after the scan
        # A whole frame decodes to the same whatever follows it.
        key = [] if self._last_key in (None, self._last) else [bytes(self._last_key)]
        plain, padded = (
            _decoded_hevc(self._decoder.extradata, [*key, last + padding])
            for padding in (b"", b"\xa5" * 64)
        )
        return plain != padded


def _decoded_hevc(parameters: bytes | None, packets: list[bytes]) -> list[bytes] | None:
    """Return the pictures, even those that lack references, or None if the decoder gives up."""
    import av

    from vsoc.support.videofile import samples

    decoder: Any = av.CodecContext.create("hevc", "r")
    decoder.extradata, decoder.thread_count = parameters, 1
    decoder.options = {"flags": "output_corrupt", "flags2": "showall"}
    try:
        pictures = [
            picture for each in (*map(av.Packet, packets), None) for picture in decoder.decode(each)
        ]
    except av.FFmpegError:
        return None
    return [samples.plane(picture, 0).tobytes() for picture in pictures]
