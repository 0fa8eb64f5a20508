"""A stream function is lowered to a dataflow graph.

Its top level is cut into steps: frame blocks, and the statements between them. Calls of other
stream functions are inlined.
"""

from __future__ import annotations

from collections.abc import Collection, Hashable, Iterable, Sequence

from hisui.errors import SourceError
from hisui.front import syntax
from hisui.front.calls import Expansion, check_input_count, check_output_count, left_out
from hisui.front.evaluator import tap_name
from hisui.front.fragments import SyntaxFragment
from hisui.front.guards.functions import FunctionGuards
from hisui.front.syntax import Expression, Statement
from hisui.ir import streams as ir
from hisui.ir.streams import Edge, Stream, Variable
from hisui.signature import LISTS, NUMBER_TYPES, RASTERS, Parameter, has_streams
from vsoc.support.diagnostics import Span


def lower_stream_function(
    module: syntax.Module, function: syntax.Function, rereadable: Collection[str]
) -> ir.StreamFunction:
    """Return the graph, given the input streams that can be read again. Raises SourceError."""
    inputs = tuple(
        Stream(each.name, each.name in rereadable) if each.type == "stream" else Variable(each.name)
        for each in function.inputs
    )
    graph = _Graph(module)
    outputs = _Activation(graph, function, inputs).outputs()
    return ir.StreamFunction(function.name, inputs, tuple(graph.nodes), tuple(outputs))


class _Graph:
    """The nodes so far, which all inlined calls add to."""

    def __init__(self, module: syntax.Module) -> None:
        self.module = module
        self.nodes: list[ir.Node] = []
        self.step_count = 0
        self.expansion = Expansion()
        functions = module.functions.values()
        declarations = (
            *(it for each in functions for it in each.inputs),
            *syntax.walk(each.body for each in functions),
        )
        self.has_const = any(
            isinstance(it, Parameter | syntax.Cast) and it.is_const for it in declarations
        )
        """Whether anything is const. If not, no step needs code of its own for another's result."""
        self.guards = FunctionGuards(module)


class _Activation:
    """One call of a stream function: which edge each of its names stands for at present."""

    def __init__(self, graph: _Graph, function: syntax.Function, arguments: Sequence[Edge]) -> None:
        if listed := [it for it in function.inputs + function.outputs if it.type in LISTS]:
            hint = "pass the images one by one, or as a stream"
            problem = "a list cannot be a parameter of a function that is called among streams"
            raise SourceError(problem, listed[0].span, hint=hint)
        self.graph, self.function = graph, function
        self.output_types = {each.name: each.type for each in function.outputs}
        self.streams: dict[str, Stream] = {}
        self.variables: dict[str, Variable] = {}
        self.live: set[str] = set()
        """The names that are needed after the statement at hand."""
        self.read_later: set[str] = set()
        """Those of which more than `st[0]` is needed."""
        self.changing = {name for name, count in function.body.uses.changed.items() if count > 1}
        """The names whose values cannot be constants in later steps."""
        for parameter, argument in zip(function.inputs, arguments, strict=True):
            if isinstance(argument, Stream) != (parameter.type == "stream"):
                problem = f"'{parameter.name}' is passed something that is no {parameter.type}"
                raise SourceError(problem, parameter.span)
            self._define(parameter.name, argument)
        for output in function.outputs:
            if output.type in NUMBER_TYPES and output.name not in self.variables:
                self.variables[output.name] = Variable(output.name)
                graph.nodes.append(ir.Zero(self.variables[output.name], output))

    def _define(self, name: str, edge: Edge) -> None:
        self.streams.pop(name, None)
        self.variables.pop(name, None)
        if isinstance(edge, Stream):
            self.streams[name] = edge
        else:
            self.variables[name] = edge

    # ---- The top level ----

    def outputs(self) -> list[Edge | None]:
        """Lower the body, and return the edge of each output."""
        body, start = self.function.body.statements, 0
        for each in syntax.walk(body):
            if isinstance(each, syntax.Return):
                hint = "assign to the outputs; in a frame block, continue; goes to the next frame"
                raise SourceError("a stream function has no return", each.span, hint=hint)
        for position, node in enumerate(body):
            if self._is_ordinary(node):
                continue
            self._ordinary(start, position)
            start = position + 1
            self._look_ahead(start)
            if isinstance(node, syntax.ForEach):
                self._step(position, [syntax.FrameBody(node.body.span, node.body)], node)
            elif isinstance(node, syntax.Assign):
                self._assign(node.target, self._argument(node.value))
            elif isinstance(node, syntax.Chain):
                results = self._call(node)
                check_output_count(node, len(results))
                for target, result in zip(node.outputs, results, strict=True):
                    self._assign(target, result)
        self._ordinary(start, len(body))
        edges = list(map(self._output, self.function.outputs))
        self.graph.guards.before_body(self.function)
        self.graph.guards.after_body(self.function)
        return edges

    def _is_ordinary(self, node: Statement) -> bool:
        """Tell whether it is neither a frame block, `a = stream;` nor a stream function's call."""
        match node:
            case syntax.ForEach() if self._stream_name(syntax.without_cast(node.domain)):
                if node.unit_type not in RASTERS:
                    raise SourceError(
                        "the units of a stream are of type (image) or (volume)", node.span
                    )
                return False
            case syntax.Assign(operator=None):
                return not self._stream_name(node.value)
            case syntax.Chain():
                functions = self.graph.module.functions
                chains = (each for each in syntax.walk([node]) if isinstance(each, syntax.Chain))
                callees = (functions[each.function] for each in chains)
                return not any(has_streams(each.inputs + each.outputs) for each in callees)
        return True

    def _stream_name(self, node: Expression) -> str | None:
        return node.name if isinstance(node, syntax.Name) and node.name in self.streams else None

    def _ordinary(self, start: int, stop: int) -> None:
        """Make one step of the top-level statements between those positions, if there are any."""
        if start < stop:
            self._look_ahead(stop)
            self._step((start, stop), self.function.body.statements[start:stop])

    def _look_ahead(self, position: int) -> None:
        """Note what the outputs need, and the top-level statements from that position on."""
        rest = self.function.body.statements[position:]
        results = set(map(self._name_of, self.function.outputs))
        self.live = syntax.uses(rest).mentioned | results
        self.read_later = _read_beyond_first(rest) | results

    def _name_of(self, output: Parameter) -> str:
        """An image or stream output that the body never mentions is the first such input."""
        inputs = self.function.inputs
        named = self.function.body.uses.mentioned | {each.name for each in inputs}
        if output.name in named or output.type not in (*RASTERS, "stream"):
            return output.name
        return next((each.name for each in inputs if each.type == output.type), output.name)

    def _output(self, output: Parameter) -> Edge | None:
        name = self._name_of(output)
        if output.type != "stream":
            return self.variables.get(name)
        if name not in self.streams:
            raise SourceError(f"nothing is sent to the stream '{name}'", output.span)
        return self.streams[name]

    # ---- Calls and assignments ----

    def _call(self, node: syntax.Chain) -> list[Edge | None]:
        """Inline a chain of calls, and return the edges of its last function's outputs."""
        callee = self.graph.module.functions[node.function]
        given: list[Edge | None] = []
        for each in node.inputs:
            takes_pixel = any(it.type == "pixel" for it in callee.inputs[len(given) :][:1])
            if isinstance(each, syntax.Chain):
                given += self._call(each)
            else:
                given.append(self._argument(each, "pixel" if takes_pixel else None))
        check_input_count(callee, len(given), node.span)
        given += [self._default(*each) for each in left_out(callee, len(given))]
        arguments = [
            self._passed(edge, parameter, node.span)
            for edge, parameter in zip(given, callee.inputs, strict=True)
        ]
        with self.graph.expansion.call(callee, node.span):
            return _Activation(self.graph, callee, arguments).outputs()

    def _default(self, parameter: Parameter, node: Expression) -> Variable:
        """Add a step that computes a default, which sees none of the caller's variables."""
        ours, self.variables = self.variables, {}
        result = self._evaluate(node, parameter.type)
        self.variables = ours
        return result

    def _argument(self, node: Expression, declared: str | None = None) -> Edge:
        name = self._stream_name(node)
        return self.streams[name] if name else self._evaluate(node, declared)

    def _passed(self, edge: Edge | None, parameter: Parameter, span: Span) -> Edge:
        """Convert an argument to its parameter's type. The callee refuses a misplaced stream."""
        if isinstance(edge, Stream) or parameter.type == "stream":
            return edge or Variable(parameter.name)
        return self._evaluate(self._temporary(edge, span), parameter.type, parameter)

    def _assign(self, target: Expression, edge: Edge | None) -> None:
        name = syntax.root_name(target)
        is_whole = isinstance(target, syntax.Name | syntax.Cast)
        if not isinstance(edge, Stream):
            self._assignment_step(target, self._temporary(edge, target.span))
        elif name and is_whole and self.output_types.get(name, "stream") == "stream":
            self._define(name, edge)
        else:
            raise SourceError("a stream cannot be assigned to this", target.span)

    def _temporary(self, variable: Variable | None, span: Span) -> syntax.Name:
        """Give a callee's result a name that no program can spell."""
        name = f"result {self.graph.step_count}"
        if variable:
            self._define(name, variable)
        return syntax.Name(span, name)

    def _evaluate(
        self, node: Expression, declared: str | None = None, parameter: Parameter | None = None
    ) -> Variable:
        """Add a step that computes the expression, as a variable of that type would hold it.

        If it is for a parameter, it stays a constant only if that is const.
        """
        name = syntax.Name(node.span, f"value {self.graph.step_count}")
        self.live.add(name.name)
        is_const = parameter is not None and parameter.is_const
        if parameter and not is_const:
            self.changing.add(name.name)
        target = syntax.Cast(node.span, declared, name, is_const) if declared else name
        self._assignment_step(target, node)
        return self.variables[name.name]

    def _assignment_step(self, target: Expression, value: Expression) -> None:
        """Add a step for an assignment, which brings its conversions and its checks."""
        label = target.span, target.type if isinstance(target, syntax.Cast) else None
        self._step(label, [syntax.Assign(target.span, target, value)])

    # ---- Steps ----

    def _step(
        self, label: Hashable, statements: Sequence[Statement], block: syntax.ForEach | None = None
    ) -> None:
        """Add a step, and let the names that it changes stand for its results."""
        span = block.span if block else self.function.span
        body = syntax.Block(span, tuple(statements))
        unit = block.unit.name if block else None
        source = self._stream_name(syntax.without_cast(block.domain)) if block else None
        changed, outputs = _may_change(body), self.output_types
        sinks = sorted(n for n in body.uses.appended if outputs.get(n) == "stream" and n != source)
        outlives = self.variables.keys() | outputs.keys() if block else self.live
        kept = (changed & outlives) - {unit, *self.streams, *sinks}
        read = (body.uses.mentioned & self.variables.keys()) - {unit}
        initial = {name: self.variables[name] for name in sorted(read)}
        results = {name: Variable(name) for name in sorted(kept)}
        loop = self._loop(source, block, unit in changed) if source and block else None
        forwarded = loop.forwarded if loop else None
        taps = self._taps(body, unit)
        fragment = SyntaxFragment(
            self.graph.module,
            self.function,
            label,
            body,
            outputs=(*results, loop.unit) if loop and forwarded else tuple(results),
            streams=tuple(sorted(self.streams.keys() - set(sinks))),
            sinks=tuple(sinks),
            taps=frozenset(tap.name for tap in taps),
            is_repeated=block is not None,
            constants=frozenset(results.keys() - self.changing if self.graph.has_const else ()),
        )
        step = ir.Step(fragment, span, loop, taps, initial, results, tuple(map(Stream, sinks)))
        self.graph.nodes.append(step)
        self.graph.step_count += 1
        for sink in step.sinks:
            self._append(sink)
        for edge in filter(None, (forwarded, *results.values())):
            self._define(edge.name, edge)

    def _loop(self, name: str, block: syntax.ForEach, changes_frames: bool) -> ir.FrameLoop:
        """Describe a frame block over the stream of that name."""
        source = self.streams[name]
        if changes_frames:
            forwards = name in self.live
        else:  # frames that cannot be read again pass through, so that none has to be kept
            forwards = not source.is_rereadable and name in self.read_later
        forwarded = Stream(name) if forwards else None
        return ir.FrameLoop(source, block.unit.name, forwarded, block.unit_type)

    def _append(self, emitted: Stream) -> None:
        """Put what a step emits after what the stream of that name has so far."""
        whole = emitted
        if earlier := self.streams.get(emitted.name):
            whole = Stream(emitted.name)
            self.graph.nodes.append(ir.Concatenate(whole, earlier, emitted))
        self._define(whole.name, whole)

    def _taps(self, body: syntax.Block, unit: str | None) -> tuple[ir.Tap, ...]:
        """Return what the statements read from streams, apart from the present frame."""
        reads = {
            name: node
            for node in syntax.walk([body])
            if isinstance(node, syntax.Index | syntax.Member) and (name := tap_name(node))
        }
        taps: list[ir.Tap] = []
        for name, node in reads.items():
            owner = syntax.root_name(node) or ""
            stream = self.streams.get(owner)
            match node:
                case syntax.Member(name="index") if owner == unit:
                    taps.append(ir.FrameIndex(name))
                case syntax.Index(indices=[syntax.Unary(operator="-", operand=k)]) if owner == unit:
                    taps.append(ir.EarlierFrame(name, self._distance(k, body)))
                case syntax.Index(indices=[syntax.Integer(value=0)]) if stream:
                    taps.append(ir.FirstFrame(name, stream))
                case syntax.Index(indices=[syntax.Name(name=index)]) if stream and index == unit:
                    taps.append(ir.PairedFrame(name, stream, owner))
        return tuple(taps)

    def _distance(self, node: Expression, body: syntax.Block) -> Variable:
        """Add a step that computes the k of `f[-k]`, and return its result."""
        if syntax.uses([node]).mentioned & {*body.uses.changed, *body.uses.units}:
            raise SourceError("the k of f[-k] must get its value before the frame block", node.span)
        return self._evaluate(node, "int")


def _read_beyond_first(statements: Iterable[Statement]) -> set[str]:
    """Return the names that are used otherwise than as in `st[0]`."""
    names, firsts = set(), set[syntax.Node]()
    for node in syntax.walk(statements):
        match node:
            case syntax.Index(indices=[syntax.Integer(value=0), *_]):
                firsts.add(node.owner)
            case syntax.Name() if node not in firsts:
                names.add(node.name)
    return names


def _may_change(body: syntax.Block) -> set[str]:
    """Return the names that it assigns, and the images that it has a block or a box over."""
    areas = []
    for node in syntax.walk([body]):
        match node:
            case syntax.ForEach(domain=area) | syntax.Call(function="region", arguments=[area, *_]):
                areas.append(area)
    return body.uses.changed.keys() | syntax.uses(areas).mentioned
