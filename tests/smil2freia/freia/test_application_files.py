"""What becomes of a user's files under a C program that ignores FREIA's statuses."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import run

HERE = Path(__file__).parent
COMMAND = Path(sys.executable).with_name("smil2freia")
FRAMES = [b"P5\n2 1\n255\n" + bytes([value, 9]) for value in range(3)]
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    path = tmp_path_factory.mktemp("program") / "copy"
    run("cc", HERE / "copy_frames.c", *run(COMMAND, "flags").split(), "-o", path)
    return path


@pytest.fixture(autouse=True)
def inputs(program, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{program.parent}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("FREIA_IN0", "f%d.pgm")
    for number, frame in enumerate(FRAMES):
        Path(f"f{number}.pgm").write_bytes(frame)


def shell(line):
    return subprocess.run(line, shell=True, capture_output=True, timeout=60)


def succeeds(line):
    done = shell(line)
    assert (done.returncode, done.stderr) == (0, b"")
    return done.stdout


def fails(line, message):
    done = shell(line)
    assert done.returncode == 1 and message in done.stderr.decode(), done.stderr


def contents(pattern):
    return [path.read_bytes() for path in sorted(Path().glob(pattern))]


def test_a_frame_never_replaces_the_one_before():
    fails("FREIA_OUT0=one.pgm copy", "put a %d in the channel's name")
    assert contents("one*") == FRAMES[:1]


@pytest.mark.parametrize(
    "line",
    [
        "FREIA_OUT0=./f%d.pgm copy",
        "FREIA_OUT0=f2.pgm copy",
        "ln -s f1.pgm out2.pgm; FREIA_OUT0=out%d.pgm copy",
        "FREIA_IN0=/dev/stdin FREIA_OUT0=f0.pgm copy < f0.pgm",
        "FREIA_OUT0=/dev/stdout copy >> f1.pgm",
    ],
)
def test_an_input_is_never_replaced(line):
    fails(line, "one of the program's inputs")
    assert contents("f*") == FRAMES


def test_two_outputs_cannot_share_a_name():
    fails("FREIA_OUT0=o%d.pgm FREIA_OUT1=./o%d.pgm copy 0 1", "an earlier frame of this run")
    assert contents("o*") == FRAMES
    succeeds("FREIA_OUT0=/dev/null FREIA_OUT1=/dev/null copy 0 1")


def test_a_program_does_not_receive_its_own_results():
    Path("fdescio").write_text("fdout0 { file = f%d.pgm; start = 3; }")
    succeeds("copy")
    assert contents("f*.pgm") == FRAMES * 2


def test_modes_and_links_are_kept():
    Path("o0.pgm").touch(0o600)
    Path("kept").touch(0o640)
    Path("o1.pgm").symlink_to("kept")
    Path("o2.pgm").symlink_to("new")
    succeeds("umask 022; FREIA_OUT0=o%d.pgm copy")
    assert contents("o*") == FRAMES
    modes = [Path(name).stat().st_mode & 0o777 for name in ("o0.pgm", "kept", "new")]
    assert modes == [0o600, 0o640, 0o644]
    assert Path("o1.pgm").is_symlink() and Path("o2.pgm").is_symlink()


def test_pipes_carry_all_frames():
    stream = b"".join(FRAMES)
    assert succeeds("export FREIA_OUT0=/dev/stdout; copy | FREIA_IN0=/dev/stdin copy") == stream
    os.mkfifo("pipe.png")
    line = "FREIA_OUT0=pipe.png copy & FREIA_IN0=pipe.png FREIA_OUT0=/dev/fd/1 copy; wait $!"
    assert succeeds(line) == stream
    succeeds("echo kept > log; FREIA_OUT0=/dev/stdout copy >> log")
    assert Path("log").read_bytes() == b"kept\n" + stream


def test_a_frame_leaves_a_pipe_before_the_pipe_ends():
    names = {"FREIA_IN0": "/dev/stdin", "FREIA_OUT0": "/dev/stdout"}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen("copy", env=os.environ | names, **pipes) as process:
        process.stdin.write(b"".join(FRAMES))
        process.stdin.flush()
        assert process.stdout.read(3 * len(FRAMES[0])) == b"".join(FRAMES)
    assert process.returncode == 0


@pytest.mark.parametrize("frame", [b"P5\n1 1\n100\n\7", b"P5\n1 1\n4095\n\1\7"])
def test_a_pgm_keeps_its_maximum(frame):
    Path("a").write_bytes(frame)
    assert succeeds("FREIA_IN0=a FREIA_OUT0=/dev/stdout copy") == frame


def test_a_compiled_script_keeps_the_maximum_while_the_values_fit():
    Path("a.pgm").write_bytes(b"P5 1 1 100 \x3c")
    Path("script.py").write_text(
        "import smil2freia.smil as smil\n"
        "a = smil.Image('a.pgm')\n"
        "(a + 40).save('/dev/stdout')\n"
        "(a + 41).save('a.pgm')\n"
    )
    assert run(COMMAND, "run", "script.py") == "P5\n1 1\n100\n\x64"
    assert Path("a.pgm").read_bytes() == b"P5\n1 1\n255\n\x65"


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("FREIA_OUT0=absent/o%d.pgm copy", "No such file"),
        ("FREIA_OUT0=o%d.jpg copy", "is not .png or .pgm"),
        ("echo P5 2 1 255 > f1.pgm; copy", "cannot read 'f1.pgm': it is truncated"),
        ("echo P2 1 1 255 1 > f1.pgm; copy", "'f1.pgm': the frame has 1x1 pixels"),
        ("echo P2 2 1 999 1 256 > f1.pgm; copy", "the value 256 does not fit"),
        pytest.param("FREIA_OUT0=/dev/full copy", "No space left", marks=on_linux),
    ],
)
def test_a_lost_frame_is_never_a_success(line, message):
    fails(line, message)


@pytest.mark.parametrize("trap", ["", "trap '' XFSZ;"])
def test_a_write_that_is_cut_short_leaves_the_old_file(trap):
    Path("o0.pgm").write_bytes(b"old")
    assert shell(f"{trap} ulimit -c 0; ulimit -f 0; FREIA_OUT0=o%d.pgm copy").returncode
    assert contents("o*") == [b"old"] and not contents(".*")


@on_linux
def test_sigterm_leaves_no_draft():
    run("cc", "-shared", "-fPIC", HERE / "interposed.c", "-o", "interposed.so")
    for setting in ("", "WITHOUT_LINKS=1"):
        Path("o0.pgm").write_bytes(b"old")
        done = shell(f"exec env {setting} LD_PRELOAD=./interposed.so FREIA_OUT0=o%d.pgm copy")
        assert done.returncode == -signal.SIGTERM
        assert contents("o*") == FRAMES[:1] and not contents(".*")
