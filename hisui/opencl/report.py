"""A plan in words."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence

from hisui.analysis.facts import facts
from hisui.ir import statements as s
from hisui.ir.exprs import MAX_EXTENT
from hisui.ir.lowered import Lowered
from hisui.ir.printer import show
from hisui.ir.rename import plain_name
from hisui.opencl.device import profile_to_show
from hisui.opencl.host import OnHost
from hisui.opencl.plan import Launch, Plan, source_of, title_of
from hisui.opencl.tables import Tables
from hisui.options import Options


def plans_to_show(parts: Sequence[Lowered], options: Options) -> list[Plan]:
    """For a function, or for the fragments of a stream function."""
    profile, _ = profile_to_show()
    tables = Tables(profile)
    prefixes = ["kernel"] if len(parts) == 1 else [f"step{k + 1}kernel" for k in range(len(parts))]
    return [
        Plan(each.function, profile, options, prefix, tables)
        for each, prefix in zip(parts, prefixes, strict=True)
    ]


def emitted(plans: Sequence[Plan], *, as_ir: bool = False) -> str:
    if as_ir:
        return "\n".join(show(each.optimised, _pattern) for each in plans)
    return source_of(plans, profile_to_show()[0])


def explanation(name: str, plans: Sequence[Plan]) -> str:
    profile, remarks = profile_to_show()
    lines = [line for each in plans for line in describe(each)]
    head = f"{name}, for OpenCL on {profile.name}"
    return "\n".join([head, *remarks, *(lines or ["no block has any effect"])])


def describe(plan: Plan) -> Iterator[str]:
    for each in s.walk(plan.function.body):
        if isinstance(each, OnHost):
            yield from each.reasons
        elif isinstance(each, s.TreeSum):
            yield f"a sum of reals: on the device, by {plan.sums[each.terms.type]}"
        elif isinstance(each, Launch):
            names = " and ".join(kernel.name for kernel in (each.first, each.second) if kernel)
            what = f"{len(each.stages)} stages" if each.tiling else _pattern(each.stages[0])
            yield title_of(each.stages, f"{what} on the device, by {names}")
            yield from (f"  {note}" for note in _notes(each))


def _pattern(stage: s.Stage) -> str:
    return facts(stage).pattern.name


def _notes(launch: Launch) -> Iterator[str]:
    kernel, tiling = launch.first, launch.tiling
    group = f"a work-group of {kernel.items} item(s)"
    if kernel.tile is None:
        yield f"each item takes a run of units in order, in {group}"
    elif MAX_EXTENT in kernel.tile:
        yield f"{group} takes {min(kernel.tile)} lines side by side"
    else:
        yield f"{group} takes tiles of {kernel.tile[0]}x{kernel.tile[1]}"
    if tiling:
        counts = Counter(map(plain_name, tiling.makers))
        names = ", ".join(f"{n} x " * (n > 1) + f"'{name}'" for name, n in counts.items())
        yield f"{names} in {tiling.local_bytes() / 1e3:.1f} kB of local memory"
        yield f"the tiles' overlap adds {tiling.work() - 1:.0%} to the work"
    for pattern in (facts(each).pattern for each in launch.stages):
        for variable, form in pattern.forms.items():
            yield f"'{plain_name(variable)}' by {form}, in a tree"
        for choice in pattern.choices:
            which = "best" if choice.test else "last"
            yield f"'{plain_name(choice.variables[0])}' keeps the {which} value, in a tree"
        for array, form in pattern.arrays.items():
            how = f"by {form}, atomically, and in local memory if it is small"
            yield f"'{plain_name(array)}' {'grows in order' if form == 'append' else how}"
    if "tables" in (launch.second or kernel).own:
        yield "some tables are in global memory, as constant memory is full"
    if launch.second:
        yield "two passes, as each unit needs the running value"
    if "failed" in (launch.second or kernel).own:
        yield "the host waits for it, as a check may fail or a loop go on for too long"
