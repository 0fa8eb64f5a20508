"""The Hisui paper's surveys on this machine: python bench/surveys.py OUT.png"""

import ctypes
import re
import sys
from pathlib import Path

import halide
import matplotlib.pyplot as plt
import numpy as np
import peers
from limits import load_cpp
from workloads import EXAMPLES, PAPER_SIZES, THREADS, Workload, medians

from hisui import _core

BASELINE = Path(__file__).with_name("baseline.cpp")


def plain(library, workload, blocks=1):
    name, (image,), (width, height) = workload.name, workload.inputs, workload.size
    out = workload.output()
    buffers = [
        array.ctypes.data_as(ctypes.c_void_p)
        for array in ([image] if name == "sum" else [image, out])
    ]

    def run():
        return getattr(library, name)(
            *buffers, width, height, *[width // blocks] * (name == "blur")
        )

    total = run()
    assert np.array_equal(total if name == "sum" else out, workload.wanted)
    return run


def surveys(library, workload):
    """For each panel, its contenders; the first is the one that times are divided by."""
    hisui = workload.hisui
    threads = {
        "1 thread": hisui(threads=1),
        f"{THREADS} threads": hisui(pin=False),
        "pinned": hisui(pin=True),
    }
    widths = {isa: hisui(isa=isa, threads=1) for isa in _core.available_isas()}
    overall = {
        "C++ -O3": plain(library, workload),
        "paper policy": hisui(policy="paper"),
        "auto policy": hisui(),
    }
    panels = {"threads and pinning": threads, "vector width": widths, "against plain C++": overall}
    if workload.name == "blur":
        panels["blocking, in plain C++"] = {
            "whole rows": overall["C++ -O3"],
            "half rows": plain(library, workload, 2),
        }
    return panels


def migrations():
    counts = (
        re.search(r"nr_migrations\s*:\s*(\d+)", path.read_text())
        for path in Path("/proc/self/task").glob("*/sched")
    )
    return sum(int(count[1]) for count in counts if count)


def print_migrations():
    workload = Workload("grayscale", paper=True)
    runners = {f"Hisui, pin={pin}": workload.hisui(pin=pin) for pin in (True, False)}
    runners["Halide"] = peers.best(workload, remembered=True)[0][peers.INTERLEAVED]
    for label, run in runners.items():
        before = migrations()
        for _ in range(300):
            run()
        print(f"{label}: {migrations() - before} thread migrations in 300 calls")


def halide_sum(hl, image):
    source, total = hl.Buffer(image), hl.Func()
    r = hl.RDom([(0, source.dim(i).extent()) for i in range(3)])
    total[()] = hl.i64(0)
    total[()] += hl.i64(source[r.x, r.y, r.z])
    return total.realize()[()]


def print_code_sizes():
    (image,) = Workload("sum", (9, 7)).inputs
    assert halide_sum(halide, image) == image.sum()
    sources = {
        "Hisui": (EXAMPLES / "paper.hsi", r"\(image\)img1 > sum.*?\n}"),
        "Halide": (Path(__file__), r"def halide_sum.*?realize\(\)\[\(\)\]"),
        "C++": (BASELINE, r"int64_t sum.*?\n}"),
    }
    for language, (path, pattern) in sources.items():
        text = re.search(pattern, path.read_text(), re.S)[0]
        print(
            f"The RGB sum in {language}: {len(text.splitlines())} lines, "
            f"{len(''.join(text.split()))} characters"
        )


def main(output):
    library = load_cpp(BASELINE.name)
    library.sum.restype = ctypes.c_int64
    sizes, names = sorted(PAPER_SIZES), ("grayscale", "blur", "sum")
    figure, axes = plt.subplots(3, 4, figsize=(15, 9), layout="constrained")
    for name, row in zip(names, axes, strict=True):
        results = {}
        for size in sizes:
            for panel, runners in surveys(library, Workload(name, size, paper=True)).items():
                times = medians(runners, rounds=1 if "C++" in panel else 3, seconds=0.03)
                for label, time in times.items():
                    results.setdefault(panel, {}).setdefault(label, []).append(
                        time / next(iter(times.values()))
                    )
        for axis, (panel, series) in zip(row, results.items(), strict=False):
            for index, (label, ratios) in enumerate(series.items()):
                axis.bar(
                    np.arange(len(sizes)) + (index - (len(series) - 1) / 2) * 0.25,
                    ratios,
                    0.25,
                    label=label,
                )
                print(f"{name}, {panel}, {label}: {np.round(ratios, 2).tolist()}")
            axis.set_xticks(range(len(sizes)), [f"{w}x{h}" for w, h in sizes], fontsize=8)
            axis.set(title=f"{name}: {panel}", ylabel="time, relative to the first", ymargin=0.3)
            axis.legend(ncols=3, fontsize=7, columnspacing=0.8, loc="upper center")
        for axis in row[len(results) :]:
            axis.remove()
    figure.savefig(output, dpi=72)
    print_code_sizes()
    print_migrations()


if __name__ == "__main__":
    main(sys.argv[1])
