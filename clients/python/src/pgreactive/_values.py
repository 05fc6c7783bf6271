"""Turns the contract's values into Python's."""

import json
from collections.abc import Callable
from datetime import UTC, date, datetime, time
from decimal import Decimal
from typing import Any
from uuid import UUID

from .v1 import live_query_pb2 as pb

_TEXT_PARSERS: dict[str, Callable[[str], Any]] = {
    "date": date.fromisoformat,
    "numeric": Decimal,
    "time with time zone": time.fromisoformat,
    "time without time zone": time.fromisoformat,
    "timestamp without time zone": datetime.fromisoformat,
    "uuid": UUID,
}


def native(value: pb.Value, column_type: str) -> Any:
    match kind := value.WhichOneof("kind"):
        case None | "null_value":
            return None
        case "text_value":
            return _parse_text(value.text_value, column_type)
        case "numeric_value":
            return Decimal(value.numeric_value)
        case "json_value":
            return json.loads(value.json_value, parse_float=Decimal)
        case "timestamp_value":
            return value.timestamp_value.ToDatetime(UTC)
        case "array_value":
            return [native(element, column_type.removesuffix("[]")) for element in value.array_value.values]
        case _:
            return getattr(value, kind)


def _parse_text(text: str, column_type: str) -> Any:
    """Leave as text what Python's type cannot hold, such as infinity, a year BC or 24:00."""
    parse = _TEXT_PARSERS.get(column_type)
    if parse is None or text.startswith("24:"):
        return text
    try:
        return parse(text)
    except ValueError:
        return text
