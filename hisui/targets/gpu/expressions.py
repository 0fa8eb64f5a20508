"""Spells a kernel's expressions in OpenCL C, with the functions of prelude.cl and borders.h."""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping, Sequence

from hisui.ir.exprs import Buffer, Expr, extent_name
from hisui.ir.ops import COMPARISONS, Border, Guard, Op
from hisui.ir.printer import operation_text
from hisui.ir.types import BOOL, I32
from hisui.loops.gpu import nodes as g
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

    def __init__(self, tables: Mapping[Buffer, g.DefineTable]) -> None:
        self._tables = tables
        self.members = dict(_PROVIDED)
        """The text of each variable that is no plain name."""
        self.tiles: dict[Buffer, g.BindTile] = {}
        self.private: dict[Buffer, tuple[int, ...]] = {}

    def node_text(self, node: Expr, args: list[str]) -> str:
        """Spell one legal operation, given the text of its operands."""
        text = self._operation(node, args)
        if Guard.ROUNDING in node.guards:
            return f"rounded_{cl_type(node.type)}({bare(text)})"
        return text

    def _operation(self, node: Expr, args: list[str]) -> str:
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
        return _real(node, args) if node.type.is_real else _integer(node, args)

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
        if tile := self.tiles.get(buffer):
            return self._tile_element(tile, indices, channel)
        (x, y), width = indices, self.side(buffer, 0)
        if table := self._tables.get(buffer):
            if table.offset is None:
                return f"{name}[{y}][{x}]"
            start = f"(global const {cl_type(buffer.type)}*)({g.TABLES} + {table.offset})"
            return f"({start})[{y} * {width} + {x}]"
        widen = "" if buffer in self.private else "(long)"
        offset = f"{widen}{x}" if y == "0" else f"{widen}{y} * {width} + {x}"
        if buffer.channels > 1:
            offset = f"({offset}) * {buffer.channels} + {channel}"
        return f"{name}[{offset}]"

    def _tile_element(self, tile: g.BindTile, indices: Sequence[str], channel: int) -> str:
        pairs = zip(indices, tile.spans, strict=True)
        column, row, *planes = (f"{at} - {self.members[span.begin]}" for at, span in pairs)
        stride, *others = tile.layout
        for plane in planes:
            row += f" + ({plane}) * {others[0]}"
        if channel:
            row += f" + {channel * math.prod(others)}"
        return f"{tile.memory}[({row}) * {stride} + ({column})]"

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


def _real(node: Expr, args: list[str]) -> str:
    op = node.op
    if op in (Op.MIN, Op.MAX):
        return f"{op}_{cl_type(node.type)}({', '.join(map(bare, args))})"
    if op in (Op.SQRT, Op.FMA):
        return f"{op}({', '.join(map(bare, args))})"
    return operation_text(op, args)


def _integer(node: Expr, args: list[str]) -> str:
    op, kind = node.op, node.type
    name, unsigned = cl_type(kind), "ulong" if kind.bytes == 8 else "uint"
    is_promoted = kind.bytes < 4
    may_wrap = Guard.OVERFLOW in node.guards
    args = mask_shift_count(node, args)
    match op:
        case Op.NOT if kind is BOOL:
            return f"!{args[0]}"
        case Op.ABS if may_wrap:
            return f"({name})({args[0]} < 0 ? -({unsigned}){args[0]} : {args[0]})"
        case Op.ABS:
            return f"({name})abs({bare(args[0])})"
        case _ if may_wrap:
            text = operation_text(op, [f"({unsigned}){args[0]}", *args[1:]])
            return f"(int)({text} & 1)" if kind is BOOL else f"({name}){text}"
        case Op.MIN | Op.MAX:
            first, second = (f"(int){each}" if is_promoted else bare(each) for each in args)
            text = f"{op}({first}, {second})"
        case Op.DIV | Op.MOD if Guard.DIVISOR in node.guards:
            function = "divide" if op == Op.DIV else "modulo"
            text = f"{function}_{cl_type(I32 if is_promoted else kind)}({args[0]}, {args[1]})"
        case _:
            text = operation_text(op, args)
    return f"({name}){text}" if is_promoted and kind is not BOOL else text
