"""The IR as text."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import fields

from hisui.ir import statements as s
from hisui.ir.exprs import AXES, Buffer, Expr, Gather, Name, extent_name, postorder
from hisui.ir.ops import Op
from hisui.ir.types import I32

SYMBOLS = {Op.ADD: "+", Op.SUB: "-", Op.MUL: "*", Op.DIV: "/", Op.MOD: "%", Op.AND: "&", Op.OR: "|"}
SYMBOLS |= {
    Op.XOR: "^",
    Op.SHL: "<<",
    Op.SHR: ">>",
    Op.EQ: "==",
    Op.NE: "!=",
    Op.LT: "<",
    Op.LE: "<=",
}
_LONGEST_INLINE = 100


def spell(
    roots: list[Expr], node_text: Callable[[Expr, list[str]], str], bind: Callable[[Expr, str], str]
) -> list[str]:
    """Return the roots as text. `bind` gives a name to each part that is shared or long."""
    nodes = list(postorder(roots))
    uses = Counter([*roots, *(arg for node in nodes for arg in node.args)])
    texts, whole = dict[Expr, str](), set(roots)
    for node in nodes:
        text = node_text(node, [texts[arg] for arg in node.args])
        is_long = len(text) > _LONGEST_INLINE and node not in whole
        texts[node] = bind(node, text) if node.args and (uses[node] > 1 or is_long) else text
    return [texts[root] for root in roots]


def operation_text(op: Op, args: list[str]) -> str:
    """Return an operator with its operands, as C writes it."""
    if len(args) == 1:
        return f"({'-' if op == Op.NEG else '~'}{args[0]})"
    return f"({args[0]} {SYMBOLS[op]} {args[1]})"


def titled(lines: Iterable[int], what: str) -> str:
    """Return a title that starts with the source lines that it is about."""
    numbers = sorted(set(lines))
    where = f"{'lines' if len(numbers) > 1 else 'line'} {', '.join(map(str, numbers))}"
    return f"{where}: {what}" if numbers else what


def plain_text(node: Expr, args: list[str]) -> str:
    """Return one operation in the IR's own notation, given the text of its operands."""
    match node.op:
        case Op.CONST:
            return repr(node.value) if node.type is I32 else f"{node.type}({node.value!r})"
        case Op.VAR:
            return node.name
        case Op.EXTENT:
            return f"{node.buffer}.{extent_name(node.axis)}"
        case Op.READ:
            indices, outside = args[: node.buffer.rank], args[node.buffer.rank :]
            rule = " ".join([node.border, *outside])
            rule += "".join(f", inside its {extent_name(each)}" for each in node.access.inside_axes)
            text = f"{node.buffer}[{', '.join(indices)}; {rule}].{node.channel}"
            return _gather_text(node, text) if isinstance(node, Gather) else text
        case Op.INSIDE:
            return f"inside({node.buffer}, {', '.join(args)})"
        case Op.CAST | Op.SAT | Op.BITS:
            return f"{node.op}<{node.type}>({args[0]})"
    if node.op in SYMBOLS:
        return operation_text(node.op, args)
    return f"{node.op}({', '.join(args)})"


def _gather_text(node: Gather, read: str) -> str:
    """Show each gathered index with the unit's axes that it depends on, as in `width by x, y`."""
    along = (", ".join(AXES[each] for each in node.access.gathered[axis]) for axis in node.axes)
    indices = (
        f"{extent_name(axis)} by {text}" for axis, text in zip(node.axes, along, strict=True)
    )
    return f"gather<{'; '.join(indices)}>({read})"


def declared(name: Name) -> str:
    if isinstance(name, Buffer):
        return f"{name}: {name.type}[{name.channels}]"
    return f"{name.name}: {name.type}"


def header(function: s.Function) -> str:
    ports = (", ".join(map(declared, each)) for each in (function.inputs, function.outputs))
    return "function {}({}) -> ({})".format(function.name, *ports)


def show(function: s.Function, describe: Callable[[s.Stage], str] = lambda _: "") -> str:
    """Return a function as text. `describe` may add a comment to each stage."""
    return "\n".join([header(function), *_lines(function.body, describe)]) + "\n"


def _lines(body: s.Body, describe: Callable[[s.Stage], str]) -> Iterator[str]:
    for statement in body:
        shared: list[str] = []

        def bind(_: Expr, text: str, shared: list[str] = shared) -> str:
            shared.append(f"%{len(shared)} = {text}")
            return f"%{len(shared) - 1}"

        head = statement_text(statement, spell(statement.exprs(), plain_text, bind))
        if isinstance(statement, s.Stage) and (note := describe(statement)):
            head += f"  # {note}"
        lines = [*shared, head, *_lines(getattr(statement, "body", ()), describe)]
        if isinstance(statement, s.If) and statement.otherwise:
            lines += ["else:", *_lines(statement.otherwise, describe)]
        yield from (f"  {line}" for line in lines)


def statement_text(statement: s.Statement, e: list[str]) -> str:
    """Return a statement's own line, given the text of its expressions."""
    match statement:
        case s.Assign(target):
            return f"{declared(target)} = {e[0]}"
        case s.Check(_, message):
            return f"check {e[0]}, {message!r}"
        case s.If():
            return f"if {e[0]}:"
        case s.Loop():
            return "loop:"
        case s.Group(axis=axis):
            return f"group by {axis}:"
        case s.Window(index, rank=rank, updates=updates):
            joins = ", ".join(f"{op} into {each.name}" for each, op in updates)
            return f"window of {rank} loop(s), {joins}: for {index.name} in {e[0]}..{e[1]}:"
        case s.For(index):
            return f"for {index.name} in {e[0]}..{e[1]}:"
        case s.Stage(coordinates, order=order):
            axes = zip(coordinates, e[::2], e[1::2], strict=True)
            ranges = ", ".join(f"{each.name} in {start}..{stop}" for each, start, stop in axes)
            return f"stage {ranges}, order {order}:"
        case s.Allocate(buffer, zero=zero):
            return f"{declared(buffer)} = {'zeros' if zero else 'allocate'}({', '.join(e)})"
        case s.Table(buffer, rows):
            return f"{declared(buffer)} = table{rows}"
        case s.Share(buffer, source):
            return f"{declared(buffer)} = {source}"
        case s.Store(buffer):
            sign = f"{statement.op}=" if isinstance(statement, s.Scatter) else "="
            return f"{buffer}[{', '.join(e[: buffer.rank])}] {sign} {', '.join(e[buffer.rank :])}"
        case s.TreeSum(target, terms):
            return f"{declared(target)} = tree_sum({terms})"
    values = (getattr(statement, each.name) for each in fields(statement))
    names = [str(each) for each in values if isinstance(each, Buffer | int)]
    return " ".join([type(statement).__name__.lower(), *names, *e])
