"""The laws of morphology, and agreement with SciPy and scikit-image."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from oracles.applications import NAMES, camera, expected, smil_function
from scipy import ndimage
from skimage import measure, morphology, segmentation

from smil2freia import smil

seeded = settings(max_examples=150, derandomize=True, deadline=None, database=None)


@st.composite
def elements(draw, odd=(False, True)):
    """Even, asymmetric and hexagonal ones, with and without their centre."""
    element = smil.StrElt(draw(st.sampled_from(odd)), ())
    near = st.integers(-2, 2)
    boxes = st.tuples(st.integers(1, 4), st.integers(1, 4)).map(
        lambda size: [(x - 1, y - 1) for x, y in np.ndindex(size)]
    )
    for point in draw(boxes | st.lists(st.tuples(near, near), min_size=1, max_size=7)):
        element.addPoint(*point)
    stock = [smil.HexSE(), smil.HexSE0()] if element.odd else [smil.CrossSE(), smil.SquSE0()]
    return draw(st.sampled_from([element, element, *stock]))(draw(st.integers(1, 6)))


@st.composite
def image_pairs(draw):
    shape = (2, draw(st.integers(1, 20)), draw(st.integers(1, 80)))
    dtype = draw(st.sampled_from([np.uint8, np.uint16]))
    random = np.random.default_rng(draw(st.integers(0, 999)))
    return [smil.Image(each) for each in random.integers(0, np.iinfo(dtype).max, shape, dtype)]


def apply(function, *arguments, options=()):
    out = smil.Image(arguments[0])
    assert function(*arguments, out, *options) >= 0
    return out


@seeded
@given(image_pairs(), elements())
def test_adjunction(images, se):
    a, b = images
    dilated, eroded = apply(smil.dilate, a, options=[se]), apply(smil.erode, b, options=[se])
    assert bool(dilated <= b) == bool(a <= eroded)
    # Random images seldom satisfy either side, so also make each side hold.
    assert a <= apply(smil.erode, b | dilated, options=[se])
    assert apply(smil.dilate, a & eroded, options=[se]) <= b


@seeded
@given(image_pairs(), elements())
def test_idempotence(images, se):
    a, marker = images
    opened, closed = (apply(each, a, options=[se]) for each in (smil.open, smil.close))
    assert opened <= a <= closed
    assert opened == apply(smil.open, opened, options=[se])
    assert closed == apply(smil.close, closed, options=[se])
    built = apply(smil.build, marker, a, options=[se])
    assert built == apply(smil.build, built, a, options=[se])


@seeded
@given(image_pairs(), elements())
def test_duality(images, se):
    a, marker = images
    for one, other in [(smil.erode, smil.dilate), (smil.open, smil.close)]:
        assert apply(one, a, options=[se]) == ~apply(other, ~a, options=[se.transpose()])
    assert apply(smil.build, marker, a, options=[se]) == ~apply(
        smil.dualBuild, ~marker, ~a, options=[se]
    )


@seeded
@given(image_pairs(), elements(odd=[False]))
def test_erosion_and_dilation_agree_with_scipy(images, se):
    footprint = np.zeros((5, 5), bool)
    for x, y in se.points:
        footprint[y + 2, x + 2] = True
    a = images[0]
    eroded = dilated = np.asarray(a)
    for _ in range(se.size):
        eroded = ndimage.grey_erosion(
            eroded, footprint=footprint, mode="constant", cval=a.getDataTypeMax()
        )
        dilated = ndimage.grey_dilation(dilated, footprint=footprint, mode="constant")
    assert np.array_equal(apply(smil.erode, a, options=[se]), eroded)
    assert np.array_equal(apply(smil.dilate, a, options=[se]), dilated)


@pytest.mark.parametrize(
    ("se", "connectivity", "metric"),
    [(smil.SquSE(), 2, "chessboard"), (smil.CrossSE(), 1, "taxicab")],
)
def test_global_operators_agree_on_a_photograph(se, connectivity, metric):
    picture = camera(512)[100:400, 37:500].copy()
    image, footprint = smil.Image(picture), ndimage.generate_binary_structure(2, connectivity)
    smil.setDefaultSE(se)

    marker = apply(smil.erode, image, options=[5])
    rebuilt = morphology.reconstruction(np.asarray(marker), picture, footprint=footprint)
    assert np.array_equal(apply(smil.build, marker, image), rebuilt)
    assert np.array_equal(
        apply(smil.maxima, image) > 0, 255 * morphology.local_maxima(picture, footprint)
    )
    assert np.array_equal(
        apply(smil.areaOpen, image, 60), morphology.area_opening(picture, 60, connectivity)
    )
    assert np.array_equal(
        apply(smil.areaClose, image, 9), morphology.area_closing(picture, 9, connectivity)
    )
    assert np.array_equal(
        apply(smil.distance, image > 20),
        ndimage.distance_transform_cdt(picture > 20, metric).clip(0, 255),
    )
    assert np.array_equal(
        apply(smil.fillHoles, image > 90), 255 * ndimage.binary_fill_holes(picture > 90, footprint)
    )

    labels = smil.Image("UINT16")
    wanted, count = measure.label(picture // 32, connectivity=connectivity, return_num=True)
    assert smil.label(image / 32, labels) == count and np.array_equal(labels, wanted)


@pytest.mark.parametrize("radius", [1, 2, 5, 7])
def test_medians_agree_away_from_the_edge(radius):
    picture, inner = camera(512)[200:300, 200:390].copy(), np.s_[radius:-radius, radius:-radius]
    ours = np.asarray(apply(smil.median, smil.Image(picture), options=[smil.SquSE(radius)]))
    assert np.array_equal(ours[inner], ndimage.median_filter(picture, 2 * radius + 1)[inner])


def test_basins_agree_where_no_two_pixels_tie():
    relief = np.random.default_rng(0).permutation(60 * 90).reshape(60, 90).astype(np.uint16)
    markers = apply(smil.minimaLabeled, smil.Image(relief))
    wanted = segmentation.watershed(relief, np.asarray(markers).astype(int), connectivity=2)
    assert np.array_equal(apply(smil.basins, smil.Image(relief), markers), wanted)


@pytest.mark.parametrize("name", NAMES)
def test_applications(name):
    picture = camera(512)
    image, wanted = smil.Image(picture), expected(name, picture)
    outputs = smil.Images(len(wanted), image)
    smil_function(name)(image, *outputs)
    assert np.array_equal(outputs, wanted) and np.ptp(wanted) > 0
    assert np.array_equal(image, picture)


def test_a_convolution_is_clamped():
    step, out = smil.Image(np.uint8([[0, 0, 0, 200, 200, 200, 0, 0]])), smil.Image()
    smil.horizConvolve(step, [-1, 3, -1], out)
    assert np.asarray(out).tolist() == [[0, 0, 0, 255, 200, 255, 0, 0]]
