"""The analysis turns Python functions into typed IR, and so decides what a program means.

A helper that takes or gives anything but ASIP integers, or that refers to neighbours or rows, is
inlined before types are inferred. So it works for values of any type, as it would in Python.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable
from dataclasses import replace

from vsoc.translate import flow, ir, long_routines
from vsoc.translate.context import MatrixInfo
from vsoc.translate.entries import Entry
from vsoc.translate.errors import MAX_STATEMENTS, TranslationError, too_long
from vsoc.translate.front import frontend
from vsoc.translate.front.emitter import Symbols
from vsoc.translate.passes import edit
from vsoc.translate.passes.divergence import Inference
from vsoc.translate.passes.elaborate import elaborate
from vsoc.translate.passes.inlining import inline_calls
from vsoc.translate.passes.jumps import thread_jumps
from vsoc.translate.passes.longs import split_longs
from vsoc.translate.passes.neighbours import reach_neighbours
from vsoc.translate.passes.optimise import unroll_for_rows
from vsoc.translate.passes.regions import divergent_in
from vsoc.translate.passes.stages import resources_written
from vsoc.translate.passes.variables import propagate_literals, split_variables
from vsoc.translate.types import COLUMN_INT, INT, LONG, U8, Type

_MAX_CALL_DEPTH = 64
MAX_INLINED_CALLS = 5000  # helpers that multiply would take a minute to reach MAX_STATEMENTS


def _returned_types(inference: Inference) -> tuple[Type, ...]:
    """Return a type for each result of a function: INT only if every return gives one there."""
    divergent = divergent_in(inference.regions)
    kinds: dict[int, Type] = {}
    for number, block in inference.function.blocks.items():
        results = () if block.exit.targets else block.exit.operands
        for index, kind in enumerate(map(inference.type_of, results)):
            if number in divergent and not kind.per_column:
                kind = COLUMN_INT
            if kinds.get(index, INT) == INT:
                kinds[index] = replace(kind, bounds=None)
    return tuple(kinds.values())


class Analysis:
    """An analysis serves one program.

    Each function's bytecode is read, and its macros run, once.
    """

    def __init__(self, matrix: MatrixInfo) -> None:
        self.symbols = Symbols(self._build, matrix)
        self._built: dict[Entry, ir.Function] = {}
        self._under_way: list[Entry] = []
        self._resolved: dict[Entry, tuple[ir.Function, Inference]] = {}
        self._resolving: set[Entry] = set()
        self._inlined_calls: dict[Entry, int] = {}
        self._recursive: dict[Entry, bool] = {}
        self._results: dict[tuple[Entry, tuple[Type, ...]], tuple[Type, ...]] = {}
        self.set_pixel(U8)

    def set_pixel(self, kind: Type) -> None:
        self.pixel = kind
        self._resolved.clear()
        self._results.clear()

    # ---- As the bytecode has it ----

    def _build(self, entry: Entry) -> ir.Function | None:
        """Return a function's untyped IR, or None while that is being built."""
        if entry not in self._built and entry not in self._under_way:
            if len(self._under_way) == _MAX_CALL_DEPTH:
                raise TranslationError(
                    f"calls of different functions nest more than {_MAX_CALL_DEPTH} deep",
                    hint="a recursive function must pass on the same host objects that it got",
                )
            self._under_way.append(entry)
            try:
                self._built[entry] = thread_jumps(frontend.build(entry, self.symbols))
            finally:
                self._under_way.pop()
        return self._built.get(entry)

    def built(self, entry: Entry) -> ir.Function:
        function = self._build(entry)
        assert function is not None
        return function

    def reached(self, entries: Iterable[Entry]) -> list[Entry]:
        """Return the entries, and all functions that they call."""
        return flow.closure(entries, lambda caller: (a.callee for a in self.built(caller).calls()))

    def is_recursive(self, entry: Entry) -> bool:
        if entry not in self._recursive:
            callees = (call.callee for call in self.built(entry).calls())
            self._recursive[entry] = entry in self.reached(callees)
        return self._recursive[entry]

    def intrinsics(self, entries: Iterable[Entry], name: str) -> list[ir.Intrinsic]:
        return [
            intrinsic
            for each in self.reached(entries)
            for intrinsic in self.built(each).intrinsics(name)
        ]

    def memory_of(self, entry: Entry) -> set[object]:
        """Return the mutable memory and registers that a call may use, besides variables."""
        resources: set[object] = set()
        for function in (self._with_shared(self.built(each)) for each in self.reached([entry])):
            resources.update(a.subject for a in function.operations("load") if a.reads_memory)
            resources.update(*map(resources_written, function.steps()))
        return resources

    def shared_by(self, entry: Entry) -> tuple[ir.Var, ...]:
        """Return the shared PE variables that a call may use."""
        found: dict[str, ir.Var] = {}
        for function in map(self.built, self.reached([entry]) if entry.asip == "simd" else ()):
            found |= {n: each for n, each in edit.variables(function).items() if ir.is_shared(n)}
            if any(
                isinstance(step, ir.Asm) and self._uses_pixel(step) for step in function.steps()
            ):
                found[ir.PIXEL] = ir.Var(ir.PIXEL, span=entry.span)
        if ir.PIXEL in found:
            found[ir.PIXEL] = replace(found[ir.PIXEL], type=self.pixel)
        return tuple(found[name] for name in sorted(found))

    def _uses_pixel(self, asm: ir.Asm) -> bool:
        return not asm.registers.isdisjoint(range(self.pixel.bytes))

    def _with_shared(self, function: ir.Function) -> ir.Function:
        """Mark each call and each inline text with the shared PE variables that it may use."""
        if function.source.asip != "simd":
            return function
        of_callee = {each: self.shared_by(each) for each in {a.callee for a in function.calls()}}

        def annotated(statement: ir.Statement) -> ir.Statement:
            if isinstance(statement, ir.Call):
                return replace(statement, shared=of_callee[statement.callee])
            if isinstance(statement, ir.Asm) and self._uses_pixel(statement):
                return replace(
                    statement, shared=(ir.Var(ir.PIXEL, self.pixel, span=statement.span),)
                )
            return statement

        blocks = {
            number: replace(block, statements=tuple(map(annotated, block.statements)))
            for number, block in function.blocks.items()
        }
        return replace(function, blocks=blocks)

    # ---- With helpers inlined ----

    def _infer(self, function: ir.Function) -> Inference:
        """Infer a function's types, with ASIP integers as its parameters."""
        function = propagate_literals(split_variables(function))
        integers = [INT] * len(function.parameters)
        return Inference(function, self.pixel, integers, self._result_types)

    def _result_types(self, entry: Entry, arguments: tuple[Type, ...]) -> tuple[Type, ...]:
        """Return the types that a call gives, or none for a recursive function.

        With these, a chain of calls that each take the last one's result is inlined in one round.
        """
        if self.is_recursive(entry):
            return ()
        if (entry, arguments) not in self._results:
            inference = self._resolve(entry)[1]
            if any(kind != INT for kind in arguments):
                kinds = [replace(kind, bounds=None) for kind in arguments]
                inference = Inference(inference.function, self.pixel, kinds, self._result_types)
            self._results[entry, arguments] = _returned_types(inference)
        return self._results[entry, arguments]

    def _resolve(self, entry: Entry) -> tuple[ir.Function, Inference]:
        """Return the function with its helpers inlined, and the types of its variables."""
        if entry not in self._resolved:
            self._resolving.add(entry)
            function = self._with_shared(self.built(entry))
            self._inlined_calls[entry] = 0
            while bodies := self._helpers(inference := self._infer(function)):
                self._count_inlining(function, bodies.values())
                function = thread_jumps(inline_calls(function, lambda n, i, _: bodies.get((n, i))))
            self._resolving.remove(entry)
            self._resolved[entry] = function, inference
        return self._resolved[entry]

    def _count_inlining(self, caller: ir.Function, bodies: Collection[ir.Function]) -> None:
        """Refuse to inline the bodies if that would take the caller past a limit."""
        entry = caller.source
        self._inlined_calls[entry] += sum(1 + self._inlined_calls[each.source] for each in bodies)
        if self._inlined_calls[entry] > MAX_INLINED_CALLS:
            problem = f"this function inlines more than {MAX_INLINED_CALLS:,} calls of helpers"
            raise TranslationError(problem, entry.span, hint="use a loop for repeated calls")
        if sum(map(edit.statement_count, (caller, *bodies))) > MAX_STATEMENTS:
            raise too_long("its helpers inlined", entry.span)

    def _helpers(self, inference: Inference) -> dict[tuple[int, int], ir.Function]:
        """Return the bodies to inline, by the block's number and the call's position among its
        calls."""
        bodies = {}
        for number, block in inference.function.blocks.items():
            calls = (each for each in block.statements if isinstance(each, ir.Call))
            for ordinal, call in enumerate(calls):
                takes_more = any(inference.type_of(each) != INT for each in call.operands)
                if (takes_more or self._is_helper(call.callee)) and not self.is_recursive(
                    call.callee
                ):
                    bodies[number, ordinal] = self._resolve(call.callee)[0]
        return bodies

    def _is_helper(self, entry: Entry) -> bool:
        """Return whether a function must be inlined, whatever its arguments are."""
        if entry in self._resolving:
            return False
        function, inference = self._resolve(entry)
        if _returned_types(inference) not in ((), (INT,)):
            return True
        return any(function.operations("y", "y?", *ir.NEIGHBOURS))

    def result_type(self, entry: Entry) -> Type | None:
        """Return the type that a function without parameters returns, or None unless that is one
        value."""
        inference = self._resolve(entry)[1]
        exits = (block.exit for block in inference.function.blocks.values())
        results = [end.operands for end in exits if end.operands and not end.targets]
        kinds = [inference.type_of(each[0]) for each in results if len(each) == 1]
        return max(kinds, key=lambda kind: (kind == LONG, not kind.weak, kind.bytes), default=None)

    # ---- With types ----

    def typed(self, entry: Entry, outputs: tuple[ir.Var, ...]) -> ir.Function:
        """Return a function with types, and with its loops over rows still as they were written."""
        function, inference = self._resolve(entry)
        for call in function.calls():
            if self._is_helper(call.callee) or len(call.results) > 1:
                raise TranslationError(
                    f"{call.callee.name}() is recursive, so its result must be one ASIP integer, "
                    "and it cannot use neighbours, pe.y or pe.emit",
                    call.span,
                    hint="use a loop",
                )
        with_neighbours = reach_neighbours(function, inference)
        if with_neighbours is not function:
            inference = self._infer(with_neighbours)
        function = replace(elaborate(inference), outputs=outputs)
        function = split_longs(function, lambda name: long_routines.routine(entry.asip, name))
        return unroll_for_rows(function) if any(function.operations(*ir.VERTICAL)) else function
