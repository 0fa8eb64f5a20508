"""Image and video files are decoded as RGB, so a program with order="bgr" needs them reordered.

A .npy file states no order, and is taken to be in the program's, as any array is.
"""

from __future__ import annotations

from collections.abc import Iterator

from hisui.signature import BGR_CHANNELS
from vsoc.support.arrays import Pixels
from vsoc.support.files import PathLike, suffix_of
from vsoc.support.sequences import sequence_files
from vsoc.support.video import Frame


def reordered(pixels: Pixels, path: PathLike, order: str, axes: int = 2) -> Pixels:
    """Turn a file's pixels into the program's order, or back. The channels follow `axes` others."""
    is_colour = getattr(pixels, "ndim", 0) == axes + 1 and pixels.shape[-1] in BGR_CHANNELS
    if order == "rgb" or not is_colour or suffix_of(path) == ".npy":
        return pixels
    return pixels.take(BGR_CHANNELS[pixels.shape[-1]], axis=-1)


def reordered_frames(frames: Iterator[Frame], path: PathLike, order: str) -> Iterator[Frame]:
    """Do the same for the frames of a video, a folder or a pattern."""
    if order == "rgb":
        return frames
    files = sequence_files(path)
    first = files[0] if files else path
    return (reordered_frame(each, first, order) for each in frames)


def reordered_frame(frame: Frame, path: PathLike, order: str) -> Frame:
    """Do the same for one frame of that file."""
    return frame._replace(pixels=reordered(frame.pixels, path, order, 3 if frame.is_volume else 2))
