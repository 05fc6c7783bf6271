"""What a live query reports."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from ._errors import LiveQueryError
from ._rows import NO_ROWS, Rows


class State(StrEnum):
    """Whether rows can be trusted."""

    CONNECTING = "connecting"
    """There are no rows yet."""
    LIVE = "live"
    """The rows follow the database."""
    STALE = "stale"
    """The rows are the last known, and the client is catching up."""
    CLOSED = "closed"
    """There will be no more updates."""


class Position(NamedTuple):
    """A point in a result's history."""

    gen: int
    seq: int


@dataclass(frozen=True, slots=True)
class Update:
    """A live query at one moment, and the change from the update before: remove `deleted`, then add `inserted`."""

    rows: Rows = NO_ROWS
    position: Position | None = None
    state: State = State.CONNECTING
    error: LiveQueryError | None = None
    """Why the state is not live, if that is known."""
    deleted: Rows = NO_ROWS
    inserted: Rows = NO_ROWS
    deleted_at: Sequence[int] = ()
    """The ascending indexes of `deleted` in the rows before. Empty for a reload."""
    inserted_at: Sequence[int] = ()
    """The ascending indexes of `inserted` in the rows now. Empty for a reload."""
    reloaded: bool = False
    """True if the rows were replaced as a whole, so that their order and columns may differ too."""
