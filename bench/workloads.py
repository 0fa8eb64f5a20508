"""A workload's arrays and its right result; and how contenders are timed."""

import hashlib
import statistics
import time
from pathlib import Path

import numpy as np
import pipelines
from pipelines import plain

import hisui
from hisui import _core
from vsoc.support.properties import cached_property

ROOT = Path(__file__).parents[1]
EXAMPLES = ROOT / "examples" / "hisui"
KEPT = ROOT / "build" / "bench"
THREADS = _core.topology()["threads"]

PAPER_SIZES = [(4096, 2400), (1024, 600), (2048, 1200), (8192, 4800)]
PAPER = {
    "grayscale": ("paper.hsi", "Grayscale"),
    "blur": ("paper.hsi", "Blur"),
    "sum": ("paper.hsi", "sum"),
    "sobel": ("sobel.hsi", "Sobel"),
    "histogram": ("equalise.hsi", "Histogram"),
}
"""The Hisui paper's workloads, as the examples write them."""


def source(name, paper=False):
    """The file and the function."""
    return (EXAMPLES / PAPER[name][0], PAPER[name][1]) if paper else (pipelines.path(name), "main")


class Workload:
    """One of `pipelines`, or with `paper` one of PAPER, at one size."""

    def __init__(self, name, size=pipelines.SIZE, *, paper=False):
        self.name, self.size, self.paper = name, size, paper
        self.label = f"{name}-{size[0]}x{size[1]}"
        like = "equalise" if name == "histogram" else name
        self.inputs = pipelines.inputs(like, *size)
        self.tolerance = pipelines.PIPELINES[like].tolerance

    @cached_property
    def wanted(self):
        """NumPy takes seconds, so its result is kept."""
        facts = [Path(plain.__file__).read_bytes(), *(each.tobytes() for each in self.inputs)]
        path = KEPT / f"{self.label}-{hashlib.sha1(b''.join(facts)).hexdigest()[:16]}.npy"
        if not path.exists():
            KEPT.mkdir(parents=True, exist_ok=True)
            np.save(path.with_suffix(".part.npy"), plain.expected(self.name, *self.inputs))
            path.with_suffix(".part.npy").rename(path)
        return np.load(path)

    def output(self):
        return pipelines.output(self.name, self.inputs[0])

    def function(self, **options):
        file, entry = source(self.name, self.paper)
        return getattr(hisui.load(file, **options), entry)

    def hisui(self, *, check=True, **options):
        """A call that writes into an array made beforehand, once its result has been checked."""
        function, out = self.function(**options), self.output()
        place = {"out": out} if out.ndim > 1 else {}
        assert not check or np.array_equal(function(*self.inputs, **place), self.wanted), self.label
        return lambda: function(*self.inputs, **place)


def medians(runners, rounds=5, seconds=0.06):
    """Milliseconds for each. They take turns, so that all see the same load on the machine."""
    times = {name: [] for name in runners}
    for _ in range(rounds):
        for name, run in runners.items():
            time.sleep(0.005)  # the last one's threads stop spinning
            run()
            run()
            until, count = time.perf_counter() + seconds, 0
            while (start := time.perf_counter()) < until or count < 3:
                run()
                times[name].append(time.perf_counter() - start)
                count += 1
    return {name: 1e3 * statistics.median(each) for name, each in times.items()}
