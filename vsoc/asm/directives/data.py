"""These directives put bits into memory, and say at which address."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import Any

from vsoc.asm.expand.expander import Expander
from vsoc.asm.ir.graph import Misfit, Node, Placement, Semantics, range_problem, shown
from vsoc.asm.ir.pools import Namespace, Parameter, range_of
from vsoc.asm.ir.values import Deferred, Number, as_integer
from vsoc.asm.link.image import MAX_WORDS, split_words
from vsoc.asm.loader import Loader
from vsoc.asm.parse.syntax import AssemblyError, Operand
from vsoc.support.arithmetic import ceil_div

_FIELD = re.compile(r"(.+):\s*(\w+)")
_MAX_VALUE_BITS = 4096


def register_data_directives(expander: Expander, loader: Loader, namespace: Namespace) -> None:
    """Give a namespace `.word`, `.data`, `.bits`, `.fill`, `.org` and their kin."""
    evaluator = expander.evaluators[namespace]

    def data_node(name: str) -> Node:
        node = expander.insert_node(name)
        node.is_data = True
        return node

    def value_of(parameter: Parameter) -> tuple[Any, Operand]:
        assert isinstance(parameter.operand, Operand)
        return parameter.value, parameter.operand

    def insert_values(name: str, bits: int, what: str, values: Iterable[Parameter]) -> None:
        """Insert each value as `bits` bits. Runs of known numbers in a sequence become tables."""
        low, high = -(1 << bits - 1), (1 << bits) - 1
        for value, operand in map(value_of, values):
            if isinstance(value, int | Deferred):
                data_node(name).sem.field(value, bits, low=low, name=what)
                continue
            known: list[int] = []
            for number in _flattened(value, operand):
                if isinstance(number, Deferred):
                    insert_table(name, known)
                    data_node(name).sem.field(number, bits, low=low, name=what)
                    known = []
                elif problem := range_problem(number, low, high, 1, what):
                    raise Misfit(problem, operand.span)
                else:
                    known += split_words(number, bits, namespace.word_bits, namespace.endian)
                    _count(len(known))
            insert_table(name, known)

    def insert_table(name: str, words: Iterable[int]) -> None:
        if table := tuple(words):
            expander.count_table(len(table))
            data_node(name).table = table

    def insert_words(*values: Parameter) -> None:
        insert_values(".word", namespace.word_bits, "the word", values)

    def insert_data(size: Parameter, *values: Parameter) -> None:
        if not 0 < size.value <= _MAX_VALUE_BITS or size.value % namespace.word_bits:
            raise AssemblyError(
                f"values of {shown(size.value)} bits do not fill words of {namespace.word_bits}"
            )
        insert_values(".data", size.value, "the value", values)

    def word(value: int) -> int:
        bits = namespace.word_bits
        if problem := range_problem(value, -(1 << bits - 1), (1 << bits) - 1, 1, "the word"):
            raise AssemblyError(problem)
        return value & (1 << bits) - 1

    def fill(count: int, value: int = 0) -> None:
        insert_table(".fill", (word(value),) * _count(count))

    def insert_file(name: str) -> None:
        data = loader.find("incbin", name).data
        size = ceil_div(namespace.word_bits, 8)
        if len(data) % size:
            raise AssemblyError(f"'{name}' has {len(data)} bytes, which are not words of {size}")
        _count(len(data) // size)
        pieces = (data[start : start + size] for start in range(0, len(data), size))
        order: Any = namespace.endian or "little"
        insert_table(".incbin", (word(int.from_bytes(piece, order)) for piece in pieces))

    def set_address(address: int) -> None:
        if not 0 <= address < 1 << 64:
            raise AssemblyError(f"there is no address {shown(address)}")
        data_node(".org").placement = Placement("org", address)

    def align(multiple: int, value: int = 0) -> None:
        data_node(".align").placement = Placement("align", _count(multiple, 1), word(value))

    def reserve(count: int) -> None:
        data_node(".reserve").placement = Placement("reserve", _count(count, most=1 << 64))

    def insert_bits(*fields: Parameter) -> None:
        """Insert one node whose code is made of literal bits and fields such as `n:u4`."""
        sem = Semantics()  # the node comes last, so that `here` is its own address
        for field in fields:
            _, operand = value_of(field)
            found = _FIELD.fullmatch(operand.text)
            if not operand.text.strip("01_ \t") and operand.text:
                sem.opc(operand.text)
            elif found and (limits := range_of(found[2])):
                part = operand.part(*found.span(1))
                number = _number(evaluator.evaluate(part, field.scope), part)
                sem.field(number, int(found[2][1:]), low=limits[0], high=limits[1])
            else:
                raise AssemblyError(
                    f"'{operand.text}' is not a field",
                    operand.span,
                    hint="write bits, as in 1001, or a value and its range, as in n:u4 or n:s8",
                )
        expander.insert_node(".bits").sem = sem

    namespace.register(".word", "any...", insert_words, is_macro=True)
    namespace.register(".data", "int, any...", insert_data, is_macro=True)
    namespace.register(".bits", "text...", insert_bits, is_macro=True)
    for mnemonic, types, function in (
        (".fill", "int", fill),
        (".fill", "int, int", fill),
        (".incbin", "str", insert_file),
        (".org", "int", set_address),
        (".align", "int", align),
        (".align", "int, int", align),
        (".reserve", "int", reserve),
    ):
        namespace.regmn(mnemonic, types, function)


def _count(count: int, least: int = 0, most: int | None = None) -> int:
    if problem := range_problem(count, least, most or MAX_WORDS, 1, "the count"):
        raise AssemblyError(problem)
    return count


def _number(value: Any, operand: Operand) -> Number:
    number = value if isinstance(value, Deferred) else as_integer(value)
    if number is None:
        raise AssemblyError(f"'{operand.text}' is not an integer", operand.span)
    return number


def _flattened(value: Any, operand: Operand) -> Iterator[Number]:
    """Yield the numbers in a value: the UTF-8 bytes of a text, or the items of an iterable."""
    if isinstance(value, str):
        try:
            yield from value.encode()
        except UnicodeEncodeError:
            raise AssemblyError("this text has no UTF-8 form", operand.span) from None
    elif isinstance(value, Iterable) and as_integer(value) is None:
        for item in value:
            yield from _flattened(item, operand)
    else:
        yield _number(value, operand)
