"""What the examples in this folder share. Each is run as: python EXAMPLE.py [OUT.png]"""

import sys
from typing import NamedTuple

import cv2
import numpy as np
from skimage import data

from vsoc import ChipConfig, Noise, VSoC


class Trial(NamedTuple):
    scene: np.ndarray  # a picture of it
    picture: np.ndarray  # of the result
    errors: dict  # against the ground truth
    stats: dict  # of a frame, for each way of doing it


def square_chip(scene, size, noise):
    return VSoC(scene, config=ChipConfig(rows=size, columns=size), noise=noise)


def photo(name, size):
    """The middle of one of scikit-image's photographs, in grey, from 0 to 1."""
    pixels = getattr(data, name)().astype(np.float32) / 255
    grey = pixels if pixels.ndim == 2 else cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
    side = min(grey.shape)
    middle = grey[(len(grey) - side) // 2 :, (grey.shape[1] - side) // 2 :][:side, :side]
    return cv2.resize(middle, (size, size), interpolation=cv2.INTER_CUBIC).clip(0, 1)


def as_bytes(scene):
    return np.rint(255 * np.clip(scene, 0, 1)).astype(np.uint8)


def rms(errors):
    return float(np.sqrt(np.mean(np.square(errors, dtype=float))))


def show(run):
    for noise in None, Noise(seed=1):
        trial = run(noise)
        errors = "; ".join(f"{name}: {value:.3g}" for name, value in trial.errors.items())
        print("With noise:" if noise else "Without noise:", errors)
    for way, stats in trial.stats.items():
        print(f"{way}: {stats}")
    for output in sys.argv[1:2]:
        picture = trial.picture
        if not cv2.imwrite(output, picture[..., ::-1] if picture.ndim == 3 else picture):
            sys.exit(f"cannot write {output}")
