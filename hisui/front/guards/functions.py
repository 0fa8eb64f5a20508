"""The guards that look at a function as a whole, as the lowering meets it."""

from __future__ import annotations

from hisui.front import syntax
from hisui.front.evaluator import Evaluator
from hisui.front.guards.operators import check_stored_complement, complemented
from hisui.front.guards.results import check_results
from hisui.front.guards.starts import Accumulator, Term, without_start
from hisui.front.guards.variables import Variables
from hisui.front.values import Grid, Unit


class FunctionGuards:
    """Checks each function that one lowering inlines, once. Its methods raise SourceError."""

    def __init__(self, module: syntax.Module) -> None:
        self._module = module
        self._unchecked = dict(module.own_functions)
        self._pending: dict[syntax.Function, tuple[Variables, list[Accumulator]]] = {}
        self._terms: dict[syntax.Statement, list[Term]] = {}

    def before_body(self, function: syntax.Function) -> None:
        """A fragment stands for the whole of its stream function."""
        if function.library is None and function.name in self._unchecked:
            variables = Variables(self._unchecked.pop(function.name))
            wrong, terms = without_start(variables)
            self._pending[function] = variables, wrong
            self._terms |= terms

    def before_statement(self, node: syntax.Statement, evaluator: Evaluator) -> None:
        for term in self._terms.get(node, ()):
            with evaluator.context.capture():
                value = evaluator.numbers(term.node)
            term.check(value)
        if isinstance(node, syntax.Assign) and not node.operator and complemented(node.value):
            symbol = evaluator.context.find(syntax.root_name(node.target) or "")
            target = symbol and symbol.value
            image = target.image.value if isinstance(target, Unit) else target
            if isinstance(image, Grid) and not image.rank:
                with evaluator.context.capture():
                    value = evaluator.numbers(node.value)
                check_stored_complement(node, value, image.buffer.type)

    def after_body(self, function: syntax.Function) -> None:
        """These come last, as an error in the types says more."""
        if function in self._pending:
            variables, wrong = self._pending.pop(function)
            check_results(variables, self._module)
            if wrong:
                raise wrong[0].error()
