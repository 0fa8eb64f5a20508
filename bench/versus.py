"""Times this checkout against another by turns: python bench/versus.py OTHER/.venv/bin/python.

Each figure is our time over the other's. The workers use only public names, so that any release
can be the other.
"""

import hashlib
import os
import runpy
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pipelines

SCRIPTS = Path(__file__).parents[1] / "examples" / "smil"
APPLICATIONS = ("anr999", "antibio", "burner", "deblocking", "licensePlate", "retina", "toggle")
WARM_UP = "(image)a > main > (image)b { b = a; }"


def prepare(name, side):
    """Return a function that compiles the workload, and one that calls it and gives its pixels."""
    if name in pipelines.PIPELINES:
        import hisui

        inputs = pipelines.inputs(name, *((side, side) if side else pipelines.SIZE))
        out = pipelines.output(name, inputs[0])
        place = {"out": out} if out.ndim > 1 else {}
        return lambda: hisui.load(pipelines.path(name)).main, lambda main: main(*inputs, **place)

    from skimage import data

    from smil2freia import jit, smil

    side = side or 2048
    image = smil.Image(np.tile(data.camera(), (4, 4))[:side, :side].copy())
    outputs = smil.Images(2 if name == "anr999" else 1, image)
    function = runpy.run_path(SCRIPTS / f"{name}.py")[name]

    def call(compiled):
        compiled(image, *outputs)
        return outputs

    return lambda: jit(function), call


def first_call(name):
    """Print the seconds from the source to the first result."""
    load, call = prepare(name, 8 if name in pipelines.PIPELINES else 512)
    start = time.perf_counter()
    call(load())
    print(time.perf_counter() - start)


def serve(name):
    """Print the result's digest, and then a median time for each line that comes in."""
    load, call = prepare(name, None)
    compiled = load()
    print(hashlib.sha1(np.array(call(compiled)).tobytes()).hexdigest(), flush=True)
    for _ in sys.stdin:
        times, until = [], time.perf_counter() + 0.08
        while (start := time.perf_counter()) < until or len(times) < 4:
            call(compiled)
            times.append(time.perf_counter() - start)
        time.sleep(0.005)  # the threads stop spinning
        print(statistics.median(times[1:]), flush=True)


def start(python, job, name, cache):
    environment = os.environ | {"VSOC_CACHE": cache}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)  # as in an installed package
    command = [python, __file__, job, name]
    pipe = subprocess.PIPE
    return subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, bufsize=1, env=environment)


def ratio(samples):
    ours, theirs = zip(*samples, strict=True)
    return statistics.median(ours) / statistics.median(theirs)


def later_calls(pythons, name):
    def ask(worker):
        print(file=worker.stdin)
        return float(worker.stdout.readline())

    with (
        tempfile.TemporaryDirectory() as cache,
        start(pythons[0], "serve", name, cache) as ours,
        start(pythons[1], "serve", name, cache) as theirs,
    ):
        assert ours.stdout.readline() == theirs.stdout.readline() != "", f"{name}'s pixels differ"
        return ratio([(ask(ours), ask(theirs)) for _ in range(15)])


def first_calls(pythons, name, is_cache_used):
    """A used cache has seen one other program, as it has on any day but the first."""

    def measure(python):
        with tempfile.TemporaryDirectory() as cache:
            if is_cache_used:
                warm_up = f"import hisui; hisui.compile({WARM_UP!r})"
                environment = os.environ | {"VSOC_CACHE": cache}
                subprocess.run([python, "-P", "-c", warm_up], env=environment, check=True)
            return float(start(python, "first_call", name, cache).communicate()[0])

    return ratio([tuple(map(measure, pythons)) for _ in range(3)])


def compare(other, names):
    pythons = sys.executable, other
    print("| Workload | Later calls | First call, empty cache | First call, used cache |")
    for name in names or (*pipelines.PIPELINES, *APPLICATIONS):
        figures = [later_calls(pythons, name), first_calls(pythons, name, False)]
        if name in pipelines.PIPELINES:
            figures.append(first_calls(pythons, name, True))
        print("|", " | ".join([name, *(f"{each:.2f}" for each in figures)]), "|", flush=True)


if __name__ == "__main__":
    if sys.argv[1] in ("serve", "first_call"):
        globals()[sys.argv[1]](sys.argv[2])
    else:
        compare(sys.argv[1], sys.argv[2:])
