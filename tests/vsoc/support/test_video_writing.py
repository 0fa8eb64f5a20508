"""What a written video states, as FFmpeg and OpenCV find it."""

import os
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest
import tifffile
from generators.videos import COLOURS, pixels_of, record, turned

from vsoc import Error
from vsoc.support.video import Frame, read_frames, write_video

NAMES = ["b.mkv", "b.mp4", "b.mov"]


def timing(path):
    """The rate, each frame's time, and the end of the last, in seconds."""
    with av.open(str(path)) as container:
        stream = container.streams.video[0]
        packets = [each for each in container.demux(stream) if each.size]
        tick = float(stream.time_base)
        end = (packets[-1].pts + packets[-1].duration) * tick
        assert container.duration / 1e6 == pytest.approx(end, abs=2e-6)
        return float(stream.guessed_rate), [each.pts * tick for each in packets], end


def close_to(seconds):
    """Our Matroska files count in microseconds."""
    return pytest.approx(seconds, abs=1e-6)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize(
    ("source", "rate"),
    [("a.mkv", 60), ("a.mkv", Fraction(30000, 1001)), ("a.mp4", 5000), ("a.mp4", Fraction(1, 10))],
)
def test_rate_times_and_length_are_kept(tmp_path, name, source, rate):
    path = record(tmp_path / source, "libx264", "yuv420p", COLOURS, rate=rate)
    write_video(tmp_path / name, read_frames(path))
    _, times, end = timing(tmp_path / name)
    assert [*times, end] == close_to([float(index / rate) for index in range(7)])
    capture = cv2.VideoCapture(str(tmp_path / name))
    assert capture.get(cv2.CAP_PROP_FPS) == pytest.approx(float(rate))
    assert capture.get(cv2.CAP_PROP_FRAME_COUNT) == 6
    assert next(read_frames(tmp_path / name)).rate == rate


def test_fast_matroska_has_no_finer_clock_for_ffmpeg_to_take_as_its_rate(tmp_path):
    write_video(tmp_path / "a.mkv", (Frame(each, rate=Fraction(5000)) for each in COLOURS))
    assert timing(tmp_path / "a.mkv")[0] == 5000


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("rate", [2, 25, 5000])
def test_uneven_times_and_a_long_last_frame(tmp_path, name, rate):
    times = [Fraction(each, 2 * rate) for each in (0, 2, 4, 7, 8, 40, 61)]
    frames = (
        Frame(pixels, time, duration=times[-1] - time, rate=Fraction(rate))
        for pixels, time in zip(COLOURS, times, strict=False)
    )
    write_video(tmp_path / name, frames)
    _, found, end = timing(tmp_path / name)
    assert [*found, end] == close_to(list(map(float, times)))
    assert name != "b.mkv" or np.array_equal(pixels_of(tmp_path / name), COLOURS)


@pytest.mark.parametrize("name", NAMES)
def test_frames_that_were_made_from_one_share_its_time(tmp_path, name):
    times = [Fraction(index // 2, 25) for index in range(6)]
    write_video(tmp_path / name, map(Frame, COLOURS, times))
    rate, found, end = timing(tmp_path / name)
    assert [rate, *found, end] == close_to([50, *(index / 50 for index in range(7))])


def test_times_that_start_again_go_on(tmp_path):
    times = [Fraction(index % 3, 25) for index in range(6)]
    write_video(tmp_path / "a.mkv", map(Frame, COLOURS, times))
    assert timing(tmp_path / "a.mkv")[1] == close_to([index / 25 for index in range(6)])


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize(("degrees", "expected"), [(0, Fraction(32, 27)), (90, Fraction(27, 32))])
def test_the_pixel_s_shape_is_kept(tmp_path, name, degrees, expected):
    def widen(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(32, 27)

    path = record(tmp_path / "a.mp4", "libx264", "yuv420p", COLOURS, prepare=widen)
    write_video(tmp_path / name, read_frames(turned(path, degrees)))
    with av.open(str(tmp_path / name)) as container:
        assert container.streams.video[0].sample_aspect_ratio == expected


@pytest.mark.parametrize(
    ("shape", "white", "layout"),
    [
        ((5, 7), 1023, "gray10le"),
        ((5, 7, 3), 4095, "gbrp12le"),
        ((5, 7), 1000, "gray16le"),
        ((1, 1), None, "gray16le"),
        ((5, 7, 3), None, "gbrp16le"),
    ],
)
def test_deep_frames_keep_their_values_and_their_white(tmp_path, shape, white, layout):
    deep = np.random.default_rng(0).integers(0, white or 65535, (3, *shape), np.uint16)
    write_video(tmp_path / "a.mkv", (Frame(each, white=white) for each in deep))
    assert np.array_equal(pixels_of(tmp_path / "a.mkv"), deep)
    assert next(read_frames(tmp_path / "a.mkv")).white == white
    with av.open(str(tmp_path / "a.mkv")) as container:
        assert container.streams.video[0].codec_context.pix_fmt == layout
    with pytest.raises(Error, match="would narrow"):
        write_video(tmp_path / "a.mp4", map(Frame, deep))


@pytest.mark.parametrize("channel", [0, slice(None)])
@pytest.mark.parametrize("index", [0, 4])
def test_a_value_above_white_is_kept(tmp_path, channel, index):
    deep = COLOURS[..., channel].astype(np.uint16)
    deep[index, 0, 0] = 5000
    write_video(tmp_path / "a.mkv", (Frame(each, white=1023) for each in deep))
    assert np.array_equal(pixels_of(tmp_path / "a.mkv"), deep)
    assert next(read_frames(tmp_path / "a.mkv")).white is None


@pytest.mark.parametrize("shape", [(17, 33), (16, 32)])
def test_h264_keeps_its_size_and_states_its_colours(tmp_path, shape):
    frame = np.full((*shape, 3), (200, 60, 20), np.uint8)
    write_video(tmp_path / "a.mp4", [Frame(frame)])
    # Limited range and lossy coding each cost a level or two.
    assert np.abs(pixels_of(tmp_path / "a.mp4").astype(int) - frame).max() <= 4
    with av.open(str(tmp_path / "a.mp4")) as container:
        assert container.streams.video[0].codec_context.colorspace == 6  # BT.601


@pytest.mark.parametrize("level", [0, 100, 255])
def test_h264_keeps_black_and_white(tmp_path, level):
    write_video(tmp_path / "a.mp4", [Frame(np.full((16, 16), level, np.uint8))])
    assert np.abs(pixels_of(tmp_path / "a.mp4").astype(int) - level).max() <= 1


def test_a_stack(tmp_path):
    real = COLOURS[..., 0] / np.float32(7)
    write_video(tmp_path / "a.tif", map(Frame, real))
    assert np.array_equal(tifffile.imread(tmp_path / "a.tif"), real)


def test_a_pipe_gets_matroska(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with ThreadPoolExecutor() as pool:
        found = pool.submit(pixels_of, tmp_path / "pipe")
        write_video(tmp_path / "pipe", map(Frame, COLOURS))
    assert np.array_equal(found.result(), COLOURS)


def test_a_player_can_seek(tmp_path):
    write_video(tmp_path / "a.mkv", map(Frame, COLOURS))
    with av.open(str(tmp_path / "a.mkv")) as container:
        container.seek(4 * 40_000)
        assert np.array_equal(next(container.decode()).to_ndarray(format="rgb24"), COLOURS[4])
