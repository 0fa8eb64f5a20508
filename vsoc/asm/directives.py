"""The operations that every namespace starts with."""

from __future__ import annotations

from typing import TYPE_CHECKING

from vsoc.asm.graph import Deferred
from vsoc.asm.pools import Namespace
from vsoc.asm.syntax import AssemblyError, Block
from vsoc.support.diagnostics import Span

if TYPE_CHECKING:
    from vsoc.asm.assembler import Assembler

_MAX_REPEATS = 1 << 20


def register_directives(assembler: Assembler, namespace: Namespace) -> None:
    def set_word_size(bits: int) -> None:
        if not 1 <= bits <= 1024:
            raise AssemblyError(f"a word cannot have {bits} bits")
        namespace.word_bits = bits

    def define_constant(name: str, value: int) -> None:
        if name in namespace.constants or name in namespace.labels:
            raise AssemblyError(f"'{name}' is defined twice")
        namespace.constants[name] = value

    def insert_words(*values: int | Deferred) -> None:
        bits = namespace.word_bits
        for value in values:
            node = assembler.insert_node(".word")
            node.sem.field(value, bits, low=-(1 << bits - 1), name="the word")

    def repeat(count: int, block: Block) -> None:
        if not 0 <= count <= _MAX_REPEATS:
            raise AssemblyError(f"the count {count} is not between 0 and {_MAX_REPEATS}")
        for _ in range(count):
            assembler.embed(block)

    def set_origin(file: str, line: int, column: int = 0, width: int = 1) -> None:
        assembler.set_origin(Span(file, line, column, width))

    namespace.regmn(".import", "str", assembler.import_library)
    namespace.regmn(".wordsize", "int", set_word_size)
    namespace.regmn(".const", "name, int", define_constant)
    namespace.regmn(".word", "expr...", insert_words)
    namespace.regmn(".repeat", "int, block", repeat)
    namespace.regmn(".loc", "str, int", set_origin)
    namespace.regmn(".loc", "str, int, int, int", set_origin)
