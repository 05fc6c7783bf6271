"""Calls with tokens, and the rules for retrying them."""

import asyncio
import inspect
import random
from collections.abc import AsyncGenerator, Awaitable, Callable, Mapping
from contextlib import aclosing
from typing import NamedTuple, TypedDict, TypeVar

import grpc
from google.protobuf.message import Message

from . import _wire
from ._errors import LiveQueryError, explain
from ._result import Result
from ._transport import Transport
from .v1 import live_query_pb2 as pb

Response = TypeVar("Response", bound=Message)

Arguments = Mapping[str, object]

_FINAL_CODES = (grpc.StatusCode.UNAUTHENTICATED, grpc.StatusCode.PERMISSION_DENIED, grpc.StatusCode.UNIMPLEMENTED)


class Options(TypedDict, total=False):
    """The keyword arguments of a client."""

    token: str | Callable[[], str] | Callable[[], Awaitable[str]] | None
    """A JWT, or a function that gives one. The function is asked before every call and
    reconnection, so it should keep a token until that is about to expire."""
    credentials: grpc.ChannelCredentials | None
    """Turns TLS on, and replaces its defaults."""
    debounce: float
    """Seconds for which notify mode gathers invalidations before it fetches. Default: 0.05."""
    heartbeat_timeout: float
    """Seconds of silence after which a stream is taken for dead. Default: 40."""


class Target(NamedTuple):
    query_id: str
    arguments: dict[str, str]

    @classmethod
    def of(cls, query_id: str, arguments: Arguments | None) -> "Target":
        for name, value in (arguments or {}).items():
            if value is None or isinstance(value, bytes | list | tuple | set | dict):
                raise TypeError(f"argument {name!r} is {type(value).__name__}: pass it in PostgreSQL's text form")
        return cls(query_id, {name: str(value) for name, value in (arguments or {}).items()})


class Connection:
    def __init__(self, transport: Transport, options: Options) -> None:
        if unknown := options.keys() - Options.__annotations__.keys():
            raise TypeError(f"unknown options: {', '.join(sorted(unknown))}")
        self.transport = transport
        self.debounce = options.get("debounce", 0.05)
        self.heartbeat_timeout = options.get("heartbeat_timeout", 40.0)
        self._token = options.get("token")

    async def stream(self, method: str, request: Message, response: type[Response]) -> AsyncGenerator[Response, None]:
        """Yield responses until the caller has enough. If the server ends first, that is an error."""
        path = f"/pgreactive.v1.LiveQueryService/{method}"
        call = self.transport.call(path, request.SerializeToString(), await self._current_token())
        try:
            async with aclosing(call):
                async for encoded in call:
                    yield response.FromString(encoded)
        except grpc.RpcError as error:
            raise explain(error) from None
        raise LiveQueryError("the server ended the stream")

    async def unary(self, method: str, request: Message, response: type[Response]) -> Response:
        async with aclosing(self.stream(method, request, response)) as responses:
            return await anext(responses)

    async def fetch(self, target: Target) -> Result:
        chunks: list[pb.Snapshot] = []
        request = pb.FetchRequest(query_id=target.query_id, arguments=target.arguments)
        async with aclosing(self.stream("Fetch", request, _wire.FetchResponse)) as responses:
            while not chunks or not chunks[-1].last:
                chunks.append((await anext(responses)).snapshot)
        return Result(chunks)

    def retries(self, error: LiveQueryError) -> bool:
        match error.reason:
            case "QUERY_FAILED" | "MISSING_PRIVILEGE":
                return True
            case "TOKEN_EXPIRED":
                return callable(self._token)
            case "":  # a broken connection or a proxy, which report many codes
                return error.code not in _FINAL_CODES
            case _:
                return error.code is grpc.StatusCode.UNAVAILABLE

    async def _current_token(self) -> str | None:
        if not callable(self._token):
            return self._token
        try:
            token = self._token()
            return await token if inspect.isawaitable(token) else token
        except Exception as error:
            raise LiveQueryError(f"cannot get a token: {error!r}", "TOKEN_UNAVAILABLE") from error


async def back_off(failures: int) -> None:
    """Wait longer after each failure in a row, with jitter."""
    await asyncio.sleep(min(0.1 * 2 ** min(failures, 10), 5) * random.uniform(0.5, 1.5))
