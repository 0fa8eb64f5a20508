"""Videos for the tests, made by FFmpeg's own encoders and muxers."""

import math
import os
import struct
import threading
from contextlib import contextmanager, suppress

import av
import numpy as np

from vsoc.support.video import read_frames

COLOURS = np.random.default_rng(0).integers(0, 256, (6, 32, 48, 3), np.uint8)


def record(
    path, codec, layout, pictures, given="rgb24", prepare=None, rate=25, indices=None, **options
):
    """`indices` are the pictures' places in time, and `options` are the muxer's."""
    with av.open(str(path), "w", container_options=options) as container:
        frames = [
            each if isinstance(each, av.VideoFrame) else av.VideoFrame.from_ndarray(each, given)
            for each in pictures
        ]
        size = {"width": frames[0].width, "height": frames[0].height}
        stream = container.add_stream(codec, rate, pix_fmt=layout, **size)
        if prepare:
            prepare(stream)
        for frame, index in zip(frames, indices or range(len(frames)), strict=True):
            frame.pts = index
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    return path


def turned(path, degrees):
    """Give an MP4 or MOV file's track the matrix that shows it turned anticlockwise."""
    content = bytearray(path.read_bytes())
    cos, sin = (round(65536 * each(math.radians(degrees))) for each in (math.cos, math.sin))
    struct.pack_into(">5i", content, content.rindex(b"tkhd") + 44, cos, -sin, 0, sin, cos)
    path.write_bytes(content)
    return path


def pixels_of(path):
    return np.array([frame.pixels for frame in read_frames(path)])


@contextmanager
def piped(content):
    """The path of a pipe that gives these bytes."""
    reading, writing = os.pipe()

    def send():
        with suppress(BrokenPipeError), os.fdopen(writing, "wb") as pipe:
            pipe.write(content)

    sender = threading.Thread(target=send)
    sender.start()
    try:
        yield f"/dev/fd/{reading}"
    finally:
        os.close(reading)
        sender.join()
