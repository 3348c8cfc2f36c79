"""A list of logs that need not fit in memory."""

import pickle
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from cellwright_models.log import Log
from cellwright_models.shortages import naming_shortages

MEMORY_BYTES = 2**28


class Shelf(Sequence[Log]):
    """The first logs stay in memory. Later ones wait in a nameless file, and are read each time they are used."""

    def __init__(self, logs: Iterable[Log]) -> None:
        self._entries: list[Log | int] = []
        self._file: Any = None
        room = MEMORY_BYTES
        for log in logs:
            room -= 4 * log.time_s.nbytes + sum(each.nbytes for each in log.extra.values())
            if room >= 0 or not self._entries:
                self._entries.append(log)
            else:
                self._put_aside(log)

    def _put_aside(self, log: Log) -> None:
        with naming_shortages(f"the copy of {log.name} in {tempfile.gettempdir()}", "TMPDIR"):
            self._file = self._file or tempfile.TemporaryFile()  # noqa: SIM115
            self._entries.append(self._file.tell())
            pickle.dump(log, self._file, pickle.HIGHEST_PROTOCOL)
            self._file.flush()

    def __len__(self) -> int:
        return len(self._entries)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return [self[i] for i in range(len(self))[index]]
        if isinstance(entry := self._entries[index], Log):
            return entry
        self._file.seek(entry)
        return pickle.load(self._file)

    def __iter__(self) -> Iterator[Log]:
        return (self[i] for i in range(len(self)))
