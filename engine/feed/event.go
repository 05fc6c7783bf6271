package feed

import (
	"sync"
	"time"

	"github.com/pgreactive/pgreactive/engine/result"
)

// Position is a point in a result's history.
type Position struct {
	Gen, Seq int64
}

// Kind is what an event tells a stream.
type Kind int

// The kinds of event.
const (
	Snapshot Kind = iota + 1
	Delta
	Overflow
	Invalidated
	Heartbeat
)

// OverflowReason is why a stream starts again from a snapshot.
type OverflowReason string

// The reasons, named as in the public API.
const (
	DeltaTooLarge OverflowReason = "DELTA_TOO_LARGE"
	SchemaChanged OverflowReason = "SCHEMA_CHANGED"
	Replaced      OverflowReason = "REPLACED"
	SlowConsumer  OverflowReason = "SLOW_CONSUMER"
	HistoryLost   OverflowReason = "HISTORY_LOST"
)

// Event is one step of a stream. All the streams of a result share it, so it is read-only.
type Event struct {
	Kind Kind
	Position
	QueryID string
	Columns []result.Column // Snapshot and Delta
	Ordered bool            // Snapshot and Delta
	Rows    []result.Row    // Snapshot: the whole result
	Delta   result.Delta    // Delta
	Reason  OverflowReason  // Overflow
	AsOf    time.Time       // Heartbeat

	encode  sync.Once
	encoded any
}

// Encoded returns what encode made of the event, and calls it only once for all streams.
func (e *Event) Encoded(encode func(*Event) any) any {
	e.encode.Do(func() { e.encoded = encode(e) })
	return e.encoded
}
