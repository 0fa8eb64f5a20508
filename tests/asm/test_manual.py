"""The files that the assembler's manual shows give the output that it shows. `...` is any text."""

import re
import shlex
import subprocess
import sys

import pytest
from helpers import ROOT

PAGES = sorted((ROOT / "docs").glob("assembler-*.md"))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_sessions(page, tmp_path):
    text = page.read_text("utf-8")
    for name, content in re.findall(r"^```asm file=(\S+)\n(.*?)^```", text, re.S | re.M):
        with (tmp_path / name).open("a") as file:
            file.write(content)
    sessions = "".join(re.findall(r"^```console\n(.*?)^```", text, re.S | re.M))
    steps = re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", sessions, re.M)
    assert steps
    for line, expected in steps:
        command = shlex.split(line)
        command[:0] = [sys.executable, "-m"] * (command[0] == "vsoc")
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
        printed = done.stderr + done.stdout
        pattern = ".*".join(map(re.escape, expected.split("...")))
        assert re.fullmatch(pattern, printed), printed
