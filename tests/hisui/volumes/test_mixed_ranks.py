"""Stages over volumes that read arrays and images, and the messages that tell the kinds apart."""

import dask.array as da
import numpy as np
import pytest
from oracles.hisui_twin import interpreted
from scipy import ndimage

import hisui
import vsoc

VOLUME = np.random.default_rng(0).random((9, 13, 37), np.float32)
IMAGE, TABLE = VOLUME[0], np.float32([0.25, 0.5])


def test_gaussian_of_a_constant_sigma():
    blur = hisui.compile('import "std"; (volume)v > F > v { v = Gaussian3D(v, 0.5); }').F
    wanted = ndimage.gaussian_filter(VOLUME, 0.5, mode="nearest")
    assert np.allclose(blur(VOLUME), wanted, atol=1e-6)


@pytest.mark.parametrize("term", ["k[1]", "k[p.z % 2]", "a[p.x + 1, p.y]", "a[p.y, p.z]"])
@pytest.mark.parametrize("steps", [("1, 0, 0", "0, 1, 0"), ("0, 0, 1", "1, 0, 0")])
def test_two_stencils_with_a_read_of_another_rank(term, steps):
    function = hisui.compile(f"""(volume)v, (image)a, (array)k > F > v {{
      (pixel)p@v {{ p = {term} + p[{steps[0]}]; }} (pixel)p@v {{ p += p[{steps[1]}]; }} }}""").F
    assert "stencil" in function.explain(VOLUME, IMAGE, TABLE)


def test_centroid_in_chunks():
    found = da.compute(*hisui.std.Centroid(da.from_array(IMAGE, chunks=5)))
    assert found == tuple(hisui.std.Centroid(IMAGE))
    assert np.allclose(found[::-1], ndimage.center_of_mass(IMAGE))


def test_histogram_and_level_of_a_volume():
    voxels = (VOLUME[:3, :4] * 255).astype(np.uint8)
    (counts,) = interpreted(hisui.std.Histogram3D, voxels)
    assert np.array_equal(counts, np.bincount(voxels.ravel(), minlength=256))
    level = interpreted(hisui.std.OtsuLevel, voxels.reshape(12, -1))
    assert interpreted(hisui.std.OtsuLevel3D, voxels) == level


def test_out_may_be_a_tuple_around_a_lone_list():
    swap = hisui.compile("(volume list)l > F > (list)o { o = {l[1], l[0]}; }").F
    places = [np.zeros_like(VOLUME), np.zeros_like(VOLUME)]
    swap([VOLUME, VOLUME + 1], out=(places,))
    assert np.array_equal(places, [VOLUME + 1, VOLUME])


@pytest.mark.parametrize(
    ("source", "argument", "message"),
    [
        ("(volume)v > F > v { }", da.zeros((20, 33)), r"shape \(20, 33\)"),
        ("(image)a > F > a { }", da.zeros((50, 60, 70)), r"shape \(50, 60, 70\)"),
        ("(image)a > F > a { }", np.zeros((2, 3, 20, 20)), r"shape \(2, 3, 20, 20\)"),
        ("(volume)v > F > v { }", np.zeros((2, 3, 20, 20)), r"declare a \(stream\)"),
        ("(list)l > F > l { }", [VOLUME], r"declare a \(volume list\)"),
        ("(volume)v > F > v { v = blank(1, 1, v.depth, v.type); }", VOLUME, "w, h, d, channels"),
        ("(volume)v > F > (pixel)s { (pixel)p@v { s += p; } }", VOLUME, "as in s = 0;"),
        ('import "std"; (volume)v > F > v { v = Gaussian(v, 1); }', VOLUME, "Gaussian3D"),
        ("(volume)v > F > v { (image)s@v { } }", VOLUME, r"an \(image\) block"),
        (
            "(volume)v > F > (image)o { o = blank(9, 9, 1, uint8); (pixel)p@v { o[p.x, 0] = 1; } }",
            VOLUME,
            "go over 'o' and",
        ),
    ],
)
def test_messages(source, argument, message):
    with pytest.raises(vsoc.Error, match=message):
        hisui.compile(source).F(argument)


def test_a_type_error_comes_without_the_compiler_s_frames():
    with pytest.raises(vsoc.Error) as raised:
        hisui.compile("(volume)v > F > v { (image)s@v { } }").F(VOLUME)
    assert len(raised.traceback) == 2
