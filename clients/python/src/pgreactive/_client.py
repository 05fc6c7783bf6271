"""The client for asyncio."""

from collections.abc import Mapping, Sequence
from datetime import timedelta
from typing import Any, Literal, Self, TypedDict, Unpack
from weakref import WeakSet

from ._connection import Arguments, Connection, Options, Target
from ._live import AsyncLive
from ._rows import Rows
from ._transport import Transport
from .v1 import live_query_pb2 as pb

DEFAULT_ADDRESS = "127.0.0.1:50051"

_MODES = {"delta": pb.MODE_DELTA, "notify": pb.MODE_NOTIFY}


class Definition(TypedDict, total=False):
    """The keyword arguments of `subscribe`, as in the contract's SubscribeRequest."""

    mode: Literal["delta", "notify"]
    parameters: Sequence[str | Mapping[str, str]]
    """For each of $1, $2, ...: a name, or {"name": ..., "claim": ...}."""
    audience: Mapping[str, Any]
    public: bool
    role: str
    bypass_rls: bool
    expire_after: timedelta


class AsyncClient:
    """A connection to the service's gRPC listener. Make it inside the event loop that will use it.

    "host:port" uses TLS unless the host is loopback, so that a token does not cross a
    network in the clear by accident. The prefixes "http://" and "https://" force the choice.
    """

    _transport_type = Transport

    def __init__(self, address: str = DEFAULT_ADDRESS, **options: Unpack[Options]) -> None:
        self._connection = Connection(self._transport_type(address, options.get("credentials")), options)
        self._lives: WeakSet[AsyncLive] = WeakSet()

    def watch(self, query_id: str, arguments: Arguments | None = None) -> AsyncLive:
        """Follow a subscription. Each argument is sent as its `str`."""
        live = AsyncLive(self._connection, Target.of(query_id, arguments))
        self._lives.add(live)
        return live

    async def fetch(self, query_id: str, arguments: Arguments | None = None) -> Rows:
        """Return the current rows of a subscription, once."""
        return (await self._connection.fetch(Target.of(query_id, arguments))).rows

    async def subscribe(self, query_id: str, query: str, **definition: Unpack[Definition]) -> pb.Subscription:
        """Register a query. The same definition again changes nothing. Admins only."""
        mode = definition.get("mode", "delta")
        if mode not in _MODES:
            raise ValueError(f"mode must be 'delta' or 'notify', not {mode!r}")
        parameters = [{"name": item} if isinstance(item, str) else item for item in definition.get("parameters", ())]
        fields: dict[str, Any] = {**definition, "mode": _MODES[mode], "parameters": parameters}
        request = pb.SubscribeRequest(query_id=query_id, query=query, **fields)
        if "audience" in definition:
            # Even an empty one, so that the server refuses it.
            request.audience.SetInParent()
        return (await self._connection.unary("Subscribe", request, pb.SubscribeResponse)).subscription

    async def unsubscribe(self, query_id: str) -> bool:
        """Remove a subscription, and report whether it existed. Admins only."""
        request = pb.UnsubscribeRequest(query_id=query_id)
        return (await self._connection.unary("Unsubscribe", request, pb.UnsubscribeResponse)).existed

    async def subscriptions(self) -> list[pb.Subscription]:
        """Return every subscription, in the order of their ids. Admins only."""
        found: list[pb.Subscription] = []
        request = pb.ListSubscriptionsRequest(page_size=1000)
        while True:
            page = await self._connection.unary("ListSubscriptions", request, pb.ListSubscriptionsResponse)
            found += page.subscriptions
            if not page.next_page_token:
                return found
            request.page_token = page.next_page_token

    async def close(self) -> None:
        """End the client's live queries and its connection."""
        for live in list(self._lives):
            await live.close()
        await self._connection.transport.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()
