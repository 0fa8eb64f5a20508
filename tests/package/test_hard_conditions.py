"""Every tool on a crowded, full, damaged or interrupted machine."""

import os
import resource
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from helpers import run, tool

from vsoc.support import cache
from vsoc.support.images import read_image, write_image

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses /proc and Linux's limits")
slow = pytest.mark.slow

PICTURE = np.random.default_rng(0).integers(0, 256, (90, 130), np.uint8)
SOURCES = {
    "a.hsi": "(image)a > main > a { (pixel)p@a { p = 255 - p.V; } }",
    "a.py": "import smilPython as smil\n(~(smil.Image('in.png') - 9)).save('out.png')\n",
}
INVERTED = {"hisui": 255 - PICTURE, "smil2freia": 255 - (np.maximum(PICTURE, 9) - 9)}
RUN = {"hisui": "hisui run a.hsi in.png -o out.png", "smil2freia": "smil2freia run a.py"}
compilers = pytest.mark.parametrize("name", ["hisui", pytest.param("smil2freia", marks=slow)])


@pytest.fixture(autouse=True)
def workplace(tmp_path, monkeypatch):
    """With an empty cache and temporary folder, and spaces, accents and quotes in every path."""
    home = tmp_path / "Zoë's données, 100%"
    for variable, name in (("VSOC_CACHE", "cache"), ("TMPDIR", "tmp")):
        (home / name).mkdir(parents=True)
        monkeypatch.setenv(variable, str(home / name))
    monkeypatch.chdir(home)
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    for name, text in SOURCES.items():
        Path(name).write_text(text)
    write_image("in.png", PICTURE)


def start(line, *wrapper, prepare=None, stdout=subprocess.PIPE, **environment):
    def in_the_child():
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # a shell's background job ignores it
        if prepare:
            prepare()

    name, *arguments = line.split()
    return subprocess.Popen(
        [*wrapper, Path(sys.executable).with_name(name), *arguments],
        stdout=stdout,
        stderr=subprocess.PIPE,
        text=True,
        env=os.environ | environment,
        process_group=0,
        preexec_fn=in_the_child,
    )


def finish(process):
    try:
        complaint = process.communicate(timeout=100)[1]
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
    assert "Traceback" not in complaint and "Exception" not in complaint
    return process.returncode, complaint


def works(name, *wrapper, **options):
    Path("out.png").unlink(missing_ok=True)
    assert finish(start(RUN[name], *wrapper, **options)) == (0, "")
    assert np.array_equal(read_image("out.png").pixels, INVERTED[name])


def fails(line, message, *wrapper, **options):
    before = files()
    status, complaint = finish(start(line, *wrapper, **options))
    assert status == 1 and message in complaint, complaint
    assert files() == before


def files():
    return {p: p.read_bytes() for p in Path().rglob("*") if p.is_file() and p.parts[0] != "cache"}


def wait_until(condition, process):
    deadline = time.monotonic() + 200
    while not condition():
        assert process.poll() is None and time.monotonic() < deadline, finish(process)
        time.sleep(0.02)


def stalled_in_the_compiler(line):
    """The compiler has written half of its output."""
    Path("stall").write_text(
        '#!/bin/sh\nfor last; do :; done\necho half > "$last"\n: > stalled\nexec sleep 300\n'
    )
    Path("stall").chmod(0o755)
    process = start(line, CC="./stall", CXX="./stall")
    wait_until(Path("stalled").exists, process)
    return process


def on_disk_of(kibibytes):
    """Writing past this size fails, as it does on a full disk."""

    def prepare():
        resource.setrlimit(resource.RLIMIT_FSIZE, (kibibytes << 10,) * 2)

    return prepare


# ---- Compiling ----


@compilers
def test_eight_processes_compile_at_once(name):
    processes = [start(RUN[name]) for _ in range(8)]
    assert [finish(each) for each in processes] == [(0, "")] * 8
    assert np.array_equal(read_image("out.png").pixels, INVERTED[name])
    assert not [*Path("tmp").iterdir(), *Path().rglob("*.part")]
    works(name)


@slow
@pytest.mark.parametrize("name", RUN)
def test_a_compile_that_is_killed_half_way(name):
    process = stalled_in_the_compiler(RUN[name])
    os.killpg(process.pid, signal.SIGKILL)
    finish(process)
    Path("stall").write_text('#!/bin/sh\nexec cc "$@"\n')
    works(name, CC="./stall", CXX="./stall")


def test_a_killed_writer_s_draft_is_swept_up_later():
    old, new = (Path(f"cache/vsoc-{cache.key_of(each)}.part") for each in range(2))
    old.touch(), new.touch(), os.utime(old, (0, 0))
    entry = cache.store(cache.key_of(), b"")
    assert (old.exists(), new.exists()) == (False, True)
    assert os.access(entry, os.X_OK)  # from the moment that others can find it


@slow
@pytest.mark.parametrize("name", RUN)
def test_no_compiler_or_a_broken_one(name):
    fails(RUN[name], "apt install g++", PATH="", CC="", CXX="")
    for text, message in (("no program", "cannot run the C"), ("#!/bin/sh\nkill -9 $$", "Killed")):
        Path("broken").write_text(text)
        Path("broken").chmod(0o755)
        fails(RUN[name], message, CC="./broken", CXX="./broken")


@slow
def test_scripts_with_clang():
    clang = tool(*(f"clang++-{version}" for version in range(22, 14, -1)), "clang++")
    works("smil2freia", CC=clang.replace("clang++", "clang"), CXX=clang)


@slow
@pytest.mark.parametrize("name", RUN)
def test_a_cache_that_is_damaged_copied_or_read_only(name):
    works(name)
    for entry in Path("cache").iterdir():
        entry.write_bytes(entry.read_bytes()[::-1])
    works(name)
    for entry in Path("cache").iterdir():
        entry.chmod(0o600)
    works(name)
    # Modes do not hold root back, but a mount does.
    mount = 'mount --bind cache cache && mount -o remount,bind,ro cache && exec "$@"'
    read_only = [tool("unshare"), "-rm", "sh", "-c", mount, "sh"]
    if subprocess.run([*read_only, "true"], capture_output=True).returncode:
        pytest.skip("a process cannot have mounts of its own here")
    works(name, *read_only)
    shutil.rmtree("cache"), Path("cache").mkdir()
    works(name, *read_only)
    assert not list(Path("tmp").iterdir())


# ---- A full disk ----


@compilers
@pytest.mark.parametrize("kibibytes", [0, pytest.param(4, marks=slow)])
def test_a_full_disk_while_compiling(name, kibibytes):
    fails(RUN[name], "error: ", prepare=on_disk_of(kibibytes))


@slow
@pytest.mark.parametrize("name", RUN)
def test_a_full_disk_keeps_the_old_result(name):
    works(name)
    fails(RUN[name], "cannot write 'out.png': File too large", prepare=on_disk_of(4))


@slow
@pytest.mark.parametrize("output", ["out.png", "out.npy", "out.mkv", "out.mp4"])
def test_a_full_disk_while_acquiring(output):
    Path(output).write_text("old")
    fails(f"vsoc acquire in.png -o {output}", f"'{output}': ", prepare=on_disk_of(4))


def test_a_full_disk_behind_the_standard_output():
    with Path("/dev/full").open("w") as full:
        fails("smil2freia flags", "error: No space left on device", stdout=full)


# ---- Ctrl-C. Each engine's own tests interrupt a running call. ----


def has_begun_a_draft(process):
    """A draft has no name, so it shows only among the open files."""
    for handle in Path(f"/proc/{process.pid}/fd").iterdir():
        with suppress(OSError):
            if handle.readlink().parent == Path.cwd() and not handle.stat().st_nlink:
                return handle.stat().st_size > 0
    return False


def interrupted(process):
    os.killpg(process.pid, signal.SIGINT)
    assert finish(process)[0] in (130, -signal.SIGINT)
    assert not [*Path("tmp").iterdir(), *Path().rglob("*.part"), *Path().glob("out*")]


@slow
@pytest.mark.parametrize(
    "line", [*RUN.values(), "hisui build a.hsi -o out", "smil2freia build a.py -o out"]
)
def test_ctrl_c_while_compiling(line):
    interrupted(stalled_in_the_compiler(line))


@slow
@pytest.mark.parametrize(
    "line", ["vsoc acquire in.png -o out.mkv --frames 1000000", "hisui run s.hsi frames -o out.mkv"]
)
def test_ctrl_c_while_writing_a_video(line):
    Path("s.hsi").write_text("(stream)s > main > s { (image)f@s { (pixel)p@f { p += 1; } } }")
    Path("frames").mkdir()
    for index in range(5000):
        Path(f"frames/{index}.png").symlink_to("../in.png")
    process = start(line)
    wait_until(lambda: has_begun_a_draft(process), process)
    interrupted(process)


@slow
@pytest.mark.parametrize(
    "line",
    ["vsoc asm a.asm -o out", "smil2freia run loop.py", "smil2freia run --target vsoc loop.py"],
)
def test_ctrl_c_in_an_endless_program(line):
    Path("a.asm").write_text("[cmd_def:a] { <?python\nopen('begun', 'w')\nwhile True: pass\n?> }")
    Path("loop.py").write_text(
        "import smilPython as smil\na = smil.Image('in.png')\na.save('begun.png')\n"
        "while smil.vol(a) >= 0:\n    smil.dilate(a, a)\n"
    )
    process = start(line)
    wait_until(lambda: any(Path().glob("begun*")), process)
    interrupted(process)


# ---- Inside a process ----

ENGINES = """
import os, resource, numpy as np, hisui, smil2freia, vsoc
from smil2freia import freia, smil

invert = hisui.load("a.hsi").main

@smil2freia.jit
def compiled(a):
    return ~(a - 9)

def with_freia(pixels):
    image = freia.Data2D(8, *pixels.shape[::-1])
    np.asarray(image)[...] = pixels
    image.aipoNot(image)
    return image

small = np.arange(64, dtype=np.uint8).reshape(4, 16)
chip = vsoc.VSoC(small, config=vsoc.ChipConfig(rows=4, columns=16))
skeleton = vsoc.skeletons.SimpleImgRead(chip)
skeleton.reg_slot("ADC", vsoc.adc.sar)
chip.program(vsoc.convert_and_asm(skeleton))
calls = {
    "hisui": invert,
    "smil": lambda pixels: ~smil.Image(pixels),
    "jit": lambda pixels: compiled(smil.Image(pixels) + 9),
    "freia": with_freia,
    "chip": lambda pixels: np.resize(255 - skeleton.acquire_img(), pixels.shape),
}

def check(pixels=np.resize(small, (2048, 2048))):
    for name, call in calls.items():
        assert np.array_equal(call(pixels), 255 - pixels), name
"""


def in_a_process(text):
    Path("engines.py").write_text(ENGINES + text)
    return run(sys.executable, "engines.py", timeout=300)


@slow
def test_every_engine_from_many_threads_after_fork_and_on_one_core():
    in_a_process("""
from concurrent.futures import ThreadPoolExecutor

def from_threads():
    with ThreadPoolExecutor(16) as threads:
        list(threads.map(lambda _: check(), range(32)))

from_threads()  # the first calls, which compile
for cores in (os.sched_getaffinity(0), [min(os.sched_getaffinity(0))]):
    if os.fork() == 0:
        os.sched_setaffinity(0, cores)
        from_threads()
        os._exit(0)
    assert os.wait()[1] == 0
check()
""")


@slow
def test_memory_is_flat_over_100_000_calls():
    in_a_process("""
def resident():
    return int(open("/proc/self/statm").read().split()[1]) * resource.getpagesize()

for name, call in calls.items():
    for _ in range(2000):
        call(small)
    before = resident()
    for _ in range(100_000):
        call(small)
    assert resident() - before < 1 << 20, (name, resident() - before)
""")
