"""These library elements process an image on the chip."""

from vsoc.library.analog import AnalogKernel
from vsoc.library.corners import Corners
from vsoc.library.digital import (
    Linear,
    Threshold,
    blur,
    closing,
    dilate,
    erode,
    gradient,
    median,
    opening,
    sobel,
    sobel_x,
    sobel_y,
)

__all__ = [
    "AnalogKernel",
    "Corners",
    "Linear",
    "Threshold",
    "blur",
    "closing",
    "dilate",
    "erode",
    "gradient",
    "median",
    "opening",
    "sobel",
    "sobel_x",
    "sobel_y",
]
