"""The host checks a frame's region and binning, and passes them to the chip as parameters."""

from __future__ import annotations

import operator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from vsoc.config import ChipConfig
from vsoc.library.element import Settings
from vsoc.library.slots import SkeletonError
from vsoc.translate.storage import Parameter, is_integer

_MAX_SIDE = 16384
_BINS = (1, 2, 4, 8, 16)

# Translated code reads these as integers.
X: Any = Parameter(0, low=0, high=_MAX_SIDE - 1)
Y: Any = Parameter(0, low=0, high=_MAX_SIDE - 1)
WIDTH: Any = Parameter(1, low=1, high=_MAX_SIDE)
HEIGHT: Any = Parameter(1, low=1, high=_MAX_SIDE)  # in bins
BIN_ROWS: Any = Parameter(1, low=1, high=_BINS[-1])
ROW_SHIFT: Any = Parameter(0, low=0, high=len(_BINS) - 1)
COLUMN_SHIFT: Any = Parameter(0, low=0, high=len(_BINS) - 1)


class Region(NamedTuple):
    """A rectangle of the matrix, in pixels."""

    x: Any
    """Its first column."""
    y: Any
    """Its first row."""
    width: Any
    """Its columns."""
    height: Any
    """Its rows; on the chip, its bins."""


ROI = Region(X, Y, WIDTH, HEIGHT)


@dataclass(frozen=True)
class Geometry:
    region: Region
    bin_columns: int = 1
    bin_rows: int = 1

    @staticmethod
    def whole(config: ChipConfig) -> Geometry:
        return Geometry(Region(0, 0, config.columns, config.rows))

    def with_region(self, origin: Any, size: Any, config: ChipConfig) -> Geometry:
        try:
            (x, y), (width, height) = (map(operator.index, pair) for pair in (origin, size))
        except (TypeError, ValueError):
            raise SkeletonError(
                f"a region is (x, y), (width, height) in integers, not {origin!r}, {size!r}"
            ) from None
        if width < 1 or height < 1:
            raise SkeletonError(f"the region (roi) is empty: its size is {width}x{height}")
        if not (0 <= x <= config.columns - width and 0 <= y <= config.rows - height):
            raise SkeletonError(
                f"the region (roi) of {width}x{height} pixels at ({x}, {y}) reaches outside the "
                f"{config.columns}x{config.rows} matrix",
                hint="the second pair is the width and the height, not a corner",
            )
        return replace(self, region=Region(x, y, width, height))._checked()

    def with_binning(self, columns: Any, rows: Any) -> Geometry:
        for side in columns, rows:
            if not is_integer(side) or side not in _BINS:
                raise SkeletonError(f"a bin's side is 1, 2, 4, 8 or 16 pixels, not {side!r}")
        return replace(self, bin_columns=int(columns), bin_rows=int(rows))._checked()

    def _checked(self) -> Geometry:
        if not all(self.shape):
            raise SkeletonError(
                f"the region (roi) of {self.region.width}x{self.region.height} pixels is smaller "
                f"than a bin of {self.bin_columns}x{self.bin_rows}"
            )
        return self

    @property
    def shape(self) -> tuple[int, int]:
        """The shape of the image. Pixels that fill no whole bin are left out."""
        return self.region.height // self.bin_rows, self.region.width // self.bin_columns

    def in_matrix(self, columns: Any, rows: Any) -> tuple[Any, Any]:
        """Return the matrix's column and row at which the bins with these numbers start."""
        return self.region.x + columns * self.bin_columns, self.region.y + rows * self.bin_rows

    def settings(self) -> Settings:
        return {
            X: self.region.x,
            Y: self.region.y,
            WIDTH: self.shape[1] * self.bin_columns,
            HEIGHT: self.shape[0],
            BIN_ROWS: self.bin_rows,
            ROW_SHIFT: _BINS.index(self.bin_rows),
            COLUMN_SHIFT: _BINS.index(self.bin_columns),
        }
