"""Times work against the yardstick, and prints the tables that docs/performance.md holds."""

import platform
import re
import statistics
import time
from pathlib import Path

import cv2
import numpy as np
import pytest

_TABLES = {}
_FRAME_HEAD = ("Frame", "Vectors", "Chip cycles", "ms", "Yardstick, ms", "Yardsticks", "Target")


@pytest.fixture
def add_row():
    return lambda head, row: _TABLES.setdefault(tuple(head), []).append(row)


def time_yardstick(image):
    """Seconds for single-threaded 3x3 dilations of an 8-bit image, with warm caches."""
    cv2.setNumThreads(1)
    kernel, out = np.ones((3, 3), np.uint8), np.empty_like(image)
    times = []
    for _ in range(30):
        start = time.perf_counter()
        cv2.dilate(image, kernel, out)
        times.append(time.perf_counter() - start)
    assert (out >= image).all() and (out > image).any()
    return times[10:]


@pytest.fixture
def in_yardsticks(benchmark, add_row):
    """The yardstick is timed before each round, so that both see the same load on the machine."""

    def measure(work, image, *, rounds, labels, target=None):
        times = []
        benchmark.pedantic(work, setup=lambda: times.extend(time_yardstick(image)), rounds=rounds)
        median, yardstick = benchmark.stats.stats.median, statistics.median(times)
        benchmark.extra_info["yardsticks"] = median / yardstick
        figures = [f"{median * 1e3:.1f}", f"{yardstick * 1e3:.3f}", f"{median / yardstick:.0f}"]
        add_row(_FRAME_HEAD, [*labels, *figures, str(target or "")])

    return measure


def cpu_name():
    info = Path("/proc/cpuinfo")
    found = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    return found[1] if found else platform.machine()


@pytest.hookimpl(trylast=True)
def pytest_terminal_summary(terminalreporter):
    terminalreporter.write_line(f"\n{cpu_name()}, OpenCV {cv2.__version__}")
    for head, rows in _TABLES.items():
        terminalreporter.write_line("")
        for row in (head, ["---"] * 2 + ["---:"] * (len(head) - 2), *rows):
            terminalreporter.write_line(f"| {' | '.join(row)} |")
