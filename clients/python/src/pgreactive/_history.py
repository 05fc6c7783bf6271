"""The latest updates of a live query, for readers on its event loop and in other threads."""

import asyncio
import threading
from collections import deque
from collections.abc import AsyncIterator, Iterator
from dataclasses import replace

from ._rows import Rows, difference
from ._update import State, Update

_BACKLOG = 256  # bounds the updates that are kept for a slow reader


class History:
    def __init__(self) -> None:
        self.current = Update()
        self._version = 0
        self._recent: deque[Update] = deque(maxlen=_BACKLOG)  # since the last reload
        self._wake_threads = threading.Condition(threading.Lock())
        self._wake_tasks = asyncio.Event()

    def publish(self, update: Update) -> None:
        """Call it on the event loop."""
        with self._wake_threads:
            if update.reloaded:
                # Each reader works out its own difference, and the old rows can go.
                self._recent.clear()
            else:
                self._recent.append(update)
            self.current = update
            self._version += 1
            self._wake_threads.notify_all()
        self._wake_tasks.set()
        self._wake_tasks.clear()

    async def changed(self) -> None:
        await self._wake_tasks.wait()

    async def __aiter__(self) -> AsyncIterator[Update]:
        seen, version = Update(), 0
        while seen.state is not State.CLOSED:
            while version == self._version:
                await self.changed()
            seen, version = self._after(seen, version)
            yield seen

    def __iter__(self) -> Iterator[Update]:
        seen, version = Update(), 0
        while seen.state is not State.CLOSED:
            with self._wake_threads:
                while version == self._version:
                    self._wake_threads.wait()
            seen, version = self._after(seen, version)
            yield seen

    def _after(self, seen: Update, version: int) -> tuple[Update, int]:
        """Return the update that follows `seen`, or else the jump to the latest. Raise the error that ended all."""
        with self._wake_threads:
            missed = self._version - version
            kept = missed <= len(self._recent)
            update, version = (self._recent[-missed], version + 1) if kept else (self.current, self._version)
        if update.state is State.CLOSED and update.error:
            raise update.error
        return update if kept else _jump(seen.rows, update), version


def _jump(before: Rows, latest: Update) -> Update:
    update = Update(latest.rows, latest.position, latest.state, latest.error)
    if before is latest.rows:
        return update
    deleted, inserted = difference(before, latest.rows)
    return replace(update, deleted=deleted, inserted=inserted, reloaded=True)
