"""Measurements that need a new process: python bench/probes.py PROBE ARGUMENT..."""

import re
import subprocess
import sys
import time
from pathlib import Path

from workloads import Workload


def first_call(name, kind):
    """Seconds from the source file to the first result."""
    workload = Workload(name, (8, 8), paper=kind == "paper")
    start = time.perf_counter()
    workload.function()(*workload.inputs)
    return time.perf_counter() - start


def extra_memory(name):
    """The most bytes that a first call at full size holds beside its inputs and its output."""

    def resident(field):
        return 1024 * int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1])

    workload, small = Workload(name), Workload(name, (64, 64))
    function, out = workload.function(), workload.output()
    function(*small.inputs)
    out[...] = 1
    Path("/proc/self/clear_refs").write_text("5")  # forgets the peak so far
    before = resident("VmRSS")
    function(*workload.inputs, **({"out": out} if out.ndim else {}))
    return resident("VmHWM") - before


def throughput(name, seconds):
    """Calls a second. Says when it is ready, and then waits for a line."""
    run, calls = Workload(name).hisui(check=False), 0
    run()
    print(flush=True)
    input()
    start = time.perf_counter()
    while time.perf_counter() < start + float(seconds):
        run()
        calls += 1
    return calls / (time.perf_counter() - start)


def start(probe, *arguments, env=None):
    command = [sys.executable, __file__, probe.__name__, *map(str, arguments)]
    return subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, bufsize=1, env=env
    )


def result(process):
    return float(process.communicate()[0])


if __name__ == "__main__":
    print(globals()[sys.argv[1]](*sys.argv[2:]))
