"""Small programs, with their stage IR, their schedules and their loop IR as text.

After a change that is meant to alter these, run this file as a script and read the difference.
"""

from pathlib import Path

import numpy as np
import pytest

import hisui
from hisui.driver.passes import lower_for_cpu, lower_for_gpu, schedule_for_cpu, schedule_for_gpu
from hisui.driver.specialise import lower_for_arguments
from hisui.ir.printer import show
from hisui.loops.printer import show_loops
from hisui.program import definition_of
from hisui.schedule.cpu.notes import outline
from hisui.schedule.gpu import notes as gpu_notes
from hisui.schedule.gpu.profile import Profile

FOLDER = Path(__file__).with_name("golden")
PROGRAMS = ["pipeline", "reduction", "scans"]


def texts(name):
    """Return the content of a program's golden files, by their paths."""
    main = definition_of(hisui.load(FOLDER / f"{name}.hsi").main)
    (lowered,) = lower_for_arguments(main, [np.zeros((9, 9), np.uint8)])
    schedule = schedule_for_cpu(lowered.function, vector_bytes=32)
    launches = (line for each in schedule.launches.values() for line in outline(each))
    lines = [*dict.fromkeys(map(str, schedule.decisions)), "", *launches]
    files = {
        FOLDER / f"{name}.stages.txt": show(schedule.function),
        FOLDER / f"{name}.schedule.txt": "\n".join(lines) + "\n",
        FOLDER / f"{name}.loops.txt": show_loops(lower_for_cpu(schedule)),
    }
    if name == "reduction":  # it has tiles, an interior, a tree and a histogram
        gpu = schedule_for_gpu(lowered.function, Profile())
        lines = [*dict.fromkeys(map(str, gpu.decisions)), "", *gpu_notes.outline(gpu)]
        files[FOLDER / f"{name}.gpu-schedule.txt"] = "\n".join(lines) + "\n"
        files[FOLDER / f"{name}.gpu-loops.txt"] = show_loops(lower_for_gpu(gpu))
    return files


@pytest.mark.parametrize("name", PROGRAMS)
def test_the_stages_the_schedule_and_the_loops(name):
    for path, text in texts(name).items():
        assert text == path.read_text(), path.name


if __name__ == "__main__":
    for program in PROGRAMS:
        for path, text in texts(program).items():
            path.write_text(text)
