"""Stand-ins for names of SMIL that have no record, so that a script with `import *` is told so."""

from __future__ import annotations

from collections.abc import Callable
from typing import NoReturn

from smil2freia.ops.forms import OPERATORS
from smil2freia.ops.status import MissingError

_NAMES = """
    Cross3DSE CubeSE Line3DSE RhombicuboctaedronSE Image_RGB Image_UINT32 RGB
    addBorder resize scale rotateX90 matMultiply matTranspose randFill readRAW writeRAW
    copyChannel copyToChannel mergeChannels splitChannels RGBToHLS RGBToLAB RGBToLuminance
    RGBToXYZ gradientHLS gradientLAB enhanceContrast copyPattern
    drawBox drawCircle drawDisc drawRectangles drawSphere drawText
    measAutoCovariance measCovariance measEntropy measGranulometry measMoments medianVal modeVal
    nonZeroOffsets profile blobsEntropy blobsMaxVal blobsMeanVal blobsMinVal blobsMoments
    blobsRangeVal blobsValueList drawBlobs
    distanceEuclidean distanceGeodesic fastLabel fastLambdaLabel lambdaLabel labelWithMaxima
    labelWithMean labelWithVolume neighbors fastMaxima fastMinima arrow borderKill
    heightOpen heightClose widthOpen widthClose ultimateOpen ultimateOpenMSER
    skeleton skiz pruneSkiz extinctionValues inflZones inflBasins waterfall stochasticWatershed
    watershedExtinction watershedExtinctionGraph mosaicToGraph graphToMosaic
"""
NAMES = [name for name in _NAMES.split() if name not in OPERATORS]


def absence(name: str) -> str:
    """Return the message for a name that we lack."""
    return f"smil2freia does not have SMIL's '{name}'"


def stand_in(name: str) -> Callable[..., NoReturn]:
    """Return a function that raises that message."""

    def refuse(*arguments: object, **keywords: object) -> NoReturn:
        raise MissingError(absence(name))

    return refuse
