"""Videos as cameras and other programs save them."""

import av
import cv2
import numpy as np
import pytest
from helpers import programmed

from vsoc import ChipConfig, Error, VSoC
from vsoc.support.images import write_image
from vsoc.support.video import Frame, read_frames, write_video

COLOURS = np.random.default_rng(0).integers(0, 256, (6, 32, 48, 3), np.uint8)


def record(path, codec, layout, pictures, given="rgb24", prepare=lambda stream: None, **options):
    with av.open(str(path), "w", options=options) as container:
        stream = container.add_stream(codec, 25)
        frames = [av.VideoFrame.from_ndarray(each, format=given) for each in pictures]
        stream.width, stream.height, stream.pix_fmt = frames[0].width, frames[0].height, layout
        prepare(stream)
        for frame in [*frames, None]:
            container.mux(stream.encode(frame))
    return path


def pixels_of(path):
    return np.array([frame.pixels for frame in read_frames(path)])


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


@pytest.mark.parametrize("shape", [(17, 33), (16, 32)])
def test_h264_keeps_its_size_and_states_its_colours(tmp_path, shape):
    frame = np.full((*shape, 3), (200, 60, 20), np.uint8)
    write_video(tmp_path / "a.mp4", [Frame(frame)])
    # Limited range and lossy coding each cost a level or two.
    assert np.abs(pixels_of(tmp_path / "a.mp4").astype(int) - frame).max() <= 4
    with av.open(str(tmp_path / "a.mp4")) as container:
        assert container.streams.video[0].codec_context.colorspace == 6  # BT.601


@pytest.mark.parametrize("degrees", [90, 180, 270])
def test_a_phone_s_rotation_is_applied_as_in_opencv(tmp_path, degrees):
    def turn(stream):
        stream.set_display_rotation(degrees)

    path = record(tmp_path / "a.mov", "png", "rgb24", COLOURS, prepare=turn)
    assert np.array_equal(pixels_of(path), np.rot90(COLOURS, degrees // 90, (1, 2)))
    assert np.array_equal(pixels_of(path)[0], cv2.VideoCapture(str(path)).read()[1][:, :, ::-1])


def test_twelve_bits_keep_their_values_and_their_white(tmp_path):
    values = np.array([[0, 1000, 4095]], np.uint16)
    path = record(tmp_path / "a.mkv", "ffv1", "gray12le", [values], "gray12le")
    (tmp_path / "frames").mkdir()
    (tmp_path / "frames" / "0.PGM").write_text("P2 3 1 4095 0 1000 4095")
    for source in (path, tmp_path / "frames"):
        ((pixels, _, white),) = read_frames(source)
        assert (pixels.tolist(), white) == (values.tolist(), 4095)
        chip = VSoC(source, config=ChipConfig(rows=1, columns=3))
        assert programmed(chip).acquire_img().tolist() == [[0, 62, 255]]


def test_floats_are_not_narrowed(tmp_path):
    path = tmp_path / "a.pfm"
    path.write_bytes(b"Pf\n4 4\n-1.0\n" + bytes(64))
    with pytest.raises(Error, match="would be narrowed"):
        pixels_of(path)


def test_other_files_in_a_folder_of_frames_are_passed_over(tmp_path):
    write_image(tmp_path / "1.PNG", COLOURS[0])
    for name in ("Thumbs.db", "notes.txt", "._1.PNG"):
        (tmp_path / name).write_text("no image")
    assert np.array_equal(pixels_of(tmp_path), COLOURS[:1])


@pytest.mark.parametrize(
    ("name", "codec", "layout", "options"),
    [
        ("a.avi", "mjpeg", "yuvj420p", {}),
        ("a.mp4", "libx264", "yuv420p", {"movflags": "faststart"}),
        ("a.webm", "libvpx", "yuv420p", {}),
        ("a.ts", "libx264", "yuv420p", {}),
        ("a.y4m", "rawvideo", "yuv420p", {}),
        ("a.gif", "gif", "rgb8", {}),
    ],
)
def test_each_container_that_is_cut_short(tmp_path, name, codec, layout, options):
    path = record(tmp_path / name, codec, layout, COLOURS, **options)
    assert pixels_of(path).shape == COLOURS.shape
    whole = path.read_bytes()
    for share in (0.31, 0.57, 0.83):
        path.write_bytes(whole[: int(share * len(whole))])
        with pytest.raises(Error, match="cannot read the video"):
            pixels_of(path)
