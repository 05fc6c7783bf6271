"""Feeds the client events that a test makes up, such as those no correct server sends."""

import queue
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import grpc

from pgreactive import Client
from pgreactive.v1 import live_query_pb2 as pb
from pgreactive.v1 import live_query_pb2_grpc as stubs


def text_rows(values):
    return [{"values": [{"text_value": value}]} for value in values]


def snapshot(ordered, values, last=True):
    return {"columns": [{"name": "v", "type": "text"}], "ordered": ordered, "rows": text_rows(values), "last": last}


class Script(stubs.LiveQueryServiceServicer):
    def __init__(self, opening):
        self.opening = opening
        self.requests = []

    def Stream(self, request, context):
        self.requests.append(request)
        events = self.events = queue.Queue()
        context.add_callback(lambda: events.put(None))
        yield pb.StreamResponse(gen=1, snapshot=self.opening)
        yield from iter(events.get, None)

    def send(self, gen, seq, **event):
        self.events.put(pb.StreamResponse(gen=gen, seq=seq, **event))


@contextmanager
def scripted(ordered, values):
    """Yield a server whose every stream opens with `values`, a live query, and its updates after the first."""
    script, server = Script(snapshot(ordered, values)), grpc.server(ThreadPoolExecutor())
    stubs.add_LiveQueryServiceServicer_to_server(script, server)
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    try:
        with Client(f"127.0.0.1:{port}") as client, client.watch("scripted") as live:
            updates = iter(live)
            next(updates)
            yield script, live, updates
    finally:
        server.stop(None).wait()
