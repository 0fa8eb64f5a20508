"""Seeded random functions for the translator, and CPython with the chip's integers."""

import ast
import operator

from vsoc.translate.ir import OPERATORS

RANGES = {"u8": (0, 255), "i8": (-128, 127), "u16": (0, 65535), "i16": (-32768, 32767)}
RANGES["int"] = RANGES["i16"]
TABLE = (7, -300, 0, 32767)


class Value:
    """An integer of one of the chip's types. Type "int" gives way to any other."""

    def __init__(self, number, kind="int"):
        low, high = RANGES[kind]
        self.number, self.kind = (int(number) - low) % (high - low + 1) + low, kind

    def __index__(self):
        return self.number

    def __bool__(self):
        return bool(self.number)

    def __neg__(self):
        return Value(-self.number, self.kind)

    def __invert__(self):
        return Value(~self.number, self.kind)

    def __abs__(self):
        return Value(abs(self.number), self.kind)


def common_kind(*kinds):
    typed = set(kinds) - {"int"}
    if len(typed) < 2:
        return typed.pop() if typed else "int"
    return "u16" if typed == {"u8", "u16"} else "i16"


def _binary(symbol):
    def method(a, b):
        b = b if isinstance(b, Value) else Value(b)
        kind = common_kind(a.kind, b.kind)
        if symbol in ("<<", ">>"):
            return Value(OPERATORS[symbol](Value(a, kind).number, min(b.number % 65536, 16)), kind)
        if symbol in ("min", "max"):
            return Value(OPERATORS[symbol](a.number, b.number), kind)
        if symbol[0] in "<>=!":
            return Value(OPERATORS[symbol](a.number, b.number))
        return Value(OPERATORS[symbol](Value(a, kind).number, Value(b, kind).number), kind)

    return method


for _symbol, _function in OPERATORS.items():
    if _function.__module__ == operator.add.__module__ and _symbol not in ("neg", "~"):
        setattr(Value, f"__{_function.__name__.rstrip('_')}__", _binary(_symbol))


class _AsValues(ast.NodeTransformer):
    def visit_Constant(self, node):
        return ast.parse(f"Value({node.value})", mode="eval").body

    def visit_UnaryOp(self, node):
        self.generic_visit(node)
        is_not = isinstance(node.op, ast.Not)
        return ast.parse(f"Value({ast.unparse(node)})", mode="eval").body if is_not else node


class Column:
    """`pe`, for one column."""

    def __init__(self, pixel, kind):
        self.kind, self.pixel = kind, pixel

    def __setattr__(self, name, value):
        vars(self)[name] = Value(value, self.kind) if name == "pixel" else value

    def __getattr__(self, kind):
        return lambda value: Value(value, kind)


def reference(source):
    """The globals of the source, in which all integers are Values."""
    scope = {
        "Value": Value,
        "TABLE": list(map(Value, TABLE)),
        "min": _binary("min"),
        "max": _binary("max"),
        "range": lambda *bounds: map(Value, range(*bounds)),
    }
    exec(ast.unparse(_AsValues().visit(ast.parse(source))), scope)
    return scope


class Generator:
    """Each variable keeps one type, so that the paths that reach a join agree on it."""

    def __init__(self, rng, variables, pixel=None):
        self.rng, self.pixel, self.loops = rng, pixel, 0
        self.variables = variables | ({"pe.pixel": pixel} if pixel else {})
        self.helpers = []

    def literal(self):
        wide = [] if self.pixel else [255, 256, 1000, 32767, -1, -7, -32768]
        return str(self.rng.choice([0, 1, 2, 3, 5, 7, 8, 20, 64, 100, 127, *wide]))

    def convert(self, text, kind, wanted):
        return text if kind == wanted else f"pe.{wanted}({text})"

    def expression(self, depth, weak=False):
        """(text, type). It names a variable, so that CPython folds no constants in it."""
        rng = self.rng
        if depth == 0 or rng.random() < 0.15:
            names = [name for name, kind in self.variables.items() if kind == "int" or not weak]
            name = rng.choice(names)
            return name, self.variables[name]
        a, kind = self.expression(depth - 1, weak)
        b, other = (
            self.expression(depth - 1, weak) if rng.random() < 0.6 else (self.literal(), "int")
        )
        choice = rng.random()
        if choice < 0.12:
            return f"({self.comparison(depth - 1)})", "int"
        if choice < 0.22:
            return rng.choice(["(-{})", "(~{})", "abs({})"]).format(a), kind
        if choice < 0.34:
            if kind != "int" or other != "int":
                kind = kind if kind != "int" else other
                a, b = f"pe.{kind}({a})", f"pe.{kind}({b})"
            forms = [
                "({} and {})",
                "({} or {})",
                f"({{}} if {self.condition(depth - 1)} else {{}})",
            ]
            return rng.choice(forms).format(a, b), kind
        if choice < 0.42:
            divisor = rng.choice([1, 2, 3, 7, 10, 16, 127]) if self.pixel else f"({b} | 1)"
            return f"({a} {rng.choice(['//', '%'])} {divisor})", kind
        if choice < 0.5 and not self.pixel:
            return rng.choice([f"MEMORY[{a} % 5 - 2]", f"TABLE[{a} & 3]"]), "int"
        if choice < 0.56 and self.helpers:
            return f"{rng.choice(self.helpers)}({a}, {b})", "int"
        if "u16" in (kind, other) and {kind, other} & {"i8", "i16"}:
            b, other = f"pe.{kind}({b})", kind
        symbol = rng.choice(["+", "-", "*", "&", "|", "^", "<<", ">>", "+", "-", "min", "max"])
        if symbol in ("<<", ">>"):
            b = f"({b} & 15)" if rng.random() < 0.7 or b[0] == "-" else b
        elif rng.random() < 0.3:
            a, b = b, a
        text = f"{symbol}({a}, {b})" if symbol.isalpha() else f"({a} {symbol} {b})"
        return text, common_kind(kind, other)

    def comparison(self, depth):
        text = self.expression(depth)[0]
        for _ in range(self.rng.choice([1, 1, 1, 2])):
            other = self.rng.choice([self.expression(depth)[0], self.literal()])
            text += f" {self.rng.choice(['<', '<=', '>', '>=', '==', '!='])} {other}"
        return text

    def condition(self, depth):
        choice = self.rng.random()
        if depth and choice < 0.35:
            a, b = self.condition(depth - 1), self.condition(depth - 1)
            return self.rng.choice([f"({a} and {b})", f"({a} or {b})", f"(not {a})"])
        if choice < 0.55:
            return f"({self.expression(min(depth, 1))[0]} & {self.rng.choice([1, 2, 5])})"
        return f"({self.comparison(min(depth, 1))})"

    def assignment(self):
        name = self.rng.choice([name for name in self.variables if name[0] != "i"])
        wanted = self.variables[name]
        text, kind = self.expression(self.rng.randint(0, 2), weak=wanted == "int")
        if not self.pixel and self.rng.random() < 0.2:
            return f"MEMORY[{name} & 3] {self.rng.choice(['=', '-='])} {text}"
        twins = [other for other in self.variables if other[0] != "i" and other != name]
        twins = [other for other in twins if self.variables[other] == wanted]
        if twins and self.rng.random() < 0.15:
            return f"{name}, {twins[0]} = {twins[0]}, {self.convert(text, kind, wanted)}"
        return f"{name} {self.rng.choice(['=', '+=', '^='])} {self.convert(text, kind, wanted)}"

    def block(self, depth, in_loop, leave):
        lines = []
        for _ in range(self.rng.randint(1, 3)):
            lines += self.statement(depth, in_loop, leave)
        if self.rng.random() < 0.25:
            lines.append(self.rng.choice([leave, *["break", "continue"] * 2 * in_loop]))
        return ["    " + line for line in lines]

    def statement(self, depth, in_loop, leave):
        rng = self.rng
        choice = rng.random() if depth else 1
        if choice < 0.4:
            lines = [f"if {self.condition(2)}:", *self.block(depth - 1, in_loop, leave)]
            for head in rng.choice([[], ["else"], [f"elif {self.condition(1)}", "else"]]):
                lines += [f"{head}:", *self.block(depth - 1, in_loop, leave)]
            return lines
        if choice >= 0.6:
            return [self.assignment()]
        self.loops += 1
        counter, bound = f"i{self.loops}", f"{self.expression(1)[0]} & 3"
        heads = [
            [f"for {counter} in range({bound}):"],
            [f"for {counter} in range({bound}, {rng.choice(['5', '-1, -1', '9, 4'])}):"],
            [
                f"{counter} = {self.expression(1, weak=True)[0]} & 3",
                f"while {counter}{rng.choice(['', ' > 0', ' >= 0'])}:",
                f"    {counter} -= 1",
            ],
            [f"for {counter} in range({rng.choice(['3', '7, 0, -3', '1, 6, 2'])}):"],
            [
                f"{counter} = 0",
                f"while {counter} < 3 and {self.condition(1)}:",
                f"    {counter} += 1",
            ],
            [
                f"{counter} = 0",
                "while True:",
                f"    {counter} += 1",
                f"    if {counter} > {bound}:",
            ],
        ]
        head = rng.choice(heads)
        head += ["        break"] * (head is heads[-1])
        self.variables[counter] = "int"
        body = self.block(depth - 1, True, leave)
        del self.variables[counter]
        tail = ["else:", *self.block(0, in_loop, leave)] if rng.random() < 0.2 else []
        return [*head, *body, *tail]


def scalar_functions(rng):
    """Source for helper(a, b) and f(a, b), which use TABLE and five items of MEMORY."""
    lines = []
    for name, helpers in (("helper", []), ("f", ["helper"])):
        generator = Generator(rng, dict.fromkeys("abc", "int"))
        generator.helpers = helpers
        leave = "return a ^ b + c"
        lines += [f"def {name}(a, b):", "    c = a - b"]
        lines += [*generator.block(3 if helpers else 1, False, leave), f"    {leave}"]
    return "\n".join(lines) + "\n"


def column_functions(rng, pixel):
    """Source for f(), which changes pe.pixel and may call g(), which does too."""
    lines = []
    for name, depth in (("g", 1), ("f", 3)):
        kinds = {"a": rng.choice(list(RANGES)[:4]), "b": "u8", "k": "int", "n": "int"}
        generator = Generator(rng, kinds, pixel)
        finish = "pe.pixel ^= pe.u8(a) + b + k + n + pe.u8(a >> 8)"
        lines += [f"def {name}():", f"    a = pe.{kinds['a']}(pe.pixel * 77)"]
        lines += ["    b = pe.u8(pe.pixel >> 1)", "    k = three(0)", "    n = three(1)"]
        leave = "return" if name == "g" else rng.choice([f"{finish}; return", "g()"])
        lines += [*generator.block(depth, False, leave), f"    {finish}"]
    return "def three(x):\n    return x + 3\n" + "\n".join(lines) + "\n"
