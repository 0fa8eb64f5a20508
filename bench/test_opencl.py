"""The twelve pipelines on an OpenCL device, against Halide's back end for it."""

import statistics

import peers
import pipelines
import pytest
from workloads import Workload, medians

from hisui.targets.gpu.runtime.device import DeviceError, the_device

HEAD = (
    "Pipeline",
    "Halide's tile",
    "Hisui, ms",
    "Halide",
    "With copies, ms",
    "Halide, with copies",
)


def fastest_of_halide(workload):
    from halide_peer import opencl

    calls = {}
    for way in opencl.ways(workload.name):
        calls[str(way)] = way, opencl.Call(way, workload.inputs, workload.output())
        peers._check(calls[str(way)][1].result, workload.wanted, workload.tolerance, way)
    times = medians({name: call for name, (_, call) in calls.items()}, rounds=1, seconds=0)
    best = calls.pop(min(times, key=times.get))
    for _, call in calls.values():
        call.close()
    return best


def race(name, device, rounds):
    """Times in ms. Both sides end with the result in the host's array."""
    workload = Workload(name)
    (way, halide), ours = fastest_of_halide(workload), workload.hisui(target="opencl")

    def with_copies():
        """As on a device that has memory of its own."""
        shares, device.shares_memory = device.shares_memory, False
        ours()
        device.shares_memory = shares

    runners = [ours, halide, with_copies, lambda: halide(sends=True)]
    times = medians(dict(enumerate(runners)), rounds, seconds=0.04)
    halide.close()
    return "{}x{}".format(*way.knobs["tile"]), *times.values()


def rows(results):
    ratios = [(a / ours, b / copied) for _, ours, a, copied, b in results.values()]
    for (name, (tile, ours, _, copied, _)), (a, b) in zip(results.items(), ratios, strict=True):
        yield [name, tile, f"{ours:.1f}", f"{a:.2f}", f"{copied:.1f}", f"{b:.2f}"]
    a, b = map(statistics.geometric_mean, zip(*ratios, strict=True))
    yield ["geometric mean", "", "", f"{a:.2f}", "", f"{b:.2f}"]


def test_pipelines_on_opencl(once, add_row):
    pytest.importorskip("halide")
    try:
        device = the_device()
    except DeviceError as error:
        pytest.skip(error.diagnostics[0].message)
    results = once(lambda: {name: race(name, device, rounds=3) for name in pipelines.PIPELINES})
    for row in rows(results):
        add_row(HEAD, row)
