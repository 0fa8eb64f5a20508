"""The cache shares its folder with the user's files, and the machine with other users."""

import os
import signal
import subprocess
import sys
import time

import pytest

from vsoc.support import cache, private

NAME = f"{cache.key_of()}.so"
as_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("VSOC_CACHE", str(tmp_path / "project" / "cache"))
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
    monkeypatch.setattr(cache, "_temporary_folders", [])
    return cache.store(NAME, b"old").parent


def test_the_users_files_are_neither_deleted_nor_counted(folder, monkeypatch):
    monkeypatch.setattr(cache, "MAX_BYTES", 1000)
    digest = cache.key_of("a commit")
    names = digest, f"{digest}.tar", f"{digest}.so", f"{digest}.jsonl", f"vsoc-{digest}.tar"
    mine = [folder / name for name in (*names, ".0123456789ab.part")]
    for path in mine:
        path.write_bytes(bytes(2000))
        os.utime(path, (0, 0))
    cache.store(cache.key_of(1), b"new")
    assert all(path.exists() for path in mine) and cache.find(NAME)[1] == b"old"


@pytest.mark.parametrize(
    ("path", "mode", "place"),
    [
        (f"project/cache/vsoc-{NAME}", 0o666, "project/cache"),
        ("project/cache", 0o1777, "project/cache/vsoc-*"),
        ("project/cache", 0o777, "home/**/vsoc"),
        ("project/cache", 0o770, "home/**/vsoc"),
        ("project", 0o777, "home/**/vsoc"),
        ("project", 0o775, "home/**/vsoc"),
    ],
)
def test_nothing_is_loaded_that_others_can_change(folder, tmp_path, monkeypatch, path, mode, place):
    monkeypatch.setattr(private, "_is_personal", lambda group, user: False)
    (tmp_path / path).chmod(mode)
    assert cache.find(NAME) is None
    entry = cache.store(NAME, b"new")
    assert cache.find(NAME) == (entry, b"new") and entry.parent in tmp_path.glob(place)


@as_root
@pytest.mark.parametrize("path", [f"project/cache/vsoc-{NAME}", "project/cache", "project"])
def test_nothing_is_loaded_that_another_user_owns(folder, tmp_path, path):
    os.chown(tmp_path / path, 4321, -1)
    assert cache.find(NAME) is None
    cache.store(NAME, b"new")
    assert cache.find(NAME)[1] == b"new"


def test_a_parent_may_belong_to_the_users_personal_group(folder, monkeypatch):
    monkeypatch.setattr(private, "_is_personal", lambda group, user: True)
    folder.parent.chmod(0o775)
    assert cache.find(NAME)[1] == b"old"


def test_a_generous_umask_makes_nothing_shared(folder, tmp_path, monkeypatch):
    monkeypatch.setenv("VSOC_CACHE", str(tmp_path / "a" / "b"))
    before = os.umask(0)
    try:
        entry = cache.store(NAME, b"new")
    finally:
        os.umask(before)
    assert entry.parent == tmp_path / "a" / "b" and cache.find(NAME) == (entry, b"new")


def test_without_a_private_place_a_temporary_one_serves(folder, tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "tmp"))
    for each in ("home", "project", "tmp"):
        (tmp_path / each).mkdir(exist_ok=True)
        (tmp_path / each).chmod(0o777)
    entry = cache.store(NAME, b"new")
    assert tmp_path not in entry.parents and cache.find(NAME) == (entry, b"new")


def test_sigterm_in_a_library_call_leaves_no_file_of_ours_or_the_compilers(tmp_path):
    (scratch := tmp_path / "tmp").mkdir()
    (tmp_path / "file").touch()
    compiler = tmp_path / "compiler"
    compiler.write_text('#!/bin/sh\n: > "$TMPDIR/cc1.s"\nkill -TERM $PPID\n')
    compiler.chmod(0o755)
    variables = {"CXX": compiler, "TMPDIR": scratch, "VSOC_CACHE": tmp_path / "file" / "cache"}
    call = "import hisui; hisui.compile('(int)a > main > (int)b { b = a; }').main(1)"
    done = subprocess.run([sys.executable, "-c", call], env=os.environ | variables)
    assert done.returncode == -signal.SIGTERM
    deadline = time.monotonic() + 60  # they are removed just after the process has gone
    while any(scratch.iterdir()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
