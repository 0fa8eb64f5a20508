"""The chunks' results of a reduction are joined here, with the bits of an unchunked run."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt

from hisui.analysis.recurrences import identity
from hisui.ir.ops import Op
from hisui.ir.types import BY_NAME

Array = npt.NDArray[Any]
_TREE_LANES = 16
_JOINS: dict[Op, Any] = {
    Op.ADD: np.add,
    Op.MIN: np.minimum,
    Op.MAX: np.maximum,
    Op.AND: np.bitwise_and,
    Op.OR: np.bitwise_or,
    Op.XOR: np.bitwise_xor,
}


class Partial(NamedTuple):
    """The state of a reduction after some of its chunks."""

    state: list[Array]
    rows: list[Array]
    """For each real sum, the sums of the rows so far."""


def tree_sums(terms: Array) -> Array:
    """Return the sum of each row, added in the language's fixed tree."""
    terms = terms.reshape(math.prod(terms.shape[:-1]), terms.shape[-1])
    lanes = np.zeros((len(terms), _TREE_LANES), terms.dtype)
    with np.errstate(all="ignore"):
        for start in range(0, terms.shape[1], _TREE_LANES):
            part = terms[:, start : start + _TREE_LANES]
            lanes[:, : part.shape[1]] += part
        while half := lanes.shape[1] // 2:
            lanes = lanes[:, :half] + lanes[:, half:]
    return lanes[:, 0]


def neutral(operations: Sequence[Op], like: Partial) -> Partial:
    """Return the state from which a chunk starts if it need not wait for the others."""
    state = [
        np.full_like(value, identity(operation, BY_NAME[value.dtype.name]).value)
        for operation, value in zip(operations, like.state, strict=True)
    ]
    return Partial(state, like.rows)


def joined(operations: Sequence[Op], *parts: Partial) -> Partial:
    """Combine the results of chunks that ran side by side, given in their order."""
    states = zip(operations, *(each.state for each in parts), strict=True)
    return Partial(
        [np.asarray(_JOINS[name].reduce(each, dtype=each[0].dtype)) for name, *each in states],
        [np.concatenate(rows) for rows in zip(*(each.rows for each in parts), strict=True)],
    )


def finished(whole: Partial) -> list[Array]:
    """Return a reduction's final state, and then its real sums."""
    return [*whole.state, *(tree_sums(rows[None]).reshape(()) for rows in whole.rows)]
