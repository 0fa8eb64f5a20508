"""Tells a compiled program's numbers and strings in the script's words, for `explain`."""

from __future__ import annotations

from collections import defaultdict

from smil2freia.ir.scalars import Const, Expr, Op, Type, Var, vars_in
from smil2freia.ir.statements import Assign, Compose, Program, walk


class NumberNames:
    """A value that the script has not named is told by the named ones from which it comes."""

    def __init__(self, program: Program) -> None:
        self._sources: dict[Var, set[Var]] = defaultdict(set)
        self._values: dict[Var, list[Expr]] = defaultdict(list)
        for function in program.functions:
            for each in walk(function.body):
                if isinstance(each, Assign | Compose):
                    self._sources[each.target] |= each.reads()
                if isinstance(each, Assign):
                    self._values[each.target].append(each.value)

    def __call__(self, value: Expr) -> str:
        match value:
            case Const() | Var(is_users=True):
                return repr(value)
            case Var(is_fixed=True) if len(self._values[value]) == 1:
                return self(self._values[value][0])
            case Op("py_argument", (Const() as index,)):
                return f"sys.argv[{index!r}]"
            case Op("top"):
                return "the type's maximum"
        kind = "a string" if value.type is Type.STR else "a number"
        names = " and ".join(self._named_sources(value))
        return f"{kind} from {names}" if names else f"{kind} found at run time"

    def _named_sources(self, value: Expr) -> list[str]:
        seen = vars_in([value])
        waiting = list(seen)
        for var in waiting:
            if not var.is_users:
                waiting += self._sources[var] - seen
                seen |= self._sources[var]
        return sorted({var.name for var in seen if var.is_users})
