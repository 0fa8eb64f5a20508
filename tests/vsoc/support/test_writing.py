"""How any file is written: permissions, links, streams, and what a killed writer leaves."""

import os
import select
import signal
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from vsoc import Error
from vsoc.support import drafts
from vsoc.support.files import replacing, scratch_folder
from vsoc.support.outputs import check_outputs


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    umask = os.umask(0o022)
    yield
    os.umask(umask)


@pytest.fixture(params=["unnamed", "named", "no hard links"])
def any_file_system(request, monkeypatch):
    def refuse(*_, **__):
        raise PermissionError

    if request.param == "named":
        monkeypatch.setattr(drafts, "_draft_beside", drafts._named_draft)
    elif request.param == "no hard links":
        monkeypatch.setattr(os, "link", refuse)


def write(path, content=b"new", **options):
    with replacing(path, **options) as file:
        file.write(content)


def mode_of(file):
    return stat.S_IMODE(Path(file).stat().st_mode)


# ---- Regular files ----


@pytest.mark.parametrize("mode", [0o600, 0o444, 0o666, 0o750])
def test_a_replaced_file_keeps_its_mode(any_file_system, mode):
    Path("a").touch()
    Path("a").chmod(mode)
    with replacing("a") as file:
        assert mode_of(file.name) & 0o077 == 0
        file.write(b"new")
    assert (mode_of("a"), Path("a").read_bytes()) == (mode, b"new")
    assert list(Path().iterdir()) == [Path("a")]


def test_a_new_file_follows_the_umask_and_a_program_runs_for_its_readers(any_file_system):
    Path("private").touch(0o600)
    write("a"), write("program", executable=True), write("private", executable=True)
    assert list(map(mode_of, ["a", "program", "private"])) == [0o644, 0o755, 0o700]


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")
def test_a_replaced_file_keeps_its_owner(any_file_system):
    Path("a").touch()
    os.chown("a", 1234, 5678)
    write("a")
    assert (Path("a").stat().st_uid, Path("a").stat().st_gid) == (1234, 5678)


def test_a_link_stays_a_link_and_a_failure_changes_nothing(any_file_system):
    Path("link").symlink_to("a")
    write("link", b"first"), write("link", b"second")
    with pytest.raises(ZeroDivisionError), replacing("link") as file:
        file.write(b"%d" % (1 // 0))
    assert Path("link").is_symlink() and Path("a").read_bytes() == b"second"
    assert sorted(Path().iterdir()) == [Path("a"), Path("link")]


# ---- Streams ----


@pytest.mark.parametrize("through_a_link", [False, True])
def test_a_file_that_is_open_for_appending_keeps_its_text(through_a_link):
    Path("log").write_text("kept ")
    with Path("log").open("a") as log:
        Path("link").symlink_to(f"/dev/fd/{log.fileno()}")
        with replacing("link" if through_a_link else Path("link").readlink()) as file:
            file.write(b"?ew")
            file.seek(0)
            file.write(b"n")
    assert Path("log").read_text() == "kept new"


def test_the_standard_output_is_written_in_order(capfd):
    os.write(1, b"old ")
    write("/dev/stdout")
    assert capfd.readouterr().out == "old new"


@pytest.mark.parametrize("streaming", [False, True])
def test_a_fifo_stays_one(streaming):
    os.mkfifo("fifo")
    with ThreadPoolExecutor() as threads:
        received = threads.submit(Path("fifo").read_bytes)
        write("fifo", bytes(1 << 18), streaming=streaming)
    assert received.result() == bytes(1 << 18) and Path("fifo").is_fifo()


# ---- The guard ----


@pytest.mark.parametrize(
    "output", ["in/1.png", "./in/../in/1.png", "new/../in/1.png", "soft", "hard"]
)
@pytest.mark.parametrize("source", ["in/1.png", "in", "in/*.png", "soft"])
def test_an_input_is_known_under_any_name(output, source):
    Path("in").mkdir()
    Path("in/1.png").touch()
    Path("soft").symlink_to("in/1.png")
    Path("hard").hardlink_to("in/1.png")
    check_outputs(["in/2.png", None], [source, None, "missing"])
    with pytest.raises(Error, match=r"would overwrite '(in/1.png|soft)', which is an input"):
        check_outputs(["in/2.png", output], [source], makes_folders=True)


@pytest.mark.parametrize("other", ["a", "./a", "link", "here/a"])
def test_two_outputs_cannot_be_one_file(other):
    Path("link").symlink_to("a")
    Path("here").symlink_to(".")
    check_outputs(["a", "b", os.devnull, os.devnull], [])
    with pytest.raises(Error, match="two outputs would both be 'a'"):
        check_outputs(["a", other], [])


# ---- Being killed ----

WRITER = """
import sys
from pathlib import Path
from vsoc.support import command, drafts, files

app = command.new_app("")

@app.command()
def write():
    drafts._draft_beside, usual = drafts._named_draft, drafts._draft_beside
    with files.scratch_folder() as folder, files.replacing("named"):
        drafts._draft_beside = usual
        with files.replacing("old"):
            Path(folder, "a.o").touch()
            print("begun", flush=True)
            sys.stdin.read()

command.run_app(app, "writer") if sys.argv[1:] else write()
"""


@pytest.mark.parametrize(
    ("arguments", "number"),
    [(["write"], signal.SIGTERM), (["write"], signal.SIGHUP), ([], signal.SIGKILL)],
)
def test_a_killed_writer_leaves_nothing(tmp_path, arguments, number):
    Path("old").write_text("old")
    with subprocess.Popen(
        [sys.executable, "-c", WRITER, *arguments],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        env=os.environ | {"TMPDIR": str(tmp_path)},
        process_group=0,
        preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL),
    ) as process:
        assert process.stdout.readline() == b"begun\n" and len(list(Path().iterdir())) >= 3
        os.killpg(process.pid, number)
        assert process.wait() == -number
        if not arguments:  # a library's watchers end after it
            select.select([process.stderr], [], [], 60)
        assert list(Path().iterdir()) == [Path("old")] and Path("old").read_text() == "old"


def test_a_library_call_that_is_killed_just_before_the_rename_leaves_nothing():
    Path("old").write_text("old")
    program = """if True:
        import os, pathlib, signal
        from vsoc.support.files import replacing
        pathlib.Path.replace = lambda *_: os.kill(os.getpid(), signal.SIGTERM)
        with replacing("old"): pass"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True)
    assert done.returncode == -signal.SIGTERM and list(Path().iterdir()) == [Path("old")]


def test_a_library_call_leaves_the_signal_handlers_alone():
    before = signal.getsignal(signal.SIGTERM)
    with scratch_folder() as folder, replacing("a"):
        assert signal.getsignal(signal.SIGTERM) is before and mode_of(folder) == 0o700
    assert not folder.exists()
