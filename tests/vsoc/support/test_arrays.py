import dask.array as da
import numpy as np
import pytest
from PIL import Image

import hisui
from vsoc import Error
from vsoc.support.arrays import as_array, without_redundant_channels

MASKED = np.ma.masked_equal([[1, 9], [2, 3]], 9)
COPY = hisui.compile("(image)a > main > (image)b { b = a; }").main


@pytest.mark.parametrize(
    ("value", "message"),
    [
        (None, "is None"),
        (MASKED, "has masked values"),
        (list(MASKED), "has masked values"),
        ([[1, np.ma.masked]], "has masked values"),
        ([[1], [2, 3]], "rows of unequal length"),
    ],
)
def test_what_is_no_array_is_refused(value, message):
    with pytest.raises(Error, match=f"'a' .*{message}"):
        COPY(value)


def test_the_mask_of_a_lazy_array_is_seen():
    with pytest.raises(Error, match="has masked values"):
        as_array(da.from_array(MASKED, asarray=False), "the scene")


def test_a_mask_that_hides_nothing_does_no_harm():
    assert COPY(np.ma.masked_equal([[1, 2]], 9)).tolist() == [[1, 2]]


def test_a_palette_image_is_its_colours():
    image = Image.frombytes("P", (2, 1), b"\0\1")
    image.putpalette([9, 8, 7, 1, 2, 3])
    assert as_array(image, "a").tolist() == [[[9, 8, 7], [1, 2, 3]]]
    image.putpalette([9, 9, 9, 1, 1, 1])
    assert as_array(image, "a").tolist() == [[9, 1]]
    assert as_array(Image.new("CMYK", (1, 1), (255, 0, 0, 0)), "a").tolist() == [[[0, 255, 255]]]


@pytest.mark.parametrize(("dtype", "value"), [("i1", -128), ("u4", 2**32 - 1), ("f2", 0.5)])
def test_hisui_widens_the_types_that_it_lacks(dtype, value):
    assert COPY(np.full((1, 1), value, dtype)).item() == value


def test_hisui_refuses_a_value_that_it_cannot_hold():
    assert COPY(np.full((1, 1), 2**63 - 1, "u8")).item() == 2**63 - 1
    with pytest.raises(Error, match="whose values fit int64"):
        COPY(np.full((1, 1), 2**63, "u8"))


@pytest.mark.parametrize(
    ("pixel", "left"),
    [
        ([7, 7, 7], 7),
        ([7, 255], 7),
        ([7, 7, 7, 255], 7),
        ([7, 7, 8, 255], [7, 7, 8]),
        ([7, 7, 7, 254], [7, 7, 7, 254]),
    ],
)
def test_redundant_channels(pixel, left):
    assert without_redundant_channels(np.array([[pixel]], np.uint8)).tolist() == [[left]]
