import contextlib
import os
import subprocess
import sys

import numpy as np
import pytest
from helpers import ROOT, run, tool

from hisui.cli.commands import main
from vsoc.support.images import read_image, write_image
from vsoc.support.video import Frame, read_frames, write_video

EXAMPLES = ROOT / "examples" / "hisui"
RGB = np.random.default_rng(0).integers(0, 256, (20, 50, 3), np.uint8)
EDGES = """(image)grey, (int)limit > Edges > (image)mask, (long)count {
  mask = blank(grey, 1, uint8); levels = {0, 255};
  (pixel)p@grey { if (p[1, 0].V - p.V > limit) { mask[p] = levels[limit / 1000 + 1]; count += 1; } }
}"""
USER = r"""
#include <stdio.h>
#include <stdlib.h>
#include <dirent.h>
#include "my_edges.h"
int main(void) {
  hisui_buffer grey = {calloc(3000, 4000), 0, 4000, 3000}, mask = {0};
  int64_t count = 0;
  int threads = -2;
  ((unsigned char*)grey.data)[4000 * 2999 + 7] = 90;
  for (int turn = 0; turn < 2; ++turn) {  /* allocated first, and then ours */
    if (my_edges_Edges(&grey, 40, &mask, &count)) return 1;
    printf("%d %d\n", (int)count, ((unsigned char*)mask.data)[mask.stride * 2999 + 6]);
  }
  if (my_edges_Edges(&grey, -2000, &mask, &count)) puts(my_edges_last_error());
  my_edges_free_buffer(&mask);
  for (DIR* tasks = opendir("/proc/self/task"); tasks && readdir(tasks);) ++threads;
  printf("%d\n", threads);
}
"""


@pytest.fixture
def command(tmp_path):
    write_image(tmp_path / "rgb.png", RGB)
    write_image(tmp_path / "grey.png", RGB[:, :, 0])
    (tmp_path / "my edges.hsi").write_text(EDGES)

    def call(*arguments, status=0):
        done = subprocess.run(
            [sys.executable, "-m", "hisui", *arguments],
            cwd=tmp_path,
            capture_output=True,
            text=True,
        )
        assert done.returncode == status and "Traceback" not in done.stderr, done.stderr
        return done.stderr if status else done.stdout

    return call


def test_run(command, tmp_path):
    assert command("run", EXAMPLES / "paper.hsi", "rgb.png") == f"out = {RGB.sum()}\n"
    rises = np.diff(RGB[:, :, 0].astype(int), append=RGB[:, -1:, 0]) > -5
    assert (
        command("run", "my edges.hsi", "grey.png", "-5", "-o", "o.png")
        == f"count = {rises.sum()}\n"
    )
    assert np.array_equal(read_image(tmp_path / "o.png").pixels, 255 * rises)


def test_run_on_a_video_with_a_progress_bar(tmp_path):
    write_video(tmp_path / "in.mkv", [Frame(RGB)] * 3)
    ours, theirs = os.openpty()
    arguments = ["run", EXAMPLES / "paper.hsi", "in.mkv", "-o", "out.mkv", "--entry=StreamGray"]
    subprocess.run(
        [sys.executable, "-m", "hisui", *arguments],
        cwd=tmp_path,
        stderr=theirs,
        env=os.environ | {"TERM": "xterm"},
        check=True,
    )
    os.close(theirs)
    assert b"in.mkv" in os.read(ours, 4096)
    os.close(ours)
    assert np.array_equal(
        [each.pixels[:, :, 1] for each in read_frames(tmp_path / "out.mkv")],
        [RGB.sum(axis=2) // 3] * 3,
    )


def test_failures_leave_no_file(command, tmp_path):
    assert "my edges.hsi:3:31: error: there is no channel .V" in command(
        "run", "my edges.hsi", "rgb.png", "1", "-o", "o.png", status=1
    )
    assert "takes 2 input(s)" in command("run", "my edges.hsi", "-o", "o.png", status=2)
    assert "cannot read the video" in command(
        "run", EXAMPLES / "background.hsi", "my edges.hsi", "9", "-o", "o.mkv", status=1
    )
    assert len(list(tmp_path.iterdir())) == 3


def test_check_explain_and_emit(command, tmp_path):
    assert all(command("check", path).endswith(": ok\n") for path in EXAMPLES.rglob("*.hsi"))
    assert "line 3: reduction" in command("explain", "my edges.hsi", "grey.png", "3")
    assert "order any:  # reduction" in command("emit", "my edges.hsi", "--ir")
    listing = command("emit", "my edges.hsi", "--passes")
    steps = ["the front end", "merge_stages", "schedule_launches", "vectorise_loops"]
    places = [listing.index(f"==== after {each}") for each in steps]
    assert places == sorted(places) and listing.endswith(command("emit", "my edges.hsi"))
    assert "row<uint16_t>" in command("emit", "my edges.hsi", "-t", "uint16")
    (tmp_path / "bad.hsi").write_text(EDGES.replace("count += 1", "count += 0.5"))
    assert "needs a cast" in command("check", "bad.hsi", status=1)


@pytest.mark.skipif(sys.platform != "linux", reason="counts threads in /proc")
def test_build_takes_a_name_and_says_which_type_it_guessed(tmp_path, monkeypatch, capsys):
    (tmp_path / "p.hsi").write_text("(image)a > main > (int)n { n = a[0, 0].V; }")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", ["hisui", "build", "p.hsi", "--name", "grey8"])
    monkeypatch.setattr(
        "hisui.targets.cpu.build._link", lambda sources, name: b""
    )  # the next test links
    with contextlib.suppress(SystemExit):
        main()
    assert "'a' is taken to be a 1-channel uint8 image; -t chooses" in capsys.readouterr().err
    assert "int grey8_main(" in (tmp_path / "grey8.h").read_text()


def test_a_c_program_uses_a_built_library(command, tmp_path):
    command("build", "my edges.hsi", "-t", "uint8", "-o", "lib")
    (tmp_path / "user.c").write_text(USER)
    flags = [
        "-std=c99",
        "-Wall",
        "-Wextra",
        "-Werror",
        "-Ilib",
        "-Llib",
        "-lmy_edges",
        "-Wl,-rpath,$ORIGIN/lib",
    ]
    run(tool("cc"), "user.c", *flags, cwd=tmp_path)
    assert "vsoc" not in run("ldd", tmp_path / "a.out").replace(str(tmp_path), "")
    for environment in ({}, {"VSOC_ISA": "scalar"}):
        *counts, error, threads = run(tmp_path / "a.out", env=environment).splitlines()
        assert counts == ["1 255"] * 2
        assert error.endswith("index -1 is out of range for 'levels', whose length is 2")
        assert int(threads) > 1 or len(os.sched_getaffinity(0)) == 1
