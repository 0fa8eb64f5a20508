"""A ball flies across a photograph, at 25 frames a second. The pixels do the subtraction."""

import numpy as np
from trial import Trial, as_bytes, photo, show, square_chip

from vsoc import Scene, apps


def run(noise=None, size=1024):
    background = 0.7 * photo("rocket", size)
    y, x = np.ogrid[0 : 1 : size * 1j, 0 : 1 : size * 1j]

    def is_ball(seconds):
        return np.hypot(x - 0.1 - 2.5 * seconds, y - 0.5 + 2 * seconds) < 0.09

    def scene(seconds):
        return np.where(is_ball(seconds), 0.95, background)

    app = apps.Motion(square_chip(Scene(scene, rate=25), size, noise))
    app.skeleton.set("frame_rate", 25)
    *_, result = app.frames(3)
    app.skeleton.set("frame_rate", None)
    fastest = app.acquire().stats

    truth, found = (
        is_ball(0.06) ^ is_ball(0.1),
        result.data > 0,
    )  # a picture is of its step's middle
    errors = {
        "changed pixels missed, %": 100 * np.mean(~found[truth]),
        "still pixels marked, %": 100 * np.mean(found[~truth]),
    }
    return Trial(as_bytes(scene(0.1)), result.data, errors, {"motion": fastest})


if __name__ == "__main__":
    show(run)
