"""Each ASIP's data memory is laid out here, and stated in the assembler text."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from vsoc.support.diagnostics import Span
from vsoc.translate.errors import TranslationError
from vsoc.translate.storage import Storage, spec_of

_WORDS_A_LINE = 16


class DataMemory:
    def __init__(self, asip: str, capacity: int) -> None:
        self.addresses: dict[Storage, int] = {}
        self._asip, self._capacity, self._used = asip, capacity, 0
        self._symbols: dict[Storage, str] = {}

    def symbol(self, storage: Storage, stem: str) -> str:
        """Return the constant that names a storage's address, and allocate it at its first use."""
        if storage not in self._symbols:
            name = f"_at_{stem}"
            taken = name in self._symbols.values()
            self._symbols[storage] = f"_at{len(self._symbols)}_{stem}" if taken else name
            self.addresses[storage] = self._used
            self._used += spec_of(storage).size
        return self._symbols[storage]

    def check_fits(self, span: Span) -> None:
        if self._used > self._capacity:
            largest = sorted(self._symbols, key=lambda storage: -spec_of(storage).size)[:4]
            sizes = (f"{self._symbols[a].split('_', 2)[2]} has {spec_of(a).size}" for a in largest)
            raise TranslationError(
                f"the data memory of {self._asip} is full: the program needs {self._used} words, "
                f"and {self._capacity} fit; {', '.join(sizes)}",
                span,
                hint="use shorter arrays or bits=16, or raise ChipConfig.data_words",
            )

    def check_is_free(self, stores: Mapping[int, Span]) -> None:
        """Refuse inline assembler that stores to an address where the translator keeps data."""
        for address, span in stores.items():
            for storage, first in self.addresses.items():
                if first <= address < first + spec_of(storage).size:
                    raise TranslationError(
                        f"this stores to address {address}, where the translator keeps "
                        f"'{self._symbols[storage].split('_', 2)[2]}'",
                        span,
                        hint=f"the program's data ends at {self._used - 1}; use the far end of "
                        f"data memory, up to {self._capacity - 1}",
                    )

    def text(self) -> Iterator[str]:
        if self._symbols:
            yield f"[:{self._asip}] {{  ; data memory"
            yield from (f"  .const {to}, {self.addresses[a]}" for a, to in self._symbols.items())
            yield f"  .const _data_words, {self._used}"
            yield from (f"  {line}" for line in self._first_values())
            yield "}"

    def _first_values(self) -> Iterator[str]:
        """Yield the lines that state the first values. A word that is not stated is 0."""
        words = [
            word for each in self._symbols for word in spec_of(each).to_words(spec_of(each).initial)
        ]
        if len(words) - words.count(0) <= _WORDS_A_LINE:
            yield from (f".const _word_{at}, {word}" for at, word in enumerate(words) if word)
            return
        for start in range(0, len(words), _WORDS_A_LINE):
            if any(line := words[start : start + _WORDS_A_LINE]):
                yield f".preset {start}, {', '.join(map(str, line))}"
