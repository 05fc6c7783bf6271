import asyncio
import inspect
import json
import math
from collections import Counter
from contextlib import ExitStack
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from pathlib import Path
from uuid import UUID

import pytest

from pgreactive import AsyncClient, Client, LiveQueryError, Update

FILE = json.loads((Path(__file__).parents[2] / "scenarios/scenarios.json").read_text())
QUERY_ID = "scenario"


def texts(rows):
    spelled = ["|".join(map(str, row)) for row in rows]
    return spelled if rows.ordered else sorted(spelled)


class Player:
    """Plays steps with either client."""

    def __init__(self, stage, client_type, cleanup):
        self.stage, self.client_type, self.cleanup = stage, client_type, cleanup
        self.runner = cleanup.enter_context(asyncio.Runner())
        self.server = stage(reset=True)
        self.admin = self.connect(token=self.server["token"])

    def call(self, function, *arguments, **keywords):
        async def on_the_loop():
            outcome = function(*arguments, **keywords)
            return await asyncio.wait_for(outcome, 60) if inspect.isawaitable(outcome) else outcome

        return self.runner.run(on_the_loop()) if self.client_type is AsyncClient else function(*arguments, **keywords)

    def connect(self, **options):
        client = self.call(self.client_type, self.server["address"], **options)
        self.cleanup.callback(self.call, client.close)
        return client

    def watch(self, arguments=None, tokenSeconds=0, refresh=False, debounceMs=50, heartbeatTimeoutMs=40_000):
        def token():
            return self.stage(tokenSeconds=tokenSeconds)["token"]

        timing = {"debounce": debounceMs / 1000, "heartbeat_timeout": heartbeatTimeoutMs / 1000}
        client = self.connect(token=token if refresh else token(), **timing)
        self.live = self.call(client.watch, QUERY_ID, arguments)
        self.advance = aiter(self.live).__anext__ if self.client_type is AsyncClient else iter(self.live).__next__
        self.seen, self.replayed, self.reloads = Update(), Counter(), 0

    def read(self):
        try:
            self.seen = self.call(self.advance)
        except LiveQueryError as error:
            self.seen = Update(self.seen.rows, state=self.live.current.state, error=error)
        self.reloads += self.seen.reloaded
        self.replayed.subtract(texts(self.seen.deleted))
        self.replayed.update(texts(self.seen.inserted))
        assert self.replayed == Counter(texts(self.seen.rows))

    def matches(self, step, rows):
        reason = self.seen.error and self.seen.error.reason
        if self.seen.state != step["await"] or step.get("reason", reason) != reason:
            return False
        return rows is None or texts(self.seen.rows) == rows

    def play(self, step):
        rows = self.stage(rowsOf=step["rowsOf"])["rows"] if "rowsOf" in step else step.get("rows")
        match step:
            case {"subscribe": {"query": query, **rest}}:
                mode = "notify" if rest.pop("notify", False) else "delta"
                self.call(self.admin.subscribe, QUERY_ID, query, mode=mode, **rest)
            case {"unsubscribe": True}:
                assert self.call(self.admin.unsubscribe, QUERY_ID)
            case {"watch": options}:
                self.watch(**options)
            case {"await": _}:
                while not self.matches(step, rows):
                    assert self.seen.state != "closed", f"{self.seen.error} before {step}"
                    self.read()
                assert self.reloads == step.get("reloads", self.reloads)
            case {"sync": True}:
                assert texts(self.call(self.live.sync)) == rows
            case {"fetch": True}:
                assert texts(self.call(self.admin.fetch, QUERY_ID)) == rows
            case _:
                self.stage(**step)


@pytest.mark.parametrize("client_type", [Client, AsyncClient])
@pytest.mark.parametrize("scenario", FILE["scenarios"], ids=lambda scenario: scenario["name"])
def test_scenario(stage, scenario, client_type):
    with ExitStack() as cleanup:
        player = Player(stage, client_type, cleanup)
        for step in scenario["steps"]:
            player.play(step)


@pytest.fixture
def admin(stage):
    server = stage(reset=True)
    with Client(server["address"], token=server["token"]) as client:
        yield client


def test_values_are_native_and_exact(admin):
    admin.subscribe(QUERY_ID, FILE["valuesQuery"])
    [row] = admin.fetch(QUERY_ID)
    values = dict(row)
    assert math.isnan(values.pop("nan"))
    assert (row[16], row[17]) == (1, 2)
    assert repr(values) == repr(
        {
            "nothing": None,
            "yes": True,
            "small": 7,
            "big": 9007199254740993,
            "float": 0.1,
            "exact": Decimal("12345678901234567890.1230"),
            "text": 'é"<b>',
            "bytes": b"\x00\xff",
            "json": {"n": 9007199254740993, "x": [Decimal("0.5")]},
            "moment": datetime(1969, 12, 31, 23, 59, 59, 123456, UTC),
            "never": "infinity",
            "day": date(2024, 2, 29),
            "local": datetime(2024, 2, 29, 1, 2, 3, 4),
            "id": UUID(int=42),
            "grid": [[1, None], [3, 4]],
            "twin": 1,
            "__proto__": 3,
        }
    )


def test_a_definition_reaches_the_server(admin):
    admin.subscribe(QUERY_ID, "SELECT $1::int", parameters=["n"], audience={"org": 7}, expire_after=timedelta(hours=1))
    [listed] = admin.subscriptions()
    assert (listed.parameters[0].name, listed.audience["org"], listed.expire_after.seconds) == ("n", 7, 3600)
    with pytest.raises(LiveQueryError) as refusal:
        admin.subscribe(QUERY_ID, "SELECT missing")
    assert (refusal.value.reason, refusal.value.metadata["sqlstate"]) == ("INVALID_QUERY", "42703")
