"""Labels that do not fit, and results of SMIL 1.1.2 that the recorded vectors do not hold."""

import math

import numpy as np
import pytest

import vsoc
from smil2freia import jit, smil

BOTH_WAYS = pytest.mark.parametrize(
    "wrap",
    [lambda function: function, lambda function: jit(function, "freia")],
    ids=["plain", "jit"],
)


def image(rows, dtype=np.uint8):
    return smil.Image(np.array(rows, dtype))


def rows_of(image):
    return np.asarray(image).tolist()


def dots(count):
    return image([[9, 0] * count])


@pytest.mark.parametrize(("name", "most"), [("UINT8", 255), ("UINT16", 65535)])
@pytest.mark.parametrize(
    "call",
    [
        smil.label,
        smil.maximaLabeled,
        smil.minimaLabeled,
        lambda a, out: smil.hMaximaLabeled(a, 1, out),
        lambda a, out: smil.hMinimaLabeled(a, 1, out),
    ],
)
def test_labels_never_repeat(call, name, most):
    labels = smil.Image(name)
    call(dots(most), labels)
    assert smil.valueList(labels) == tuple(range(1, most + 1))
    before = rows_of(labels)
    with pytest.raises(vsoc.Error, match=f"there are {most + 1} zones"):
        call(dots(most + 1), labels)
    assert rows_of(labels) == before


def test_a_jitted_function_says_why_labels_do_not_fit():
    with pytest.raises(ValueError, match=r"there are 256 zones.*UINT16"):
        jit(lambda a, out: smil.maximaLabeled(a, out), "freia")(dots(256), smil.Image())


def test_an_area_is_never_cut_short():
    areas = smil.Image()
    assert smil.labelWithArea(image([[1] * 255]), areas) == 1 and smil.minVal(areas) == 255
    with pytest.raises(vsoc.Error, match="a zone has 256 pixels"):
        smil.labelWithArea(image([[1] * 256]), areas)


@BOTH_WAYS
def test_the_watershed_takes_any_number_of_minima(wrap):
    # Each row has 65,534 minima, so labels that started again would join the basins of a column.
    relief = np.full((3, 2 * 65534), 9, np.uint8)
    relief[::2, ::2] = 0
    lines = smil.Image()
    wrap(lambda a, out: smil.watershed(a, out, smil.CrossSE()))(smil.Image(relief), lines)
    assert np.asarray(lines)[1, ::2].all() and not np.asarray(lines)[::2, ::2].any()


@BOTH_WAYS
def test_a_watershed_marker_may_be_white(wrap):
    relief, markers, lines = image([[0, 1, 5, 1, 0]]), image([[128, 0, 0, 0, 255]]), smil.Image()
    assert wrap(lambda a, k, out: smil.watershed(a, k, out))(relief, markers, lines) == smil.RES_OK
    assert rows_of(lines) == [[0, 0, 255, 0, 0]]


def test_the_watershed_with_an_asymmetric_element():
    relief = image([[2, 2, 0, 0, 2, 0], [1, 0, 0, 1, 1, 1], [0, 0, 0, 0, 2, 1], [1, 0, 1, 2, 1, 1]])
    markers = image([[0, 0, 2, 2, 0, 0], [2, 1, 0, 0, 1, 0], [0] * 6, [3, 0, 0, 1, 0, 2]])
    lines = smil.Image()
    smil.watershed(relief, markers, lines, smil.StrElt(False, (0, 1, 3)))
    assert np.argwhere(lines).tolist() == [[0, 0], [1, 0], [1, 3], [3, 2], [3, 3], [3, 4]]


def test_the_points_of_lines_are_in_smil_s_order():
    assert smil.CenteredLineSE(4).points == ((0, 0), (1, 0), (-1, 0), (2, 0), (-2, 0))
    assert smil.CenteredLineSE(2, math.pi / 2).points == ((0, -1), (0, 1), (0, 0))
    assert smil.LineSE(2, math.pi).points == ((-2, 0), (-1, 0), (0, 0))
    assert smil.LineSE(1, math.pi / 6).points == ((0, 0), (1, 0))  # the sine is just below 0.5


@BOTH_WAYS
def test_distances_start_with_the_whole_element(wrap):
    a, out = image([[0, 7, 7, 7, 7, 7], [7] * 6]), smil.Image()
    distance = wrap(lambda a, out, se: smil.distance(a, out, se))
    distance(a, out, smil.SquSE(2))
    assert rows_of(out) == [[0, 1, 1, 2, 3, 4], [1, 1, 1, 2, 3, 4]]
    distance(a, out, smil.HorizSE())
    assert rows_of(out) == [[0, 1, 2, 3, 4, 5], [0] * 6]


def test_every_form_of_the_blob_measures():
    grey, labels = image([[0, 9, 200], [0, 30, 100]], np.uint16), image([[0, 1, 1], [0, 1, 1]])
    blobs, with_ground = smil.computeBlobs(labels), smil.computeBlobs(labels, False)
    assert smil.blobsBarycenter(grey, blobs) == {1: (639 / 339, 130 / 339)}
    assert smil.blobsBarycenter(labels) == smil.blobsBarycenter(blobs) == {1: (1.5, 0.5)}
    assert all(map(math.isnan, smil.blobsBarycenter(labels, False)[0]))
    boxes = {0: (0, 0, 0, 1), 1: (1, 0, 2, 1)}
    assert smil.blobsBoundBox(grey, with_ground) == smil.blobsBoundBox(labels, False) == boxes
    assert smil.blobsArea(with_ground) == smil.blobsArea(labels, False) == {0: 2, 1: 4}
    del with_ground[1]
    assert smil.blobsVolume(~grey, with_ground) == {0: 2 * 65535}
