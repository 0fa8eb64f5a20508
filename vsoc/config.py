"""A configuration has the sizes, clocks, noise and energy of a chip, and is kept in TOML files."""

from __future__ import annotations

import json
import os
import re
import tomllib
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields, replace
from typing import Any, TypeVar

from vsoc import _core
from vsoc.arguments import ConfigError, is_integer, real
from vsoc.noise_and_energy import Energy, Noise
from vsoc.support.diagnostics import Span, did_you_mean
from vsoc.support.files import PathLike, read_text, replacing

T = TypeVar("T")
_MAX_BYTES = 64 << 10
_VERSION = 1
_TABLES = {"noise": Noise, "energy": Energy}


@dataclass(frozen=True, kw_only=True)
class ChipConfig:
    """Every size, clock and coefficient of the chip. Raises vsoc.Error for an impossible value."""

    rows: int = 1024
    """Rows of the pixel matrix."""
    columns: int = 1024
    """Columns of the pixel matrix, and so the number of PEs."""
    pe_registers: int = 24
    """8-bit registers in each PE."""
    activity_depth: int = 32
    """How deeply conditions on PE values can nest."""

    program_words: int = 4096
    """32-bit words in each ASIP's program memory."""
    data_words: int = 1024
    """16-bit words in each ASIP's data memory."""
    stack_depth: int = 256
    """Items on each ASIP's operand stack."""
    return_depth: int = 64
    """Open calls and loops on each ASIP's return stack."""
    mailbox_depth: int = 4
    """Words that can wait between one ASIP and another."""

    bus_words: int = 4
    """16-bit words that a burst moves from the latch to the FIFO in one cycle."""
    fifo_words: int = 64
    """16-bit words in PARDOUT's FIFO."""

    clock_hz: float = 100e6
    """The master clock, which the four dividers divide."""
    matrix_divider: int = 1
    """Master cycles in one cycle of `matrix`."""
    simd_divider: int = 1
    """Master cycles in one cycle of `simd`."""
    readout_divider: int = 1
    """Master cycles in one cycle of `readout`."""
    pardout_divider: int = 1
    """Master cycles in one cycle of PARDOUT, in which two words leave."""

    nominal_exposure: int = 4096
    """Master cycles in which a pixel gathers the scene's grey level; a power of two."""

    noise: Noise | None = None
    """What makes pixels inexact. Without it, arithmetic is exact."""
    energy: Energy = field(default_factory=Energy)
    """The coefficients of the energy estimate in `chip.stats`."""

    def __post_init__(self) -> None:
        for name in (each.name for each in fields(self) if each.type == "int"):
            value = getattr(self, name)
            if not is_integer(value):
                raise ConfigError(f"{name} must be an integer, not {value!r}")
            object.__setattr__(self, name, int(value))
        try:
            object.__setattr__(self, "clock_hz", real("clock_hz", self.clock_hz, 1e-300, 1e300))
        except ConfigError:
            problem = f"clock_hz must be a positive number, not {self.clock_hz!r}"
            raise ConfigError(problem) from None
        if not isinstance(self.noise, Noise | None):
            raise ConfigError(
                f"noise must be a Noise or None, not {self.noise!r}", hint="write Noise(seed=1)"
            )
        if not isinstance(self.energy, Energy):
            raise ConfigError(f"energy must be an Energy, not {self.energy!r}")
        try:
            _core.check_config(self)
        except ValueError as error:
            raise ConfigError(str(error)) from None

    @classmethod
    def from_toml(cls, path: PathLike) -> ChipConfig:
        """Read a file. What it leaves out has its default. Raises vsoc.Error."""
        return parse(read_text(path, _MAX_BYTES), str(path))

    def to_toml(self, path: PathLike) -> None:
        """Write a file with every field."""
        with replacing(path) as file:
            file.write(as_text(self).encode())


def check_type(config: object) -> None:
    if not isinstance(config, ChipConfig | None):
        raise ConfigError(
            f"config must be a ChipConfig, not {type(config).__name__}",
            hint="ChipConfig.from_toml(path) reads a file"
            if isinstance(config, str | os.PathLike)
            else None,
        )


def flattened(config: ChipConfig) -> dict[str, Any]:
    """Return all fields in one dictionary, with names such as "noise.gain" for nested ones."""
    flat = asdict(config)
    for table in _TABLES:
        flat |= {f"{table}.{name}": value for name, value in (flat.pop(table) or {}).items()}
    return flat | {"noise": config.noise is not None}


def with_fields(config: ChipConfig, changes: Mapping[str, Any]) -> ChipConfig:
    """Return a configuration with changes, which go by the names of `flattened`.

    A field of the noise turns it on, unless "noise" is None.
    """
    known = [*flattened(ChipConfig(noise=Noise())), "energy"]
    for name in (each for each in changes if each not in known):
        hint = did_you_mean(str(name), known) or f"it has {', '.join(known)}"
        if name in ("exposure", "roi", "binning", "frame_rate"):
            hint = f'it is a skeleton\'s option, as in skeleton.set("{name}", ...)'
        raise ConfigError(f"a configuration has no field {name!r}", hint=hint)
    # At once, because some fields limit others.
    config = replace(config, **{name: a for name, a in changes.items() if "." not in name})
    for name, value in changes.items():
        table, _, part = name.partition(".")
        if part and changes.get(table, True):
            figures: Any = replace(getattr(config, table) or _TABLES[table](), **{part: value})
            config = replace(config, **{table: figures})
    return config


def as_text(config: ChipConfig) -> str:
    """Return a configuration as TOML."""

    def lines(values: Mapping[str, Any]) -> str:
        return "".join(
            f"{name} = {repr(value) if isinstance(value, float) else json.dumps(value)}\n"
            for name, value in values.items()
        )

    values = asdict(config)
    tables = {name: values.pop(name) for name in _TABLES}
    parts = [f"[{name}]\n{lines(table)}" for name, table in tables.items() if table]
    return "\n".join([lines({"version": _VERSION} | values), *parts])


def parse(text: str, file: str) -> ChipConfig:
    """Read a configuration from TOML. An error names the line of the field that is wrong."""
    if re.search(r"(?m)^(?:[^=#.\n]*+\.){32}", text):  # tomllib's memory grows with their square
        raise ConfigError(f"in '{file}', a key nests more than 32 deep")
    try:
        values = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise ConfigError(f"'{file}' is not TOML: {error}") from None

    def line_of(name: str) -> Span | None:
        for number, line in enumerate(text.split("\n"), 1):
            if re.match(rf"""[\s["']*{re.escape(name)}["']?\s*[]=.]""", line):
                return Span(file, number, text=line)
        return None

    def refused(name: str, problem: str, hint: str | None = None) -> ConfigError:
        span = line_of(name)
        return ConfigError(problem if span else f"in '{file}', {problem}", span, hint=hint)

    def built(kind: type[T], given: dict[str, Any]) -> T:
        known = _names(kind)
        for name in (each for each in given if each not in known):
            homes = [f"[{table}]" for table, other in _TABLES.items() if name in _names(other)]
            if name in _names(ChipConfig):
                homes.append("the top, before any table")
            hint = f"its place is {homes[0]}" if homes else did_you_mean(name, known)
            problem = f"{kind.__name__} has no field '{name}'"
            raise refused(name, problem, hint or f"it has {', '.join(known)}")
        try:
            return kind(**given)
        except ConfigError as error:
            problem = error.diagnostics[0].message  # it starts with the field's name
            raise refused(problem.split()[0], problem) from None

    version = values.pop("version", _VERSION)
    if not is_integer(version) or version != _VERSION:
        problem = f"this vsoc reads configurations of version {_VERSION}, not {version!r}"
        raise refused("version", problem)
    for name, kind in _TABLES.items():
        if not isinstance(values.get(name, {}), dict):
            raise refused(name, f"{name} must be a table", f"start it with a line [{name}]")
        if name in values:
            values[name] = built(kind, values[name])
    return built(ChipConfig, values)


def _names(kind: Any) -> list[str]:
    return [each.name for each in fields(kind)]
