"""A photograph lit 300 times more on its right than on its left. The chip finds the exposure."""

import numpy as np
from trial import Trial, as_bytes, photo, show, square_chip

from vsoc import Scene, apps


def run(noise=None, size=1024):
    scene = (0.1 + 0.9 * photo("astronaut", size)) * np.geomspace(0.2, 60, size)

    app = apps.Hdr(square_chip(Scene(scene, white=1), size, noise))
    _, result = app.frames(2)  # the second starts from the first one's exposure

    relative = 100 * abs(result.data / (255 * scene) - 1)
    errors = {
        "median error, %": np.median(relative),
        "99th percentile, %": np.percentile(relative, 99),
    }
    return Trial(as_bytes(scene), app.draw(result.data), errors, {"hdr": result.stats})


if __name__ == "__main__":
    show(run)
