"""A sweep runs one task on many chips, and gives the results as a table."""

from __future__ import annotations

import itertools
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, overload

import numpy as np
import numpy.typing as npt

from vsoc.arguments import ConfigError
from vsoc.config import ChipConfig, check_type, flattened, with_fields
from vsoc.sim.stats import Stats
from vsoc.support.columns import aligned
from vsoc.support.diagnostics import Error
from vsoc.support.files import PathLike
from vsoc.support.progress import with_progress
from vsoc.support.spreadsheets import write_csv

Row = dict[str, Any]
Task = Callable[[ChipConfig], Any]

_OF_STATS = ("cycles", "frame_rate", "latency", "bytes_out", "bandwidth", "energy", "power")
_BARE = ("result", "stats")  # the columns of these stats have no prefix
_SEED = "noise.seed"
_SHOWN_ROWS, _CELL_WIDTH = 60, 60


class Table(Sequence[Row]):
    """From `sweep`: a sequence of rows, each a dictionary. A column's name gives it as an array."""

    def __init__(self, rows: Sequence[Row]) -> None:
        names = dict.fromkeys(name for row in rows for name in row)
        self.columns = tuple(sorted(names, key=lambda name: name == "error"))
        """The names of the columns."""
        self._rows = [{name: row.get(name) for name in self.columns} for row in rows]

    def __len__(self) -> int:
        return len(self._rows)

    @overload
    def __getitem__(self, index: int) -> Row: ...
    @overload
    def __getitem__(self, index: slice) -> list[Row]: ...
    @overload
    def __getitem__(self, index: str) -> npt.NDArray[Any]: ...
    def __getitem__(self, index: int | slice | str) -> Any:
        if not isinstance(index, str):
            return self._rows[index]
        if index not in self.columns:
            raise Error(f"the table has no column '{index}'; it has {', '.join(self.columns)}")
        values: list[Any] = [row[index] for row in self._rows]
        if (
            all(isinstance(each, int) and 0 <= each < 2**64 for each in values)
            and max(values) >> 63
        ):
            return np.array(values, np.uint64)  # seeds, which NumPy would round to floats
        if all(isinstance(each, int | float | np.number | np.bool_ | None) for each in values):
            return np.array([np.nan if each is None else each for each in values])
        return np.fromiter(values, object, len(values))

    def __repr__(self) -> str:
        rows = [[_cell(value) for value in row.values()] for row in self._rows[:_SHOWN_ROWS]]
        sides = "".join("<" if name == "error" else ">" for name in self.columns)
        more = f"\n... and {len(self) - len(rows):,} more" if len(self) > len(rows) else ""
        return aligned([self.columns, *rows], sides) + more

    def to_csv(self, path: PathLike) -> None:
        """Write the table to a CSV file, with the columns' names in its first line."""
        write_csv(path, [self.columns, *(row.values() for row in self._rows)])


def sweep(
    task: Task,
    configs: Mapping[str, Iterable[Any]] | Iterable[ChipConfig] | ChipConfig | None = None,
    *,
    seeds: Iterable[int] | None = None,
    base: ChipConfig | None = None,
    client: Any = None,
) -> Table:
    """Call `task(config)` for each configuration and each noise seed, and return a row for each.

    `configs` is ChipConfigs, or maps fields such as "columns" or "noise.gain" to values, of which
    every combination is tried on `base`. A seed or a field of the noise turns noise on. The task
    returns a dictionary, `chip.stats`, or anything else. If it raises, its row has the "error", and
    the others go on. `client` is a Dask client or a concurrent.futures executor.
    """
    if not callable(task):
        raise Error(f"a sweep's task is a function of a ChipConfig, not {type(task).__name__}")
    if client is not None and not hasattr(client, "submit"):
        raise Error(
            f"client must be a Dask client or an executor, not {type(client).__name__}",
            hint="pass distributed.Client(address), from the extra 'dask'",
        )
    points = _points(configs, base)
    if seeds is not None:
        points = _seeded(points, _listed("seeds", seeds))
    chips = [config for _, config in points]
    results = _on_workers(client, task, chips) if client else (_attempt(task, a) for a in chips)
    rows = []
    for result, (labels, _) in zip(
        with_progress(results, "sweep", points.__len__), points, strict=True
    ):
        rows.append(labels | {f"result.{n}" if n in labels else n: a for n, a in result.items()})
    if failures := [row["error"] for row in rows if "error" in row]:
        problem = (
            f"{len(failures)} of the sweep's {len(rows)} tasks failed, first with: {failures[0]}"
        )
        warnings.warn(problem, RuntimeWarning, stacklevel=2)
    return Table(rows)


# ---- The configurations ----


def _points(configs: object, base: ChipConfig | None) -> list[tuple[Row, ChipConfig]]:
    """Return each configuration with the values that set it apart. All are checked first."""
    check_type(base)
    if configs is None or isinstance(configs, Mapping):
        grid = {name: _listed(f"the values of {name!r}", a) for name, a in (configs or {}).items()}
        rows = [dict(zip(grid, each, strict=True)) for each in itertools.product(*grid.values())]
        return [(row, with_fields(base or ChipConfig(), row)) for row in rows]
    if base is not None:
        raise ConfigError("`base` is for a dictionary of fields; ChipConfigs are complete")
    listed = [configs] if isinstance(configs, ChipConfig) else _listed("configs", configs)
    for config in listed:
        if not isinstance(config, ChipConfig):
            raise ConfigError(f"configs must hold ChipConfigs, not {type(config).__name__}")
    flat = [flattened(config) for config in listed]
    names = dict.fromkeys(name for each in flat for name in each)
    varied = [name for name in names if len({each[name] for each in flat if name in each}) > 1]
    return [({n: a.get(n) for n in varied}, b) for a, b in zip(flat, listed, strict=True)]


def _seeded(points: list[tuple[Row, ChipConfig]], seeds: list[int]) -> list[tuple[Row, ChipConfig]]:
    """Return a copy of each point for each seed."""
    if _SEED in points[0][0]:
        raise ConfigError(f"`seeds` would replace the values of '{_SEED}'", hint="give only one")
    return [  # a row may say that its chip is the one without noise
        (
            labels | {"seed": seed},
            with_fields(config, {_SEED: seed}) if labels.get("noise", True) else config,
        )
        for labels, config in points
        for seed in seeds
    ]


def _listed(what: str, values: Any) -> list[Any]:
    if isinstance(values, str) or not isinstance(values, Iterable):
        raise ConfigError(f"{what} must be a list or a range, not {values!r}")
    if not (listed := list(values)):
        raise ConfigError(f"{what} must not be empty")
    return listed


# ---- Running ----


def _attempt(task: Task, config: ChipConfig) -> Row:
    try:
        return _as_row(task(config))
    except Exception as error:
        return _failure(error)


def _failure(error: Exception) -> Row:
    return {"error": str(error) if isinstance(error, Error) else f"{type(error).__name__}: {error}"}


def _as_row(result: object) -> Row:
    """Return a task's result as columns, with those of any Stats spread out."""
    if not isinstance(result, Mapping):
        result = {"result": result}
    row: Row = {}
    has_stats = any(isinstance(result.get(name), Stats) for name in _BARE)
    taken = ("error", *(_OF_STATS if has_stats else ()))
    for name, value in result.items():
        if isinstance(value, Stats):
            prefix = "" if name in _BARE else f"{name}."
            row |= {prefix + each: getattr(value, each) for each in _OF_STATS}
        else:
            row[f"result.{name}" if name in taken else str(name)] = value
    return row


def _on_workers(client: Any, task: Task, configs: list[ChipConfig]) -> Iterator[Row]:
    """Yield the rows in order, as the workers finish them.

    Dask runs again whatever a lost worker had done or held, while we keep its future.
    """
    is_dask = hasattr(client, "gather")
    if is_dask:
        futures = client.map(_attempt, [task] * len(configs), configs, pure=False)
    else:
        futures = [client.submit(_attempt, task, config) for config in configs]
    try:
        for future in futures:
            try:
                yield future.result()
            except Exception as error:  # the task has killed its workers, or cannot be sent
                yield _failure(error)
    finally:
        for future in (each for each in futures if not each.done()):
            future.cancel()


def _cell(value: object) -> str:
    if isinstance(value, np.ndarray) and value.ndim:
        return f"<{value.dtype} {'x'.join(map(str, value.shape))}>"
    text = f"{value:.4g}" if isinstance(value, float | np.floating) else str(value)
    text = "" if value is None else text.partition("\n")[0]
    return text[: _CELL_WIDTH - 3] + "..." if len(text) > _CELL_WIDTH else text
