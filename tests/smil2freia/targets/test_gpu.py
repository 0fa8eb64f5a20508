"""SMIL scripts and functions give the same on the device as through smil2freia.smil."""

import os
import signal
import sys
import threading
from pathlib import Path

import numpy as np
import pytest
from generators.random_scripts import random_script
from helpers import ROOT, run
from oracles.applications import NAMES, camera, expected, smil_function
from oracles.scripts import HEAD, assert_same, executed, interpreted, write_inputs

from smil2freia import jit, smil
from vsoc import Error

COMMAND = Path(sys.executable).with_name("smil2freia")
RUN = [COMMAND, "run", "--target", "opencl", "script.py"]
PICTURE = camera(512)[40:240, 150:351]
SLOW = pytest.mark.slow


def agreed(text, folder, *argument_lists):
    write_inputs(folder)
    (folder / "script.py").write_text(text)
    for arguments in argument_lists:
        wanted = interpreted(text, folder, arguments)
        assert_same(executed(RUN, folder, arguments), wanted, arguments)


@pytest.mark.parametrize(
    ("name", "device"),
    [
        *(pytest.param(name, "own", marks=() if name == "toggle" else SLOW) for name in NAMES),
        *(pytest.param(name, "gpu", marks=SLOW) for name in ("anr999", "retina")),
    ],
    indirect=["device"],
)
def test_the_applications(name, device):
    wanted = expected(name, PICTURE)
    outputs = smil.Images(len(wanted), 201, 200)
    jit(smil_function(name), "opencl")(smil.Image(PICTURE), *outputs)
    assert np.array_equal(outputs, wanted)


@SLOW
def test_random_scripts(device, tmp_path):
    text = HEAD + random_script(range(6))
    agreed(text, tmp_path, ("a.png", "b.png", "1"), ("w.png", "v.png", "6"))


def test_the_host_sees_and_changes_what_kernels_wrote(device, tmp_path):
    text = f"""{HEAD}
a, o = smil.Image("a.png", "UINT8"), smil.Image("b.png", "UINT8")
kept = smil.Image(a)
for k in range(int(sys.argv[1])):
    o << (o / 2 + a / 3)
    if k % 2:
        o.setPixel(k, 1, o.getPixel(0, k) // 2)
        kept << o
    if k == 2:
        smil.median(o, a)
    if k == 3:
        a.load("c.png")
    if k == 4:
        print(o.load("missing.png"))
o.save("out_o.png")
kept.save("out_kept.png")
sys.exit(3)
"""
    agreed(text, tmp_path, ["7"])


def settled(marker, mask, most):
    grown = smil.Image(marker)
    for turn in range(most):
        smil.dilate(marker, grown, smil.CrossSE())
        grown &= mask
        if smil.equ(grown, marker):
            return turn, grown
        marker << grown
    return most, grown


@pytest.mark.parametrize("device", ["own", "gpu"], indirect=True)
def test_a_loop_s_images_stay_on_the_device(device):
    seed, mask = np.zeros_like(PICTURE), smil.Image(PICTURE)
    seed[99, 99] = 255
    ours, theirs = smil.Image(seed.copy()), smil.Image(seed.copy())
    before = device.uploaded + device.downloaded
    found, wanted = jit(settled, "opencl")(ours, mask, 50), settled(theirs, mask, 50)
    assert device.uploaded + device.downloaded - before <= 5 * PICTURE.size
    assert found[0] == wanted[0] and np.array_equal([found[1], ours], [wanted[1], theirs])


def endless(image, turns):
    while turns != 0:
        image << ~image
        turns -= 1


def test_ctrl_c_and_an_image_that_is_too_large(device, monkeypatch):
    compiled, image = jit(endless, "opencl"), smil.Image(PICTURE.copy())
    compiled(image, 1)
    assert np.array_equal(image, ~PICTURE)
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT)).start()
            compiled(image, -1)
    finally:
        signal.signal(signal.SIGINT, before)
    monkeypatch.setattr(device, "largest_buffer", 1000)
    with pytest.raises(Error, match=r"\(201x200\) is too large"):
        compiled(image, 1)


@SLOW
def test_explain_and_emit(device):
    arguments = ("--target", "opencl", ROOT / "examples" / "smil" / "retina.py")
    told = run(COMMAND, "explain", *arguments)
    assert "of local memory" in told and "Calls, on the host:\n     1  grow: each pixel" in told
    assert device.build(run(COMMAND, "emit", *arguments), ["smil_kernel_1_16bit1"])
