"""Times the client against the bare stub on an existing subscription, and prints one line of JSON."""

import json
import os
import time
from collections.abc import Callable
from functools import partial
from statistics import median

import grpc

from pgreactive import Client, Position, _wire
from pgreactive._result import Result
from pgreactive.v1 import live_query_pb2 as pb
from pgreactive.v1.live_query_pb2_grpc import LiveQueryServiceStub

LOADS, DELTAS = 9, 201


def load_with_stub(stub: LiveQueryServiceStub, query_id: str) -> list[pb.StreamResponse]:
    stream = stub.Stream(pb.StreamRequest(query_id=query_id))
    responses = [next(stream)]
    while not responses[-1].snapshot.last:
        responses.append(next(stream))
    stream.cancel()
    return responses


def load_with_client(client: Client, query_id: str) -> None:
    with client.watch(query_id) as live:
        if error := next(iter(live)).error:
            raise error


def time_deltas(responses: list[pb.StreamResponse], ordered: bool) -> float:
    """Replace one row after another."""

    def as_received(response: pb.StreamResponse) -> pb.StreamResponse:
        return _wire.StreamResponse.FromString(response.SerializeToString())

    responses[0].snapshot.ordered = ordered
    result = Result([as_received(response).snapshot for response in responses])
    result.prepare()
    rows = [row for response in responses for row in response.snapshot.rows]
    times = []
    for i in range(DELTAS):
        at = i * len(rows) // DELTAS
        positions = [at] if ordered else []
        delta = pb.Delta(deleted=[rows[at]], inserted=[rows[0]], deleted_at=positions, inserted_at=positions)
        times.append(timed(partial(result.apply, as_received(pb.StreamResponse(delta=delta)).delta, Position(1, i))))
    return median(times)


def timed(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return round((time.perf_counter() - start) * 1000, 3)


def main() -> None:
    address, query_id = os.environ["PGREACTIVE_ADDRESS"], os.environ["PGREACTIVE_QUERY_ID"]
    with grpc.insecure_channel(address) as channel, Client(address) as client:
        with_stub = partial(load_with_stub, LiveQueryServiceStub(channel), query_id)
        rounds = [(timed(with_stub), timed(partial(load_with_client, client, query_id))) for _ in range(LOADS)]
        responses = with_stub()
    stub_load, client_load = map(median, zip(*rounds, strict=True))
    apply = max(time_deltas(responses, ordered=True), time_deltas(responses, ordered=False))
    print(json.dumps({"stub_load_ms": stub_load, "client_load_ms": client_load, "apply_ms": apply}))


if __name__ == "__main__":
    main()
