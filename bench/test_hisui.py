"""Hisui against Halide's autoschedulers, OpenCV and the memory bus; and its latencies."""

import importlib.util
import os
import subprocess
import sys

import numpy as np
import peers
import pytest
from workloads import EXAMPLES, SIZES, SOURCES, expected, function, image_for, medians, runner

HEAD = ("Workload", "Size", "Hisui, ms", "Halide", "Halide, planar", "OpenCV", "Limit", "`paper`")


@pytest.mark.parametrize("name", SOURCES)
@pytest.mark.parametrize(("width", "height"), SIZES)
def test_workload(benchmark, add_row, name, width, height):
    image = image_for(name, width, height)
    wanted = expected(name, image)
    runners = {"Hisui": runner(function(name), image, wanted)}
    if importlib.util.find_spec("halide"):
        runners["Halide"], benchmark.extra_info["scheduler"] = peers.best_halide(
            name, image, wanted
        )
        if image.ndim == 3:
            runners["Halide, planar"], _ = peers.best_halide(name, image, wanted, planar=True)
    runners["OpenCV"] = peers.best_opencv(name, image, wanted)
    runners["Limit"] = peers.memory_limit(image, writes=np.ndim(wanted) > 1)
    runners["`paper`"] = runner(function(name, policy="paper"), image, wanted)
    benchmark.pedantic(runners["Hisui"], rounds=20, warmup_rounds=2)
    times = benchmark.extra_info["ms"] = medians(runners, rounds=9, seconds=0.04)
    ratios = [f"{times[peer] / times['Hisui']:.2f}" if peer in times else "" for peer in HEAD[3:]]
    add_row(HEAD, [name, f"{width}x{height}", f"{times['Hisui']:.2f}", *ratios])


CALL = """
import sys, time, numpy as np, hisui
image = np.zeros((8, 8, 3) if sys.argv[3] == "RGB" else (8, 8), np.uint8)
start = time.perf_counter()
getattr(hisui.load(sys.argv[1]), sys.argv[2])(image)
print(time.perf_counter() - start)
"""


@pytest.mark.parametrize("name", SOURCES)
def test_latency(benchmark, add_row, tmp_path, name):
    image, (file, entry) = image_for(name, 8, 8), SOURCES[name]
    command = [
        sys.executable,
        "-c",
        CALL,
        EXAMPLES / file,
        entry,
        "RGB" if image.ndim == 3 else "grey",
    ]

    def in_a_new_process(cache):
        return float(
            subprocess.check_output(command, env=os.environ | {"VSOC_CACHE": str(tmp_path / cache)})
        )

    first, cached = (np.median([in_a_new_process(cache) for cache in "abc"]) for _ in range(2))
    call = function(name)
    assert np.array_equal(call(image), expected(name, image))
    benchmark.pedantic(call, (image,), rounds=50, iterations=200)
    head = (
        "Workload",
        "Input",
        "First call, s",
        "Cached, in a new process, ms",
        "Each later call, µs",
    )
    add_row(
        head,
        [
            name,
            "8x8",
            f"{first:.2f}",
            f"{cached * 1e3:.0f}",
            f"{benchmark.stats.stats.median * 1e6:.1f}",
        ],
    )
