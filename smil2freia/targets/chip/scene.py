"""Makes a program's input the chip's scene: its pixels then come from the operator FRAME.

The frame is taken as late as can be, so that it falls into the same run as its first readers.
"""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from smil2freia.ir.graph import Node, Rebuilder, apply, constant, known, leaf, ordered
from smil2freia.ir.scalars import Op, Type, Var, const, may_fail
from smil2freia.ir.statements import (
    Bind,
    Block,
    Body,
    Call,
    Define,
    Function,
    If,
    Leave,
    Load,
    Program,
    Statement,
    Write,
    transform,
    walk,
)
from smil2freia.ops.primitives import Library, Primitive
from smil2freia.passes.aliases import shared_images
from smil2freia.passes.report import Report

FRAME = Primitive("smil_chip_frame", library=Library.RUNTIME).name
"""The operator, and the C function, that gives what the chip sends when it looks at its input."""
_OF_A_THRESHOLD = frozenset(["image", "constant", "threshold", "not", "cast", "select"])


def mark_scene(program: Program, report: Report) -> None:
    """Mark the first file that a script reads, or the first argument that a function reads."""
    if not program.is_script:
        _mark_argument(program)
    elif found := _first_load(program.entry):
        _mark_file(*found)


def flatten_thresholds(program: Program, report: Report) -> None:
    """Turn a branch between two thresholds into a selection, since a branch would end the run.

    Such a branch comes from SMIL's rule that crossed bounds invert a threshold.
    """

    def rule(statement: Statement) -> Body:
        match statement:
            case If(condition, [Write() as yes], [Write() as no]) if (
                (yes.image, yes.resizes, yes.value.format)
                == (no.image, no.resizes, no.value.format)
                and not may_fail(condition)
                and _is_threshold(yes.value)
                and _is_threshold(no.value)
            ):
                flag = Op("choose", (condition, const(1), const(0)), Type.INT)
                value = apply("select", constant(flag, yes.value.format), yes.value, no.value)
                return [replace(yes, value=value, aliases=yes.aliases | no.aliases)]
        return [statement]

    if report.optimising:
        program.entry.body = transform(program.entry.body, rule)


def _is_threshold(value: Node) -> bool:
    """Return whether the value is a threshold of one image, and so has that image's size."""
    nodes = ordered([value])
    return (
        "threshold" in (ops := [each.op for each in nodes])
        and ops.count("image") == 1
        and _OF_A_THRESHOLD.issuperset(ops)
        and not any(may_fail(expr) for each in nodes for expr in each.parameters)
    )


def _leaves(statement: Statement, image: Var) -> list[Node]:
    """List the statement's nodes that read the image's pixels."""
    roots = (each for each in statement.operands() if isinstance(each, Node))
    return [node for node in ordered(roots) if node.var is image]


def _changes(statement: Statement, image: Var) -> bool:
    written = getattr(statement, "into", None), isinstance(statement, Write) and statement.image
    return image in (*written, *statement.writes())


def _uses(body: Body, image: Var) -> list[Statement]:
    """List the statements that may need more of the image than its format."""
    return [
        each
        for each in walk(body)
        if isinstance(each, Call)
        or (isinstance(each, Bind) and each.source is image)
        or _changes(each, image)
        or _leaves(each, image)
    ]


def _frame_of(image: Var, body: Body) -> Node:
    """Return the node for the frame of an image, with the depth that its readers know."""
    seen = (node for each in walk(body) for node in _leaves(each, image))
    return apply(FRAME, next(seen, leaf(image)))


def _in_place(image: Var, frame: Node) -> Write:
    return Write(image, frame, resizes=False, aliases=frozenset([image]))


def _before_first_use(body: Body, start: int, image: Var, *, may_leave: bool) -> tuple[Body, int]:
    """Return the body and the index just before the image's first use from `start` on.

    `may_leave` says that there is no use outside this body, so that a path may skip the frame.
    """
    for index in range(start, len(body)):
        statement = body[index]
        if _uses([statement], image):
            if may_leave and isinstance(statement, If | Block):
                using = [arm for arm in statement.bodies() if _uses(arm, image)]
                if len(using) == 1 and not _uses(body[index + 1 :], image):
                    return _before_first_use(using[0], 0, image, may_leave=True)
            return body, index
        if not may_leave and any(isinstance(each, Leave) for each in walk([statement])):
            return body, index
    return body, len(body)


def _first_load(function: Function) -> tuple[Function, Load] | None:
    for statement in walk(function.body):
        if isinstance(statement, Load):
            return function, statement
        if isinstance(statement, Call) and (found := _first_load(statement.function)):
            return found
    return None


def _mark_file(function: Function, load: Load) -> None:
    image = load.target or load.into
    assert image
    arms = (arm for each in walk(function.body) for arm in each.bodies())
    body = next(each for each in (function.body, *arms) if load in each)
    index = body.index(load) + 1
    producer: Statement = load
    match [each for each in _uses(function.body, image) if each is not load]:
        case [Bind(target) as producer] if (
            load.target and producer in body[index:]
        ):  # only a new name
            image, index = target, body.index(producer) + 1
    is_local = False
    if not load.into or image not in shared_images(function):
        outside = set(_uses(function.body, image)) - {load, producer, *_uses(body[index:], image)}
        is_local = all(isinstance(each, Define) for each in outside)
        body, index = _before_first_use(body, index, image, may_leave=is_local)
    first = body[index : index + 1]
    if not (load.status and load.target):
        body.insert(index, _in_place(image, _frame_of(image, first)))
    elif not any(_leaves(each, image) for each in first):  # it may be None
        taking = _in_place(image, _frame_of(image, first))
        body.insert(index, If(Op("==", (load.status, const(1)), Type.BOOL), [taking]))
    elif is_local and _is_only_read(body[index:], image):  # the optimiser leaves its own alone
        _take_copy(body, index, image)
    else:
        body.insert(index, _in_place(image, _frame_of(image, first)))


def _mark_argument(program: Program) -> None:
    function = program.entry
    for image in (each for each in function.parameters if each.type is Type.IMAGE):
        uses = _uses(function.body, image)
        if uses and (not _changes(uses[0], image) or _leaves(uses[0], image)):
            body, index = _before_first_use(function.body, 0, image, may_leave=True)
            if image in shared_images(function) or any(_changes(each, image) for each in uses):
                body.insert(index, _in_place(image, _frame_of(image, uses)))
            else:  # the caller's image stays as it is, even if the chip's frame is noisy
                _take_copy(body, index, image)
            return


def _is_only_read(body: Body, image: Var) -> bool:
    return all(_leaves(each, image) and not _changes(each, image) for each in _uses(body, image))


def _take_copy(body: Body, index: int, image: Var) -> None:
    """Make the body read the frame instead of the image, from this index on."""
    seen = Var(f"{image.name}_seen", Type.IMAGE)
    renamed = Rebuilder(
        lambda node, inputs: (
            leaf(seen, known(node.format.bpp)) if node.var is image else node.with_inputs(inputs)
        )
    )

    def operand(each: Any) -> Any:
        return renamed(each) if isinstance(each, Node) else each

    rest = transform(body[index:], lambda statement: [statement.mapped(operand)])
    body[index:] = [Define(seen, _frame_of(image, body[index:])), *rest]
