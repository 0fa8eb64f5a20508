"""OpenCV's morphology at its best, which is also the unit of our figures."""

import timeit

import cv2
import numpy as np


def opencv(function, picture, side, threads):
    """A call with a square of this side. Where its arrays lie changes its time up to fourfold, so
    it gets the best of several places."""
    kernel, size = np.ones((side, side), np.uint8), picture.size

    def placed(gap):
        arena = np.ones(2 * size + gap + (4 << 20), np.uint8)
        arena = arena[-arena.ctypes.data % (2 << 20) :]
        source, out = (arena[at : at + size].reshape(picture.shape) for at in (0, size + gap))
        source[...] = picture

        def run():
            if cv2.getNumThreads() != threads:
                cv2.setNumThreads(threads)
            return function(source, kernel, out)

        return run

    runs = map(placed, (2048, 4096, 8192 + 1024, 65536, 1 << 20))
    return min(runs, key=lambda run: min(timeit.repeat(run, number=1, repeat=10)))


def yardstick(picture):
    """One single-threaded 3x3 dilation of an 8-bit image."""
    run = opencv(cv2.dilate, picture, 3, 1)
    assert (run() >= picture).all() and (run() > picture).any()
    return run
