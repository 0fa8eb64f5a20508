"""Real-valued kernels are rounded to integers here."""

from __future__ import annotations

from typing import Any

import numpy as np
import numpy.typing as npt

from vsoc.support.diagnostics import Error

Reals = npt.NDArray[np.float64]
Integers = npt.NDArray[np.int64]


def as_kernel(kernel: Any) -> Reals:
    """Check a kernel, and return a read-only copy of it as real numbers."""
    try:
        given = np.asarray(kernel)
    except ValueError:
        raise Error(f"the rows of a kernel must be equally long: {kernel!r}") from None
    if given.dtype.kind not in "biuf" or not np.isfinite(given).all():
        raise Error(f"a kernel holds finite real numbers, not {kernel!r}")
    values = given.astype(np.float64)
    values.flags.writeable = False
    return values


def rounded(values: Reals) -> Integers:
    """Round each value by less than 1 and keep the nearest sum, so flat areas keep their level."""
    exact = values.ravel().clip(-(2.0**40), 2.0**40)
    whole = np.rint(exact)
    missing = round(exact.sum() - whole.sum())
    sign = np.sign(missing)
    whole[np.argsort(sign * (whole - exact), kind="stable")[: abs(missing)]] += sign
    integers: npt.NDArray[np.int64] = whole.astype(np.int64).reshape(values.shape)
    integers.flags.writeable = False
    return integers


def worst_error(kernel: Reals, realised: Reals) -> float:
    """Return the largest error of a result, as a fraction of the brightest pixel."""
    errors = realised - kernel
    return float(max(errors[errors > 0].sum(), -errors[errors < 0].sum()))
