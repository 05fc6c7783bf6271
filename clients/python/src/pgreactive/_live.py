"""A live query for asyncio."""

import asyncio
from collections.abc import AsyncIterator
from typing import Self

import grpc

from ._connection import Connection, Target, back_off
from ._errors import LiveQueryError
from ._follower import Follower
from ._history import History
from ._rows import Rows
from ._update import State, Update
from .v1 import live_query_pb2 as pb


class AsyncLive:
    """A result that stays current until it is closed, or fails in a way that retrying cannot mend."""

    def __init__(self, connection: Connection, target: Target) -> None:
        self._connection = connection
        self._target = target
        self._history = History()
        self._follower = Follower(connection, target, self._history)
        self._task = asyncio.create_task(self._follower.run())
        self._task.add_done_callback(self._end)

    @property
    def current(self) -> Update:
        """The latest update."""
        return self._history.current

    def __aiter__(self) -> AsyncIterator[Update]:
        """Yield the present rows, then each change of the rows or the state.

        A reader that falls far behind gets one reload in place of what it missed.
        Raises the error that ends the query, if any.
        """
        return aiter(self._history)

    async def sync(self) -> Rows:
        """Wait until the rows reflect every commit made before the call, and return them.

        It waits through faults that the client retries, so bound it with asyncio.timeout.
        """
        request = pb.SyncRequest(query_id=self._target.query_id, arguments=self._target.arguments)
        failures = 0
        while not self._closed():
            before = self._gen()
            try:
                target = await self._connection.unary("Sync", request, pb.SyncResponse)
            except LiveQueryError as error:
                if not self._connection.retries(error):
                    raise
                await back_off(failures)
                failures += 1
                continue
            while self._gen() in (before, target.gen) and not self._closed():
                position = self.current.position
                if position and position.gen == target.gen and position.seq >= target.seq:
                    return self.current.rows
                await self._history.changed()
        raise self.current.error or LiveQueryError("the live query is closed", code=grpc.StatusCode.CANCELLED)

    async def close(self) -> None:
        self._task.cancel()
        while not self._closed():
            await self._history.changed()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    def _closed(self) -> bool:
        return self.current.state is State.CLOSED

    def _gen(self) -> int | None:
        return self.current.position.gen if self.current.position else None

    def _end(self, task: asyncio.Task[LiveQueryError]) -> None:
        if task.cancelled():
            error = None
        elif bug := task.exception():
            error = LiveQueryError(f"the client failed: {bug!r}", code=grpc.StatusCode.INTERNAL)
            error.__cause__ = bug
        else:
            error = task.result()
        self._follower.set_state(State.CLOSED, error)
