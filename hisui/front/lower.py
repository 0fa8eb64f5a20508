"""The checker's entry: it checks a function for given argument types, and lowers it to IR.

Calls are inlined, so each is checked for its own arguments.
"""

from __future__ import annotations

from collections.abc import Sequence, Set
from dataclasses import replace
from typing import Any

from hisui.errors import SourceError
from hisui.front import constants, linking, syntax, variables
from hisui.front.assertions import lower_assert
from hisui.front.assignments import Assignments
from hisui.front.blocks import Blocks
from hisui.front.calls import (
    Expansion,
    TooLarge,
    check_input_count,
    check_output_count,
    left_out,
    only_output,
)
from hisui.front.context import Activation, Context, Findings
from hisui.front.expressions import Expressions
from hisui.front.flow import ControlFlow
from hisui.front.guards.functions import FunctionGuards
from hisui.front.hashes import note_hashes
from hisui.front.interface import Interface
from hisui.front.jumps import always_jumps
from hisui.front.long_overflow import with_overflow_checks
from hisui.front.overflow import defer_checks
from hisui.front.values import (
    SCALAR_TYPES,
    Box,
    Grid,
    ImageList,
    Numbers,
    StreamValue,
    Symbol,
    Unset,
    Value,
    describe,
    number,
    require_kind,
    type_name,
)
from hisui.ir import statements as s
from hisui.ir.exprs import ZERO
from hisui.ir.lowered import Lowered
from hisui.ir.types import I32
from hisui.signature import LISTS, RASTERS, Parameter, Port, has_streams
from vsoc.support.diagnostics import Diagnostic, Span


def lower(
    module: syntax.Module,
    function: syntax.Function,
    ports: Sequence[Port],
    lengths: Sequence[int] = (),
) -> Lowered:
    """Check and lower a function for inputs of those types. Raises SourceError.

    A parameter of type "stream" has no port. An output of type "any" is whatever has its name.
    The lists among the inputs have `lengths`, and a port for each item.
    """
    unrolled: set[syntax.ForEach] = set()
    findings = Findings()
    while True:  # each turn learns more about the loops or the variables, of which there are few
        findings.are_new = False
        try:
            lowered = Lowering(module, unrolled, findings).entry(function, ports, lengths)
            if not findings.are_new:
                return lowered
        except constants.MustUnroll as found:
            unrolled |= found.loops
        except SourceError:
            if not findings.are_new:
                raise
        except RecursionError:
            problem = "this function and those it calls nest too deeply"
            raise SourceError(problem, function.span) from None


def defaults_of(module: syntax.Module, function: syntax.Function) -> list[Any]:
    """Return the defaults of a function's last inputs, as numbers or tuples. Raises SourceError."""
    if not function.defaults:
        return []
    lowering = Lowering(module)
    lowering.file_constants()
    optional = left_out(function, len(function.inputs) - len(function.defaults))
    return [constants.to_python(lowering.assignments.default(*each)) for each in optional]


class Lowering:
    """Lowers one function, with the calls in it. It hands each statement to its kind's class."""

    def __init__(
        self,
        module: syntax.Module,
        unrolled: Set[syntax.ForEach] = frozenset(),
        findings: Findings | None = None,
    ) -> None:
        self.context = Context(module, findings)
        self.expressions = Expressions(self.context, self.call)
        self.assignments = Assignments(self.expressions)
        self.flow = ControlFlow(self.expressions, self.statements)
        self._expansion = Expansion()
        self.blocks = Blocks(self.assignments, self.flow, self._expansion, unrolled)
        self._guards = FunctionGuards(module)
        self._given: dict[str, Value] = {}
        """The values with which a fragment starts."""

    # ---- Functions ----

    def file_constants(self) -> None:
        for node in self.context.module.constants:
            self.statement(node)
        for symbol in self.context.globals.values():
            symbol.is_constant = True

    def entry(
        self, function: syntax.Function, ports: Sequence[Port], lengths: Sequence[int]
    ) -> Lowered:
        """Lower the module's constants and then the function, and give the IR its interface."""
        context = self.context
        self.file_constants()
        interface = Interface(context, function)
        results = self._inline(function, interface.arguments(ports, lengths), function.span)
        found = interface.add_outputs(results, self._given)
        carried = self._given.values() if function.is_repeated else ()
        note_hashes(context, [each for each in carried if isinstance(each, Numbers)])
        body = defer_checks(tuple(context.out), context)
        made = s.Function(function.name, tuple(interface.inputs), tuple(interface.outputs), body)
        made = with_overflow_checks(made, context.arithmetic)
        kinds = tuple(
            tuple(item.kind for item in each.items if isinstance(item, Grid))
            for each in results
            if isinstance(each, ImageList)
        )
        return Lowered(made, found, tuple(context.streams), kinds)

    def call(self, node: syntax.Call | syntax.Chain, arguments: list[Value]) -> list[Value]:
        """Inline a call of one of the program's functions, and return its outputs."""
        function = self.context.module.functions[node.function]
        check_input_count(function, len(arguments), node.span)
        if has_streams(function.inputs + function.outputs):
            raise SourceError("a stream function is called only at the top of another", node.span)
        if self.context.wants_only_type and self._expansion.is_open(function):
            raise SourceError("a constant has ended this recursion", node.span)
        try:
            with (
                self._expansion.call(function, node.span),
                linking.namespace_of(function, self.context, node.span),
            ):
                return self._inline(function, arguments, node.span)
        except TooLarge:
            raise
        except SourceError as error:
            (found,) = error.diagnostics
            if node.span in (found.span, *(note.span for note in found.notes)):
                raise
            notes = (*found.notes, Diagnostic(f"in this call of '{function.name}'", node.span))
            raise SourceError([replace(found, notes=notes)]) from None

    def _inline(self, function: syntax.Function, arguments: list[Value], site: Span) -> list[Value]:
        """Lower a function's body for those arguments, and return the values of its outputs."""
        context, own = self.context, dict[str, Symbol]()
        uses, first = function.body.uses, len(context.out)
        defaults = (self.assignments.default(*each) for each in left_out(function, len(arguments)))
        arguments = [*arguments, *defaults]
        context.calls.append(Activation(uses.changed, [context.globals, own], function, site=site))
        for parameter, value in zip(function.inputs, arguments, strict=True):
            self._bind_input(function, parameter, value, site)
        if function.is_fragment:
            self._given = {name: symbol.value for name, symbol in own.items()}
        self._declare_outputs(function, own)
        self._guards.before_body(function)
        results = self._body(function)
        for output, result in zip(function.outputs, results, strict=True):
            if isinstance(result, Unset) and output.type != "any" and not function.is_fragment:
                raise SourceError(
                    f"the output '{output.name}' is not given a value on every path", output.span
                )
        self._guards.after_body(function)
        context.calls.pop()
        if any(each.is_const for each in function.inputs) and not function.is_fragment:
            return constants.folded(results, context.out[first:])
        return results

    def _body(self, function: syntax.Function) -> list[Value]:
        """Lower the statements of the present call, and return the values of its outputs."""
        context, activation = self.context, self.context.calls[-1]
        with context.capture() as body:
            self.statements(function.body)
        context.out += activation.start
        outputs = self._outputs()
        results = self.flow.arrive(activation.end, body, outputs, function.body.span)
        appended = () if function.is_fragment else function.body.uses.appended
        for index, (output, result) in enumerate(zip(outputs, results, strict=True)):
            if output.name in appended and output.value == result == Unset("array"):
                buffer = context.buffer(output.name, I32)  # a constant rules its emit() out
                context.out.append(s.Allocate(buffer, (ZERO, ZERO), zero=True))
                results[index] = Grid(buffer, ZERO, ZERO, rank=2)
        return results

    def _outputs(self) -> list[Symbol]:
        """Return the variables of the present call's outputs."""
        activation = self.context.calls[-1]
        assert activation.function is not None
        own, missing = activation.scopes[1], Symbol("", Unset("any"), 0)
        return [own.get(each.name, missing) for each in activation.function.outputs]

    def _return(self, node: syntax.Return) -> None:
        context, activation = self.context, self.context.calls[-1]
        function = activation.function
        assert function is not None
        if not all(each.may_break for each in activation.loops):
            hint = (
                "continue; ends the present unit; to stop once something is found, "
                "set a flag, as in found = found || p.V > 9; and return after the block"
            )
            problem = "return cannot leave a pixel or tile block, whose units all have their turn"
            raise SourceError(problem, node.span, hint=hint)
        values = [each.value for each in self._outputs()]
        if node.value:
            output = only_output(function, node)
            value = self.expressions.argument(node.value, [output])
            with context.scope():
                values = [self.assignments.bind_result(output, value, node.value.span).value]
        self.flow.jump(activation.end, values, node.span)

    def _bind_input(
        self, function: syntax.Function, parameter: Parameter, value: Value, site: Span
    ) -> None:
        name, declared = parameter.name, None if parameter.type == "any" else parameter.type
        if not declared and isinstance(value, Numbers) and value.slot and value.slot.declared:
            declared = type_name(value.slot.declared)  # by an earlier step of a stream function
        if parameter.is_const:
            if declared:
                require_kind(value, declared, site)
            what = f"'{name}' of '{function.name}' is const"
            constants.require_known(self.context, value, what, site)
            self.assignments.bind_constant(name, value, declared, site)
            return
        value = self._box_for_callee(value, site) if isinstance(value, Box) else value
        symbol = self.assignments.bind(name, value, declared, site, changes=0)
        symbol.is_constant |= name in function.read_only

    def _declare_outputs(self, function: syntax.Function, own: dict[str, Symbol]) -> None:
        """Add to a call's variables the outputs that are not also inputs."""
        context, mentioned = self.context, function.body.uses.mentioned
        firsts = {
            each.type: each.name
            for each in function.inputs[::-1]
            if each.type in (*RASTERS, *LISTS)
        }
        slots = [each.name for each in function.outputs if each.type == "stream"]
        for output in function.outputs:
            if output.type == "stream":
                own[output.name] = Symbol(output.name, StreamValue(slots.index(output.name)), 0)
            elif output.name in own or output.type == "any":
                continue
            elif output.type in SCALAR_TYPES:
                slot = variables.slot_for(
                    context, output.name, SCALAR_TYPES[output.type], output.span
                )
                zero = variables.define(context, slot, number(ZERO), output.span)
                own[output.name] = Symbol(output.name, zero, context.depth)
            elif output.type in firsts and output.name not in mentioned:
                own[output.name] = own[firsts[output.type]]
            else:
                own[output.name] = Symbol(output.name, Unset(output.type), context.depth)

    def _box_for_callee(self, box: Box, site: Span) -> Box:
        """Return a callee's box: over its own copy of the image, or within a block, read-only."""
        if self.context.block:
            return replace(box, tile=None)
        return replace(box, image=self.assignments.bind(" boxed", box.image.value, None, site))

    # ---- Statements ----

    def statements(self, block: syntax.Block) -> None:
        """Lower a block's statements, up to one after which no path goes on."""
        outer = self.context.span
        for node in block.statements:
            self.context.span, first = node.span, len(self.context.out)
            self.statement(node)
            if always_jumps(self.context.out[first:]):
                break
        self.context.span = outer

    def statement(self, node: syntax.Statement) -> None:
        self._guards.before_statement(node, self.expressions)
        match node:
            case syntax.Assign():
                self.assignments.run(node)
            case syntax.Chain():
                results = self._chain(node)
                check_output_count(node, len(results))
                for target, result in zip(node.outputs, results, strict=True):
                    self.assignments.store(target, result)
            case syntax.Emit():
                self.assignments.emit(node)
            case syntax.Assert():
                lower_assert(self.expressions, node)
            case syntax.Discard():
                found = describe(self.expressions.value(node.call))
                raise SourceError(f"this gives {found}, which is not used", node.span)
            case syntax.Block():
                with self.context.scope():
                    self.statements(node)
            case syntax.If():
                self.flow.branch(node)
            case syntax.While():
                self.flow.while_loop(node)
            case syntax.Break():
                self.flow.leave_loop(node)
            case syntax.Continue():
                self.flow.leave_turn(node)
            case syntax.Return():
                self._return(node)
            case syntax.FrameBody():
                self.flow.frame_body(node.body)
            case syntax.ForEach():
                self.blocks.run(node)
            case _:
                raise AssertionError(f"{type(node).__name__} is no statement")
        self._guards.after_statement(node, self.expressions)

    def _chain(self, node: syntax.Chain) -> list[Value]:
        arguments: list[Value] = []
        for each in node.inputs:
            if isinstance(each, syntax.Chain):
                arguments += self._chain(each)
            else:
                inputs = self.context.module.functions[node.function].inputs
                arguments.append(self.expressions.argument(each, inputs[len(arguments) :]))
        return self.call(node, arguments)
