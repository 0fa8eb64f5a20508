"""The guards that look at a function as a whole, as the lowering meets it."""

from __future__ import annotations

from collections import defaultdict

from hisui.front import syntax
from hisui.front.expressions import Expressions
from hisui.front.guards.maxima import SignWatch
from hisui.front.guards.operators import check_stored_complement, complemented
from hisui.front.guards.projections import ProjectionWatch, may_be_beaten
from hisui.front.guards.results import check_results
from hisui.front.guards.starts import Accumulator, Term, projections, without_start
from hisui.front.guards.variables import Variables, Write
from hisui.front.values import Grid, Unit


class FunctionGuards:
    """Checks each function that one lowering inlines, once. Its methods raise SourceError."""

    def __init__(self, module: syntax.Module) -> None:
        self._module = module
        self._unchecked = dict(module.own_functions)
        self._pending: dict[syntax.Function, tuple[Variables, list[Accumulator]]] = {}
        self._terms: dict[syntax.Statement, list[Term]] = {}
        self._maxima: dict[syntax.Statement, dict[str, Accumulator]] = {}
        """Those that may lack a start, by the top-level statements that hold them."""
        self._watches: dict[tuple[int, Write], SignWatch] = {}
        """By the depth of the call, and the maximum's write."""
        self._projections: dict[object, list[Accumulator]] = {}
        """By the statement that makes the image or the array."""
        self._projecting: dict[int, dict[syntax.Statement, ProjectionWatch]] = defaultdict(dict)
        """By the depth of the call, and that statement."""

    def before_body(self, function: syntax.Function) -> None:
        """A fragment stands for the whole of its stream function."""
        if function.library is None and function.name in self._unchecked:
            variables = Variables(self._unchecked.pop(function.name))
            wrong, terms = without_start(variables)
            self._pending[function] = variables, wrong
            self._terms |= terms
            self._projections |= {e[0].variable.origin: e for e in projections(variables)}
            for found in (term.accumulator for each in terms.values() for term in each):
                if found.operation == "max":
                    self._maxima.setdefault(found.write.path[0], {})[found.variable.name] = found

    def before_statement(self, node: syntax.Statement, evaluator: Expressions) -> None:
        depth = len(evaluator.context.calls)
        for found in self._maxima.get(node, {}).values():
            self._watches[depth, found.write] = SignWatch(evaluator.context, found)
        for projection in self._projecting[depth].values():
            projection.before(node)
        for term in self._terms.get(node, ()):
            with evaluator.context.capture():
                value = evaluator.numbers(term.node)
            if not term.is_wrong_for(value):
                continue
            if term.accumulator.operation == "min":
                raise term.accumulator.error()
            if watch := self._watches.get((depth, term.accumulator.write)):
                watch.add(evaluator.numbers(term.node))
        if isinstance(node, syntax.Assign) and not node.operator and complemented(node.value):
            symbol = evaluator.context.find(syntax.root_name(node.target) or "")
            target = symbol and symbol.value
            image = target.image.value if isinstance(target, Unit) else target
            if isinstance(image, Grid) and not image.rank:
                with evaluator.context.capture():
                    value = evaluator.numbers(node.value)
                check_stored_complement(node, value, image.buffer.type)

    def after_statement(self, node: syntax.Statement, evaluator: Expressions) -> None:
        context = evaluator.context
        watches = self._projecting[len(context.calls)]
        for projection in watches.values():
            projection.after(node)
        if joins := self._projections.get(node):
            watches.pop(node, None)
            symbol = context.find(joins[0].variable.name)
            are_built_in = self._module.functions.keys().isdisjoint(("min", "max", "zeros"))
            if symbol and are_built_in and may_be_beaten(symbol, joins[0].operation):
                watches[node] = ProjectionWatch(evaluator, joins, symbol)
        for found in self._maxima.get(node, {}).values():
            self._watches.pop((len(context.calls), found.write)).finish()

    def after_body(self, function: syntax.Function) -> None:
        """These come last, as an error in the types says more."""
        if function in self._pending:
            variables, wrong = self._pending.pop(function)
            check_results(variables, self._module)
            if wrong:
                raise wrong[0].error()
