"""Sobel edges with the rows summed before the ADC and after it, against those of the true light."""

import cv2
from trial import Trial, as_bytes, photo, rms, show, square_chip

from vsoc import apps


def run(noise=None, size=1024):
    scene = photo("camera", size)
    gx, gy = (
        cv2.Sobel(255 * scene, -1, *order, borderType=cv2.BORDER_REPLICATE)
        for order in [(1, 0), (0, 1)]
    )
    truth = ((abs(gx) + abs(gy)) / 4).clip(0, 255) // 1

    results = {
        way: apps.Sobel(square_chip(scene, size, noise), analog=way == "analog").acquire()
        for way in ("analog", "digital")
    }
    errors = {f"{way}, rms grey levels": rms(each.data - truth) for way, each in results.items()}
    stats = {way: each.stats for way, each in results.items()}
    return Trial(as_bytes(scene), as_bytes(results["analog"].data / 64), errors, stats)


if __name__ == "__main__":
    show(run)
