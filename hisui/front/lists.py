"""Lists of images or volumes. They exist only while compiling, as a variable for each item."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace

from hisui.errors import SourceError
from hisui.front import syntax
from hisui.front.constants import require_known
from hisui.front.context import Context
from hisui.front.values import Box, Grid, ImageList, Symbol, Unset, Value, describe, number
from hisui.ir.exprs import Expr
from hisui.signature import LISTS, MAX_LIST, RASTERS
from vsoc.support.diagnostics import Span

NO_ITEM = Unset("image")


class Item(Symbol):
    """`l[i]` as a variable. Its value is kept in that of the list."""

    def __init__(self, owner: Symbol, index: int) -> None:
        self.owner, self.index = owner, index
        self.name = f"{owner.name}[{index}]"
        self.depth, self.is_constant = owner.depth, owner.is_constant

    def _items(self) -> tuple[Grid | Unset, ...]:
        assert isinstance(self.owner.value, ImageList)
        return self.owner.value.items

    @property
    def value(self) -> Value:
        return self._items()[self.index]

    @value.setter
    def value(self, new: Value) -> None:
        assert isinstance(new, Grid | Unset)
        items = self._items()
        self.owner.value = ImageList((*items[: self.index], new, *items[self.index + 1 :]))


def item_of(context: Context, owner: Symbol, index: int) -> Symbol:
    """Return an item's variable, which is the same object each time."""
    return context.items.setdefault((owner, index), Item(owner, index))


def with_items(context: Context, symbols: Iterable[Symbol]) -> Iterator[Symbol]:
    """Yield the variables, each list followed by its items."""
    for symbol in symbols:
        yield symbol
        if isinstance(symbol.value, ImageList):
            yield from (item_of(context, symbol, at) for at in range(len(symbol.value.items)))


def replaced_items(context: Context, block: syntax.Block) -> set[Symbol]:
    """Return the items of lists to which a loop's body may assign an image."""
    items = [each for each in with_items(context, context.visible()) if isinstance(each, Item)]
    names = set(block.uses.replaced)
    for node in syntax.walk([block]) if items else ():
        match node:
            case syntax.Assign(target=target):
                names.update(_indexed([target]))
            case syntax.Chain(outputs=outputs):
                names.update(_indexed(outputs))
            case syntax.ForEach(unit_type="image" | "volume"):
                names |= syntax.uses([node.domain]).mentioned
    units = {context.find(name) for name in block.uses.replaced}
    return {each for each in items if each.owner.name in names or each in units}


def _indexed(targets: Iterable[syntax.Expression]) -> Iterator[str]:
    for each in targets:
        if isinstance(each, syntax.Index) and isinstance(each.owner, syntax.Name):
            yield each.owner.name


def checked_index(context: Context, index: Expr, owner: ImageList, span: Span) -> int:
    require_known(context, number(index), "a list's index is a constant", span)
    if not 0 <= index.value < len(owner.items):
        hint = "the last item of l is l[l.length - 1]" if index.value < 0 else None
        problem = f"index {index.value} is out of range for a list of {len(owner.items)}"
        raise SourceError(problem, span, hint=hint)
    return int(index.value)


def checked_length(context: Context, length: Expr, span: Span) -> int:
    require_known(context, number(length), "a list's length is a constant", span)
    if not 0 <= length.value <= MAX_LIST:
        raise SourceError(f"a list has 0 to {MAX_LIST} items, not {length.value}", span)
    return int(length.value)


def as_item(value: Value, span: Span) -> Grid:
    if not (isinstance(value, Grid) and value.kind in RASTERS):
        raise SourceError(f"a list holds images or volumes, not {describe(value)}", span)
    return value


def given(item: Value, name: str, span: Span) -> Value:
    """Return an item that is read, or refuse one without a value."""
    if isinstance(item, Unset):
        hint = f"give it one first, as in {name} = blank(...);"
        raise SourceError(f"'{name}' has no value yet", span, hint=hint)
    return item


def copied(context: Context, name: str, value: ImageList, span: Span) -> ImageList:
    """Return the list with new buffers, which share their memory until they change."""
    context.refuse_in_block("a list cannot be made or assigned", span)
    items = (
        context.share(context.buffer_like(name, each.buffer), each)
        if isinstance(each, Grid)
        else each
        for each in value.items
    )
    return replace(value, items=tuple(items))


def check_replaceable(context: Context, owner: Symbol, span: Span) -> None:
    """Refuse to replace a list while a box or a block's unit stands for one of its items."""
    for symbol in context.visible():
        item = symbol.value.image if isinstance(symbol.value, Box) else symbol
        if isinstance(item, Item) and item.owner is owner:
            problem = f"'{owner.name}' cannot be replaced while a box or a block uses {item.name}"
            raise SourceError(problem, span, hint="assign to its items")


def is_list_literal(context: Context, node: syntax.ListLiteral) -> bool:
    """Tell, without lowering them, whether braces hold images and not numbers."""
    return any(_kind(context, each) in (*RASTERS, *LISTS) for each in node.items)


def _kind(context: Context, node: syntax.Expression) -> str | None:
    """Return the type that would declare an expression, if it is an image, a volume or a list."""
    match node:
        case syntax.Name(name=name) if symbol := context.find(name):
            value = symbol.value
            return (
                "list"
                if isinstance(value, ImageList)
                else value.kind
                if isinstance(value, Grid)
                else None
            )
        case syntax.Parenthesised(inner=inner) | syntax.Conditional(then=inner):
            return _kind(context, inner)
        case syntax.Cast(type=declared):
            return declared
        case syntax.Index(owner=owner):
            return "image" if _kind(context, owner) in LISTS else None
        case syntax.Call(function=name) if function := context.module.functions.get(name):
            return function.outputs[0].type
        case syntax.Call(function="blank"):
            return "image"
    return None
