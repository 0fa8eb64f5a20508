"""SMIL's Python API for 2D UINT8 and UINT16 images: `import smil2freia.smil as smil`.

`python -m smil2freia.smil SCRIPT.py` runs a script that imports smilPython, unchanged.
"""

# `from smilPython import *` binds these five as well, and scripts count on it.
import gc
import os
import sys
import time

import numpy as np

from smil2freia.ops.status import (
    RES_ERR,
    RES_ERR_BAD_ALLOCATION,
    RES_ERR_BAD_SIZE,
    RES_ERR_IO,
    RES_ERR_NOT_IMPLEMENTED,
    RES_OK,
)
from smil2freia.smil import _missing
from smil2freia.smil._blobs import (
    blobsArea,
    blobsBarycenter,
    blobsBoundBox,
    blobsVolume,
    computeBlobs,
)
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
from smil2freia.smil._filters import (
    asfClose,
    asfOpen,
    close,
    convolve,
    dilate,
    dualTopHat,
    erode,
    fullThick,
    fullThin,
    gaussianFilter,
    gradient,
    hitOrMiss,
    horizConvolve,
    mean,
    median,
    open,
    rank,
    thick,
    thin,
    topHat,
    vertConvolve,
)
from smil2freia.smil._geodesic import (
    asBuildClose,
    asBuildOpen,
    binBuild,
    build,
    buildClose,
    buildOpen,
    dualBuild,
    fillHoles,
    geoBuild,
    geoDil,
    geoDilate,
    geoDualBuild,
    geoEro,
    geoErode,
    hBuild,
    hDualBuild,
    hMaxima,
    hMinima,
    levelPics,
    maxima,
    minima,
)
from smil2freia.smil._geometry import (
    copy,
    crop,
    drawLine,
    drawRectangle,
    horizFlip,
    read,
    translate,
    vertFlip,
    write,
)
from smil2freia.smil._image import Image, Image_UINT8, Image_UINT16, Images
from smil2freia.smil._measures import (
    area,
    histogram,
    isBinary,
    maxVal,
    meanVal,
    measBarycenter,
    measBoundBox,
    minVal,
    rangeVal,
    valueList,
    vol,
    volume,
)
from smil2freia.smil._pixels import (
    absDiff,
    add,
    addNoSat,
    applyLookup,
    bitAnd,
    bitOr,
    bitXOr,
    cast,
    clone,
    compare,
    diff,
    div,
    equ,
    exp,
    fill,
    grt,
    grtOrEqu,
    inf,
    inv,
    log,
    logicAnd,
    logicOr,
    logicXOr,
    low,
    lowOrEqu,
    mask,
    mul,
    mulNoSat,
    otsuThreshold,
    otsuThresholdValues,
    pow,
    sqrt,
    stretchHistogram,
    sub,
    subNoSat,
    sup,
    test,
    threshold,
)
from smil2freia.smil._zones import (
    areaClose,
    areaOpen,
    areaThreshold,
    basins,
    distance,
    hMaximaLabeled,
    hMinimaLabeled,
    label,
    labelWithArea,
    maximaLabeled,
    minimaLabeled,
    watershed,
)
from vsoc.support.diagnostics import did_you_mean as _did_you_mean

__all__ = [  # noqa: RUF022
    "absDiff", "add", "addNoSat", "applyLookup", "area", "areaClose", "areaOpen", "areaThreshold",
    "asBuildClose", "asBuildOpen", "asfClose", "asfOpen", "basins", "binBuild", "bitAnd", "bitOr",
    "bitXOr", "blobsArea", "blobsBarycenter", "blobsBoundBox", "blobsVolume", "build", "buildClose",
    "buildOpen", "cast", "CenteredLineSE", "clone", "close", "compare", "CompStrElt",
    "CompStrEltList", "computeBlobs", "convolve", "copy", "crop", "CrossSE", "cSE", "diff",
    "dilate", "distance", "div", "drawLine", "drawRectangle", "dualBuild", "dualTopHat", "equ",
    "erode", "exp", "fill", "fillHoles", "fullThick", "fullThin", "gaussianFilter", "gc",
    "geoBuild", "geoDil", "geoDilate", "geoDualBuild", "geoEro", "geoErode", "getDefaultSE",
    "gradient", "grt", "grtOrEqu", "hBuild", "hDualBuild", "HexSE", "HexSE0", "histogram",
    "hitOrMiss", "hMaxima", "hMaximaLabeled", "hMinima", "hMinimaLabeled", "HMT_hD", "HMT_hE",
    "HMT_hI", "HMT_hL", "HMT_hM", "HMT_sD", "HMT_sE", "HMT_sI", "HMT_sL1", "HMT_sL2",
    "HMT_sLineEnd", "HMT_sLineJunc", "HMT_sM", "horizConvolve", "horizFlip", "HorizSE", "hSE",
    "hSE0", "Image", "Image_UINT16", "Image_UINT8", "Images", "inf", "inv", "isBinary", "label",
    "labelWithArea", "levelPics", "LineSE", "log", "logicAnd", "logicOr", "logicXOr", "low",
    "lowOrEqu", "mask", "maxima", "maximaLabeled", "maxVal", "mean", "meanVal", "measBarycenter",
    "measBoundBox", "median", "minima", "minimaLabeled", "minVal", "Morpho", "mul", "mulNoSat",
    "np", "open", "os", "otsuThreshold", "otsuThresholdValues", "pow", "rangeVal", "rank", "read",
    "RES_ERR", "RES_ERR_BAD_ALLOCATION", "RES_ERR_BAD_SIZE", "RES_ERR_IO",
    "RES_ERR_NOT_IMPLEMENTED", "RES_OK", "setDefaultSE", "sqrt", "SquSE", "SquSE0", "sSE", "sSE0",
    "StrElt", "stretchHistogram", "sub", "subNoSat", "sup", "sys", "test", "thick", "thin",
    "threshold", "time", "topHat", "translate", "valueList", "vertConvolve", "vertFlip", "VertSE",
    "vol", "volume", "watershed", "write",
]  # fmt: skip
_PROVIDED = list(__all__)
__all__ += _missing.NAMES


def __getattr__(name: str) -> object:
    if name in _missing.NAMES:
        return _missing.stand_in(name)
    hint = _did_you_mean(name, _PROVIDED)
    raise AttributeError(_missing.absence(name) + (f"; {hint}" if hint else ""))
