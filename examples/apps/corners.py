"""The corners of turned tiles, whose true positions are known. Only they leave the chip."""

import cv2
import numpy as np
from trial import Trial, rms, show, square_chip

from vsoc import apps

PITCH, FINE = 128, 4  # pixels from tile to tile; the tiles are drawn this much finer


def run(noise=None, size=1024):
    random = np.random.default_rng(1)
    fine, truth = np.full((FINE * size, FINE * size), 60, np.uint8), []
    for centre in (np.argwhere(np.ones((size // PITCH,) * 2)) + 0.5) * PITCH:
        tile = cv2.boxPoints((centre, random.uniform(40, 80, 2), random.uniform(0, 90)))
        cv2.fillConvexPoly(fine, np.int32(FINE * (tile + 0.5)), int(random.integers(150, 250)))
        truth += list(tile)
    scene = cv2.resize(fine, (size, size), interpolation=cv2.INTER_AREA)

    app = apps.Corners(square_chip(scene, size, noise), threshold=30)
    result = app.acquire()

    distances = np.linalg.norm(result.data[:, None, :2] - np.array(truth), axis=2)
    errors = {
        "corners missed": np.sum(distances.min(axis=0) > 3),
        "false corners": np.sum(distances.min(axis=1) > 3),
        "position, rms pixels": rms(distances.min(axis=0)),
    }
    return Trial(scene, app.draw(result.data, backdrop=scene), errors, {"corners": result.stats})


if __name__ == "__main__":
    show(run)
