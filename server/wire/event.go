package wire

import (
	"errors"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/pgreactive/pgreactive/engine/fault"
	"github.com/pgreactive/pgreactive/engine/feed"
	"github.com/pgreactive/pgreactive/engine/result"
	pb "github.com/pgreactive/pgreactive/proto/pgreactive/v1"
)

// ErrDeltaTooLarge says that nothing was sent, and that the stream must start again from a snapshot.
var ErrDeltaTooLarge = errors.New("the delta is too large")

// OverflowReasons has every reason of the engine.
var OverflowReasons = map[feed.OverflowReason]pb.OverflowReason{
	feed.DeltaTooLarge: pb.OverflowReason_OVERFLOW_REASON_DELTA_TOO_LARGE,
	feed.SchemaChanged: pb.OverflowReason_OVERFLOW_REASON_SCHEMA_CHANGED,
	feed.Replaced:      pb.OverflowReason_OVERFLOW_REASON_REPLACED,
	feed.SlowConsumer:  pb.OverflowReason_OVERFLOW_REASON_SLOW_CONSUMER,
	feed.HistoryLost:   pb.OverflowReason_OVERFLOW_REASON_HISTORY_LOST,
}

// Encoder turns events into messages. Its limits are on encoded bytes, which is what clients limit.
type Encoder struct {
	MaxRowBytes, MaxDeltaBytes int
}

// single is what an event other than a snapshot keeps for all its streams.
type single struct {
	message *Message
	err     error
}

// Stream sends an event as one or more StreamResponse messages.
func (e Encoder) Stream(event *feed.Event, send func(*Message) error) error {
	if event.Kind == feed.Snapshot {
		return e.sendSnapshot(event, envelopeOf(event), streamSnapshot, send)
	}
	shared := event.Encoded(func(event *feed.Event) any {
		bytes, err := e.encodeSingle(event)
		return &single{message: newMessage(bytes), err: err}
	}).(*single)
	if shared.err != nil {
		return shared.err
	}
	return send(shared.message)
}

// Fetch sends a snapshot as one or more FetchResponse messages.
func (e Encoder) Fetch(event *feed.Event, send func(*Message) error) error {
	return e.sendSnapshot(event, &pb.FetchResponse{Gen: event.Gen, Seq: event.Seq}, fetchSnapshot, send)
}

// Columns describes the columns of a result.
func Columns(columns []result.Column) []*pb.Column {
	messages := make([]*pb.Column, len(columns))
	for i, column := range columns {
		messages[i] = &pb.Column{Name: column.Name, Type: column.Type}
	}
	return messages
}

func envelopeOf(event *feed.Event) *pb.StreamResponse {
	return &pb.StreamResponse{QueryId: event.QueryID, Gen: event.Gen, Seq: event.Seq}
}

func (e Encoder) encodeSingle(event *feed.Event) ([]byte, error) {
	envelope := envelopeOf(event)
	switch event.Kind {
	case feed.Overflow:
		envelope.Event = &pb.StreamResponse_Overflow{Overflow: &pb.Overflow{Reason: OverflowReasons[event.Reason]}}
	case feed.Invalidated:
		envelope.Event = &pb.StreamResponse_Invalidated{Invalidated: &pb.Invalidated{}}
	case feed.Heartbeat:
		envelope.Event = &pb.StreamResponse_Heartbeat{Heartbeat: &pb.Heartbeat{AsOf: timestamppb.New(event.AsOf)}}
	case feed.Delta, feed.Snapshot:
	}
	bytes, err := proto.Marshal(envelope)
	if err != nil || event.Kind != feed.Delta {
		return bytes, err
	}
	return e.appendDelta(bytes, &event.Delta, event.Columns)
}

func (e Encoder) appendDelta(envelope []byte, delta *result.Delta, columns []result.Column) (dst []byte, err error) {
	expected := min(estimate(delta.Size(), len(delta.Deleted)+len(delta.Inserted), columns), e.MaxDeltaBytes)
	dst, start := begin(append(make([]byte, 0, len(envelope)+expected), envelope...), streamDelta)
	for _, side := range []struct {
		field byte
		rows  []result.Row
	}{{deltaDeleted, delta.Deleted}, {deltaInserted, delta.Inserted}} {
		for _, row := range side.rows {
			var size int
			// A row over its limit may be one that is leaving, so let the snapshot decide.
			if dst, size = appendRow(dst, side.field, row, columns); size > e.MaxRowBytes || len(dst)-start > e.MaxDeltaBytes {
				return nil, ErrDeltaTooLarge
			}
		}
	}
	if dst, err = (proto.MarshalOptions{}).MarshalAppend(dst, &pb.Delta{DeletedAt: delta.DeletedAt, InsertedAt: delta.InsertedAt}); err != nil {
		return nil, err
	}
	if len(dst)-start > e.MaxDeltaBytes {
		return nil, ErrDeltaTooLarge
	}
	return end(dst, start), nil
}

// estimate guesses the encoded size of rows from their stored size, so that a buffer seldom has to grow.
func estimate(storedBytes, rows int, columns []result.Column) int {
	return storedBytes + rows*(4+3*len(columns)) + 16
}

func (e Encoder) rowTooLarge(size int) error {
	return fault.New(fault.RowTooLarge, "a row takes %d bytes when encoded, and the limit is %d: select fewer or smaller columns, or raise --max-row-bytes",
		size, e.MaxRowBytes)
}
