"""Hisui's workloads: the programs, their inputs, and their results by NumPy and OpenCV."""

import statistics
import time
from pathlib import Path

import cv2
import numpy as np
from skimage import data

import hisui

EXAMPLES = Path(__file__).parents[1] / "examples" / "hisui"
SIZES = [(4096, 2400), (1024, 600), (2048, 1200), (8192, 4800)]
SOURCES = {
    "grayscale": ("paper.hsi", "Grayscale"),
    "blur": ("paper.hsi", "Blur"),
    "sum": ("paper.hsi", "sum"),
    "sobel": ("sobel.hsi", "Sobel"),
    "histogram": ("equalise.hsi", "Histogram"),
}
EDGE = {"borderType": cv2.BORDER_REPLICATE}


def function(name, **options):
    file, entry = SOURCES[name]
    return getattr(hisui.load(EXAMPLES / file, **options), entry)


def image_for(name, width, height):
    """scikit-image's `astronaut`, tiled; its green channel for the grey workloads."""
    tiled = np.tile(data.astronaut(), (-(-height // 512), -(-width // 512), 1))[:height, :width]
    return np.ascontiguousarray(tiled[:, :, 1] if name in ("sobel", "histogram") else tiled)


def expected(name, image):
    if name == "grayscale":
        return np.dstack([(image.sum(axis=2, dtype=np.uint16) // 3).astype(np.uint8)] * 3)
    if name == "blur":
        return (cv2.boxFilter(image, cv2.CV_16U, (3, 3), normalize=False, **EDGE) // 9).astype(
            np.uint8
        )
    if name == "sobel":
        gradients = (
            abs(cv2.Sobel(image, cv2.CV_16S, *order, **EDGE)) for order in ((1, 0), (0, 1))
        )
        return sum(gradients).clip(0, 255).astype(np.uint8)
    return image.sum(dtype=np.int64) if name == "sum" else np.bincount(image.ravel(), minlength=256)


def runner(function, image, wanted):
    """A call that writes into an array made beforehand, once its result has been checked."""
    options = {"out": np.zeros_like(wanted)} if np.ndim(wanted) > 1 else {}
    assert np.array_equal(function(image, **options), wanted)
    return lambda: function(image, **options)


def medians(runners, rounds=5, seconds=0.06):
    """Milliseconds for each. They take turns, so that all see the same load on the machine."""
    times = {name: [] for name in runners}
    for _ in range(rounds):
        for name, run in runners.items():
            time.sleep(0.005)  # the last one's threads stop spinning
            run()
            run()
            until, count = time.perf_counter() + seconds, 0
            while (start := time.perf_counter()) < until or count < 3:
                run()
                times[name].append(time.perf_counter() - start)
                count += 1
    return {name: 1e3 * statistics.median(each) for name, each in times.items()}
