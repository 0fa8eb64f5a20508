"""Threads, signals and memory."""

import os
import resource
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from helpers import ROOT, run
from oracles.applications import camera, smil_function

from smil2freia import freia, smil

ALL_THREE = """
import pathlib, sys, hisui, numpy as np
from smil2freia import freia, smil

def workers():
    tasks = pathlib.Path("/proc/self/task").iterdir()
    return sorted(task for task in tasks if (task / "comm").read_text().startswith("vsoc"))

assert workers() == []
a, b = smil.Images(2, 2048, 2048)
while not workers():
    smil.dilate(a, b, 5)
first = workers()
c = freia.Data2D(8, 2048, 2048)
c.cipoDilate(c, 8, 5)
hisui.load(sys.argv[1]).Sobel(np.asarray(a))
assert workers() == first
print(len(first))
"""


@pytest.mark.skipif(sys.platform != "linux" or os.cpu_count() < 2, reason="counts Linux's threads")
def test_the_three_packages_share_one_set_of_threads():
    command = [sys.executable, "-c", ALL_THREE, ROOT / "examples" / "hisui" / "sobel.hsi"]
    assert run(*command, env=os.environ | {"VSOC_THREADS": "2"}, timeout=100) == "1\n"


def test_calls_from_several_threads():
    image, retina = smil.Image(camera(512)), smil_function("retina")

    def volume(_):
        out = smil.Image(image)
        retina(image, out)
        return smil.vol(out)

    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(volume, range(24))) == {volume(0)}


def test_a_temporary_costs_no_page_faults():
    image, out, burner = smil.Image(camera(1024)), smil.Image(), smil_function("burner")
    for _ in range(3):
        burner(image, out)
    before = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
    burner(image, out)
    pages_of_one_image = 1024 * 1024 // resource.getpagesize()
    assert resource.getrusage(resource.RUSAGE_SELF).ru_minflt - before < pages_of_one_image


@pytest.mark.parametrize("through", ["smil", "freia"])
def test_ctrl_c_stops_an_operator(through):
    picture = np.random.default_rng(0).integers(0, 255, (4000, 4000), np.uint8)
    a, b = smil.Image(picture), freia.Data2D(8, 4000, 4000)
    np.asarray(b)[...] = picture
    weights = np.arange(301 * 301).tolist()
    calls = {  # each would take many minutes
        "smil": lambda: smil.median(a, a, smil.LineSE(3000, 1.0)),
        "freia": lambda: b.aipoConvolution(b, weights, 301, 301),
    }
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
            calls[through]()
    finally:
        signal.signal(signal.SIGINT, before)
    assert np.array_equal(a, picture) and np.array_equal(b, picture)
