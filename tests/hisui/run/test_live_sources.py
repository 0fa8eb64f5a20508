"""A result comes as soon as its frame does, and only recorded frames are taken several at a time."""

import os
import threading

import numpy as np
import pytest
from oracles.hisui_twin import InterpretedKernel, InterpreterTarget

import hisui
from hisui import _core
from hisui.targets.cpu.target import CpuTarget
from vsoc.support.video import Frame, write_video

FRAMES = [np.full((2, 4), 10 * n, np.uint8) for n in range(6)]
SOURCE = """
(stream)s > Add > s { (image)f@s { (pixel)p@f { p += 1; } } }
(stream)s > Chain > s { s > Add > Add > s; }
(stream)s > Motion > s { (image)f@s { a = f[-1]; b = s[0]; (pixel)p@f { p += a[p] - b[p]; } } }
(stream)s > Emit > (stream)t { emit(t, s[0]); (image)f@s { emit(t, f); } t > Add > t; }
(stream)s, (stream)t > Pair > s { (image)f@s { g = t[f]; (pixel)p@f { p += g[p]; } } }
"""


@pytest.fixture
def program(monkeypatch):
    monkeypatch.setattr(CpuTarget, "load", InterpreterTarget.load)
    monkeypatch.setattr(_core, "topology", lambda real=_core.topology: real() | {"threads": 4})
    return hisui.compile(SOURCE)


@pytest.mark.parametrize(
    "call",
    [
        lambda program, camera: program.Add(camera),
        lambda program, camera: program.Chain(camera),
        lambda program, camera: program.Add(program.Add(camera)),
        lambda program, camera: program.Motion(camera),
        lambda program, camera: program.Pair(FRAMES, camera),
        lambda program, camera: (it for n, it in enumerate(program.Emit(camera)) if n),
    ],
)
def test_a_camera_is_not_read_ahead(program, call):
    events = []

    def camera():
        for frame in FRAMES:
            events.append("frame")
            yield frame

    for _ in call(program, camera()):
        events.append("result")
    assert events == ["frame", "result"] * len(FRAMES)


@pytest.mark.parametrize(
    ("head", "mark", "lag"),
    [
        (b"YUV4MPEG2 W100 H50 F30:1 Ip A1:1 Cmono\n", b"FRAME\n", 0),
        (b"", b"P5\n100 50\n255\n", 1),  # FFmpeg takes these in blocks, which reach into the next
    ],
    ids=["y4m", "pgm"],
)
def test_a_pipe_gives_each_result_without_more_frames(program, tmp_path, head, mark, lag):
    os.mkfifo(pipe := tmp_path / "camera")
    results, is_answered = threading.Semaphore(lag), []

    def camera():
        with pipe.open("wb", buffering=0) as file:
            file.write(head)
            for _ in range(4):
                file.write(mark + bytes(5000))
                is_answered.append(all(is_answered) and results.acquire(timeout=60))

    writer = threading.Thread(target=camera, daemon=True)
    writer.start()
    for _ in program.Add(pipe):
        results.release()
    writer.join()
    assert is_answered == [True] * 4


def test_recorded_frames_run_side_by_side(program, tmp_path, monkeypatch):
    sizes, call_many = [], InterpretedKernel.call_many
    monkeypatch.setattr(
        InterpretedKernel,
        "call_many",
        lambda kernel, calls: sizes.append(len(calls)) or call_many(kernel, calls),
    )
    write_video(tmp_path / "a.mkv", map(Frame, FRAMES))
    for source in (FRAMES, np.stack(FRAMES), tmp_path / "a.mkv"):
        sizes.clear()
        assert len(list(program.Add(program.Add(source)))) == len(FRAMES)
        assert sizes == [len(FRAMES)] * 2
