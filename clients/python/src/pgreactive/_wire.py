"""The responses that carry rows, with each row left as its bytes.

Bytes are hashable and small, and cost nothing until they are read. An object for each value would
take ten times as long as receiving it. A message and bytes look the same on the wire.
"""

from collections.abc import Sequence
from typing import Any, cast

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

from .v1 import live_query_pb2 as pb


def _pool_with_raw_rows() -> descriptor_pool.DescriptorPool:
    pool = descriptor_pool.DescriptorPool()
    for dependency in pb.DESCRIPTOR.dependencies:
        pool.AddSerializedFile(dependency.serialized_pb)
    contract = descriptor_pb2.FileDescriptorProto.FromString(pb.DESCRIPTOR.serialized_pb)
    for message in contract.message_type:
        for field in message.field:
            if field.type_name == f".{pb.Row.DESCRIPTOR.full_name}":
                field.ClearField("type_name")
                field.type = field.TYPE_BYTES
    pool.Add(contract)
    return pool


_POOL = _pool_with_raw_rows()


def _twin(message: Any) -> Any:
    return message_factory.GetMessageClass(_POOL.FindMessageTypeByName(message.DESCRIPTOR.full_name))


StreamResponse: type[pb.StreamResponse] = _twin(pb.StreamResponse)
FetchResponse: type[pb.FetchResponse] = _twin(pb.FetchResponse)


def raw(rows: Sequence[pb.Row]) -> list[bytes]:
    """Return the rows of one of this module's responses as what they are."""
    return cast(list[bytes], rows[:])
