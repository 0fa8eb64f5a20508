"""Tail merging undoes the copying of code by which CPython saves jumps.

To one thread a copy is as good as its original. But columns that part by activity meet again only
where their paths join, and a value gets its type there, so each copy becomes a jump once more.

Code objects lack columns under `-X no_debug_ranges`, and in the .pyc files written under it.
"""

from __future__ import annotations

from collections.abc import Mapping

from vsoc.translate.front.operations import Op

_MAX_COPY_LENGTH = 12  # four instructions, each of a few operations
_NEEDS_COLUMNS = (
    "without CPython's debug ranges, a last expression that may be `(a if c else b) + x` or "
    "`a + x if c else b + x`"
)


def merge_copied_tests(ops: list[Op]) -> list[Op]:
    """Replace each copy of a `while` test by a jump to the original.

    CPython may repeat the test of a `while` at its end, though `continue` goes to the first.

    That makes two loops of one, and columns would leave them at other times. A test starts its
    line, and its copy is the code of that line in the loop from which just the same happens.
    """
    loops = [(op.target, n) for n, op in enumerate(ops) if op.target is not None and op.target <= n]
    first_of_line: dict[int, int] = {}
    merged = list(ops)
    for index, op in enumerate(ops):
        if op.name not in ("constant", "load_local", "load_outer"):
            continue
        first = first_of_line.setdefault(op.span.line, index)
        is_in_its_loop = any(first < body <= index < end for body, end in loops)
        if is_in_its_loop and _behave_alike(ops, first, index):
            merged[index] = Op("jump", None, op.span, first)
    return merged


def _behave_alike(ops: list[Op], first: int, second: int) -> bool:
    """Return whether the same operations follow from both, whichever way the branches go."""
    waiting, seen = [(first, second)], set()
    while waiting:
        pair = a, b = tuple(_past_jumps(ops, each) for each in waiting.pop())
        if a == b or pair in seen:
            continue
        seen.add(pair)
        if _action(ops[a]) != _action(ops[b]):
            return False
        waiting += zip(_successors(ops, a), _successors(ops, b), strict=True)
    return True


def _past_jumps(ops: list[Op], index: int) -> int:
    passed = set()
    while ops[index].name == "jump" and index not in passed:
        passed.add(index)
        index = ops[index].target or 0
    return index


def _action(op: Op) -> tuple[str, str]:
    return op.name, "" if op.name == "branch" else repr(op.argument)


def _successors(ops: list[Op], index: int) -> list[int]:
    """Return the operations that follow one; for a branch, those for true and for false."""
    op = ops[index]
    if op.name in ("return", "unsupported", "jump"):
        return []
    if op.target is None:
        return [index + 1]
    return [op.target, index + 1] if op.argument else [index + 1, op.target]


def merge_copied_exits(ops: list[Op], positions: Mapping[int, object] | None) -> list[Op]:
    """Replace each copy of a function's last block by a jump to the last one.

    CPython may copy a function's short last block into each path that leads to it.

    Copies have the same `positions`. Without those, equal code of one line may also be the ends of
    both arms of a conditional expression, and the depth of the stack tells which it is.
    """
    depths = _depths(ops)
    merged = list(ops)
    last_copy: dict[object, int] = {}
    rest: tuple[object, ...] | None = None  # what follows, if that leads straight to a return
    end = 0
    for index, op in reversed(list(enumerate(ops))):
        if op.name == "return":
            rest, end = (), index
        elif rest is None or op.target is not None or len(rest) == _MAX_COPY_LENGTH:
            rest = None
        elif not rest and op.name == "constant" and op.argument is None:
            rest = (None,)  # an implicit `return` takes the position of whatever is before it
        else:
            rest = ((*_action(op), positions[index] if positions else op.span.line), *rest)
            if (original := last_copy.setdefault(rest, index)) == index:
                continue
            own = [] if positions else _maybe_of_an_arm(ops, depths, index, end)
            if own == []:
                merged[index] = Op("jump", None, op.span, original)
            elif own and any(map(_is_arithmetic, own)):  # its type depends on where the arms join
                merged[index] = Op("unsupported", _NEEDS_COLUMNS, op.span)
    return merged


def _maybe_of_an_arm(ops: list[Op], depths: list[int], start: int, end: int) -> list[Op] | None:
    """Return the operations from `start` on that work on nothing but the value of one arm.

    The next arm begins after the return at `end`. Gives None if the value is not complete yet.
    """
    depth_of_value = depths[end + 1] + 1
    if depths[start] > depth_of_value:
        return None
    stop = start
    for index in range(start, end + 1):
        if depths[index] < depth_of_value:
            break
        if depths[index] == depth_of_value:
            stop = index
        if ops[index].name.startswith("store"):
            break
    return ops[start:stop]


def _is_arithmetic(op: Op) -> bool:
    return op.name in ("unary", "binary") and op.argument not in ("[]", "not")


def _depths(ops: list[Op]) -> list[int]:
    """Return the number of items on the stack before each operation."""
    depths: list[int] = []
    at_target: dict[int | None, int] = {}
    depth = 0
    for index, op in enumerate(ops):
        depths.append(depth := at_target.get(index, depth))
        depth += op.stack_effect
        at_target[op.target] = depth - (op.name in ("for_start", "for_next"))
    return depths
