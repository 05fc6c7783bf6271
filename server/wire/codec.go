// Package wire writes the engine's events straight to protobuf bytes, once for all the streams that send them.
package wire

import (
	"google.golang.org/grpc/encoding"
	"google.golang.org/grpc/encoding/proto"
	"google.golang.org/grpc/mem"
)

// Message is an encoded response. Streams share it, so it is read-only.
type Message struct {
	parts mem.BufferSlice
}

func newMessage(bytes []byte) *Message {
	return &Message{parts: mem.BufferSlice{mem.SliceBuffer(bytes)}}
}

type codec struct {
	encoding.CodecV2
}

// NewCodec returns the protobuf codec, extended to pass a Message through without a copy.
func NewCodec() encoding.CodecV2 { return codec{encoding.GetCodecV2(proto.Name)} }

func (c codec) Marshal(value any) (mem.BufferSlice, error) {
	if message, ok := value.(*Message); ok {
		return message.parts, nil
	}
	return c.CodecV2.Marshal(value)
}
