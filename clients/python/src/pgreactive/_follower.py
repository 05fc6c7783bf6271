"""Keeps a result current, over one stream after another."""

import asyncio
from contextlib import aclosing
from dataclasses import dataclass, field

from . import _wire
from ._connection import Connection, Target, back_off
from ._errors import LiveQueryError
from ._history import History
from ._result import Result
from ._update import Position, State, Update
from .v1 import live_query_pb2 as pb


@dataclass
class _Attempt:
    """The state of one stream."""

    tasks: asyncio.TaskGroup
    chunks: list[pb.Snapshot] = field(default_factory=list)
    overflowed: bool = False  # until the rows that follow an overflow
    invalidated: Position | None = None
    fetching: asyncio.Task[None] | None = None
    as_of: int | None = None


class Follower:
    def __init__(self, connection: Connection, target: Target, history: History) -> None:
        self._connection = connection
        self._target = target
        self._history = history
        self._held: Result | None = None  # takes deltas; None when there is nothing to resume from
        self._failures = 0

    async def run(self) -> LiveQueryError:
        """Return the error that retrying cannot mend."""
        while True:
            try:
                async with asyncio.TaskGroup() as tasks:
                    await self._follow(_Attempt(tasks))
            except ExceptionGroup as group:
                error = group.exceptions[0]
                if not isinstance(error, LiveQueryError):
                    raise
                if not self._connection.retries(error):
                    return error
                self.set_state(State.STALE, error)
            await back_off(self._failures)
            self._failures += 1

    def set_state(self, state: State, error: LiveQueryError | None = None) -> None:
        current = self._history.current
        if state is State.STALE and current.position is None:
            state = State.CONNECTING
        if (state, error) != (current.state, current.error):
            self._history.publish(Update(current.rows, current.position, state, error))

    async def _follow(self, attempt: _Attempt) -> None:
        request = pb.StreamRequest(query_id=self._target.query_id, arguments=self._target.arguments)
        if self._held and self._history.current.position:
            request.resume.gen, request.resume.seq = self._history.current.position
        timeout = self._connection.heartbeat_timeout
        async with aclosing(self._connection.stream("Stream", request, _wire.StreamResponse)) as responses:
            while True:
                try:
                    async with asyncio.timeout(timeout):
                        response = await anext(responses)
                except TimeoutError:
                    raise LiveQueryError(f"the server has sent nothing for {timeout} s", "HEARTBEAT_MISSED") from None
                try:
                    await self._handle(attempt, response)
                except ValueError as error:
                    self._held = None
                    raise LiveQueryError(str(error), "OUT_OF_STEP") from None

    async def _handle(self, attempt: _Attempt, response: pb.StreamResponse) -> None:
        position = Position(response.gen, response.seq)
        match response.WhichOneof("event"):
            case "snapshot":
                attempt.chunks.append(response.snapshot)
                if response.snapshot.last:
                    loaded, self._held, attempt.chunks = Result(attempt.chunks), None, []
                    self._adopt(attempt, Update(loaded.rows, position, State.LIVE, reloaded=True))
                    # Readers need not wait for the index, which takes longer than receiving the rows did.
                    await loaded.prepare()
                    self._held = loaded
            case "delta":
                at = self._history.current.position
                if not self._held or at != (position.gen, position.seq - 1):
                    raise ValueError(f"a delta for {position} arrived at {at}")
                self._adopt(attempt, self._held.apply(response.delta, position))
            case "overflow":
                if attempt.fetching:
                    attempt.fetching.cancel()
                attempt.chunks, attempt.overflowed, attempt.fetching = [], True, None
                self.set_state(State.STALE)
            case "invalidated":
                self._held, attempt.invalidated = None, position
                attempt.fetching = attempt.fetching or attempt.tasks.create_task(self._refetch(attempt))
            case "heartbeat":
                self._heartbeat(attempt, response.heartbeat.as_of.ToNanoseconds())

    async def _refetch(self, attempt: _Attempt) -> None:
        """A later invalidation never puts off a fetch, so steady writes cannot starve it."""
        while attempt.invalidated:
            if self._history.current.state is State.LIVE:
                await asyncio.sleep(self._connection.debounce)
            position, attempt.invalidated = attempt.invalidated, None
            result = await self._connection.fetch(self._target)
            self._adopt(attempt, Update(result.rows, position, State.LIVE, reloaded=True))
        attempt.fetching = None

    def _heartbeat(self, attempt: _Attempt, as_of: int) -> None:
        """Compare the server's clock only with itself, since ours may differ."""
        if as_of == attempt.as_of:
            self.set_state(State.STALE, LiveQueryError("the server cannot confirm that the result is current", "STALE"))
        elif self._history.current.position and not attempt.overflowed and not attempt.fetching:
            self._failures = 0
            self.set_state(State.LIVE)
        attempt.as_of = as_of

    def _adopt(self, attempt: _Attempt, update: Update) -> None:
        attempt.overflowed, self._failures = False, 0
        self._history.publish(update)
