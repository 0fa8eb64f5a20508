import numpy as np
import pytest
from PIL import Image

from vsoc import Error, VSoC
from vsoc.sim.scene import TEST_CHART, light_of

RNG = np.random.default_rng(0)
GREY = RNG.integers(0, 256, (6, 8), np.uint8)


@pytest.mark.parametrize(
    "scene",
    [
        GREY,
        GREY.astype(np.int64),
        GREY.tolist(),
        GREY / 255,
        (GREY / 255).astype(np.float32),
        (GREY.astype(np.uint16) << 8).astype(">u2"),
        np.asfortranarray(GREY),
        GREY[::-1].copy()[::-1],
        GREY[:, :, None],
        np.dstack([GREY] * 3),
        np.dstack([GREY, GREY, GREY, 0 * GREY]),
        Image.fromarray(GREY).convert("P"),
    ],
)
def test_forms_of_one_picture(scene):
    assert np.array_equal(light_of(scene, 6, 8), GREY.astype(int) * 256)


def test_colour_becomes_luminance():
    colour = RNG.integers(0, 256, (50, 50, 3), np.uint8)
    assert np.array_equal(light_of(colour, 50, 50) / 256, Image.fromarray(colour).convert("L"))


def test_a_stated_maximum_is_white(tmp_path):
    (tmp_path / "a.pgm").write_text("P2 3 1 4095 0 819 4095")
    assert light_of(tmp_path / "a.pgm", 1, 3).tolist() == [[0, 51 * 256, 255 * 256]]


@pytest.mark.parametrize("shape", [(1, 1), (7, 300), (301, 17), (2000, 1999)])
def test_fitting_keeps_a_flat_scene_flat(shape):
    assert (light_of(np.full(shape, 77, np.uint8), 64, 48) == 77 * 256).all()


def test_fitting_keeps_the_middle_undistorted():
    wide = np.hstack([np.zeros_like(GREY), GREY, np.zeros_like(GREY)])
    assert np.array_equal(light_of(wide, 6, 8), GREY.astype(int) * 256)
    y, x = np.ogrid[-99.5:100, -199.5:200]
    disc = light_of(np.hypot(x, y) < 50, 100, 100) > 128 * 256
    assert disc.any(axis=0).sum() == disc.any(axis=1).sum() == 50


def test_the_chart_has_every_level():
    assert len(np.unique(light_of(TEST_CHART, 1024, 1024))) == 256


@pytest.mark.parametrize(
    ("scene", "message"),
    [
        (np.zeros(5, np.uint8), r"shape \(5,\)"),
        (np.zeros((3, 9, 9), np.uint8), r"shape \(3, 9, 9\)"),
        (np.zeros((0, 4), np.uint8), "is empty"),
        (np.full((2, 2), 200.0), "must lie from 0 to 1"),
        (np.full((2, 2), np.nan), "has NaN"),
        (np.full((2, 2), -1), "must lie from 0 to 255"),
        (np.zeros((2, 2), complex), "complex128"),
        ([[1], [1, 2]], "rows of unequal length"),
        (object(), "not object"),
        ("no such file.png", "cannot read 'no such file.png': No such file"),
        (__file__, "not in a known image format"),
    ],
)
def test_bad_scenes(scene, message):
    with pytest.raises(Error, match=message):
        VSoC(scene)


def test_a_second_channel_is_ignored_only_if_it_is_alpha(tmp_path):
    pixels = np.dstack([GREY, GREY[::-1]])
    Image.fromarray(pixels).save(tmp_path / "a.png")
    for scene in (tmp_path / "a.png", Image.fromarray(pixels), np.dstack([GREY, GREY | 255])):
        assert np.array_equal(light_of(scene, 6, 8), GREY.astype(int) * 256)
    with pytest.raises(Error, match="has two channels"):
        light_of(pixels, 6, 8)
