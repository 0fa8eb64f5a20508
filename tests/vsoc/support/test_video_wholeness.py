"""A whole video is read, and one that is cut or damaged is refused."""

import av
import cv2
import numpy as np
import pytest
from generators.videos import COLOURS, piped, pixels_of, record

from vsoc import Error
from vsoc.support.video import Frame, read_frames, write_video
from vsoc.support.videofile.content import Content

# The codec, its layout, and the muxer's options.
KINDS = {
    "a.mkv": ("ffv1", "bgr0", {}),
    "live.mkv": ("ffv1", "bgr0", {"live": "1"}),
    "a.webm": ("libvpx", "yuv420p", {}),
    "a.mp4": ("libx264", "yuv420p", {}),
    "fast.mp4": ("libx264", "yuv420p", {"movflags": "faststart"}),
    "parts.mp4": ("mpeg4", "yuv420p", {"movflags": "frag_every_frame+empty_moov"}),
    "dash.mp4": ("mpeg4", "yuv420p", {"movflags": "frag_every_frame+dash+global_sidx"}),
    "a.avi": ("mjpeg", "yuvj420p", {}),
    "a.ts": ("libx264", "yuv420p", {}),
    "a.m2ts": ("libx264", "yuv420p", {}),
    "a.mpg": ("mpeg2video", "yuv420p", {}),
    "a.flv": ("flv", "yuv420p", {}),
    "a.wmv": ("wmv2", "yuv420p", {}),
    "a.ogv": ("libvpx", "yuv420p", {}),
    "a.mxf": ("mpeg2video", "yuv420p", {}),
    "a.nut": ("ffv1", "bgr0", {}),
    "a.y4m": ("rawvideo", "yuv420p", {}),
    "a.ivf": ("libvpx", "yuv420p", {}),
    "a.gif": ("gif", "rgb8", {}),
    "a.apng": ("apng", "rgb24", {}),
    "a.h264": ("libx264", "yuv420p", {}),
    "a.hevc": ("libx265", "yuv420p", {}),
    "a.mjpeg": ("mjpeg", "yuvj420p", {}),
}


def recorded(folder, name):
    codec, layout, options = KINDS[name]
    # x265 corrupts its heap with pictures that are narrower than a block.
    pictures = np.tile(COLOURS, (1, 2, 2, 1)) if codec == "libx265" else COLOURS
    return record(folder / name, codec, layout, pictures, **options)


def packets_of(path):
    with av.open(str(path)) as container:
        return [each for each in container.demux() if each.size]


def assert_refused(path, content):
    path.write_bytes(content)
    with pytest.raises(Error, match="cannot read the"):
        pixels_of(path)


@pytest.mark.parametrize("name", KINDS)
def test_a_cut_anywhere(tmp_path, name):
    path = recorded(tmp_path, name)
    assert len(pixels_of(path)) == len(COLOURS)
    whole = path.read_bytes()
    for share in (0.31, 0.57, 0.83, 0.97):
        assert_refused(path, whole[: int(share * len(whole))])


@pytest.mark.parametrize("name", KINDS)
def test_a_download_that_has_left_zeros_at_its_end(tmp_path, name):
    path = recorded(tmp_path, name)
    whole = path.read_bytes()
    for share in (0.31, 0.57):
        assert_refused(path, whole[: int(share * len(whole))].ljust(len(whole), b"\0"))


@pytest.mark.parametrize("name", ["a.mkv", "live.mkv", "fast.mp4", "a.avi", "a.nut", "a.y4m"])
def test_through_a_pipe(tmp_path, name):
    path = recorded(tmp_path, name)
    whole = path.read_bytes()
    with piped(whole) as pipe:
        assert np.array_equal(pixels_of(pipe), pixels_of(path))
    with piped(whole[:-300]) as pipe, pytest.raises(Error, match=r"truncated|damaged"):
        pixels_of(pipe)


@pytest.mark.parametrize(
    ("name", "mark"),
    [
        ("a.mkv", b"\x1f\x43\xb6\x75"),
        ("dash.mp4", b"moof"),
        ("parts.mp4", b"mdat"),
        ("a.ogv", b"OggS"),
        ("a.apng", b"fcTL"),
    ],
)
def test_a_cut_between_two_elements(tmp_path, name, mark):
    path = recorded(tmp_path, name)
    whole = path.read_bytes()
    size_comes_first = name.endswith((".mp4", ".apng"))
    assert_refused(path, whole[: whole.rindex(mark) - 4 * size_comes_first])


@pytest.mark.parametrize("name", ["fast.mp4", "a.flv", "a.nut", "a.gif"])
def test_a_cut_before_the_last_frame(tmp_path, name):
    path = recorded(tmp_path, name)
    assert_refused(path, path.read_bytes()[: packets_of(path)[-1].pos])


def test_matroska_whose_duration_tag_was_cut_off(tmp_path):
    path = recorded(tmp_path, "a.mkv")
    whole = path.read_bytes().replace(b"DURATION", b"SOMETHIN")
    path.write_bytes(whole)
    assert np.array_equal(pixels_of(path), COLOURS)
    assert_refused(path, whole[: len(whole) // 2])


@pytest.mark.parametrize("name", ["a.mkv", "a.ogv", "a.apng", "a.ts", "a.mpg", "a.gif", "ours.mkv"])
def test_a_hole_in_the_middle(tmp_path, name):
    path = recorded(tmp_path, name) if name in KINDS else tmp_path / name
    if name not in KINDS:
        write_video(path, map(Frame, COLOURS))
    content = bytearray(path.read_bytes())
    content[len(content) // 2 : len(content) // 2 + 400] = bytes(400)
    assert_refused(path, content)


@pytest.mark.parametrize("index", [0, 3])
def test_ffv1_is_held_to_its_own_checksums(tmp_path, index):
    def check_slices(stream):
        stream.codec_context.options = {"level": "3", "slicecrc": "1"}

    path = record(tmp_path / "a.avi", "ffv1", "bgr0", COLOURS, prepare=check_slices)
    assert np.array_equal(pixels_of(path), COLOURS)
    content = bytearray(path.read_bytes())
    content[packets_of(path)[index].pos + 500] ^= 1
    assert_refused(path, content)


def test_a_clip_that_starts_at_an_open_group_of_pictures(tmp_path):
    def open_groups(stream):
        stream.codec_context.options = {"x264-params": "open-gop=1:keyint=12:b-adapt=0:scenecut=0"}

    pictures = [np.roll(COLOURS[0], shift, 1) for shift in range(40)]
    path = record(tmp_path / "a.mkv", "libx264", "yuv420p", pictures, prepare=open_groups)
    with av.open(str(path)) as whole, av.open(str(tmp_path / "b.mkv"), "w") as clip:
        stream = clip.add_stream_from_template(whole.streams.video[0])
        packets = [each for each in whole.demux() if each.size]
        second_key = [each for each in packets if each.is_keyframe][1]
        for packet in packets[packets.index(second_key) :]:
            packet.stream = stream
            clip.mux(packet)
    assert np.array_equal(pixels_of(tmp_path / "b.mkv"), pixels_of(path)[12:])


def test_ctrl_c_while_a_pipe_is_silent(tmp_path, monkeypatch):
    def interrupt(content, end):
        if end > 1000:
            raise KeyboardInterrupt
        receive(content, end)

    receive = Content._receive
    monkeypatch.setattr(Content, "_receive", interrupt)
    with piped(recorded(tmp_path, "a.y4m").read_bytes()) as pipe, pytest.raises(KeyboardInterrupt):
        pixels_of(pipe)


@pytest.mark.parametrize("name", ["a.avi", "a.mkv", "fast.mp4"])
def test_dropped_frames_are_no_damage(tmp_path, name):
    codec, layout, options = KINDS[name]
    indices = [0, 1, 2, 7, 8, 20]
    path = record(tmp_path / name, codec, layout, COLOURS, indices=indices, **options)
    assert [each.time * 25 for each in read_frames(path)] == indices


def test_an_edit_list_hides_frames(tmp_path):
    path = record(tmp_path / "a.mov", "png", "rgb24", COLOURS, indices=range(-2, 4))
    assert np.array_equal(pixels_of(path), COLOURS[2:])


@pytest.mark.parametrize("name", ["a.mkv", "a.mp4", "a.avi", "a.gif"])
@pytest.mark.parametrize("trailer", [bytes(3), bytes(512), b"\0\0\x01\x0a\x0e\0\0\0Image_UTC_Data"])
def test_data_after_the_end_is_no_damage(tmp_path, name, trailer):
    path = recorded(tmp_path, name)
    path.write_bytes(path.read_bytes() + trailer)
    assert len(pixels_of(path)) == len(COLOURS)


@pytest.mark.parametrize("name", ["a.mkv", "a.mp4"])
def test_sound_that_goes_on_after_the_pictures(tmp_path, name):
    def add_sound(stream):
        sound = stream.container.add_stream("aac", 8000, layout="mono")
        silence = av.AudioFrame.from_ndarray(np.zeros((1, 16000), "f4"), "fltp", "mono")
        silence.sample_rate, silence.pts = 8000, 0
        stream.container.mux([*sound.encode(silence), *sound.encode(None)])

    path = record(tmp_path / name, "mpeg4", "yuv420p", COLOURS, prepare=add_sound)
    assert len(pixels_of(path)) == len(COLOURS)


@pytest.mark.parametrize("backend", [cv2.CAP_OPENCV_MJPEG, cv2.CAP_FFMPEG])
def test_opencv_s_avi(tmp_path, backend):
    writer = cv2.VideoWriter(
        str(tmp_path / "a.avi"), backend, cv2.VideoWriter.fourcc(*"MJPG"), 25, (48, 32)
    )
    for each in COLOURS:
        writer.write(each)
    writer.release()
    assert pixels_of(tmp_path / "a.avi").shape == COLOURS.shape
