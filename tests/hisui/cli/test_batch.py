"""`hisui run` on many files, and Hisui and SMIL functions on other processes."""

import os
import pickle
import pty
import signal
import socket
import subprocess
import sys
import time

import dask
import dask.array as da
import numpy as np
import pytest
from harness.cluster import two_workers
from helpers import define, run
from PIL import Image

import hisui
import smil2freia
from hisui.cli.commands import main
from hisui.program import definition_of
from smil2freia import smil
from vsoc.support.images import read_image, write_image

PROGRAM = """import "parts/step.hsi";
(image)grey, (int)limit > main > grey, (long)count {
  (pixel)p@grey { count += p.V > limit; p = Step(p[1, 0].V); }
}
(image)a, (image)b > Difference > a { (pixel)p@a { p = abs(p - b[p]); } }
(image)a > Twice > a, (image)b { b = a; }
(stream)st > Same > st { }
"""
IMAGES = np.random.default_rng(0).integers(0, 256, (12, 20, 30), np.uint8)
NAMES = [f"{number}.png" for number in range(len(IMAGES))]


def stepped(image):
    return 255 - np.c_[image[:, 1:], image[:, -1:]]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("in", "parts"):
        (tmp_path / name).mkdir()
    (tmp_path / "p.hsi").write_text(PROGRAM)
    (tmp_path / "parts/step.hsi").write_text(
        'import "../top.hsi"; (int)v > Step > v { v = top - v; }'
    )
    (tmp_path / "top.hsi").write_text("(int)top = 255;")
    (tmp_path / "in/notes.txt").write_text("no image")
    for name, image in zip(NAMES, IMAGES, strict=True):
        write_image(tmp_path / "in" / name, image)
    return tmp_path


@pytest.fixture
def command(folder, monkeypatch, capsys):
    def call(*arguments, status=0):
        monkeypatch.setattr(sys, "argv", ["hisui", "run", "p.hsi", *arguments])
        with pytest.raises(SystemExit) as end:
            main()
        printed = capsys.readouterr()
        assert end.value.code == status, printed.err
        return printed

    return call


def assert_done(out, printed, numbers=range(12)):
    assert sorted(each.name for each in out.iterdir()) == sorted(NAMES[n] for n in numbers)
    for number in numbers:
        assert np.array_equal(read_image(out / NAMES[number]).pixels, stepped(IMAGES[number]))
    assert printed.splitlines() == [
        f"in/{n}.png: count = {(IMAGES[n] > 99).sum()}" for n in numbers
    ]


@pytest.mark.parametrize("inputs", [["in"], ["in/*.png"], [f"in/{name}" for name in NAMES]])
def test_a_folder_a_pattern_or_what_the_shell_made_of_it(command, folder, inputs):
    assert_done(folder / "out", command(*inputs, "99", "-o", "out").out)


def test_names_follow_the_inputs(command, folder):
    (folder / "in/deep").mkdir()
    Image.fromarray(IMAGES[0]).save("in/deep/1 a.b.tga")
    command("in/**/1*", "99", "-o", "out/{}-edges.npy")
    found = sorted(
        str(each.relative_to(folder / "out")) for each in (folder / "out").rglob("*.npy")
    )
    assert found == ["1-edges.npy", "10-edges.npy", "11-edges.npy", "deep/1 a.b-edges.npy"]
    command("in/deep/1 a.b.tga", "99", "-o", "one/")
    assert np.array_equal(read_image("one/1 a.b.png").pixels, stepped(IMAGES[0]))


def test_two_inputs_are_paired_or_fixed(command):
    command("in/[01].png", "in/1?.png", "--entry", "Difference", "-o", "paired")
    command("in/5.png", "in/[01].png", "--entry", "Difference", "-o", "fixed")
    for path, other in (("paired/1.png", 11), ("fixed/1.png", 5)):
        assert np.array_equal(read_image(path).pixels, abs(IMAGES[1].astype(int) - IMAGES[other]))


def test_bad_files_are_reported_and_the_rest_finish(command, folder):
    (folder / "in/3.png").write_bytes((folder / "in/3.png").read_bytes()[:99])
    (folder / "in/4.png").unlink()
    (folder / "in/4.png").symlink_to("nowhere")
    for name in ("in/7.png", "in/8.png"):
        write_image(name, np.zeros((2, 2, 3), np.uint8))
    printed = command("in", "99", "-o", "out", status=1)
    assert_done(folder / "out", printed.out, [0, 1, 2, 5, 6, 9, 10, 11])
    for words in (
        "in/3.png: error: cannot read the image",
        "in/4.png: error: cannot read",
        "in/7.png: p.hsi:3:",
        "in/8.png: failed as in/7.png did",
        "4 of 12 failed",
    ):
        assert words in printed.err


def test_resuming_does_only_what_is_missing_or_changed(command, folder):
    write_image("in/2.png", IMAGES[0])
    command("in", "99", "-o", "out")
    before = {each.name: each.stat().st_ino for each in (folder / "out").iterdir()}
    write_image("in/2.png", IMAGES[2])
    (folder / "out/5.png").write_bytes(b"spoilt")
    (folder / "out/6.png").rename("6.png")
    printed = command("in", "99", "-o", "out", "--resume")
    assert_done(folder / "out", printed.out)
    assert printed.err == "9 of 12 were already done\n"
    assert sum(each.stat().st_ino == before[each.name] for each in (folder / "out").iterdir()) == 9
    assert command("in", "99", "-o", "out", "--resume").err == "12 of 12 were already done\n"
    assert not command("in", "98", "-o", "out", "--resume").err
    (folder / "top.hsi").write_text("(int)top = 254;")
    assert not command("in", "98", "-o", "out", "--resume").err


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        ("in 99 -o in", 1, "would overwrite 'in/0.png', which is an input"),
        ("in/0.png in/../in/0.png 99 -o out", 1, "would both be 'out/0.png'"),
        ("in 99 -o out.png", 2, "is one file; give a folder"),
        ("in 99 -o out/{}.xyz", 1, "unknown image format"),
        ("in 99 -o out.mp4", 2, "give a folder and not 'out.mp4'"),
        ("in 99 --output=", 2, "give a folder and not ''"),
        ("in --entry Twice -o out -o out", 1, "two results of 'in/0.png' would both be"),
        ("in 99", 2, "give one for each of main's images"),
        ("in 1.5 -o out", 1, "'limit' must be a number that fits"),
        ("in/*.jpg 99 -o out", 1, "there are no images in"),
        ("in 99 -o out --resum", 2, "there is no option --resum"),
        ("in 99 -o p.hsi/out", 1, "cannot make the folder"),
        ("in in/1*.png --entry Difference -o out", 1, "'in' has 12, 'in/1*.png' has 3"),
        ("in --entry Same -o out.mkv --resume", 2, "without streams"),
        ("in 99 -o out --scheduler=", 1, "the address is empty"),
    ],
)
def test_a_mistake_stops_it_before_any_work(command, folder, arguments, status, words):
    before = {each: each.read_bytes() for each in folder.rglob("*.*")}
    assert words in command(*arguments.split(), status=status).err
    assert before == {each: each.read_bytes() for each in folder.rglob("*.*")}


def test_a_name_that_cannot_be_printed(folder):
    (folder / "in/0.png").rename("in/0\u00e9.png")
    command = sys.executable, "-m", "hisui", "run", "p.hsi", "in", "99", "-o", "out"
    printed = run(*command, env=os.environ | {"PYTHONIOENCODING": "ascii"})
    assert printed.startswith("in/0\\xe9.png: count") and len(printed.splitlines()) == 12


def test_progress_goes_to_the_terminal_and_results_to_the_pipe(folder):
    ours, theirs = pty.openpty()
    arguments = [sys.executable, "-m", "hisui", "run", "p.hsi", "in", "99", "-o", "out"]
    done = subprocess.run(
        arguments,
        stdout=subprocess.PIPE,
        stderr=theirs,
        text=True,
        env=os.environ | {"TERM": "xterm"},
    )
    assert_done(folder / "out", done.stdout)
    assert b"/12" in os.read(ours, 1 << 16)
    os.close(ours), os.close(theirs)


# ---- Other processes ----

UNPICKLE = """
import pickle, sys, numpy as np
function, image = pickle.load(open(sys.argv[1], "rb"))
print(function.explain(image, 9).splitlines()[0], function(image, 9)[0].tolist())
"""


def test_a_pickle_carries_its_imports_and_compiles_for_the_other_cpu(folder):
    (folder / "f.pickle").write_bytes(pickle.dumps((hisui.load("p.hsi").main, IMAGES[0])))
    for each in list(folder.rglob("*.hsi")):
        each.unlink()
    printed = run(
        sys.executable, "-c", UNPICKLE, "f.pickle", env=os.environ | {"VSOC_ISA": "scalar"}
    )
    assert printed.startswith("main, for scalar") and str(stepped(IMAGES[0]).tolist()) in printed


def test_a_pickle_keeps_the_options(folder):
    program = hisui.load("p.hsi", isa="scalar", policy="paper")
    copy = pickle.loads(pickle.dumps(program))
    assert "for scalar, by the policy 'paper'" in copy.main.explain(IMAGES[0], 9)
    assert definition_of(pickle.loads(pickle.dumps(copy.main))) is definition_of(copy.main)


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    with two_workers(tmp_path_factory.mktemp("dask")) as client:
        yield client


def test_a_cluster_equals_a_plain_run(client, command, folder):
    (folder / "in/3.png").write_bytes(b"")
    printed = command("in", "99", "-o", "out", "--scheduler", client.scheduler.address, status=1)
    assert printed == command("in", "99", "-o", "plain", status=1)
    assert_done(folder / "out", printed.out, [0, 1, 2, *range(4, 12)])

    image = np.hstack(IMAGES)
    lazy = hisui.load("p.hsi").main(da.from_array(image, (8, 100)), 99)
    mask, count = client.compute(list(lazy), sync=True)
    assert np.array_equal(mask, stepped(image)) and count == (image > 99).sum()


CELL = """
def opened(image, out):
    smil.open(image, out, element)

@jit(target="freia")
def volume(image):
    out = smil.Image(image)
    opened(image, out)
    return smil.volume(out)
"""


def test_a_jitted_function_from_a_notebook_runs_on_a_worker(client):
    scope = define(CELL, smil=smil, jit=smil2freia.jit, element=smil.SquSE(2), __name__="__main__")
    images = [smil.Image(each) for each in IMAGES[:3]]
    wanted = [scope["volume"].__wrapped__(each) for each in images]
    assert client.gather(client.map(scope["volume"], images)) == wanted


def test_a_killed_worker_loses_nothing(client, folder):
    """It is killed while it holds tasks, and results that we have not fetched."""
    pids = client.run(os.getpid)
    victim, slow = next(iter(pids.values())), np.tile(IMAGES[0], (60, 40))
    for number in range(12, 40):
        write_image(f"in/{number}.bmp", slow)
    arguments = [
        "run",
        "p.hsi",
        "in",
        "99",
        "-o",
        "out/{}.png",
        "--scheduler",
        client.scheduler.address,
    ]
    with subprocess.Popen(
        [sys.executable, "-m", "hisui", *arguments], stdout=subprocess.PIPE, text=True
    ) as process:
        while not ((folder / "out/12.png").exists() and client.processing()[next(iter(pids))]):
            assert process.poll() is None
            time.sleep(0.005)
        os.kill(victim, signal.SIGKILL)
        assert len(process.stdout.readlines()) == 40
    assert process.returncode == 0 and len(list((folder / "out").iterdir())) == 40
    for number in range(12, 40):
        assert np.array_equal(read_image(f"out/{number}.png").pixels, stepped(slow))


def test_a_scheduler_that_is_not_there(command):
    with socket.socket() as closed, dask.config.set({"distributed.comm.timeouts.connect": "0.3s"}):
        closed.bind(("127.0.0.1", 0))
        address = "tcp://{}:{}".format(*closed.getsockname())
        printed = command("in", "99", "-o", "out", "--scheduler", address, status=1)
    assert f"cannot reach a scheduler at '{address}'" in printed.err


def test_a_jitted_function_in_a_module_or_a_script_is_pickled(folder):
    head = "import pickle, sys\nfrom smil2freia import jit, smil\nelement = smil.SquSE(2)\n"
    (folder / "module.py").write_text(head + CELL)
    dump = "import module\npickle.dump([volume, module.volume], open('f.pickle', 'wb'))"
    (folder / "script.py").write_text(head + CELL + dump)
    run(sys.executable, "script.py")
    (folder / "script.py").write_text("'Not what it was.'")
    load = "print(*(f(smil.Image('in/0.png')) for f in pickle.load(open('f.pickle', 'rb'))))"
    opened = smil.Image(image := smil.Image(IMAGES[0]))
    smil.open(image, opened, smil.SquSE(2))
    assert run(sys.executable, "-c", head + load).split() == [str(smil.volume(opened))] * 2
