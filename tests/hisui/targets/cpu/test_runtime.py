"""Arrays, threads and the cache, as users meet them."""

import os
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from helpers import run

import hisui
from hisui import _core
from vsoc import Error
from vsoc.support import cache

SOURCE = "(image)a > main > a { (pixel)p@a { p = p[1, 1]; } }"
IMAGE = np.random.default_rng(0).integers(0, 256, (1200, 1601, 3), np.uint8)
PRELUDE = f"""
import os, sys, time, numpy as np, hisui
from pathlib import Path
main = hisui.compile({SOURCE!r}).main
large = np.ones((3000, 3000, 3), np.uint8)
def workers():
    tasks = Path("/proc/self/task").iterdir()
    return [task for task in tasks if (task / "comm").read_text() == "vsoc-worker\\n"]
"""
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="looks into /proc")
on_two_cores = pytest.mark.skipif(_core.topology()["threads"] < 2, reason="needs two cores")


def shifted(image):
    return np.pad(image, [(0, 1), (0, 1), (0, 0)], "edge")[1:, 1:]


def script(text, **environment):
    return run(
        sys.executable, "-c", PRELUDE + text, env=os.environ | environment, timeout=120
    ).split()


def test_arrays_of_any_layout(tmp_path):
    main, small = hisui.compile(SOURCE).main, IMAGE[:40, :90]
    np.save(tmp_path / "a.npy", small)
    mapped = np.load(tmp_path / "a.npy", mmap_mode="r")
    for image in (
        small[::-1],
        small[:, ::-2, ::-1],
        np.asfortranarray(small),
        mapped,
        np.broadcast_to(small[0], small.shape),
    ):
        assert np.array_equal(main(image), shifted(image))
    swapped = small.astype(">u2")
    assert np.array_equal(main(swapped), shifted(swapped))
    assert np.array_equal(main(small > 99), shifted(small > 99) * 255)
    assert main(small[:, :, :1]).shape == (40, 90)


def test_out_is_really_written():
    main, small = hisui.compile(SOURCE).main, IMAGE[:40, :90]
    canvas = np.zeros((80, 200, 3), np.uint8)
    for place in (canvas[:40, 5:95], canvas[::-2, :180:2], canvas[40:, :90, ::-1]):
        canvas[...] = 0
        assert main(small, out=place) is place
        assert np.array_equal(place, shifted(small)) and canvas.sum() == place.sum()
    for source, target in (
        (canvas[:40, :90], canvas[:40, :90]),
        (canvas[:40, :90], canvas[3:43, 2:92]),
    ):
        source[...] = small
        main(source, out=target)
        assert np.array_equal(target, shifted(small))


@pytest.mark.slow
def test_an_image_over_two_gibibytes():
    image = np.zeros((33000, 66000), np.uint8)
    image[-1, -1] = 7
    assert hisui.compile(SOURCE).main(image)[-3:, -2].tolist() == [0, 7, 7]


def test_many_calling_threads():
    main = hisui.compile(SOURCE).main
    with ThreadPoolExecutor(6) as callers:
        assert all(
            callers.map(lambda i: np.array_equal(main(IMAGE[i:]), shifted(IMAGE[i:])), range(24))
        )


@on_linux
@on_two_cores
def test_threads_start_lazily_stay_in_bounds_and_sleep():
    text = """
main(large[:4, :4]); print(len(workers()))
allowed = os.sched_getaffinity(0)
for _ in range(20): main(large)
print(len(workers()) == hisui._core.topology()["threads"] - 1, os.sched_getaffinity(0) == allowed)
masks = [os.sched_getaffinity(int(task.name)) for task in workers()]
print(all(mask <= allowed for mask in masks), min(map(len, masks)) == 1)
time.sleep(0.2)
print(all("State:\\tS" in (task / "status").read_text() for task in workers()))
"""
    assert script(text) == ["0", *["True"] * 5]
    assert script(text, VSOC_PIN="0")[4] == "False"


@on_linux
def test_one_allowed_core_or_thread_starts_none():
    assert script("main(large); print(len(workers()))", VSOC_THREADS="1") == ["0"]
    assert script(
        "os.sched_setaffinity(0, [min(os.sched_getaffinity(0))]); main(large); print(len(workers()))"
    ) == ["0"]


@on_linux
@on_two_cores
def test_after_fork():
    text = """
main(large)
if os.fork() == 0:
    print(main(large).all(), len(workers()) > 0, flush=True)
    os._exit(0)
os.wait()
"""
    assert script(text) == ["True", "True"]


@pytest.mark.parametrize(
    "body",
    [
        "while (n > 0) { n = n | 1; }",
        "(pixel)p@a { k = p.R; while (k + n > 0) { k = k | 1; } p = k; }",
    ],
)
def test_ctrl_c_stops_a_call_that_has_released_the_gil(body):
    main = hisui.compile(f"(image)a, (int)n > main > a, n {{ {body} }}").main
    main(IMAGE[:1, :1], -999)
    timer = threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT))
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            timer.start()
            main(IMAGE, 1)
    finally:
        timer.cancel()
        signal.signal(signal.SIGINT, previous)
    assert np.array_equal(main(IMAGE, -999)[0], IMAGE[:, :, [0, 0, 0]] if "p.R" in body else IMAGE)


CALL = "print(main(large[:2]).all(), *(name in sys.modules for name in ('hisui.front.parser', 'subprocess', 'vsoc._core')))"


def test_a_cached_call_needs_no_front_end_and_damage_is_mended(tmp_path):
    assert script(CALL, VSOC_CACHE=str(tmp_path))[:2] == ["True", "True"]
    assert script(CALL, VSOC_CACHE=str(tmp_path))[:2] == ["True", "False"]
    assert script(CALL, VSOC_CACHE=str(tmp_path))[3] == "False"
    for pattern in ("*.so", "*.json"):
        for path in tmp_path.glob(pattern):
            path.write_bytes(path.read_bytes()[:100])
        assert script(CALL, VSOC_CACHE=str(tmp_path))[:2] == ["True", "True"]


def test_without_a_writable_cache(tmp_path):
    (tmp_path / "file").touch()
    assert (
        script(CALL, VSOC_CACHE=str(tmp_path / "file" / "cache"), TMPDIR=str(tmp_path))[0] == "True"
    )
    assert [path.name for path in tmp_path.iterdir()] == ["file"]


def test_the_cache_is_bounded_and_leaves_other_files_alone(tmp_path, monkeypatch):
    monkeypatch.setenv("VSOC_CACHE", str(tmp_path))
    monkeypatch.setattr(cache, "MAX_BYTES", 3500)
    (tmp_path / "mine.so").write_bytes(bytes(9000))
    for index in range(9):
        os.utime(cache.store(cache.key_of(index), bytes(1000)), (index, index))
    assert [index for index in range(9) if cache.find(cache.key_of(index))] == [6, 7, 8]
    assert (tmp_path / "mine.so").exists()


def test_the_compiler_is_part_of_the_key(monkeypatch):
    hisui.compile(SOURCE).main(IMAGE)
    for compiler, message in (
        ("false", "compiler '.*false' failed"),
        ("no-such-c++", "apt install g"),
    ):
        monkeypatch.setenv("CXX", compiler)
        with pytest.raises(Error, match=message):
            hisui.compile(SOURCE).main(IMAGE)
