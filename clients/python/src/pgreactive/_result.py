"""Assembles snapshots and applies deltas."""

import asyncio
from collections import defaultdict
from collections.abc import Iterable
from itertools import islice

from ._block_list import BlockList
from ._rows import Column, Rows
from ._update import Position, State, Update
from ._wire import raw
from .v1 import live_query_pb2 as pb

_INDEXED_AT_ONCE = 4096  # about half a millisecond


class Result:
    """The current rows.

    An unordered result keeps them in order of arrival, each with a rising serial,
    so that its index turns a deleted row into a position, as an ordered delta has.
    """

    def __init__(self, chunks: list[pb.Snapshot]) -> None:
        self._columns = tuple(Column(column.name, column.type) for column in chunks[0].columns)
        self._ordered = chunks[0].ordered
        self._encoded = BlockList.of(*(raw(chunk.rows) for chunk in chunks))
        self._next_serial = len(self._encoded)
        self._serials = BlockList.of(range(0 if self._ordered else self._next_serial))
        self._first: dict[bytes, int] = {}  # a row to the serial of its first copy
        self._later: defaultdict[int, list[int]] = defaultdict(list)  # that serial to those of its other copies
        self.rows = self._view(self._encoded)

    async def prepare(self) -> None:
        """Build the index, without which an unordered result takes no delta. Other tasks run meanwhile."""
        rows, serials = iter(self._encoded), range(len(self._serials))
        if len(serials) > _INDEXED_AT_ONCE:
            await asyncio.sleep(0.001)  # a reader in another thread would wait for the GIL all along
        for start in serials[::_INDEXED_AT_ONCE]:
            await asyncio.sleep(0)
            self._remember(islice(rows, _INDEXED_AT_ONCE), serials[start : start + _INDEXED_AT_ONCE])

    def apply(self, delta: pb.Delta, position: Position) -> Update:
        """Take a delta. After a ValueError the result takes no more."""
        before, inserted = self._encoded, raw(delta.inserted)
        if self._ordered:
            deleted_at, inserted_at = delta.deleted_at[:], delta.inserted_at[:]
        else:
            deleted_at = sorted(map(self._forget, raw(delta.deleted)))
            kept = len(before) - len(deleted_at)
            inserted_at = list(range(kept, kept + len(inserted)))
            serials = range(self._next_serial, self._next_serial + len(inserted))
            self._next_serial = serials.stop
            self._remember(inserted, serials)
            self._serials = self._serials.splice(deleted_at, inserted_at, serials)
        self._encoded = before.splice(deleted_at, inserted_at, inserted)
        self.rows = self._view(self._encoded)
        deleted = [before[index] for index in deleted_at]
        return Update(
            self.rows,
            position,
            State.LIVE,
            deleted=self._view(BlockList.of(deleted)),
            inserted=self._view(BlockList.of(inserted)),
            deleted_at=deleted_at,
            inserted_at=inserted_at,
        )

    def _view(self, encoded: BlockList[bytes]) -> Rows:
        return Rows(encoded, self._columns, self._ordered)

    def _remember(self, rows: Iterable[bytes], serials: range) -> None:
        distinct = len(self._first)
        # Only duplicates need a loop in Python, which costs as much as receiving the rows did.
        firsts = list(map(self._first.setdefault, rows, serials))
        if len(self._first) - distinct < len(serials):
            for serial, first in zip(serials, firsts, strict=True):
                if first != serial:
                    self._later[first].append(serial)

    def _forget(self, row: bytes) -> int:
        """Remove one copy of a row from the index, and return its position."""
        serial = self._first.get(row)
        if serial is None:
            raise ValueError("a delta deletes a row that is not held")
        if later := self._later.get(serial):
            serial = later.pop()
        else:
            del self._first[row]
            self._later.pop(serial, None)
        return self._serials.locate(serial)
