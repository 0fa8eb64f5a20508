"""A laser line across a part with a step, a dome and a shadow, found to a fraction of a pixel."""

import numpy as np
from trial import Trial, as_bytes, photo, rms, show, square_chip

from vsoc import apps


def run(noise=None, size=1024):
    x, y = np.linspace(0, 1, size), np.arange(size)[:, None]
    step = 0.2 * ((x > 0.15) & (x < 0.4))
    dome = np.sqrt(np.maximum(0.04 - (x - 0.7) ** 2, 0))
    truth = size * (0.65 - 0.05 * x - step - dome)
    is_lit = (x < 0.4) | (x > 0.44)
    brightness = is_lit * (0.7 + 0.25 * np.sin(9 * x))
    line = brightness * np.exp(-((y - truth) ** 2) / (2 * 2.0**2))
    scene = (0.06 * photo("brick", size) + line).clip(0, 1)

    app = apps.LaserLine(square_chip(scene, size, noise))
    result = app.acquire()

    errors = {
        "position, rms pixels": rms((result.data - truth)[is_lit]),
        "columns wrongly with or without a line": np.sum(np.isnan(result.data) == is_lit),
    }
    return Trial(as_bytes(scene**0.5), app.draw(result.data), errors, {"profile": result.stats})


if __name__ == "__main__":
    show(run)
