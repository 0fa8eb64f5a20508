"""This module reads and writes frames: a video, a stack of images, or a folder or a pattern."""

from __future__ import annotations

import glob
import itertools
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from vsoc.support import formats, images
from vsoc.support.files import (
    FileError,
    PathLike,
    as_path,
    format_of,
    reason,
    replacing,
    scratch_folder,
    suffix_of,
)
from vsoc.support.sequences import sequence_files
from vsoc.support.videofile.containers import CONTAINERS, UnknownFormat, container_of
from vsoc.support.videofile.content import Content, Interrupted
from vsoc.support.videofile.frame import DEFAULT_RATE as DEFAULT_RATE
from vsoc.support.videofile.frame import Frame as Frame

_WRITTEN = (".mkv", ".mp4", ".mov")
_VIDEO_SUFFIXES = (
    *_WRITTEN,
    *(".3gp", ".avi", ".flv", ".m2ts", ".m4v", ".mpeg", ".mpg", ".mts", ".mxf", ".nut"),
    *(".ogv", ".ts", ".webm", ".wmv", ".y4m"),
)
# Only the name tells these from a photograph with its previews after it.
_MOTION_JPEG_SUFFIXES = (".mjpeg", ".mjpg")
# The formats of which a pipe may bring one image after another. Any other is read to its end first.
_PIPED_IN_TURN = ("Netpbm", "PNG", "JPEG", "GIF", "BMP")


# ---- Reading ----


def anchored(path: PathLike) -> Path:
    """Return a path or a pattern that means the same after the working directory has changed."""
    given = as_path(path)
    is_pattern = not os.path.lexists(given) and glob.has_magic(str(given))
    return Path(glob.escape(str(Path.cwd())), given) if is_pattern else given.absolute()


def is_read_once(path: PathLike) -> bool:
    """Return whether this is a pipe or the like, whose frames are gone once they are read."""
    return as_path(path).exists() and not (Path(path).is_file() or Path(path).is_dir())


def is_video(path: PathLike) -> bool:
    """Return whether a path stands for frames in time, and not one image. Raises FileError.

    The name decides only where the content cannot: for a pipe, and a missing or broken file.
    """
    if sequence_files(path):
        return True
    if _holds_stills(path):
        return images.count_pictures(path) > 1
    if suffix_of(path) in _VIDEO_SUFFIXES:
        return True
    if not Path(path).is_file():
        return False
    from vsoc.support.videofile.decoding import open_video

    try:
        with _opened(path) as content, open_video(content) as file:
            return bool(container_of(file.format))
    except FileError:
        return False


def count_frames(path: PathLike) -> int | None:
    """Return the number of frames that the source states, if it states one."""
    if files := sequence_files(path):
        return len(files)
    if not Path(path).is_file():
        return None
    try:
        if _holds_stills(path):
            return images.count_pictures(path)
        from vsoc.support.videofile.decoding import open_video, video_stream

        with _opened(path) as content, open_video(content) as file:
            return video_stream(file).frames or None
    except FileError:
        return None


def read_frames(path: PathLike) -> Iterator[Frame]:
    """Yield upright frames. Images and grey video keep their values, and colour video becomes RGB.

    Raises FileError, at the latest in the place of the first frame that is damaged or missing.
    """
    if files := sequence_files(path):
        yield from _stills(files)
    elif _holds_stills(path):
        yield from _stills([path])
    else:
        with _opened(path) as content:
            yield from _frames(content)


def read_volume_frames(path: PathLike) -> Iterator[Frame]:
    """Yield the volumes of a file, or of each file of a folder or a pattern. Raises FileError."""
    for file in sequence_files(path) or [as_path(path)]:
        for pixels, white in images.read_volumes(file):
            yield Frame(pixels, white=white, is_volume=True)


def _holds_stills(path: PathLike) -> bool:
    return suffix_of(path) not in _MOTION_JPEG_SUFFIXES and images.holds_stills(path)


def _stills(paths: Iterable[PathLike]) -> Iterator[Frame]:
    for path in paths:
        yield from (Frame(pixels, white=white) for pixels, white in images.read_pictures(path))


def _frames(content: Content) -> Iterator[Frame]:
    """Yield the frames of a video, or the images that come through a pipe."""
    from vsoc.support.videofile.decoding import decode, open_video

    still = formats.identify(content.at(0, formats.HEAD_BYTES))
    if still and not content.seekable() and still.name not in _PIPED_IN_TURN:
        with scratch_folder() as folder:
            (folder / "piped").write_bytes(content.at(0, content.finish()))
            yield from _stills([folder / "piped"])
        return
    # FFmpeg does not recognise a Netpbm header that is all on one line.
    demuxer = "ppm_pipe" if still and still.name == "Netpbm" else None
    is_piped_images = still and still.name != "GIF" and not content.seekable()
    with open_video(content, demuxer, probes=not is_piped_images) as file:
        if content.seekable() or not file.format.name.endswith("_pipe"):
            yield from decode(file, content)
            return
        for packet in file.demux():  # FFmpeg only finds where each ends, as it would change values
            if packet.size:
                pixels, white = images.decode_image(bytes(packet), "a frame")
                yield Frame(pixels, white=white)
            content.release()


@contextmanager
def _opened(path: PathLike) -> Iterator[Content]:
    """Open a video. What goes wrong in the block becomes a FileError."""
    import av

    try:
        with Path(path).open("rb", buffering=0) as file:
            yield Content(file)
    except Interrupted:
        raise KeyboardInterrupt from None
    except (OSError, ValueError, MemoryError, av.FFmpegError) as error:
        names = ", ".join(dict.fromkeys(each.name for each in CONTAINERS.values()))
        raise FileError(
            f"cannot read the video '{path}': {reason(error)}",
            hint=f"these are read: {names}" if isinstance(error, UnknownFormat) else None,
        ) from None


# ---- Writing ----


def is_video_name(path: PathLike) -> bool:
    return suffix_of(path) in _WRITTEN


def write_video(path: PathLike, frames: Iterable[Frame]) -> None:
    """Write in the format that the extension names. Raises FileError.

    .mkv and a TIFF stack are lossless, and .mp4 and .mov are H.264. A pipe without an extension
    gets Matroska. A file appears only when it is complete. Only TIFF holds volumes.
    """
    if images.is_stack_name(path):
        head = list(itertools.islice(rest := iter(frames), 1))
        pixels = (frame.pixels for frame in itertools.chain(head, rest))
        write = images.write_hyperstack if head and head[0].is_volume else images.write_stack
        write(path, pixels)
        return
    frames = _without_volumes(frames, path)
    suffix = format_of(path, ".mkv")
    if suffix not in _WRITTEN:
        raise FileError(
            f"cannot write '{path}': unknown video format",
            hint=f"use one of {' '.join(_WRITTEN)} .tif",
        )
    import av

    from vsoc.support.videofile.encoding import write_h264, write_matroska

    try:
        with replacing(path, streaming=suffix == ".mkv") as file:
            if suffix == ".mkv":
                write_matroska(file, frames)
            else:
                write_h264(file, frames, suffix[1:])
    except (ValueError, av.FFmpegError) as error:
        raise FileError(f"cannot write the video '{path}': {reason(error)}") from None


def _without_volumes(frames: Iterable[Frame], path: PathLike) -> Iterator[Frame]:
    for frame in frames:
        if frame.is_volume:
            problem = f"cannot write '{path}': a video does not hold volumes"
            raise FileError(problem, hint="end the name with .tif")
        yield frame
