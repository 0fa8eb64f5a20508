"""A TIFF file gives the volumes that its axes state, or an error that names the doubt."""

import numpy as np
import pytest
import tifffile

import vsoc
from vsoc.support.images import read_image, read_volume, read_volumes

pytestmark = pytest.mark.filterwarnings("ignore:.*separate component planes:DeprecationWarning")


@pytest.fixture
def saved(tmp_path):
    def save(shape, axes=None, **options):
        array = np.arange(np.prod(shape), dtype=np.uint16).reshape(shape)
        tifffile.imwrite(
            tmp_path / "a.tif", array, metadata={"axes": axes} if axes else {}, **options
        )
        return tmp_path / "a.tif", array

    return save


@pytest.mark.parametrize(
    ("flavour", "axes", "shape"),
    [
        *((each, "TZYX", (2, 5, 6, 7)) for each in ("imagej", "ome", None)),
        *((each, "TZCYX", (2, 5, 3, 6, 7)) for each in ("imagej", "ome", None)),
        *((each, "ZCYX", (5, 2, 6, 7)) for each in ("imagej", "ome", None)),
        *((each, "ZTYX", (5, 2, 6, 7)) for each in ("ome", None)),
        *((each, "CZYX", (2, 5, 6, 7)) for each in ("ome", None)),
        *((each, "ZYX", (3, 6, 7)) for each in ("imagej", "ome", None)),
        ("imagej", "TYX", (5, 6, 7)),
        (None, "ZYX", (4, 6, 7)),
        (None, "ZYX", (5, 6, 3)),
        (None, "TZYX", (2, 3, 6, 7)),
        (None, "ZYXC", (5, 6, 7, 3)),
    ],
)
def test_stated_axes_are_followed(saved, flavour, axes, shape):
    path, array = saved(shape, axes, **({flavour: True} if flavour else {}))
    missing = "".join(each for each in "TZ" if each not in axes)
    array, axes = array[(None,) * len(missing)], missing + axes
    wanted = array.transpose([axes.index(each) for each in "TZYXC" if each in axes])
    assert np.array_equal([each.pixels for each in read_volumes(path)], wanted)


@pytest.mark.parametrize(
    ("shape", "axes", "options", "message"),
    [
        ((3, 6, 7), None, {}, "axis of 3 may be planes or colours.*minisblack"),
        ((4, 6, 7), None, {}, "axis of 4 may be planes or colours"),
        ((2, 3, 6, 7), None, {}, "axis of 3 may be planes or colours"),
        ((3, 5, 6, 7), "ZCYX", {"imagej": True}, "ZCYX, with 5 channels"),
        ((2, 2, 5, 6, 7), None, {}, r"QQQYX, of shape \(2, 2, 5, 6, 7\)"),
        ((5, 6, 7), "TYX", {"imagej": True}, r"5 volumes, one for each time \(T\)"),
    ],
)
def test_doubtful_axes_are_refused(saved, shape, axes, options, message):
    with pytest.raises(vsoc.Error, match=message):
        read_volume(saved(shape, axes, **options)[0])


def test_three_grey_planes_are_a_volume_and_no_image(saved):
    path, array = saved((3, 6, 7), photometric="minisblack")
    assert np.array_equal(read_volume(path).pixels, array)
    with pytest.raises(vsoc.Error, match="as a volume"):
        read_image(path)


@pytest.mark.parametrize("ome", [False, True])
def test_series_are_volumes_unless_each_is_a_plane(tmp_path, ome):
    stacks = np.arange(2 * 5 * 6 * 7, dtype=np.uint16).reshape(2, 5, 6, 7)
    for parts, wanted in (stacks, stacks), (stacks[0], stacks[:1]):
        with tifffile.TiffWriter(tmp_path / "a.tif", ome=ome) as file:
            for each in parts:
                file.write(each, metadata={"axes": "ZYX"[-each.ndim :]})
        assert np.array_equal([each.pixels for each in read_volumes(tmp_path / "a.tif")], wanted)
