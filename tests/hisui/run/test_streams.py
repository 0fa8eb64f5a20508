import itertools
import tracemalloc
from fractions import Fraction

import numpy as np
import pytest
from generators.videos import piped
from helpers import ROOT
from PIL import Image

import hisui
from hisui.run.streams.frames import frames_of
from vsoc import Error
from vsoc.support.images import write_image
from vsoc.support.video import Frame, read_frames, write_video

FRAMES = np.random.default_rng(0).integers(0, 256, (11, 21, 45, 3), np.uint8)
PROGRAM = hisui.compile("""
    (int)lag = 2;
    (stream)st > Motion > st { (image)f@st { before = f[-lag]; (pixel)p@f { p = abs(p - before[p]); } } }
    (stream)st, (int)n > Add > st { (image)f@st { (pixel)p@f { p += n + f.index; } } }
    (stream)st > Chain > (stream)out { st, (1 + 1) > Add > Motion > middle; middle, 1 > Add > out; }
    (stream)a, (stream)b > Least > a { (image)f@a { other = b[f]; (pixel)p@f { p = min(p, other[p]); } } }
    (stream)st > Sums > (stream)sums, (double)mean, (array)bright {
      (long)all = 0; count = 0;
      (image)f@st {
        (long)s = 0; (pixel)p@f { s += p.R; }
        if (f.index % 2 == 0) emit(sums, s);
        emit(bright, f.index, f[0, 0].R);
        all += s; count += 1;
      }
      mean = (double)all / count;
    }
    (stream)st > Peak > (int)top { (image)f@st { (pixel)p@f { top = max(top, p.G); } } }
    (stream)st > Stretch > st { st > Peak > top; (image)f@st { (pixel)p@f { p = p * 255 / top; } } }
""")


def motion(frames):
    return abs(frames.astype(int) - frames[np.maximum(np.arange(len(frames)) - 2, 0)])


def added(frames, n):
    return (frames + n + np.arange(len(frames))[:, None, None, None]).clip(0, 255)


def from_one_buffer(frames):
    buffer = np.empty_like(frames[0])
    for frame in frames:
        buffer[...] = frame
        yield buffer


def test_earlier_frames_and_fresh_arrays():
    found = list(PROGRAM.Motion(from_one_buffer(FRAMES)))
    assert np.array_equal(found, motion(FRAMES))
    assert not any(np.shares_memory(a, b) for a, b in itertools.combinations(found, 2))
    assert list(PROGRAM.Motion([])) == []


def test_chains_and_streams_in_step():
    assert np.array_equal(
        list(PROGRAM.Chain(iter(FRAMES))), added(motion(added(FRAMES.astype(int), 2)), 1)
    )
    assert np.array_equal(
        list(PROGRAM.Least(FRAMES, FRAMES[::-1])), np.minimum(FRAMES, FRAMES[::-1])
    )
    with pytest.raises(Error, match="the stream 'b' ends after 3 frame"):
        list(PROGRAM.Least(FRAMES, FRAMES[:3]))


def test_state_emitted_values_and_the_result():
    stream, reds = PROGRAM.Sums(FRAMES), FRAMES[..., 0].sum(axis=(1, 2))
    with pytest.raises(Error, match="once the stream has ended"):
        _ = stream.result
    assert list(stream) == reds[::2].tolist()
    assert stream.result[0] == reds.mean()
    assert stream.result[1].tolist() == [
        [index, frame[0, 0, 0]] for index, frame in enumerate(FRAMES)
    ]
    assert PROGRAM.Peak(FRAMES // 2) == 127


@pytest.mark.parametrize("source", [list, iter])
def test_two_passes_over_one_stream(source):
    assert np.array_equal(list(PROGRAM.Stretch(source(FRAMES // 3))), (FRAMES // 3).astype(int) * 3)


def test_frames_may_differ_in_size_and_type():
    frames = [FRAMES[0], FRAMES[1, :5, :7, 0], FRAMES[2].astype(np.float32)]
    for index, (found, frame) in enumerate(zip(PROGRAM.Add(frames, 0), frames, strict=True)):
        assert found.dtype == frame.dtype and np.array_equal(
            found[frame < 250], frame[frame < 250] + index
        )


def test_memory_does_not_grow_with_length():
    stream = PROGRAM.Chain(itertools.repeat(FRAMES[0]))
    next(stream)
    tracemalloc.start()
    assert sum(1 for _ in itertools.islice(stream, 3000)) == 3000
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 300 * FRAMES[0].nbytes


def test_background_subtraction():
    frames = np.full((6, 20, 70, 3), 100, np.uint8)
    frames[3:, 5:9, 40:50, 2] = 200
    foreground = hisui.load(ROOT / "examples" / "hisui" / "background.hsi").Foreground
    masks = foreground(frames, 92)
    assert [np.count_nonzero(mask) for mask in masks] == [0, 0, 0, 40, 40, 0]
    assert masks.result == 80
    assert "reduction\n  'moving' by add" in foreground.explain(frames, 92)


def test_a_video_keeps_its_pixels_and_times(tmp_path):
    times = [Fraction(index**2, 20) for index in range(len(FRAMES))]
    write_video(tmp_path / "a:1.mkv", map(Frame, FRAMES, times))
    write_video(tmp_path / "b.mkv", frames_of(PROGRAM.Motion(tmp_path / "a:1.mkv")))
    found = list(read_frames(tmp_path / "b.mkv"))
    assert np.array_equal([frame.pixels for frame in found], motion(FRAMES))
    assert [frame.time for frame in found] == times


def test_a_sequence_of_images(tmp_path):
    for index, frame in enumerate(FRAMES):
        write_image(tmp_path / f"frame{index}.png", frame)
    for source in (tmp_path, f"{tmp_path}/*.png"):
        assert np.array_equal(list(PROGRAM.Motion(source)), motion(FRAMES))


@pytest.mark.parametrize("name", ["a.mkv", "a.mp4"])
def test_a_damaged_video(tmp_path, name):
    path = tmp_path / name
    write_video(path, map(Frame, FRAMES))
    assert len(list(PROGRAM.Motion(path))) == len(FRAMES)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    with pytest.raises(Error, match=f"cannot read the video '.*{name}'"):
        list(PROGRAM.Motion(path))


LEVELS = [np.full((1, 2), level, np.uint8) for level in (10, 20, 40)]
LIBRARY = """(int)far = 1 + 1;
    (stream)s > Count > (int)n { (image)f@s { n += 1; } }
    (double)k > Half > k { k = k / 2; }
    (stream)a, (stream)b > Both > a { (image)f@a { o = b[f]; (pixel)p@f { p += o[p]; } } }
"""


@pytest.mark.parametrize("source", [list, iter])
@pytest.mark.parametrize(
    ("function", "expected"),
    [
        ("(stream)o { (image)f@s { (pixel)p@f { p += 1; } } }", [11, 21, 41]),
        ("(stream)o { o = s; }", [10, 20, 40]),
        ("(stream)o { s, s > Both > o; }", [20, 40, 80]),
        ("s { (image)f@s { f = f[-far]; } }", [10, 10, 10]),
        ("(double)m { s > Count > m; m = m / 2; }", 1.5),
        ("(double)m { s > Count > Half > m; }", 1.5),
        ("(long)n { (long)t = 100; (image)f@s { (int)t = f.index; } n = t; }", 100),
    ],
)
def test_the_top_level_of_a_stream_function(function, expected, source):
    result = hisui.compile(f"{LIBRARY} (stream)s > main > {function}").main(source(LEVELS))
    assert expected == ([frame[0, 0] for frame in result] if isinstance(expected, list) else result)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("a = {1}; (image)f@s { x = a[f.index]; }", "index 1 is out of range"),
        ("(image)f@s { (int)far = 0; f = f[-far]; }", "before the frame block"),
        ("(image)f@s { (pixel)p@f[-1] { p = 0; } }", "cannot be changed"),
        ("m = s[0]; m.border = m.width; (image)f@s { f = m; }", "must be set in the frame block"),
    ],
)
def test_mistakes_in_frame_blocks(body, message):
    with pytest.raises(Error, match=message):
        hisui.compile(f"{LIBRARY} (stream)s > main > (int)n {{ {body} n = 1; }}").main(LEVELS)


@pytest.mark.parametrize(
    "rest",
    [
        "s, (long)n { (image)f@s { n += 1; } }",
        "(long)n, (long)m { (image)f@s { n += 1; } (image)f@s { m += 1; } }",
        "(image)m, (long)n { (image)f@s { n += 1; } m = s[0]; }",
    ],
)
def test_a_block_that_only_reads_keeps_no_frames(rest):
    main, frame = hisui.compile(f"(stream)s > main > {rest}").main, np.zeros((300, 300), np.uint8)
    for count in (2, 200):
        tracemalloc.start()
        result = main(itertools.repeat(frame, count))
        assert isinstance(result, tuple) or sum(1 for _ in result) == count
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert peak < 40 * frame.nbytes


def test_frames_with_one_time_can_be_written(tmp_path):
    write_video(tmp_path / "a.mp4", [Frame(FRAMES[0], Fraction(0))] * 3)
    assert len(list(read_frames(tmp_path / "a.mp4"))) == 3


def test_a_call_keeps_the_arguments_that_it_was_given(tmp_path, monkeypatch):
    source = "(stream)s, (array)t > main > s { (image)f@s { (pixel)p@f { p += t[0]; } } }"
    main, table, frames = hisui.compile(source).main, np.ones(1, np.int32), LEVELS.copy()
    write_video(tmp_path / "a.mkv", map(Frame, LEVELS))
    monkeypatch.chdir(tmp_path)
    results = [main(frames, table), main("a.mkv", table)]
    table[0] = 2
    frames.clear()
    monkeypatch.chdir("/")
    assert [[frame[0, 0] for frame in each] for each in results] == [[11, 21, 41]] * 2


@pytest.mark.parametrize("source", [list, iter])
@pytest.mark.parametrize("body", ["", "(image)f@s { (pixel)p@f { p += 1; } }"])
def test_frames_that_are_not_plain_arrays(source, body):
    main = hisui.compile(f"(stream)s > main > s {{ {body} }}").main
    for frame, message in (None, "None"), (np.ma.masked_equal(LEVELS[0], 10), "mask"):
        with pytest.raises(Error, match=message):
            list(main(source([LEVELS[0], frame])))
    indexed = Image.new("P", (2, 1), 1)
    indexed.putpalette([0, 0, 0, 70, 70, 70])
    assert next(main(source([indexed])))[0, 0] == 70 + bool(body)


def test_results_keep_what_their_frames_state(tmp_path):
    stated = Frame(None, Fraction(0), 1023, Fraction(3), Fraction(50), Fraction(4, 3))
    write_video(tmp_path / "a.mkv", [stated._replace(pixels=LEVELS[0].astype(np.uint16))])
    source = "(stream)s > main > (stream)o { (image)f@s { (pixel)p@f { p += 1; } emit(o, f); } }"
    write_video(tmp_path / "b.mkv", frames_of(hisui.compile(source).main(tmp_path / "a.mkv")))
    (found,) = read_frames(tmp_path / "b.mkv")
    assert (found.pixels.tolist(), found[1:]) == ([[11, 11]], stated[1:])


def test_a_pipe_is_read_once_for_two_blocks(tmp_path):
    write_video(tmp_path / "a.mkv", map(Frame, LEVELS))
    blocks = "(image)f@s { n += 1; } (image)f@s { m += n; }"
    main = hisui.compile(f"(stream)s > main > (long)n, (long)m {{ {blocks} }}").main
    with piped((tmp_path / "a.mkv").read_bytes()) as pipe:
        assert main(pipe) == (3, 9)
