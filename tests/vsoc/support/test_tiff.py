import io

import av
import cv2
import numpy as np
import pytest
import tifffile
from PIL import Image

from vsoc import Error
from vsoc.support.images import count_pictures, decode_image, read_image, read_pictures, write_stack


def noise(*shape, dtype=np.uint16):
    return np.random.default_rng(0).integers(0, 1 << 32, shape).astype(dtype)


def saved(pixels, **options):
    tifffile.imwrite(file := io.BytesIO(), pixels, **options)
    return file.getvalue()


def frames(path):
    found = [each.pixels for each in read_pictures(path)]
    assert count_pictures(path) == len(found)
    return found


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a.tif"


STACK = noise(6, 21, 34)
STORAGES = [
    {},
    {"byteorder": ">"},
    {"compression": "zlib", "byteorder": ">"},
    {"compression": "lzw", "rowsperstrip": 4},
    {"compression": "packbits"},
    {"compression": "zstd", "tile": (16, 16)},
    {"bigtiff": True, "metadata": None},
]


@pytest.mark.parametrize("dtype", ["u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f4", "f8"])
@pytest.mark.parametrize(
    ("bands", "photometric"), [(2, "minisblack"), (3, "minisblack"), (3, "rgb"), (4, "rgb")]
)
def test_every_sample_is_kept(dtype, bands, photometric):
    pixels = noise(21, 34, bands, dtype=dtype)
    for options in STORAGES:
        for data, wanted in [
            (saved(pixels[:, :, 0], **options), pixels[:, :, 0]),
            (saved(pixels, photometric=photometric, planarconfig=1, **options), pixels),
            (
                saved(
                    np.moveaxis(pixels, 2, 0), photometric=photometric, planarconfig=2, **options
                ),
                pixels,
            ),
        ]:
            found = decode_image(data, "a").pixels
            assert found.dtype == dtype and np.array_equal(found, wanted), options


@pytest.mark.parametrize("dtype", ["u1", "i2", "i4", "f4", "f8"])
def test_what_opencv_saves(path, dtype):
    stack = noise(3, 21, 34, dtype=dtype)
    assert cv2.imwritemulti(str(path), list(stack))
    assert np.array_equal(frames(path), stack)


@pytest.mark.parametrize("layout", ["yuv420p", "yuv422p", "yuv444p"])
def test_what_ffmpeg_saves_of_a_video(layout):
    pixels = np.full((16, 32, 3), (200, 100, 50), np.uint8)
    codec = av.CodecContext.create("tiff", "w")
    codec.height, codec.width, codec.pix_fmt = 16, 32, layout
    packets = codec.encode(av.VideoFrame.from_ndarray(pixels, format="rgb24")) + codec.encode(None)
    found = decode_image(b"".join(map(bytes, packets)), "a").pixels
    assert np.abs(found.astype(int) - pixels).max() <= 2


@pytest.mark.parametrize(
    ("mode", "shown", "compression"),
    [
        ("1", "L", "group4"),
        ("P", "RGB", None),
        ("CMYK", "RGB", None),
        ("LAB", "RGB", None),
        ("RGB", "RGB", "jpeg"),
    ],
)
def test_what_pillow_saves(path, mode, shown, compression):
    image = Image.fromarray(noise(21, 34, 3, dtype=np.uint8)).convert(mode)
    image.save(path, compression=compression)
    with Image.open(path) as again:
        assert np.array_equal(read_image(path).pixels, again.convert(shown))


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"metadata": None},
        {"truncate": True},
        {"compression": "zlib"},
        {"imagej": True},
        {"imagej": True, "metadata": {"axes": "TYX"}},
        {"imagej": True, "metadata": {"axes": "ZYX"}, "truncate": True, "byteorder": ">"},
        {"ome": True, "metadata": {"axes": "ZYX"}},
        {"volumetric": True, "tile": (2, 16, 16)},
        {"planarconfig": "separate"},
    ],
    ids=str,
)
def test_a_stack_is_a_stream_and_is_refused_when_cut(path, options):
    path.write_bytes(data := saved(STACK, photometric="minisblack", **options))
    assert np.array_equal(frames(path), STACK)
    with pytest.raises(Error, match="holds 6 images, not one"):
        read_image(path)
    for length in range(4, len(data), 97):
        path.write_bytes(data[:length])
        try:
            found = frames(path)
        except Error:
            continue
        assert np.array_equal(found, STACK), f"only metadata may be lost at {length}"


@pytest.mark.parametrize("flavour", [{}, {"imagej": True}, {"ome": True}])
def test_the_channels_of_a_hyperstack_are_those_of_its_frames(path, flavour):
    planes = STACK.reshape(3, 2, 21, 34)
    tifffile.imwrite(path, planes, metadata={"axes": "TCYX"}, **flavour)
    assert np.array_equal(frames(path), np.moveaxis(planes, 1, 3))
    tifffile.imwrite(path, planes, metadata={"axes": "TZYX"}, **flavour)
    assert np.array_equal(frames(path), STACK)
    tifffile.imwrite(path, planes[0], metadata={"axes": "CYX"}, **flavour)
    assert np.array_equal(read_image(path).pixels, np.dstack(planes[0]))


@pytest.mark.parametrize("metadata", [{}, None])
def test_pages_that_were_added_one_by_one_keep_their_order(path, metadata):
    for index, plane in enumerate(STACK):
        compression = "zlib" if index % 2 else None
        tifffile.imwrite(path, plane, append=True, compression=compression, metadata=metadata)
    assert np.array_equal(frames(path), STACK)


def test_a_file_of_a_data_set_gives_only_its_own_planes(tmp_path):
    planes = "".join(
        f'<TiffData FirstT="{at}" IFD="0" PlaneCount="1"><UUID FileName="{at}.ome.tif">'
        f"urn:uuid:{at}</UUID></TiffData>"
        for at in (0, 1)
    )
    for at in (0, 1):
        xml = (
            f'<?xml version="1.0"?><OME UUID="urn:uuid:{at}"><Image><Pixels DimensionOrder="XYZCT" '
            f'Type="uint16" SizeX="34" SizeY="21" SizeZ="1" SizeC="1" SizeT="2">{planes}'
            "</Pixels></Image></OME>"
        )
        tifffile.imwrite(tmp_path / f"{at}.ome.tif", STACK[at], description=xml, metadata=None)
    assert np.array_equal([read_image(tmp_path / f"{at}.ome.tif")[0] for at in (0, 1)], STACK[:2])


@pytest.mark.parametrize(
    "description",
    [
        "ImageJ=1.54f\nimages=50\nslices=50\n",
        "ImageJ=1.54f\nimages=many\n",
        '{"shape": [50, 21, 34]}',
        '{"shape": [',
        "<?xml version='1.0'?><OME>&</OME>",
        b"\xff\x81",
    ],
)
@pytest.mark.parametrize("count", [1, 2])
def test_a_description_that_does_not_fit_is_passed_over(path, description, count, caplog):
    tifffile.imwrite(path, STACK[:count], description=description, metadata=None)
    assert np.array_equal(frames(path), STACK[:count]) and not caplog.records


@pytest.mark.parametrize("is_first", [False, True])
@pytest.mark.parametrize(
    ("preview", "marked"), [(STACK[0, ::2, ::2], 0), (noise(8, 8, 3, dtype=np.uint8), 1)]
)
def test_a_thumbnail_is_never_the_image(path, is_first, preview, marked):
    with tifffile.TiffWriter(path) as file:
        for pixels, kind in [(STACK[0], 0), (preview, marked)][:: -1 if is_first else 1]:
            file.write(pixels, subfiletype=kind, metadata=None)
    assert np.array_equal(read_image(path).pixels, STACK[0])


@pytest.mark.parametrize("is_ome", [False, True])
@pytest.mark.parametrize(("name", "count"), [("binned", 2), ("Thumbnail", 1)])
def test_a_small_image_that_the_file_lists_is_no_thumbnail(path, is_ome, name, count):
    images = [STACK[0], STACK[1, ::2, ::2]]
    with tifffile.TiffWriter(path, ome=is_ome) as file:
        file.write(images[0])
        file.write(images[1], metadata={"Name" if is_ome else "name": name})
    assert [each.tolist() for each in frames(path)] == [each.tolist() for each in images[:count]]


def test_several_stacks_of_one_page_each(path):
    stacks = noise(2, 5, 8, 9)
    with tifffile.TiffWriter(path) as file:
        for stack in stacks:
            file.write(stack, truncate=True)
    assert np.array_equal(frames(path), stacks.reshape(10, 8, 9))
    path.write_bytes(path.read_bytes()[:-200])
    with pytest.raises(Error, match="truncated"):
        frames(path)


def test_pages_with_a_copied_description_stand_for_themselves(path):
    stack, description = noise(5, 8, 9), '{"shape": [5, 8, 9], "truncated": true}'
    first, *others = map(Image.fromarray, stack)
    first.save(path, save_all=True, append_images=others, description=description)
    assert np.array_equal(frames(path), stack)


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("rows", [2, 6])
def test_ycbcr_is_turned_once(orientation, rows):
    grey = noise(6, 9, dtype=np.uint8)
    options = {"extratags": [(274, "H", 1, orientation)], "rowsperstrip": rows}
    ycbcr = np.dstack([grey, *np.full((2, 6, 9), 128, np.uint8)])
    found = decode_image(saved(ycbcr, photometric="ycbcr", subsampling=(1, 1), **options), "a")
    assert np.array_equal(found.pixels[..., 1], decode_image(saved(grey, **options), "a").pixels)


def test_smaller_pages_that_outnumber_the_others_are_no_thumbnails(path):
    for pixels in (STACK[0], STACK[1, ::2, ::2], STACK[2, ::2, ::2]):
        tifffile.imwrite(path, pixels, append=True)
    assert count_pictures(path) == 3


def test_the_image_may_lie_below_its_thumbnail_but_a_camera_s_raw_data_is_refused(path):
    def save(**options):
        with tifffile.TiffWriter(path) as file:
            file.write(noise(8, 8, 3, dtype=np.uint8), subfiletype=1, subifds=1, metadata=None)
            file.write(STACK[0], metadata=None, **options)

    save()
    assert np.array_equal(read_image(path).pixels, STACK[0])
    save(photometric="cfa")
    with pytest.raises(Error, match="camera raw, is not read"):
        read_image(path)


def test_a_pyramid_is_its_base(path):
    with tifffile.TiffWriter(path, ome=True) as file:
        file.write(STACK, subifds=1, metadata={"axes": "TYX"})
        file.write(STACK[:, ::2, ::2], subfiletype=1)
    assert np.array_equal(frames(path), STACK)


def test_a_display_table_is_not_the_pixels():
    pixels, green = noise(21, 34, dtype=np.uint8), np.outer([0, 257, 0], range(256)).astype("u2")
    for options in ({"colormap": green}, {"photometric": "miniswhite"}):
        data = saved(pixels, description="ImageJ=1.54f\n", metadata=None, **options)
        assert np.array_equal(decode_image(data, "a").pixels, pixels)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_zero_may_be_white(dtype):
    pixels = noise(21, 34, dtype=dtype)
    assert np.array_equal(decode_image(saved(pixels, photometric="miniswhite"), "a")[0], ~pixels)


def test_a_mask_is_white_where_it_is_true():
    mask = STACK[0] > 30000
    assert np.array_equal(decode_image(saved(mask), "a").pixels, 255 * mask)


def test_a_written_stack_opens_as_one_array(path):
    write_stack(path, iter(STACK))
    assert np.array_equal(tifffile.imread(path), STACK)
    for bad, message in [([], "no frames"), ([STACK[0], STACK[0].T], "frame 1 differs")]:
        with pytest.raises(Error, match=message):
            write_stack(path, bad)
    assert np.array_equal(frames(path), STACK)


@pytest.mark.parametrize("flavour", [{}, {"imagej": True}, {"ome": True}, {"bigtiff": True}])
def test_an_unfinished_hyperstack_is_not_read_as_other_frames(path, flavour):
    planes = STACK.reshape(3, 2, 21, 34)
    data = saved(planes, metadata={"axes": "TCYX"}, **flavour)
    tail = range(len(data) - 700, len(data), 33) if "ome" in flavour else ()
    cut = [data[:length] for length in tail]
    zeroed = [data[:length].ljust(len(data), b"\0") for length in (len(data) // 2, *tail[:-1])]
    for damaged in cut + zeroed:
        path.write_bytes(damaged)
        with pytest.raises(Error, match=r"truncated|unfinished"):
            frames(path)
