"""From functions of the stage IR to the text of an OpenCL program."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from hisui.driver.passes import lower_for_gpu, schedule_for_gpu
from hisui.ir import statements as s
from hisui.schedule.gpu.launches import GpuSchedule
from hisui.schedule.gpu.profile import Profile
from hisui.targets.gpu.printer import print_program


def schedule_program(functions: Mapping[str, s.Function], profile: Profile) -> list[GpuSchedule]:
    """Schedule functions that share one program's tables. Each key begins its kernels' names."""
    schedules: list[GpuSchedule] = []
    for prefix, function in functions.items():
        tables = schedules[-1].tables if schedules else {}
        schedules.append(schedule_for_gpu(function, profile, prefix, tables))
    return schedules


def emit(schedules: Sequence[GpuSchedule], profile: Profile) -> str:
    """Return the OpenCL C that carries out the schedules of one program."""
    return print_program(list(map(lower_for_gpu, schedules)), profile)
