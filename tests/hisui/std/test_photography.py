"""The photography examples, against plain NumPy and SciPy in doubles."""

import itertools

import numpy as np
import pytest
from helpers import ROOT
from oracles.std_images import assert_near, noise, run, stored
from scipy import ndimage

import hisui


@pytest.fixture(params=["interpreted", pytest.param("compiled", marks=pytest.mark.slow)])
def example(request):
    def call(name, *arguments):
        main = hisui.load(ROOT / "examples" / "hisui" / "photography" / f"{name}.hsi").main
        return main(*arguments) if request.param == "compiled" else run(main, *arguments)

    return call


def test_bilateral_grid(example):
    grey, cell, sigma = noise("float32", shape=(9, 14)), 4, 0.25
    y, x = np.indices(grey.shape)
    cells = (grey / sigma + 0.5).astype(int), (y + cell // 2) // cell, (x + cell // 2) // cell
    sliced = []
    for values in grey, 1:
        np.add.at(grid := np.zeros((7, 5, 6)), cells, values)
        for axis in range(3):
            grid = ndimage.convolve1d(grid, [1, 4, 6, 4, 1], axis, mode="constant")
        sliced.append(ndimage.map_coordinates(grid, [grey / sigma, y / cell, x / cell], order=1))
    assert_near(example("bilateral_grid", grey, sigma, cell), np.float32(sliced[0] / sliced[1]))


def test_conv_layer(example):
    image, bias = noise("float32", 6, (4, 5)), noise("float32", shape=7) - 0.5
    weights = noise("float32", shape=(6, 3, 3, 7)) - 0.5
    windows = np.lib.stride_tricks.sliding_window_view(image, (3, 3), (0, 1))
    expected = np.maximum(np.tensordot(windows, weights, 3) + bias, 0)
    assert 0 < np.count_nonzero(expected) < expected.size
    assert_near(example("conv_layer", image, weights, bias), expected)


def down(image):
    for axis in 0, 1:
        blurred = ndimage.correlate1d(image, np.array([1, 3, 3, 1]) / 8, axis, mode="nearest")
        image = blurred.take(range(1, image.shape[axis], 2), axis)
    return image


def up(image, like):
    return ndimage.map_coordinates(
        image, np.indices(like.shape) / 2 - 0.25, order=1, mode="nearest"
    )


def test_local_laplacian(example):
    photo, count, alpha, beta, depth = noise("uint16", 3, (9, 12)), 5, 0.2, 0.8, 3

    def pyramid(image):
        return list(itertools.accumulate(range(depth - 1), lambda a, _: down(a), initial=image))

    grey = photo @ [0.299, 0.587, 0.114] / 65535
    guides = pyramid(grey)
    levels = [0 * each for each in guides]
    for k in range(count):
        d, centre = np.floor(grey * (count - 1) * 256) / 256 - k, k / (count - 1)
        remapped = pyramid(beta * (grey - centre) + centre + alpha * d * np.exp(-d * d / 2))
        details = [a - up(b, a) for a, b in itertools.pairwise(remapped)] + remapped[-1:]
        for level, guide, detail in zip(levels, guides, details, strict=True):
            level += np.maximum(1 - abs(guide * (count - 1) - k), 0) * detail
    luma = levels.pop()
    for level in reversed(levels):
        luma = level + up(luma, level)
    expected = stored(photo * ((luma + 0.01) / (grey + 0.01))[..., None], "uint16")
    assert_near(example("local_laplacian", photo, count, alpha, beta, depth), expected, 1)


def test_max_filter(example):
    photo, (dy, dx) = noise("float32", 3, (14, 11)), np.ogrid[-5:6, -4:5]
    disc = dx**2 + np.maximum(abs(dy) - 1, 0) ** 2 < 4.25**2  # a row taller at each end
    expected = ndimage.maximum_filter(photo, footprint=disc, mode="nearest", axes=(0, 1))
    assert_near(example("max_filter", photo, 4), expected, real=0)


def test_nl_means(example):
    photo, sums, totals = noise("float32", 3, (5, 6)), 0, 0
    for dy, dx in itertools.product((-1, 0, 1), repeat=2):
        moved = ndimage.shift(photo, (dy, dx, 0), order=0, mode="nearest")
        distances = ndimage.uniform_filter(((photo - moved) ** 2).sum(2), 3, mode="nearest")
        weights = np.exp(-distances / 0.5**2)[..., None]
        sums, totals = sums + weights * moved, totals + weights
    assert_near(example("nl_means", photo, 3, 3, 0.5), sums / totals)


@pytest.mark.parametrize(("scale", "support"), [(0.4, 4), (1.5, 6)])
def test_resize(example, scale, support):
    def matrix(size):
        centres = (np.arange(int(size * scale))[:, None] + 0.5) / scale - 0.5
        t = abs(np.arange(size) - centres) * min(scale, 1)
        cubic = np.where(t < 1, np.polyval([1.5, -2.5, 0, 1], t), np.polyval([-0.5, 2.5, -4, 2], t))
        weights = (cubic if support == 4 else np.sinc(t) * np.sinc(t / 3)) * (t < support / 2)
        return weights / weights.sum(1, keepdims=True)

    photo = noise("uint8", 3, (8, 12))
    expected = stored(np.einsum("ij,kl,jlc->ikc", matrix(8), matrix(12), photo), "uint8")
    assert_near(example("resize", photo, scale, support), expected, 1)
