"""Hisui against Halide, OpenCV and the machine's limits; its latency, scaling and memory."""

import math
import os
import statistics
import sys

import limits
import peers
import pipelines
import probes
import pytest
import race
from workloads import PAPER, PAPER_SIZES, Workload, medians

TEN_TIMES = (12800, 7680)


def test_pipelines(once, add_row):
    names = pipelines.PIPELINES
    results = once(lambda: {name: race.race(name, remembered=False, rounds=9) for name in names})
    for row in [*(race.row(*each) for each in results.items()), *race.mean_rows(results)]:
        add_row(race.HEAD, row)


@pytest.mark.parametrize("name", PAPER)
@pytest.mark.parametrize("size", PAPER_SIZES, ids=str)
def test_workload_of_the_paper(once, add_row, name, size):
    workload = Workload(name, size, paper=True)
    runners = {"Hisui": workload.hisui(), "`paper`": workload.hisui(policy="paper")}
    runners |= peers.best(workload)[0]
    times = once(lambda: medians(runners, rounds=9, seconds=0.04))
    times["Memory"] = limits.by_memory(workload.inputs, workload.output())
    others = (peers.AUTOMATIC, peers.INTERLEAVED, peers.OPENCV, "Memory", "`paper`")
    ratios = [f"{times[peer] / times['Hisui']:.2f}" if peer in times else "" for peer in others]
    row = [name, "{}x{}".format(*size), f"{times['Hisui']:.2f}", *ratios]
    add_row(("Workload", "Size", "Hisui, ms", *others), row)


@pytest.mark.parametrize(
    ("name", "kind"),
    [(name, "pipeline") for name in pipelines.PIPELINES] + [(name, "paper") for name in PAPER],
)
def test_latency(benchmark, add_row, tmp_path, name, kind):
    def in_a_new_process(cache):
        env = os.environ | {"VSOC_CACHE": str(tmp_path / cache)}
        return probes.result(probes.start(probes.first_call, name, kind, env=env))

    first, cached = (statistics.median(map(in_a_new_process, "abc")) for _ in range(2))
    workload = Workload(name, (8, 8), paper=kind == "paper")
    workload.hisui()
    benchmark.pedantic(
        workload.function(), workload.inputs, rounds=50, iterations=200, warmup_rounds=1
    )
    later = benchmark.stats.stats.median
    add_row(
        ("At 8x8", "Kind", "First call, s", "Cached, in a new process, ms", "Each later call, µs"),
        [name, kind, f"{first:.2f}", f"{cached * 1e3:.0f}", f"{later * 1e6:.1f}"],
    )


@pytest.mark.parametrize("name", pipelines.PIPELINES)
def test_ten_times_the_area(once, add_row, name):
    """NumPy would need gigabytes to check the large result, so only the usual one is checked."""
    usual, large = Workload(name), Workload(name, TEN_TIMES)
    runners = {usual: usual.hisui(), large: large.hisui(check=False)}
    times = once(lambda: medians(runners, rounds=3))
    ours = [1e6 * times[each] / math.prod(each.size) for each in runners]
    floor = [limits.by_memory(e.inputs, e.output()) / math.prod(e.size) for e in runners]
    footprint = sum(each.nbytes for each in (*usual.inputs, usual.output()))
    add_row(
        (
            "Pipeline",
            "Images, MB",
            "ns a pixel",
            "At ten times the area",
            "Ratio",
            "A copy's ratio",
        ),
        [
            name,
            f"{footprint / 1e6:.0f}",
            *(f"{each:.3f}" for each in ours),
            *(f"{pair[1] / pair[0]:.2f}" for pair in (ours, floor)),
        ],
    )


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize("name", pipelines.PIPELINES)
def test_peak_memory(once, add_row, name):
    Workload(name, (64, 64)).hisui()  # so that the probe has no compiler's garbage to reuse
    extra = once(lambda: probes.result(probes.start(probes.extra_memory, name)))
    whole = pipelines.PIPELINES[name].intermediate * math.prod(pipelines.SIZE)
    add_row(
        ("Pipeline", "Peak beside its images, MB", "One full-size intermediate, MB", "Ratio"),
        [name, f"{extra / 1e6:.1f}", f"{whole / 1e6:.1f}", f"{extra / whole:.2f}"],
    )


@pytest.mark.parametrize("name", ["blur", "harris", "chain"])
def test_four_processes(once, add_row, name):
    def together(setting):
        env = {key: value for key, value in os.environ.items() if key != "VSOC_PIN"} | setting
        processes = [probes.start(probes.throughput, name, 1, env=env) for _ in range(4)]
        for process in processes:
            process.stdout.readline()
        for process in processes:
            process.stdin.write("\n")
        return sum(map(probes.result, processes))

    Workload(name).hisui()
    rounds = once(lambda: [(together({}), together({"VSOC_PIN": "0"})) for _ in range(3)])
    default, unpinned = map(statistics.median, zip(*rounds, strict=True))
    add_row(
        ("Four processes", "Calls a second", "With `VSOC_PIN=0`", "Ratio"),
        [name, f"{default:.0f}", f"{unpinned:.0f}", f"{default / unpinned:.2f}"],
    )
