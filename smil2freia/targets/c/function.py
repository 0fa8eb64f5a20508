"""One C function. Its variables come first, and it releases what they hold in one place."""

from __future__ import annotations

from collections.abc import Iterator

from smil2freia.ir.scalars import Type, Var, vars_in
from smil2freia.ir.statements import Body, For, Function, mentioned_in, walk
from smil2freia.targets.c import syntax
from smil2freia.targets.c.code import Code, Shared
from smil2freia.targets.c.statements import StatementWriter, is_returned
from smil2freia.targets.c.syntax import TYPES

_START = {Type.BOOL: "false", Type.INT: "0", Type.FLOAT: "0", Type.STR: '""'}
_SETTERS = {Type.IMAGE: "smil_assign", Type.STR: "py_assign"}


def declaration(var: Var, name: str) -> str:
    return f"{TYPES[var.type]}{name} = {_START.get(var.type, 'NULL')};"


class FunctionWriter:
    def __init__(self, file: Shared, function: Function) -> None:
        self._file, self._function = file, function
        self._is_entry = function is file.program.entry
        self._is_main = self._is_entry and file.program.is_script
        callees = (each for other in file.program.functions[:-1] for each in walk(other.body))
        written = {v for each in callees for v in each.writes()} if self._is_main else file.globals
        self._code = Code(file, set(written))
        self._counters = _loop_counters(function) - set(file.globals)
        own = mentioned_in(function.body) | vars_in(function.results)
        own -= {*file.globals, *function.parameters, *self._counters}
        self._locals = sorted(own, key=lambda var: (not var.is_users, var.serial))
        for var in (*function.parameters, *self._locals):
            self._code.name(var)

    def lines(self) -> list[str]:
        function, code = self._function, self._code
        parameters = [TYPES[var.type] + self._parameter(var) for var in function.parameters]
        if self._is_main:
            code.line("smil_start(argc, argv);")
        StatementWriter(code, function.body, self._counters, is_main=self._is_main).write_all()
        parameters += self._finish()
        variables = [f"  {each}" for each in self._variables()]
        body = [*variables, "", *code.lines] if variables else list(code.lines)
        if body and body[-1].endswith(":"):
            body[-1] += ";"
        comments = [line for each in function.comments for line in syntax.comment(each)]
        return [*comments, f"{self._head(parameters)} {{", *body, "}", *self._entry_point()]

    def _head(self, parameters: list[str]) -> str:
        function = self._function
        if self._is_main:
            return "int main(int argc, char *argv[])"
        has_value = is_returned(function) and not self._is_entry
        kind = TYPES[function.results[0].type] if has_value else "void "
        name = self._file.namer(function, function.name)
        return f"static {kind}{name}({', '.join(parameters) or 'void'})"

    def _parameter(self, var: Var) -> str:
        if var not in self._file.globals:
            return self._code.name(var)
        self._code.store(var, name := self._code.namer(("given", var), f"given_{var.name}"))
        return name

    def _variables(self) -> Iterator[str]:
        function, name = self._function, self._code.name
        yield from (declaration(var, name(var)) for var in self._locals)
        yield from self._code.extras.values()
        read = vars_in(function.results).union(*(each.reads() for each in walk(function.body)))
        for var in (*(e for e in self._locals if not self._is_owner(e)), *function.parameters):
            if var not in read and var not in self._file.globals:
                yield f"(void){name(var)};"

    def _is_owner(self, var: Var) -> bool:
        """Return whether the variable holds a reference that must be released."""
        return var.type is Type.IMAGE or var in self._file.counted

    def _finish(self) -> list[str]:
        """Write the results and the releases, and return the parameters that results go through."""
        code, results = self._code, self._function.results
        held = (*self._locals, *(self._file.globals if self._is_main else ()))
        owners = list(filter(self._is_owner, held))
        pointers, returned = [], None
        if self._is_main:
            returned = f"smil_end({code.namer.find(('extra', 'exit_status')) or 0})"
        elif self._is_entry:
            values = ", ".join(f"{{.{_member(e.type)} = {code.c(e)}}}" for e in results) or "{0}"
            code.line(f"smil_host_->take_results(smil_host_, (smil_value[]){{{values}}});")
        else:
            for each in results:  # the caller gets a reference: a local variable's, or a new one
                if each in owners:
                    owners.remove(each)
                elif each.type in _SETTERS:
                    code.line(f"smil_keep({code.c(each)});")
            if is_returned(self._function):
                returned = code.c(results[0])
            else:
                pointers = list(self._through_pointers())
        for var in reversed(owners):
            release = "freia_common_destruct_data" if var.type is Type.IMAGE else "smil_drop"
            code.line(f"{release}({code.name(var)});")
        for name, text in code.extras.items():
            if text.startswith(TYPES[Type.STR]):
                code.line(f"smil_drop({name});")
        if returned:
            code.line(f"return {returned};")
        return pointers

    def _through_pointers(self) -> Iterator[str]:
        code = self._code
        for index, each in enumerate(self._function.results):
            name = code.namer(("result", index), f"out_{getattr(each, 'name', 'value')}")
            setter, value = _SETTERS.get(each.type), code.c(each)
            code.line(f"{setter}({name}, {value});" if setter else f"*{name} = {value};")
            yield f"{TYPES[each.type]}*{name}"

    def _entry_point(self) -> list[str]:
        """Return the exported function through which Python calls a jitted one."""
        if self._is_main or not self._is_entry:
            return []
        parameters = enumerate(self._function.parameters)
        arguments = ", ".join(f"smil_given[{n}].{_member(var.type)}" for n, var in parameters)
        return [
            "",
            "FREIA_API void smil_entry(smil_host *smil_caller, const smil_value *smil_given) {",
            "  (void)smil_given;",
            "  smil_host_ = smil_caller;",
            "  if (setjmp(smil_way_out_)) return;",
            f"  {self._file.namer(self._function, self._function.name)}({arguments});",
            "  smil_free_all_(false);",
            "}",
        ]


def _member(kind: Type) -> str:
    """Return the member of `smil_value` that holds this type."""
    return {Type.FLOAT: "real", Type.STR: "text", Type.IMAGE: "image"}.get(kind, "integer")


def _loop_counters(function: Function) -> set[Var]:
    """Return the counters that nothing uses outside their loops, which can declare them."""

    def outside(body: Body, bound: frozenset[Var]) -> Iterator[Var]:
        for statement in body:
            inner = bound | {statement.target} if isinstance(statement, For) else bound
            yield from (statement.reads() - bound) | (set(statement.writes()) - inner)
            for each in statement.bodies():
                yield from outside(each, inner)

    counters = {each.target for each in walk(function.body) if isinstance(each, For)}
    return counters - set(outside(function.body, frozenset())) - vars_in(function.results)
