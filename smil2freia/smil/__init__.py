"""SMIL's Python API for 2D UINT8 and UINT16 images: `import smil2freia.smil as smil`.

`python -m smil2freia.smil SCRIPT.py` runs a script that imports smilPython, unchanged.
"""

# `from smilPython import *` binds these five as well, and scripts count on it.
import gc
import os
import sys
import time

import numpy as np

from smil2freia.ops.forms import OPERATORS as _OPERATORS
from smil2freia.ops.status import (
    RES_ERR,
    RES_ERR_BAD_ALLOCATION,
    RES_ERR_BAD_SIZE,
    RES_ERR_IO,
    RES_ERR_NOT_IMPLEMENTED,
    RES_OK,
)
from smil2freia.smil import _missing
from smil2freia.smil._calls import Function as _Function
from smil2freia.smil._elements import (
    CenteredLineSE,
    CompStrElt,
    CompStrEltList,
    CrossSE,
    HexSE,
    HexSE0,
    HMT_hD,
    HMT_hE,
    HMT_hI,
    HMT_hL,
    HMT_hM,
    HMT_sD,
    HMT_sE,
    HMT_sI,
    HMT_sL1,
    HMT_sL2,
    HMT_sLineEnd,
    HMT_sLineJunc,
    HMT_sM,
    HorizSE,
    LineSE,
    Morpho,
    SquSE,
    SquSE0,
    StrElt,
    VertSE,
    cSE,
    getDefaultSE,
    hSE,
    hSE0,
    setDefaultSE,
    sSE,
    sSE0,
)
from smil2freia.smil._image import Image, Image_UINT8, Image_UINT16, Images
from vsoc.support.diagnostics import did_you_mean as _did_you_mean

__all__ = [  # noqa: RUF022
    "CenteredLineSE", "CompStrElt", "CompStrEltList", "CrossSE", "cSE", "gc", "getDefaultSE",
    "HexSE", "HexSE0", "HMT_hD", "HMT_hE", "HMT_hI", "HMT_hL", "HMT_hM", "HMT_sD", "HMT_sE",
    "HMT_sI", "HMT_sL1", "HMT_sL2", "HMT_sLineEnd", "HMT_sLineJunc", "HMT_sM", "HorizSE", "hSE",
    "hSE0", "Image", "Image_UINT16", "Image_UINT8", "Images", "LineSE", "Morpho", "np", "os",
    "RES_ERR", "RES_ERR_BAD_ALLOCATION", "RES_ERR_BAD_SIZE", "RES_ERR_IO",
    "RES_ERR_NOT_IMPLEMENTED", "RES_OK", "setDefaultSE", "SquSE", "SquSE0", "sSE", "sSE0", "StrElt",
    "sys", "time", "VertSE",
]  # fmt: skip

# Each operator's record becomes a function. Type checkers find them in the stub beside this file.
_functions = {each: _Function(each) for each in _OPERATORS.values()}
globals().update({name: _functions[each] for name, each in _OPERATORS.items()})
_PROVIDED = sorted([*__all__, *_OPERATORS], key=str.lower)
__all__[:] = _PROVIDED + _missing.NAMES


def __getattr__(name: str) -> object:
    if name in _missing.NAMES:
        return _missing.stand_in(name)
    hint = _did_you_mean(name, _PROVIDED)
    raise AttributeError(_missing.absence(name) + (f"; {hint}" if hint else ""))
