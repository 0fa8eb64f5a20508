"""The command's results get their file format here, and the maximum that a PGM states."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np

from hisui.run.file_order import reordered
from hisui.signature import RASTERS
from vsoc.support.files import is_nameless_stream, suffix_of
from vsoc.support.images import (
    Picture,
    Pixels,
    check_holds_volume,
    check_writable,
    encode_image,
    encode_volume,
    exact_suffix,
    is_stack_name,
)

_EXACT_SUFFIXES = (".png", ".tif", ".npy")


class Output(NamedTuple):
    """The file that an image, a volume or an array is written to."""

    path: Path
    is_named: bool = True
    """Whether the user chose the format. If not, it is ours to change for one that is exact."""
    is_volume: bool = False

    def possible_paths(self) -> list[Path]:
        """Return each name that `encode` may choose."""
        others = () if self.is_named else _EXACT_SUFFIXES
        return [self.path, *map(self.path.with_suffix, others)]

    def encode(
        self, pixels: Pixels, file: BinaryIO, sources: Iterable[Picture], order: str
    ) -> Path:
        """Write the pixels, made from `sources`, and return the name that suits the content."""
        path = self.path
        if self.is_volume:
            path = path if self.is_named or pixels.size else path.with_suffix(".npy")
            encode_volume(reordered(pixels, path, order, axes=3), path, file)
            return path
        if not self.is_named:
            path = path.with_suffix(exact_suffix(pixels, path.suffix))
        encode_image(reordered(pixels, path, order), path, file, _white_for(pixels, sources))
        return path


def output_at(text: str, kind: str) -> Output:
    """Return the output for a path of `-o` and the type of its parameter. Raises FileError.

    A name like /dev/stdout takes an image as a PNG where it can, a volume as a TIFF, and an array
    as .npy.
    """
    if is_nameless_stream(text):
        return unnamed_output(Path(text).with_suffix(".png"), kind)
    return named_output(text, kind)


def named_output(text: str, kind: str) -> Output:
    """Return the output for a file whose format the user chose. Raises FileError."""
    (check_holds_volume if kind == "volume" else check_writable)(text)
    return Output(Path(text), is_volume=kind == "volume")


def unnamed_output(path: Path, kind: str) -> Output:
    """Return an output whose format is ours to choose. `path` has the one for an image."""
    if kind == "volume" and not (is_stack_name(path) or suffix_of(path) == ".npy"):
        path = path.with_suffix(".tif")
    path = path if kind in RASTERS else path.with_suffix(".npy")
    return Output(path, is_named=False, is_volume=kind == "volume")


def _white_for(pixels: Pixels, sources: Iterable[Picture]) -> int | None:
    """Return the white of the inputs, preferring those of the result's type.

    The largest is taken, since that is an image's and not its mask's.
    """
    sources = [each for each in sources if each.pixels.dtype.kind == "u"]
    alike = [each for each in sources if each.pixels.dtype == pixels.dtype] or sources
    return max((each.white or np.iinfo(each.pixels.dtype).max for each in alike), default=None)
