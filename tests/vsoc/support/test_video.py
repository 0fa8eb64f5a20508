"""Videos as cameras and other programs save them."""

from fractions import Fraction

import av
import cv2
import numpy as np
import pytest
import tifffile
from generators.videos import COLOURS, piped, pixels_of, record, turned
from helpers import programmed
from PIL import Image

from vsoc import ChipConfig, Error, VSoC
from vsoc.support.images import write_image
from vsoc.support.video import count_frames, is_video, read_frames


@pytest.mark.parametrize("is_full", [False, True])
@pytest.mark.parametrize(
    ("space", "red", "blue"), [(6, 0.299, 0.114), (1, 0.2126, 0.0722), (9, 0.2627, 0.0593)]
)
def test_bt_601_709_and_2020_at_an_odd_size(tmp_path, space, red, blue, is_full):
    def tag(stream):
        stream.codec_context.colorspace, stream.codec_context.color_range = space, 1 + is_full

    planes = np.broadcast_to(np.uint8([100, 90, 190])[:, None, None], (3, 17, 33)).copy()
    path = record(tmp_path / "A.MKV", "ffv1", "yuv444p", [planes], "yuv444p", tag)
    y, scale = (100, 1) if is_full else (84 * 255 / 219, 255 / 224)
    r, b = y + 2 * (1 - red) * 62 * scale, y - 2 * (1 - blue) * 38 * scale
    found = pixels_of(path)
    assert found.shape == (1, 17, 33, 3)
    assert np.abs(found - [r, (y - red * r - blue * b) / (1 - red - blue), b]).max() <= 1


@pytest.mark.parametrize("degrees", [90, 180, 270])
def test_a_phone_s_rotation_is_applied_as_in_opencv(tmp_path, degrees):
    path = turned(record(tmp_path / "a.mov", "png", "rgb24", COLOURS), degrees)
    assert np.array_equal(pixels_of(path), np.rot90(COLOURS, degrees // 90, (1, 2)))
    assert np.array_equal(pixels_of(path)[0], cv2.VideoCapture(str(path)).read()[1][:, :, ::-1])


def test_twelve_bits_keep_their_values_and_their_white(tmp_path):
    values = np.array([[0, 1000, 4095]], np.uint16)
    path = record(tmp_path / "a.mkv", "ffv1", "gray12le", [values], "gray12le")
    (tmp_path / "frames").mkdir()
    (tmp_path / "frames" / "0.PGM").write_text("P2 3 1 4095 0 1000 4095")
    for source in (path, tmp_path / "frames"):
        (frame,) = read_frames(source)
        assert (frame.pixels.tolist(), frame.white) == (values.tolist(), 4095)
        chip = VSoC(source, config=ChipConfig(rows=1, columns=3))
        assert programmed(chip).acquire_img().tolist() == [[0, 62, 255]]


def test_floats_are_not_narrowed(tmp_path):
    path = record(tmp_path / "a.mov", "exr", "grayf32le", [np.zeros((4, 4), "f4")], "grayf32le")
    with pytest.raises(Error, match="would be narrowed"):
        pixels_of(path)


def test_other_files_in_a_folder_of_frames_are_passed_over(tmp_path):
    write_image(tmp_path / "1.PNG", COLOURS[0])
    for name in ("Thumbs.db", "notes.txt", "._1.PNG"):
        (tmp_path / name).write_text("no image")
    assert np.array_equal(pixels_of(tmp_path), COLOURS[:1])


def flat(layout, values, dtype="<u2"):
    picture = av.VideoFrame(16, 16, layout)
    for plane, value in zip(picture.planes, values, strict=True):
        np.frombuffer(plane, dtype)[:] = value
    return picture


def tagged(**tags):
    def tag(stream):
        for name, value in tags.items():
            setattr(stream.codec_context, name, value)

    return tag


@pytest.mark.parametrize(
    ("layout", "values", "is_full", "expected"),
    [
        ("yuv420p10le", (940, 512, 512), False, 65535),
        ("yuv420p10le", (1000, 512, 512), False, 65535),
        ("yuv420p10le", (502, 512, 512), False, 32768),
        ("yuv420p10le", (64, 512, 512), False, 0),
        ("yuv444p12le", (4095, 2048, 2048), True, 65535),
        ("gbrp10le", (1023, 1023, 1023), True, 65535),
    ],
)
def test_deep_colour_spans_sixteen_bits(tmp_path, layout, values, is_full, expected):
    tag = tagged(color_range=1 + is_full)
    path = record(tmp_path / "a.mkv", "ffv1", layout, [flat(layout, values)], prepare=tag)
    assert np.unique(pixels_of(path)).tolist() == [expected]


@pytest.mark.parametrize(
    ("layout", "dtype", "shape"),
    [
        ("bayer_rggb16le", "<u2", (16, 16, 3)),
        ("bayer_gbrg16be", ">u2", (16, 16, 3)),
        ("gray14be", ">u2", (16, 16)),
    ],
)
def test_raw_samples_keep_their_depth(tmp_path, layout, dtype, shape):
    with av.open(str(tmp_path / "a.nut"), "w") as container:
        stream = container.add_stream("rawvideo", 25, width=16, height=16, pix_fmt=layout)
        packet = av.Packet(np.full(256, 0x1234, dtype).tobytes())
        packet.stream, packet.pts, packet.time_base = stream, 0, Fraction(1, 25)
        container.mux(packet)
    assert np.array_equal(pixels_of(tmp_path / "a.nut"), [np.full(shape, 0x1234)])


def test_grey_with_alpha_is_grey(tmp_path):
    picture = flat("ya16be", [(0x1234, 0xFFFF)], ">u2, >u2")
    path = record(tmp_path / "a.mov", "png", "ya16be", [picture])
    assert np.array_equal(pixels_of(path), np.full((1, 16, 16), 0x1234))


def test_a_grey_palette_gives_grey(tmp_path):
    palette = np.repeat(np.arange(256, dtype=np.uint8), 4).reshape(256, 4)
    pictures = [(each[:, :, 0].copy(), palette) for each in COLOURS]
    path = record(tmp_path / "a.avi", "rawvideo", "pal8", pictures, "pal8")
    assert np.array_equal(pixels_of(path), COLOURS[..., 0])


def test_rows_that_are_stored_from_the_bottom_up(tmp_path):
    path = record(tmp_path / "a.avi", "rawvideo", "bgr24", COLOURS, flipped_raw_rgb="1")
    assert np.array_equal(pixels_of(path), COLOURS[:, ::-1])


@pytest.mark.parametrize(
    ("tags", "expected"),
    [
        ({"color_trc": 9, "color_primaries": 10}, (187, 69, 33)),
        ({"colorspace": 11}, (187, 69, 33)),
        ({"colorspace": 8}, (200, 62, 76)),  # YCgCo
    ],
)
def test_rare_colour_tags(tmp_path, tags, expected):
    picture, tag = flat("yuv444p", (100, 90, 190), "u1"), tagged(color_range=2, **tags)
    path = record(tmp_path / "a.mkv", "ffv1", "yuv444p", [picture], prepare=tag)
    assert np.abs(pixels_of(path).astype(int) - expected).max() <= 1


def test_a_tag_that_is_not_utf_8(tmp_path):
    def name(stream):
        stream.metadata["title"] = stream.container.metadata["title"] = "cafe!"

    path = record(tmp_path / "a.mkv", "ffv1", "bgr0", COLOURS, prepare=name)
    path.write_bytes(path.read_bytes().replace(b"cafe!", b"caf\xe9!"))
    assert np.array_equal(pixels_of(path), COLOURS)


def test_a_slight_tilt_is_not_applied(tmp_path):
    path = turned(record(tmp_path / "a.mov", "png", "rgb24", COLOURS), 3)
    assert np.array_equal(pixels_of(path), COLOURS)


def test_a_camera_s_frames_with_exif(tmp_path):
    exif = Image.Exif()
    exif[274] = 6  # to be turned clockwise
    with (tmp_path / "a.mjpeg").open("wb") as file:
        for level in (10, 20, 30):
            pixels = np.zeros((8, 16), np.uint8)
            pixels[:, :8] = level
            Image.fromarray(pixels).save(file, "JPEG", exif=exif, quality=100)
    found = pixels_of(tmp_path / "a.mjpeg")
    assert (found.shape, found[:, 0, 0].tolist()) == ((3, 16, 8), [10, 20, 30])


def test_a_preview_is_not_the_video(tmp_path):
    with av.open(str(tmp_path / "a.mov"), "w") as container:
        streams = [
            container.add_stream("png", 25, width=48, height=32, pix_fmt="rgb24") for _ in range(2)
        ]
        for stream, pictures in zip(streams, (COLOURS[3:4], COLOURS), strict=True):
            for each in [*map(av.VideoFrame.from_ndarray, pictures), None]:
                container.mux(stream.encode(each))
    assert np.array_equal(pixels_of(tmp_path / "a.mov"), COLOURS)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("notes.txt", b"\x1b[1mSome notes\n" * 100, "cannot read the video"),
        ("list.mp4", b"ffconcat version 1.0\nfile a.mkv\n", "cannot read the video"),
        ("list.m3u8", b"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\na.mkv\n", "cannot read"),
        ("a.mp4", b"SIMPLE  =                    T".ljust(2880), "FITS"),
        ("empty.mp4", b"", "empty"),
    ],
)
def test_what_else_ffmpeg_would_read_is_refused(tmp_path, monkeypatch, name, content, message):
    monkeypatch.chdir(tmp_path)
    record(tmp_path / "a.mkv", "ffv1", "bgr0", COLOURS)
    (tmp_path / name).write_bytes(content)
    with pytest.raises(Error, match=message):
        pixels_of(name)


def test_another_container_is_refused_by_its_name(tmp_path):
    with pytest.raises(Error, match="its format, RealMedia, is not read"):
        pixels_of(record(tmp_path / "a.rm", "rv10", "yuv420p", COLOURS))


def test_stills_and_stacks_keep_their_values(tmp_path):
    deep = COLOURS[..., 0].astype(np.uint16) * 16
    pages = [b"P5 48 32 4095\n" + each.astype(">u2").tobytes() for each in deep]
    (tmp_path / "one.pgm").write_bytes(pages[0])
    (tmp_path / "all.pgm").write_bytes(b"".join(pages))
    tifffile.imwrite(tmp_path / "all.tif", deep, imagej=True, metadata={"axes": "TYX"})
    for name, count, white in ("one.pgm", 1, 4095), ("all.pgm", 6, 4095), ("all.tif", 6, None):
        path = tmp_path / name
        assert (count_frames(path), is_video(path)) == (count, count > 1)
        with piped(path.read_bytes()) as pipe:
            for frames in list(read_frames(path)), list(read_frames(pipe)):
                assert np.array_equal([each.pixels for each in frames], deep[:count])
                assert frames[0].white == white


@pytest.mark.parametrize("name", ["a.avi", "a.ts", "a.mkv", "a.h264"])
def test_reordered_frames_have_even_times_from_zero(tmp_path, name):
    rate, tag = Fraction(30000, 1001), tagged(options={"x264-params": "b-adapt=0:scenecut=0"})
    path = record(tmp_path / name, "libx264", "yuv420p", COLOURS, prepare=tag, rate=rate)
    assert [each.time * rate for each in read_frames(path)] == list(range(6))
