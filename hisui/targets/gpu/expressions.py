"""Spells a kernel's expressions in OpenCL C, with the functions of prelude.cl and borders.h.

OpenCL C leaves signed overflow undefined, so an operation whose range does not rule that out is
spelled without a sign.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence

from hisui.ir.exprs import Buffer, Expr, extent_name
from hisui.ir.ops import COMPARISONS, Border, Op
from hisui.ir.printer import operation_text
from hisui.ir.types import BOOL, F32, I32
from hisui.loops.gpu import nodes as g
from hisui.schedule.gpu.profile import CONTRACTIBLE
from hisui.targets.gpu.spelling import cl_name, cl_type, literal
from hisui.targets.writer import LANDING, bare, mask_shift_count

_PROVIDED = {
    g.LOCAL_ID: "get_local_id(0)",
    g.GROUP_ID: "get_group_id(0)",
    g.GLOBAL_ID: "get_global_id(0)",
    g.GLOBAL_SIZE: "get_global_size(0)",
    g.HAS_FAILED: "*failed",
}


class Expressions:
    """Spells the expressions of one kernel. Its printer fills in what the nodes have defined."""

    def __init__(self, kernel: g.Kernel, tables: Mapping[Buffer, g.DefineTable]) -> None:
        self._kernel, self._tables = kernel, tables
        self.members = dict(_PROVIDED)
        """The text of each variable that is no plain name."""
        self.tiles: dict[Buffer, g.BindTile] = {}
        self.private: dict[Buffer, tuple[int, int]] = {}

    def node_text(self, node: Expr, args: list[str]) -> str:
        """Spell one legal operation, given the text of its operands."""
        kind = cl_type(node.type)
        match node.op:
            case Op.CONST:
                return literal(node.value, node.type)
            case Op.VAR:
                return self.members.get(node) or cl_name(node)
            case Op.EXTENT:
                return self.side(node.buffer, node.axis)
            case Op.INSIDE:
                return self.inside(node.buffer, args)
            case Op.READ:
                return self._read(node, args)
            case Op.SELECT:
                return f"({args[0]} ? {args[1]} : {args[2]})"
            case Op.CAST | Op.TRUNCATE:
                return f"({kind}){args[0]}"
            case Op.BITS:
                return f"as_{kind}({bare(args[0])})"
            case Op.ASSUME:
                return args[0]
            case op if op in COMPARISONS:
                return operation_text(op, args)
        return self._real(node, args) if node.type.is_real else _integer(node, args)

    def _real(self, node: Expr, args: list[str]) -> str:
        op, kind, kernel = node.op, cl_type(node.type), self._kernel
        if op in (Op.MIN, Op.MAX):
            return f"{op}_{kind}({bare(args[0])}, {bare(args[1])})"
        if op == Op.FMA:
            return f"fma({', '.join(map(bare, args))})"
        # A double has enough digits for rounding twice to do no harm.
        in_doubles = kernel.divides_in_doubles and node.type is F32 and op in (Op.DIV, Op.SQRT)
        if in_doubles:
            args = [f"(double){each}" for each in args]
        text = f"sqrt({bare(args[0])})" if op == Op.SQRT else operation_text(op, args)
        if in_doubles:
            text = f"(float){text}"
        if kernel.stores_products and op in CONTRACTIBLE:
            text = f"rounded_{kind}({bare(text)})"
        return text

    # ---- Memory ----

    def side(self, buffer: Buffer, axis: int) -> str:
        """Spell a buffer's extent along an axis."""
        if table := self._tables.get(buffer):
            return str((len(table.rows[0]), len(table.rows))[axis])
        if size := self.private.get(buffer):
            return str(size[axis])
        return f"{cl_name(buffer)}_{extent_name(axis)}"

    def inside(self, buffer: Buffer, indices: Sequence[str], known: Collection[int] = ()) -> str:
        """Spell the test that a position lies in a buffer, along the axes that are not known."""
        tests = [
            f"within({bare(index)}, {self.side(buffer, axis)})"
            for axis, index in enumerate(indices)
            if axis not in known
        ]
        return tests[0] if len(tests) == 1 else f"({' && '.join(tests)})"

    def element(self, buffer: Buffer, indices: Sequence[str], channel: int) -> str:
        """Spell a reference to one sample of a buffer."""
        name = cl_name(buffer)
        if buffer.rank == 1:
            return f"{name}[{bare(indices[0])}]"
        (x, y), width = indices, self.side(buffer, 0)
        if table := self._tables.get(buffer):
            if table.offset is None:
                return f"{name}[{y}][{x}]"
            start = f"(global const {cl_type(buffer.type)}*)({g.TABLES} + {table.offset})"
            return f"({start})[{y} * {width} + {x}]"
        if tile := self.tiles.get(buffer):
            (stride, height), row = tile.layout, f"{y} - {self.members[tile.rows.begin]}"
            if channel:
                row += f" + {channel * height}"
            return f"{tile.memory}[({row}) * {stride} + ({x} - {self.members[tile.columns.begin]})]"
        widen = "" if buffer in self.private else "(long)"
        offset = f"{widen}{x}" if y == "0" else f"{widen}{y} * {width} + {x}"
        if buffer.channels > 1:
            offset = f"({offset}) * {buffer.channels} + {channel}"
        return f"{name}[{offset}]"

    def _read(self, node: Expr, args: list[str]) -> str:
        buffer, border, known = node.buffer, node.border, node.access.inside_axes
        indices = args[: buffer.rank]
        if border == Border.INSIDE:
            return self.element(buffer, indices, node.channel)
        if border == Border.CONSTANT:
            sample = self.element(buffer, indices, node.channel)
            return f"({self.inside(buffer, indices, known)} ? {sample} : {args[-1]})"
        sides = [self.side(buffer, axis) for axis in range(buffer.rank)]
        landed = [
            index if axis in known else f"{LANDING[border]}({bare(index)}, {sides[axis]})"
            for axis, index in enumerate(indices)
        ]
        sample = self.element(buffer, landed, node.channel)
        if buffer in self.tiles and self.tiles[buffer].may_be_empty:
            return f"({' && '.join(sides)} ? {sample} : 0)"
        return sample


def _integer(node: Expr, args: list[str]) -> str:
    op, kind, last = node.op, node.type, node.args[-1]
    name, unsigned = cl_type(kind), "ulong" if kind.bytes == 8 else "uint"
    is_promoted = kind.bytes < 4
    may_wrap = (node.low, node.high) == (kind.low, kind.high)
    args = mask_shift_count(node, args)
    match op:
        case Op.NOT if kind is BOOL:
            return f"!{args[0]}"
        case Op.ABS if may_wrap:
            return f"({name})({args[0]} < 0 ? -({unsigned}){args[0]} : {args[0]})"
        case Op.ABS:
            return f"({name})abs({bare(args[0])})"
        case Op.ADD | Op.SUB | Op.MUL | Op.NEG | Op.SHL if may_wrap:
            text = operation_text(op, [f"({unsigned}){args[0]}", *args[1:]])
            return f"(int)({text} & 1)" if kind is BOOL else f"({name}){text}"
        case Op.MIN | Op.MAX:
            first, second = (f"(int){each}" if is_promoted else bare(each) for each in args)
            text = f"{op}({first}, {second})"
        case Op.DIV | Op.MOD if last.low <= 0:
            function = "divide" if op == Op.DIV else "modulo"
            text = f"{function}_{cl_type(I32 if is_promoted else kind)}({args[0]}, {args[1]})"
        case _:
            text = operation_text(op, args)
    return f"({name}){text}" if is_promoted and kind is not BOOL else text
