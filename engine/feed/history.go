package feed

import (
	"slices"
	"sync/atomic"
	"time"

	"github.com/pgreactive/pgreactive/engine/result"
	"github.com/pgreactive/pgreactive/engine/store"
)

const (
	// retention and retainedBytes bound how far back a stream can resume.
	retention     = 75 * time.Second
	retainedBytes = 8 << 20
	// eventBytes is about what an event takes beside its rows.
	eventBytes = 400
)

// history is one gen of one result.
type history struct {
	Position
	owner  *entry
	head   *store.Head
	key    string
	status store.Status
	// dropped is why it ended.
	dropped string

	// The result is base after the pending deltas. They are applied only when somebody needs the rows.
	base        []result.Row
	pending     []*result.Delta
	pendingSize int
	count, size int
	// snapshot is the present state as an event, kept for a moment so that callers share its encoding.
	snapshot *sharedSnapshot

	recent     []retained
	recentSize int
	// restartSeq is where a snapshot last took the place of a delta, for restartReason.
	restartSeq    int64
	restartReason OverflowReason
	// logged is the size of the stored events since the last stored snapshot.
	logged int

	cursors map[*Cursor]struct{}
	// used is when a caller last touched it, in Unix nanoseconds.
	used atomic.Int64
	// created is when this replica learnt of it, and idleSince is what a leader last said of its use.
	created, idleSince time.Time
}

type retained struct {
	event *Event
	at    time.Time
	size  int
}

func (h *history) event(kind Kind) *Event {
	return &Event{Kind: kind, Position: h.Position, QueryID: h.head.QueryID, Columns: h.head.Columns, Ordered: h.head.Ordered}
}

// restart replaces the rows. Streams that are behind cannot go on by deltas.
func (h *history) restart(seq int64, rows []result.Row, reason OverflowReason) {
	h.Seq, h.restartSeq, h.restartReason = seq, seq, reason
	h.recent, h.recentSize, h.snapshot = nil, 0, nil
	h.rebase(rows, len(h.pending))
	h.count, h.size = len(rows), result.Size(rows)
}

// rebase takes rows that already reflect the first pending deltas.
func (h *history) rebase(rows []result.Row, applied int) {
	h.base, h.pending, h.pendingSize = rows, slices.Clone(h.pending[applied:]), 0
	for _, delta := range h.pending {
		h.pendingSize += delta.Size() + eventBytes
	}
}

func (h *history) advance(stored *store.Event, now time.Time) {
	h.Seq, h.snapshot = stored.Seq, nil
	event := h.event(Invalidated)
	size := stored.Delta.Size() + eventBytes
	if stored.Kind == store.Delta {
		event.Kind, event.Delta = Delta, stored.Delta
		h.pending, h.pendingSize = append(h.pending, &event.Delta), h.pendingSize+size
		h.count += len(stored.Delta.Inserted) - len(stored.Delta.Deleted)
		h.size += result.Size(stored.Delta.Inserted) - result.Size(stored.Delta.Deleted)
	}
	h.recent, h.recentSize = append(h.recent, retained{event, now, size}), h.recentSize+size
	h.trim(now)
}

func (h *history) trim(now time.Time) {
	for len(h.recent) > 0 && (now.Sub(h.recent[0].at) > retention || (h.recentSize > retainedBytes && len(h.recent) > 1)) {
		h.recentSize -= h.recent[0].size
		h.recent[0] = retained{}
		h.recent = h.recent[1:]
	}
	if len(h.recent) == 0 {
		h.recent = nil
	}
}

// after returns the event that follows a seq, or nil if it is not retained.
func (h *history) after(seq int64) *Event {
	if behind := h.Seq - seq; behind > 0 && behind <= int64(len(h.recent)) {
		return h.recent[len(h.recent)-int(behind)].event
	}
	return nil
}

func (h *history) wake() {
	for cursor := range h.cursors {
		cursor.Wake()
	}
}

// State is a result at one position. It stays as it is while the feed moves on.
type State struct {
	Position
	Head   *store.Head
	Status store.Status
	// Size is the number of bytes that the rows take.
	Size int

	base    []result.Row
	pending []*result.Delta
}

func (h *history) state() State {
	return State{Position: h.Position, Head: h.head, Status: h.status, Size: h.size, base: h.base, pending: slices.Clip(h.pending)}
}

// Rows returns the result. It takes time in proportion to its size.
func (s State) Rows() []result.Row { return result.Apply(s.base, s.pending, s.Head.Ordered) }

// sharedSnapshot is built by the first caller that wants it, outside the feed's lock.
type sharedSnapshot struct {
	event func() *Event
	made  time.Time
}
