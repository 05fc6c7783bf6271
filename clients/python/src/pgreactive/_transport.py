"""Carries calls as bytes over a gRPC channel."""

import asyncio
import contextlib
import ipaddress
import threading
from collections.abc import AsyncGenerator, Awaitable, Callable
from typing import Any

import grpc

_CHANNEL_OPTIONS = (
    # The server's flags bound the size of a message.
    ("grpc.max_receive_message_length", -1),
    # gRPC's own wait grows to two minutes, which would outlast the back-off of a stream.
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 5_000),
    # A ping closes a dead connection, which a new stream would otherwise reuse.
    ("grpc.keepalive_time_ms", 30_000),
    ("grpc.keepalive_timeout_ms", 10_000),
)

_READ_AHEAD = 16  # responses


class Transport:
    """A channel on the running event loop."""

    _api: Any = grpc.aio

    def __init__(self, address: str, credentials: grpc.ChannelCredentials | None) -> None:
        target, credentials = _parse_address(address, credentials)
        if credentials is None:
            self._channel = self._api.insecure_channel(target, _CHANNEL_OPTIONS)
        else:
            self._channel = self._api.secure_channel(target, credentials, _CHANNEL_OPTIONS)

    async def call(self, path: str, request: bytes, token: str | None) -> AsyncGenerator[bytes, None]:
        """Yield the responses. A unary call is a stream of one."""
        metadata = (("authorization", f"Bearer {token}"),) if token else None
        call = self._channel.unary_stream(path)(request, metadata=metadata)
        try:
            read = self._reader(call)
            while (response := await read()) is not grpc.aio.EOF:
                yield response
        finally:
            call.cancel()

    def _reader(self, call: Any) -> Callable[[], Awaitable[Any]]:
        read: Callable[[], Awaitable[Any]] = call.read
        return read

    async def close(self) -> None:
        await self._channel.close()


class ThreadTransport(Transport):
    """A blocking channel, for the blocking client's private loop: grpc.aio misbehaves on two loops at once."""

    _api = grpc

    def _reader(self, call: Any) -> Callable[[], Awaitable[Any]]:
        """Read in one thread for the whole call, since starting one costs more than a small response does."""
        loop = asyncio.get_running_loop()
        arrived: asyncio.Queue[Any] = asyncio.Queue()
        room = threading.Semaphore(_READ_AHEAD)
        call.add_callback(room.release)  # so that the thread sees the end

        def pump() -> None:
            try:
                for response in call:
                    loop.call_soon_threadsafe(arrived.put_nowait, response)
                    if call.is_active():
                        room.acquire()
                end = grpc.aio.EOF
            except Exception as error:
                end = error
            loop.call_soon_threadsafe(arrived.put_nowait, end)

        async def read() -> Any:
            if isinstance(response := await arrived.get(), Exception):
                raise response
            room.release()
            return response

        threading.Thread(target=pump, name="pgreactive-call", daemon=True).start()
        return read

    async def close(self) -> None:
        self._channel.close()


def _parse_address(
    address: str, credentials: grpc.ChannelCredentials | None
) -> tuple[str, grpc.ChannelCredentials | None]:
    scheme, _, target = address.rpartition("://")
    host, _, port = target.rpartition(":")
    if scheme not in ("", "http", "https") or not host or not port.isdigit():
        raise ValueError(f"address {address!r} is not host:port")
    if scheme == "http" and credentials is not None:
        raise ValueError(f"address {address!r} asks for plain text, but credentials are given")
    if credentials is None and (scheme == "https" or (scheme == "" and not _is_loopback(host))):
        credentials = grpc.ssl_channel_credentials()
    return target, credentials


def _is_loopback(host: str) -> bool:
    with contextlib.suppress(ValueError):
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    return host == "localhost"
