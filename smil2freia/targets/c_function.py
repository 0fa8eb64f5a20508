"""One C function. Its variables come first, and it releases what they hold in one place."""

from __future__ import annotations

import textwrap
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Protocol

from smil2freia.ir.graph import Format, Node
from smil2freia.ir.kernels import Kernel
from smil2freia.ir.scalars import Const, Expr, Op, Type, Var, const, vars_in
from smil2freia.ir.statements import (
    Apply,
    Assign,
    Bind,
    Block,
    Body,
    Call,
    Comment,
    Compose,
    Create,
    Exit,
    Field,
    For,
    Function,
    If,
    Label,
    Launch,
    Leave,
    Load,
    Loop,
    Measure,
    Pieces,
    Print,
    Program,
    Require,
    Reserve,
    Resize,
    Save,
    Statement,
    Swap,
    mentioned_in,
    walk,
)
from smil2freia.passes.tidy import negated
from smil2freia.smil._elements import Shape
from smil2freia.targets import c_text
from smil2freia.targets.c_text import TYPES, Expressions
from smil2freia.targets.naming import Namer

_START = {Type.BOOL: "false", Type.INT: "0", Type.FLOAT: "0", Type.STR: '""'}
_MEMBERS = {Type.FLOAT: "real", Type.STR: "text", Type.IMAGE: "image"}
_FORMATTERS = {Type.INT: "py_format_int", Type.FLOAT: "py_format_float", Type.STR: "py_format_str"}
_SIZED = tuple(f"cipo_{name}" for name in ("erode", "dilate", "open", "close", "gradient"))
_WIDTH = 100


class Shared(Protocol):
    """What the functions of a file have in common."""

    program: Program
    namer: Namer
    globals: list[Var]
    counted: set[Var]
    kernels: dict[Kernel, str]

    def constant(self, constant: Const) -> str: ...

    def element(self, shape: Shape, size: int | None) -> tuple[str, list[str]]:
        """A kernel's name, and the first time its macros."""


def declaration(var: Var, name: str) -> str:
    return f"{TYPES[var.type]}{name} = {_START.get(var.type, 'NULL')};"


def _is_returned(function: Function) -> bool:
    """Other results go through pointers."""
    return len(function.results) == 1 and function.results[0].type is not Type.STR


class FunctionWriter:
    def __init__(self, file: Shared, function: Function) -> None:
        self._file, self._function = file, function
        self._is_entry = function is file.program.entry
        self._is_main = self._is_entry and file.program.is_script
        self._namer = Namer(c_text.is_reserved, file.namer)
        self._c = Expressions(self._name, self._kernel)
        self._lines: list[str] = []
        self._depth = 1
        self._extras: dict[str, str] = {}  # declarations of our own variables, by name
        self._loops: list[tuple[Label, Label | None]] = []  # for break and continue
        self._labels: dict[Label, str] = {}
        callees = (each for other in file.program.functions[:-1] for each in walk(other.body))
        elsewhere = (
            {var for each in callees for var in each.writes()} if self._is_main else file.globals
        )
        self._written = set(elsewhere)  # what may hold an image already
        used = (mentioned_in(function.body) | vars_in(function.results)) - {
            *file.globals,
            *function.parameters,
        }
        self._counters = _loop_counters(function) - set(file.globals)
        self._locals = sorted(used - self._counters, key=lambda var: (not var.is_users, var.serial))
        for var in (*function.parameters, *self._locals):
            self._name(var)
        last = function.body[-1] if function.body else None
        self._end = last.label if isinstance(last, Block) else Label()

    # ---- Names and lines ----

    def _name(self, thing: Var | Const) -> str:
        return (
            self._namer(thing, thing.name) if isinstance(thing, Var) else self._file.constant(thing)
        )

    def _kernel(self, shape: Const, size: int | None = None) -> str:
        name, macros = self._file.element(shape.value, size)
        self._lines += macros
        return name

    def _extra(self, wish: str, kind: str, start: str = "") -> str:
        name = self._namer(("extra", wish), wish)
        self._extras[name] = f"{kind}{name}{start and f' = {start}'};"
        return name

    def _line(self, text: str) -> None:
        self._lines.append("  " * self._depth + text)

    def _call(self, function: str, *arguments: str, start: str = "", end: str = ";") -> None:
        """Wrapped under its first argument."""
        line = f"{start}{function}("
        margin = " " * min(len(line), 40)
        for index, argument in enumerate(arguments):
            if index and 2 * self._depth + len(line) + len(argument) + 3 > _WIDTH:
                self._line(line.rstrip())
                line = margin
            line += argument + (", " if index + 1 < len(arguments) else "")
        self._line(f"{line}){end}")

    @contextmanager
    def _braces(self, head: str) -> Iterator[None]:
        self._line(f"{head} {{")
        self._depth += 1
        yield
        self._depth -= 1
        self._line("}")

    # ---- The function ----

    def lines(self) -> list[str]:
        function, globals_ = self._function, self._file.globals
        parameters = [TYPES[var.type] + self._parameter(var) for var in function.parameters]
        if self._is_main:
            self._line("smil_start(argc, argv);")
        self._body(function.body)
        if self._end in self._labels and not (
            function.body and isinstance(function.body[-1], Block)
        ):
            self._lines.append(f"{self._labels[self._end]}:")
        parameters += self._finish()

        read = {var for each in walk(function.body) for var in each.reads()} | vars_in(
            function.results
        )
        unread = [
            v for v in (*self._locals, *function.parameters) if v not in read and v not in globals_
        ]
        unread = [var for var in unread if var in function.parameters or not self._is_owner(var)]
        variables = [declaration(var, self._name(var)) for var in self._locals]
        variables += [*self._extras.values(), *(f"(void){self._name(var)};" for var in unread)]
        if self._is_main:
            head = "int main(int argc, char *argv[])"
        else:
            kind = (
                TYPES[function.results[0].type]
                if _is_returned(function) and not self._is_entry
                else "void "
            )
            name = self._file.namer(function, function.name)
            head = f"static {kind}{name}({', '.join(parameters) or 'void'})"
        comments = [line for each in function.comments for line in c_text.comment(each)]
        body = [*(f"  {each}" for each in variables), *[""] * bool(variables), *self._lines]
        if body and body[-1].endswith(":"):
            body[-1] += ";"
        return [*comments, f"{head} {{", *body, "}", *self._entry_point()]

    def _parameter(self, var: Var) -> str:
        if var not in self._file.globals:
            return self._name(var)
        self._store(var, name := self._namer(("given", var), f"given_{var.name}"))
        return name

    def _is_owner(self, var: Var) -> bool:
        return var.type is Type.IMAGE or var in self._file.counted

    def _finish(self) -> list[str]:
        """The results, and the releases. Returns the parameters that results go through."""
        results, pointers, last = self._function.results, [], ""
        owners = [
            e
            for e in (*self._locals, *(self._file.globals if self._is_main else ()))
            if self._is_owner(e)
        ]
        if self._is_main:
            last = f"return smil_end({self._namer.find(('extra', 'exit_status')) or 0});"
        elif self._is_entry:
            values = [
                f"{{.{_MEMBERS.get(e.type, 'integer')} = {self._c(e)}}}" for e in results
            ] or ["{0}"]
            self._line(
                f"smil_host_->take_results(smil_host_, (smil_value[]){{{', '.join(values)}}});"
            )
        else:
            for (
                each
            ) in results:  # the caller gets a reference: a local variable's own, or a new one
                if each in owners:
                    owners.remove(each)
                elif each.type in (Type.IMAGE, Type.STR):
                    self._line(f"smil_keep({self._c(each)});")
            last = f"return {self._c(results[0])};" if _is_returned(self._function) else ""
            for index, each in enumerate(() if last else results):
                name = self._namer(("result", index), f"out_{getattr(each, 'name', 'value')}")
                pointers.append(f"{TYPES[each.type]}*{name}")
                setter = {Type.IMAGE: "smil_assign", Type.STR: "py_assign"}.get(each.type)
                self._line(
                    f"{setter}({name}, {self._c(each)});"
                    if setter
                    else f"*{name} = {self._c(each)};"
                )
        for var in reversed(owners):
            release = "freia_common_destruct_data" if var.type is Type.IMAGE else "smil_drop"
            self._line(f"{release}({self._name(var)});")
        self._lines += [
            f"  smil_drop({name});"
            for name, text in self._extras.items()
            if "char" in text.partition(name)[0]
        ]
        self._lines += [f"  {last}"] * bool(last)
        return pointers

    def _entry_point(self) -> list[str]:
        if self._is_main or not self._is_entry:
            return []
        parameters = enumerate(self._function.parameters)
        arguments = ", ".join(
            f"smil_given[{n}].{_MEMBERS.get(var.type, 'integer')}" for n, var in parameters
        )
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

    # ---- Statements ----

    def _body(self, body: Body) -> None:
        for index, statement in enumerate(body):
            if (
                isinstance(statement, Comment)
                and index
                and not isinstance(body[index - 1], Comment)
            ):
                self._lines.append("")
            self._statement(statement)
            self._written.update(statement.writes())

    def _store(self, var: Var, value: str, *, is_new: bool = False) -> None:
        """`is_new` if the value comes with a reference."""
        name = self._name(var)
        if var.type is Type.IMAGE:
            value = value if is_new else f"smil_share({value})"
            is_empty = var not in self._written and not self._loops
            self._line(f"{name} = {value};" if is_empty else f"smil_assign(&{name}, {value});")
        else:
            self._line(
                f"py_set(&{name}, {value});" if var in self._file.counted else f"{name} = {value};"
            )

    def _statement(self, statement: Statement) -> None:
        c = self._c
        match statement:
            case Comment(text):
                for line in c_text.comment(text):
                    self._line(line) if line else self._lines.append("")
            case Assign(target, value) | Bind(target, value):
                if value is not target:
                    self._store(target, c(value))
            case Compose(target, pieces):
                self._call("py_format", f"&{c(target)}", *self._printf(pieces))
            case Print():
                self._print(statement)
            case Require():
                self._require(statement)
            case Exit(code) if self._is_main:
                self._line(f"{self._extra('exit_status', 'long long ', '0')} = {c(code)};")
                self._line(self._jump(self._end))
            case Exit(code):
                self._line(f"smil_exit({c(code)});")
            case Call():
                self._call_function(statement)
            case If() | Block() | Loop() | For() | Leave():
                self._control(statement)
            case _:
                self._on_images(statement)

    def _printf(self, pieces: Pieces) -> list[str]:
        template, values, count = "", [], 0
        for piece in pieces:
            if not isinstance(piece, Field):
                template += piece.replace("%", "%%")
                continue
            value, conversion = piece.value, c_text.conversion(*piece)
            template += conversion or "%s"
            if conversion is None:
                values.append(self._extra(f"field{(count := count + 1)}", "const char *", '""'))
                self._call(
                    _FORMATTERS[value.type],
                    f"&{values[-1]}",
                    self._c(value),
                    c_text.string(piece.spec),
                )
            elif value.type is Type.BOOL:
                values.append(f'{self._c.operand(value)} ? "True" : "False"')
            else:
                values.append(
                    f"py_repr({self._c(value)})"
                    if value.type is Type.FLOAT and not piece.spec
                    else self._c.wide(value)
                )
        return [c_text.string(template), *values] if template else ['"%s"', '""']

    def _print(self, statement: Print) -> None:
        stream = "stdout" if statement.stream == 1 else "stderr"
        if not self._file.program.is_script:
            self._call("py_print", str(statement.stream), *self._printf(statement.pieces))
            return
        if statement.pieces:
            self._call(
                *(["printf"] if statement.stream == 1 else ["fprintf", stream]),
                *self._printf(statement.pieces),
            )
        if statement.flushes:
            self._line(f"fflush({stream});")

    def _require(self, statement: Require) -> None:
        def fail() -> None:
            self._call(
                "smil_fail",
                str(statement.line),
                c_text.string(statement.kind),
                *self._printf(statement.pieces),
            )

        if isinstance(statement.condition, Const):
            fail()
        else:
            with self._braces(f"if ({self._c(negated(statement.condition))})"):
                fail()

    def _call_function(self, call: Call) -> None:
        name, arguments = (
            self._file.namer(call.function, call.function.name),
            map(self._c, call.arguments),
        )
        if _is_returned(call.function):
            self._store(call.results[0], f"{name}({', '.join(arguments)})", is_new=True)
        else:
            self._call(name, *arguments, *(f"&{self._c(each)}" for each in call.results))

    # ---- Control ----

    def _jump(self, label: Label) -> str:
        if self._loops and label in self._loops[-1]:
            return "break;" if label is self._loops[-1][0] else "continue;"
        name = "done" if label is self._end else f"after{len(self._labels) + 1}"
        return f"goto {self._labels.setdefault(label, name)};"

    def _control(self, statement: If | Block | Loop | For | Leave) -> None:
        match statement:
            case Leave(label):
                return self._line(self._jump(label))
            case If():
                return self._if(statement, "if")
            case Block(_, body):
                self._body(body)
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
            self._lines.append(
                f"{self._labels[statement.label]}:{';' * (statement.label is not self._end)}"
            )
        return None

    def _if(self, statement: If, keyword: str) -> None:
        match statement:
            case If(condition, [Leave(label)], []) if keyword == "if":
                return self._line(f"if ({self._c(condition)}) {self._jump(label)}")
        with self._braces(f"{keyword} ({self._c(statement.condition)})"):
            self._body(statement.body)
        if statement.otherwise:
            self._lines.pop()
            if len(statement.otherwise) == 1 and isinstance(inner := statement.otherwise[0], If):
                return self._if(inner, "} else if")
            with self._braces("} else"):
                self._body(statement.otherwise)
        return None

    def _for_head(self, loop: For) -> str:
        def test(op: str) -> Op:
            return Op(op, (loop.target, loop.stop), Type.BOOL)

        name, step = self._c(loop.target), loop.step.value if isinstance(loop.step, Const) else 0
        rises = Op(">", (loop.step, const(0)), Type.BOOL)
        goes_on = (
            test("<" if step > 0 else ">")
            if step
            else Op("choose", (rises, test("<"), test(">")), Type.BOOL)
        )
        advance = {1: f"++{name}", -1: f"--{name}"}.get(step)
        is_small = (
            step and isinstance(loop.stop, Const) and max(abs(loop.stop.value), abs(step)) < 2**62
        )
        advance = advance or (
            f"{name} += {self._c(loop.step)}"
            if is_small
            else f"{name} = py_advance({name}, {self._c(loop.step)}, {self._c(loop.stop)})"
        )
        kind = "long long " * (loop.target in self._counters)
        return f"for ({kind}{name} = {self._c(loop.start)}; {self._c(goes_on)}; {advance})"

    def _loop(self, head: str, label: Label, body: Body) -> None:
        last = body[-1] if body else None
        self._loops.append((label, last.label if isinstance(last, Block) else None))
        with self._braces(head):
            if not self._file.program.is_script:
                self._line("smil_poll();")
            self._body(body)
        self._loops.pop()

    # ---- Images ----

    def _on_images(self, statement: Statement) -> None:
        c = self._c
        match statement:
            case Create(target, format):
                self._store(
                    target, f"freia_common_create_data({', '.join(map(c, format))})", is_new=True
                )
            case Reserve(target, format):
                models = [var for var in vars_in([format.width]) if var.type is Type.IMAGE]
                if models and format == Format.of(models[0]):
                    self._call("smil_reserve", f"&{c(target)}", c(models[0]))
                else:
                    self._call("smil_reserve_as", f"&{c(target)}", *map(c, format))
            case Resize(image, width, height):
                self._call("smil_resize", c(image), c(width), c(height))
            case Swap(first, second):
                self._call("smil_swap", f"&{c(first)}", f"&{c(second)}")
            case Apply(function, output, inputs, parameters):
                self._checked(
                    function, c(output), *map(c, inputs), *self._parameters(function, parameters)
                )
            case Measure(target, function, image, parameters):
                result = (
                    self._extra("measure", "int32_t ", "0")
                    if function.startswith("freia")
                    else c(target)
                )
                self._checked(function, self._image(image), *map(c, parameters), f"&{result}")
                if result != c(target):
                    self._store(target, result)
            case Launch():
                self._launch(statement)
            case Load():
                self._load(statement)
            case Save(image, path, Var() as status):
                self._store(status, f"smil_write({self._image(image)}, {c(path)})")
            case Save(image, path, None):
                name, file = self._image(image), "&" + self._extra("fdout", "freia_dataio ")
                sizes = (f"{name}->{each}" for each in ("width", "height", "bpp"))
                self._call("freia_common_open_output_file", file, c(path), *sizes)
                self._call("freia_common_tx_image", name, file)
                self._call("freia_common_close_output", file)
            case _:
                raise AssertionError(f"no pass has lowered {statement}")

    def _launch(self, launch: Launch) -> None:
        lists = {
            "freia_data2d *": map(self._image, (*launch.outputs, *launch.inputs)),
            "long long ": map(self._c, launch.parameters),
            "long long *": (f"&{self._c(each)}" for each in launch.results),
        }
        texts = {kind: ", ".join(items) for kind, items in lists.items()}
        for line in c_text.comment(textwrap.fill(launch.kernel.summary(), 80)):
            self._line(line)
        self._call(
            launch.kernel.launcher,
            f"&{self._file.kernels[launch.kernel]}",
            self._c(launch.depth),
            *(f"({kind}[]){{{text}}}" if text else "NULL" for kind, text in texts.items()),
            start="smil_check(",
            end=");",
        )

    def _image(self, node: Node) -> str:
        return self._c(node.parameters[0])

    def _checked(self, function: str, *arguments: str) -> None:
        """FREIA's own calls are macros that check themselves."""
        is_ours = function.startswith("smil_")
        self._call(
            function, *arguments, start="smil_check(" * is_ours, end=");" if is_ours else ";"
        )

    def _parameters(self, function: str, parameters: tuple[Expr, ...]) -> list[str]:
        match parameters:
            case (Op("kernel", (Const() as shape,)), *others, Const(size, _, None)) if any(
                e in function for e in _SIZED
            ):
                name = self._kernel(shape, size)
                return [name, *map(self._c, others), f"{name}_s"]
        return [self._c(each) for each in parameters]

    def _load(self, load: Load) -> None:
        c, image = self._c, load.target or load.into
        assert image
        if load.status or load.bpp != const(0):
            in_place = c(const(load.into is not None))
            read = f"smil_read(&{c(image)}, {c(load.path)}, {c(load.bpp)}, {in_place})"
            self._store(load.status, read) if load.status else self._line(
                f"if ({read} < 0) smil_check(FREIA_TRANSMIT_ERROR);"
            )
            return
        file = self._extra("fdin", "freia_dataio ")
        self._call("freia_common_open_input_file", f"&{file}", c(load.path))
        self._store(
            image,
            f"freia_common_create_data({file}.framebpp, {file}.framewidth, {file}.frameheight)",
            is_new=True,
        )
        self._call("freia_common_rx_image", c(image), f"&{file}")
        self._call("freia_common_close_input", f"&{file}")


def _loop_counters(function: Function) -> set[Var]:
    """Those that nothing uses outside their loops, which can declare them."""

    def outside(body: Body, bound: frozenset[Var]) -> Iterator[Var]:
        for statement in body:
            inner = bound | {statement.target} if isinstance(statement, For) else bound
            yield from (statement.reads() - bound) | (set(statement.writes()) - inner)
            for name in ("body", "otherwise"):
                yield from outside(getattr(statement, name, []), inner)

    counters = {each.target for each in walk(function.body) if isinstance(each, For)}
    return counters - set(outside(function.body, frozenset())) - vars_in(function.results)
