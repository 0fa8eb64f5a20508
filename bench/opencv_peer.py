"""The workloads in OpenCV: every way that we know, with all arrays made beforehand.

Its recursive filters are in opencv-contrib, and `pyrUp` has another kernel than `blend`.
"""

import cv2
import numpy as np

EDGE = {"borderType": cv2.BORDER_REPLICATE}
LUMINANCE = np.float32([[0.299, 0.587, 0.114]])
ROUNDS = ("grayscale", "blur")
"""OpenCV rounds these means where the others truncate, so that they may be one higher."""


def _like(image, dtype, count):
    return [np.zeros(image.shape[:2], dtype) for _ in range(count)]


def grayscale(photo, out):
    third, (grey,) = np.full((3, 3), 1 / 3, np.float32), _like(photo, np.uint8, 1)
    return [
        lambda: cv2.transform(photo, third, out),
        lambda: cv2.cvtColor(cv2.transform(photo, third[:1], grey), cv2.COLOR_GRAY2RGB, out),
    ]


def blur(photo, out):
    ninth = np.full((3, 3), 1 / 9, np.float32)
    return [
        lambda: cv2.blur(photo, (3, 3), out, **EDGE),
        lambda: cv2.filter2D(photo, -1, ninth, out, **EDGE),
    ]


def total(photo, _):
    return [lambda: sum(cv2.sumElems(photo)), lambda: cv2.norm(photo, cv2.NORM_L1)]


def sobel(grey, out):
    (gx, gy), (other,) = _like(grey, np.int16, 2), _like(grey, np.uint8, 1)

    def run():
        cv2.spatialGradient(grey, gx, gy, 3, cv2.BORDER_REPLICATE)
        return cv2.add(cv2.convertScaleAbs(gx, out), cv2.convertScaleAbs(gy, other), out)

    return [run]


def gaussian(photo, out):
    return [lambda: cv2.GaussianBlur(photo, (5, 5), 0, out, **EDGE)]


def median(grey, out):
    return [lambda: cv2.medianBlur(grey, 3, out)]


def histogram(grey, _):
    return [lambda: cv2.calcHist([grey], [0], None, [256], [0, 256]).ravel()]


def equalise(grey, out):
    """`equalizeHist` does the same work with another table, which starts at the darkest level. It
    is checked against that one."""
    (bins,) = histogram(grey, None)

    def by_parts():
        below = bins().astype(np.int64).cumsum()
        return cv2.LUT(grey, (below * 255 // grey.size).astype(np.uint8), out)

    def whole():
        return cv2.equalizeHist(grey, out)

    above = (np.bincount(grey.ravel()).cumsum() - np.sum(grey == grey.min())).clip(0)
    whole.wanted = np.rint(above * 255 / above[-1]).astype(np.uint8)[grey]
    return [by_parts, whole]


def unsharp(photo, out):
    taps = np.float32([0.03665, 0.1113, 0.2167, 0.2707, 0.2167, 0.1113, 0.03665])
    (luma, soft), (detail,) = _like(photo, np.float32, 2), _like(photo, np.int16, 1)
    real, details = np.zeros(photo.shape, np.float32), np.zeros(photo.shape, np.int16)

    def run():
        np.copyto(real, photo)
        cv2.sepFilter2D(cv2.transform(real, LUMINANCE, luma), -1, taps, taps, soft, **EDGE)
        cv2.addWeighted(luma, 1.5, soft, -1.5, 0, detail, cv2.CV_16S)
        return cv2.add(photo, cv2.merge([detail] * 3, details), out, dtype=cv2.CV_8U)

    return [run]


def harris(photo, out):
    real, (luma,) = np.zeros(photo.shape, np.float32), _like(photo, np.float32, 1)

    def run():
        np.copyto(real, photo)
        return cv2.cornerHarris(cv2.transform(real, LUMINANCE / 255, luma), 3, 3, 0.04, out, **EDGE)

    return [run]


def chain(grey, out):
    cross, (other,) = np.float32([[0, -1, 0], [-1, 5, -1], [0, -1, 0]]), _like(grey, np.uint16, 1)

    def run():
        cv2.erode(cv2.GaussianBlur(grey, (3, 3), 0, other, **EDGE), None, out)
        cv2.erode(cv2.dilate(out, None, other, iterations=2), None, out)
        cv2.GaussianBlur(cv2.filter2D(out, -1, cross, other, **EDGE), (3, 3), 0, out, **EDGE)
        return cv2.filter2D(out, -1, cross, other, **EDGE)

    return [run]


WAYS = {
    "sum": total,
    **{
        each.__name__: each
        for each in (
            grayscale,
            blur,
            sobel,
            gaussian,
            median,
            histogram,
            equalise,
            unsharp,
            harris,
            chain,
        )
    },
}
