"""The seven applications: the examples' functions, and the same formulas in SciPy."""

import runpy

import numpy as np
from helpers import ROOT
from scipy import ndimage
from skimage import data
from skimage.morphology import reconstruction

NAMES = ("anr999", "antibio", "burner", "deblocking", "licensePlate", "retina", "toggle")
SQUARE, ROW, COLUMN, RISING = np.ones((3, 3)), np.ones((1, 3)), np.ones((3, 1)), np.eye(3)[::-1]


def smil_function(name):
    return runpy.run_path(ROOT / "examples" / "smil" / f"{name}.py")[name]


def camera(side):
    """scikit-image's `camera` (Lav Varshney, CC0), tiled."""
    return np.tile(data.camera(), (side // 512, side // 512))


def dilate(f, size, shape=SQUARE):
    for _ in range(size):
        f = ndimage.maximum_filter(f, footprint=shape, mode="constant", cval=0)
    return f


def erode(f, size, shape=SQUARE):
    return 255 - dilate(255 - f, size, shape)


def opened(f, size, shape=SQUARE):
    return dilate(erode(f, size, shape), size, shape[::-1, ::-1])


def closed(f, size, shape=SQUARE):
    return 255 - opened(255 - f, size, shape)


def between(f, low, high=255):
    return 255 * ((low <= f) & (f <= high))


def rebuilt(marker, f):
    return reconstruction(np.minimum(marker, f), f).astype(int)


def expected(name, picture, *, freia=False):
    """The frames that are computed. FREIA's idioms give other pixels in antibio and retina."""
    f = picture.astype(int)

    def limited(value):
        return value % 256 if freia else value.clip(0, 255)

    if name == "anr999":
        return [dilate(f, 10), dilate(f, 10) - erode(f, 10)]
    if name == "antibio":
        marker = erode(dilate(f, 2), 5)
        first, second = (rebuilt(dilate(each, freia), f) for each in (marker, erode(marker, 4)))
        pellets = dilate(between(first - second, 30), 1)
        zones = closed(pellets | 255 - between(f, 30), 1)
        radii = np.minimum(limited(ndimage.distance_transform_cdt(zones)), pellets)
        for size in [10] if freia else [1] * 10:
            radii = np.minimum(dilate(radii, size), pellets)
        return [limited(4 * radii)]
    if name == "burner":
        framed = np.pad(f[1:-1, 1:-1], 1, constant_values=255)
        right, above = np.array([[0, 1, 1]]), np.array([[1], [1], [0]])
        filled = np.minimum(closed(framed, 100, right), closed(framed, 100, above))
        zones = [between(filled - f, 105), between(filled - f, 60, 105), between(filled, 100, 150)]
        taken = np.max(zones, axis=0)
        zones.append(255 - rebuilt(erode(taken, 2), taken))
        return [np.max(np.minimum(zones, np.reshape([40, 100, 170, 250], (4, 1, 1))), axis=0)]
    if name == "deblocking":
        edges = dilate(f, 1) - erode(f, 1)
        strength = (edges - edges.min()) * (32767 // np.ptp(edges)) // 128
        blurred, counts = [f], ndimage.convolve(np.ones_like(f), SQUARE, mode="constant")
        for _ in range(7):
            blurred.append(ndimage.convolve(blurred[-1], SQUARE, mode="constant") // counts)
        return [np.choose(8 - np.frexp(strength.clip(1))[1], blurred)]
    if name == "licensePlate":
        strokes = between(opened(f, 15, ROW), 1, 50) & between(closed(f, 8, ROW), 150)
        return [f & dilate(opened(opened(strokes, 4, COLUMN), 4, ROW), 3)]
    if name == "retina":
        lines = np.max([opened(f, 5, line) for line in (ROW, COLUMN, RISING)], axis=0)
        return [between(limited(2 * (f - rebuilt(lines, f))), 90)]
    upper, lower = dilate(f, 3), erode(f, 3)
    return [np.where(upper - f < f - lower, upper, lower)]
