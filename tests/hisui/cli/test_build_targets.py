"""`hisui build` asks the chosen target for its files."""

import sys

import pytest

from hisui.cli.commands import main


@pytest.fixture
def build(tmp_path, monkeypatch):
    """Return a function that builds a small program for a target, and gives the exit status."""
    (tmp_path / "p.hsi").write_text("(image)a > main > (int)n { n = a[0, 0].V; }")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("hisui.targets.cpu.build._link", lambda sources, name: b"")

    def run(target):
        monkeypatch.setattr(
            sys, "argv", ["hisui", "build", "p.hsi", "-o", "lib", "--target", target]
        )
        try:
            main()
        except SystemExit as end:
            return end.code
        return 0

    return run


def test_the_cpu_can_be_named(build, tmp_path):
    assert not build("cpu")
    assert "int p_main(" in (tmp_path / "lib" / "p.h").read_text()


@pytest.mark.parametrize(
    ("target", "words"),
    [("opencl", ["opencl target cannot be built", "hisui emit"]), ("abacus", ["abacus", "cpu"])],
)
def test_a_target_that_cannot_build_writes_nothing(build, tmp_path, capsys, target, words):
    assert build(target)
    message = capsys.readouterr().err
    assert all(each in message for each in words)
    assert not (tmp_path / "lib").exists()
