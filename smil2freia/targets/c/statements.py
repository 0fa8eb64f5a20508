"""Prints a function's statements as C: assignments, text and control."""

from __future__ import annotations

from smil2freia.ir.scalars import Const, Op, Type, Var, const, negated
from smil2freia.ir.statements import (
    Assign,
    Bind,
    Block,
    Body,
    Call,
    Comment,
    Compose,
    Exit,
    Field,
    For,
    Function,
    If,
    Label,
    Leave,
    Loop,
    Pieces,
    Print,
    Require,
    Statement,
    closing_label,
)
from smil2freia.targets.c import images, syntax
from smil2freia.targets.c.code import Code

_FORMATTERS = {Type.INT: "py_format_int", Type.FLOAT: "py_format_float", Type.STR: "py_format_str"}


def is_returned(function: Function) -> bool:
    """Return whether the function's result is its C value. Other results go through pointers."""
    return len(function.results) == 1 and function.results[0].type is not Type.STR


class StatementWriter:
    def __init__(self, code: Code, body: Body, counters: set[Var], *, is_main: bool) -> None:
        """The `counters` are declared by their loops."""
        self._code, self._c = code, code.c
        self._body, self._counters, self._is_main = body, counters, is_main
        self._labels: dict[Label, str] = {}
        self._end = closing_label(body) or Label()

    def write_all(self) -> None:
        self._write(self._body)
        if self._end in self._labels and not closing_label(self._body):
            self._code.lines.append(f"{self._labels[self._end]}:")

    def _write(self, body: Body) -> None:
        for index, statement in enumerate(body):
            if (
                isinstance(statement, Comment)
                and index
                and not isinstance(body[index - 1], Comment)
            ):
                self._code.lines.append("")
            self._statement(statement)
            self._code.written.update(statement.writes())

    def _statement(self, statement: Statement) -> None:
        c = self._c
        match statement:
            case Comment(text):
                for line in syntax.comment(text):
                    if line:
                        self._code.line(line)
                    else:
                        self._code.lines.append("")
            case Assign(target, value) | Bind(target, value):
                if value is not target:
                    self._code.store(target, c(value))
            case Compose(target, pieces):
                self._code.call("py_format", f"&{c(target)}", *self._printf(pieces))
            case Print():
                self._print(statement)
            case Require():
                self._require(statement)
            case Exit(code) if self._is_main:
                self._code.line(
                    f"{self._code.extra('exit_status', 'long long ', '0')} = {c(code)};"
                )
                self._code.line(self._jump(self._end))
            case Exit(code):
                self._code.line(f"smil_exit({c(code)});")
            case Call():
                self._call_function(statement)
            case If() | Block() | Loop() | For() | Leave():
                self._control(statement)
            case _:
                images.write(self._code, statement)

    def _printf(self, pieces: Pieces) -> list[str]:
        """Return printf's arguments, after writing code for the fields that it cannot format."""
        template, values, count = "", [], 0
        for piece in pieces:
            if not isinstance(piece, Field):
                template += piece.replace("%", "%%")
                continue
            value, conversion = piece.value, syntax.conversion(*piece)
            template += conversion or "%s"
            if conversion is None:
                count += 1
                values.append(self._code.extra(f"field{count}", "const char *", '""'))
                self._code.call(
                    _FORMATTERS[value.type],
                    f"&{values[-1]}",
                    self._c(value),
                    syntax.string(piece.spec),
                )
            elif value.type is Type.BOOL:
                values.append(f'{self._c.operand(value)} ? "True" : "False"')
            elif value.type is Type.FLOAT and not piece.spec:
                values.append(f"py_repr({self._c(value)})")
            else:
                values.append(self._c.wide(value))
        return [syntax.string(template), *values] if template else ['"%s"', '""']

    def _print(self, statement: Print) -> None:
        stream = "stdout" if statement.stream == 1 else "stderr"
        if not self._code.file.program.is_script:
            self._code.call("py_print", str(statement.stream), *self._printf(statement.pieces))
            return
        if statement.pieces:
            self._code.call(
                *(["printf"] if statement.stream == 1 else ["fprintf", stream]),
                *self._printf(statement.pieces),
            )
        if statement.flushes:
            self._code.line(f"fflush({stream});")

    def _require(self, statement: Require) -> None:
        def fail() -> None:
            self._code.call(
                "smil_fail",
                str(statement.line),
                syntax.string(statement.kind),
                *self._printf(statement.pieces),
            )

        if isinstance(statement.condition, Const):
            fail()
        else:
            with self._code.braces(f"if ({self._c(negated(statement.condition))})"):
                fail()

    def _call_function(self, call: Call) -> None:
        name, arguments = (
            self._code.file.namer(call.function, call.function.name),
            map(self._c, call.arguments),
        )
        if is_returned(call.function):
            self._code.store(call.results[0], f"{name}({', '.join(arguments)})", is_new=True)
        else:
            self._code.call(name, *arguments, *(f"&{self._c(each)}" for each in call.results))

    # ---- Control ----

    def _jump(self, label: Label) -> str:
        if self._code.loops and label in self._code.loops[-1]:
            return "break;" if label is self._code.loops[-1][0] else "continue;"
        name = "done" if label is self._end else f"after{len(self._labels) + 1}"
        return f"goto {self._labels.setdefault(label, name)};"

    def _control(self, statement: If | Block | Loop | For | Leave) -> None:
        match statement:
            case Leave(label):
                return self._code.line(self._jump(label))
            case If():
                return self._if(statement, "if")
            case Block(_, body):
                self._write(body)
            case Loop(label, body):
                inner = body[0].body if len(body) == 1 and isinstance(body[0], Block) else body
                match inner:
                    case [If(condition, [Leave(target)], []), *rest] if target is label:
                        rest = rest if inner is body else [Block(body[0].label, rest)]  # type: ignore[attr-defined]
                        self._loop(f"while ({self._c(negated(condition))})", label, rest)
                    case _:
                        self._loop("for (;;)", label, body)
            case For():
                self._loop(self._for_head(statement), statement.label, statement.body)
        if statement.label in self._labels:
            name = self._labels[statement.label]  # in C99 a statement must follow a label
            self._code.lines.append(f"{name}:" if statement.label is self._end else f"{name}:;")
        return None

    def _if(self, statement: If, keyword: str) -> None:
        match statement:
            case If(condition, [Leave(label)], []) if keyword == "if":
                return self._code.line(f"if ({self._c(condition)}) {self._jump(label)}")
        with self._code.braces(f"{keyword} ({self._c(statement.condition)})"):
            self._write(statement.body)
        if statement.otherwise:
            self._code.lines.pop()
            if len(statement.otherwise) == 1 and isinstance(inner := statement.otherwise[0], If):
                return self._if(inner, "} else if")
            with self._code.braces("} else"):
                self._write(statement.otherwise)
        return None

    def _for_head(self, loop: For) -> str:
        def test(op: str) -> Op:
            return Op(op, (loop.target, loop.stop), Type.BOOL)

        name = self._c(loop.target)
        step = loop.step.value if isinstance(loop.step, Const) else 0
        if step:
            goes_on = test("<" if step > 0 else ">")
        else:
            rises = Op(">", (loop.step, const(0)), Type.BOOL)
            goes_on = Op("choose", (rises, test("<"), test(">")), Type.BOOL)
        if step in (1, -1):
            advance = f"++{name}" if step == 1 else f"--{name}"
        elif step and isinstance(loop.stop, Const) and max(abs(loop.stop.value), abs(step)) < 2**62:
            advance = f"{name} += {self._c(loop.step)}"
        else:  # the counter could overflow
            advance = f"{name} = py_advance({name}, {self._c(loop.step)}, {self._c(loop.stop)})"
        kind = "long long " if loop.target in self._counters else ""
        return f"for ({kind}{name} = {self._c(loop.start)}; {self._c(goes_on)}; {advance})"

    def _loop(self, head: str, label: Label, body: Body) -> None:
        self._code.loops.append((label, closing_label(body)))
        with self._code.braces(head):
            if not self._code.file.program.is_script:
                self._code.line("smil_poll();")
            self._write(body)
        self._code.loops.pop()
