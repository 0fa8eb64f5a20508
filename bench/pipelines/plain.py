"""The pipelines in NumPy, with each operation in Hisui's order, so that reals agree to the bit."""

from functools import reduce

import numpy as np

REAL = np.float32
WINDOW = [(dx, dy) for dy in (-1, 0, 1) for dx in (-1, 0, 1)]
BINOMIAL = {-2: 1, -1: 4, 0: 6, 1: 4, 2: 1}


def expected(name, *inputs):
    return _FORMULAS[name](*inputs)


def _neighbours(image, reach, dtype=None):
    """A function from an offset to the image moved by it, with its edge repeated."""
    height, width = image.shape[:2]
    padding = [(reach, reach), (reach, reach), (0, 0)][: image.ndim]
    padded = np.pad(image, padding, "edge").astype(dtype or image.dtype, copy=False)
    return lambda dx, dy: padded[reach + dy :][:height, reach + dx :][:, :width]


def _stored(values, dtype):
    limits = np.iinfo(dtype)
    whole = np.rint(values) if values.dtype.kind == "f" else values
    return whole.clip(limits.min, limits.max).astype(dtype)


def _grayscale(photo):
    return np.dstack([(photo.sum(axis=2, dtype=np.uint16) // 3).astype(np.uint8)] * 3)


def _blur(photo):
    at = _neighbours(photo, 1, np.uint16)
    return (sum(at(*offset) for offset in WINDOW) // 9).astype(np.uint8)


def _gradient(at):
    return (
        at(1, -1) - at(-1, -1) + 2 * (at(1, 0) - at(-1, 0)) + at(1, 1) - at(-1, 1),
        at(-1, 1) - at(-1, -1) + 2 * (at(0, 1) - at(0, -1)) + at(1, 1) - at(1, -1),
    )


def _sobel(grey):
    gx, gy = _gradient(_neighbours(grey, 1, np.int16))
    return _stored(abs(gx) + abs(gy), np.uint8)


def _binomial(image):
    at = _neighbours(image, 2, np.int32)
    at = _neighbours(sum(weight * at(d, 0) for d, weight in BINOMIAL.items()), 2)
    return (sum(weight * at(0, d) for d, weight in BINOMIAL.items()) + 128) >> 8


def _median(grey):
    at = _neighbours(grey, 1)
    return np.sort(np.dstack([at(*offset) for offset in WINDOW]), kind="stable")[:, :, 4].copy()


def _histogram(grey):
    return np.bincount(grey.ravel(), minlength=256)


def _equalise(grey):
    below = _histogram(grey).cumsum()
    return (below * 255 // grey.size).astype(np.uint8)[grey]


def _luminance(photo):
    red, green, blue = np.moveaxis(photo, 2, 0).astype(REAL)
    return 0.299 * red + 0.587 * green + 0.114 * blue


def _unsharp(photo):
    soft = luma = _luminance(photo)
    for dx, dy in ((0, 1), (1, 0)):
        at = _neighbours(soft, 3)
        soft = 0.2707 * soft
        for d, weight in enumerate((0.2167, 0.1113, 0.03665), 1):
            soft += weight * (at(-d * dx, -d * dy) + at(d * dx, d * dy))
    return _stored(photo + 1.5 * (luma - soft)[:, :, None], np.uint8)


def _harris(photo):
    luma = _luminance(photo) * (1 / REAL(255))
    gx, gy = (each * (1 / REAL(12)) for each in _gradient(_neighbours(luma, 1)))
    products = (_neighbours(each, 1) for each in (gx * gx, gy * gy, gx * gy))
    xx, yy, xy = (sum(at(*offset) for offset in WINDOW) for at in products)
    return xx * yy - xy * xy - 0.04 * (xx + yy) * (xx + yy)


def _chain(grey):
    def smooth(at):
        return (sum((2 - abs(dx)) * (2 - abs(dy)) * at(dx, dy) for dx, dy in WINDOW) + 8) >> 4

    def sharpen(at):
        return 5 * at(0, 0) - at(0, -1) - at(-1, 0) - at(1, 0) - at(0, 1)

    def erode(at):
        return reduce(np.minimum, (at(*offset) for offset in WINDOW))

    def dilate(at):
        return reduce(np.maximum, (at(*offset) for offset in WINDOW))

    for stencil in (smooth, erode, dilate, dilate, erode, sharpen, smooth, sharpen):
        grey = _stored(stencil(_neighbours(grey, 1, np.int32)), np.uint16)
    return grey


def _recursive(photo):
    real = photo.astype(REAL)
    columns = real.swapaxes(0, 1)
    for lines in (real, real[::-1], columns, columns[::-1]):
        for index, line in enumerate(lines):
            line[...] = 0.875 * lines[max(index - 1, 0)] + 0.125 * line
    return _stored(real, np.uint8)


def _up(coarse, like):
    for axis in (0, 1):
        at = np.arange(like.shape[axis])
        coarse = coarse.take(at // 2, axis) + coarse.take((at + 1) // 2, axis, mode="clip")
    return (coarse + 2) >> 2


def _blend(a, b, mask):
    def blended(a, b, weights, levels):
        if levels == 1:
            return b + (((a - b) * weights + 128) >> 8)
        coarse = [_binomial(each)[::2, ::2] for each in (a, b, weights)]
        detail = blended(a - _up(coarse[0], a), b - _up(coarse[1], b), weights, 1)
        return _up(blended(*coarse, levels - 1), a) + detail

    a, b, mask = (each.astype(np.int32) for each in (a, b, mask[:, :, None]))
    return _stored(blended(a, b, mask + (mask >> 7), 4), np.uint8)


_FORMULAS = {
    "grayscale": _grayscale,
    "blur": _blur,
    "sum": lambda photo: photo.sum(dtype=np.int64),
    "sobel": _sobel,
    "gaussian": lambda photo: _binomial(photo).astype(np.uint8),
    "median": _median,
    "histogram": _histogram,
    "equalise": _equalise,
    "unsharp": _unsharp,
    "harris": _harris,
    "chain": _chain,
    "recursive": _recursive,
    "blend": _blend,
}
