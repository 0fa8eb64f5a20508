"""Times work against the yardstick, and prints the tables that docs/performance.md holds."""

import platform
import re
import statistics
import timeit
from pathlib import Path

import cv2
import pytest
from yardstick import yardstick

_TABLES = {}
_FRAME_HEAD = ("Frame", "Vectors", "Chip cycles", "ms", "Yardstick, ms", "Yardsticks", "Target")


@pytest.fixture
def add_row():
    return lambda head, row: _TABLES.setdefault(tuple(head), []).append(row)


@pytest.fixture
def once(benchmark):
    """Runs a measurement that does its own timing, and returns its figures."""

    def run(measure):
        return benchmark.pedantic(measure, rounds=1)

    return run


@pytest.fixture
def in_yardsticks(benchmark, add_row):
    """The yardstick is timed before each round, so that both see the same load on the machine."""

    def measure(work, image, *, rounds, labels, target=None):
        times, run = [], yardstick(image)

        def time_warm_yardstick():
            times.extend(timeit.repeat(run, number=1, repeat=30)[10:])

        benchmark.pedantic(work, setup=time_warm_yardstick, rounds=rounds)
        median, unit = benchmark.stats.stats.median, statistics.median(times)
        benchmark.extra_info["yardsticks"] = median / unit
        figures = [f"{median * 1e3:.1f}", f"{unit * 1e3:.3f}", f"{median / unit:.0f}"]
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
