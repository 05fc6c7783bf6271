package feed

import (
	"errors"
	"time"

	"github.com/pgreactive/pgreactive/engine/event"
	"github.com/pgreactive/pgreactive/engine/fault"
	"github.com/pgreactive/pgreactive/engine/subscription"
)

// signal wakes one goroutine.
type signal chan struct{}

// Wake ends the current Wait, or the next one. Any goroutine may call it.
func (s signal) Wake() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// Wait blocks until there may be something new.
func (s signal) Wait() { <-s }

// debt is what a stream is owed before any delta.
type debt int

const (
	owedNothing debt = iota
	// owedHeartbeat tells a stream that resumes that it has missed nothing.
	owedHeartbeat
	owedOverflow
	// owedSnapshot is an invalidation in notify mode.
	owedSnapshot
)

// Cursor is one stream's place in a history. It is for one goroutine.
type Cursor struct {
	signal
	feed    *Feed
	history *history
	// admitted is the subscription as it was when the stream was last let in.
	admitted *subscription.Subscription
	seq      int64
	owed     debt
	reason   OverflowReason
	// sending is the snapshot that it has on loan, if any.
	sending *Event
}

// NewCursor returns a cursor that is in no history yet. It must be closed.
func (f *Feed) NewCursor() *Cursor { return &Cursor{feed: f, signal: make(signal, 1)} }

// Attachment is the outcome of Attach.
type Attachment int

// The outcomes.
const (
	Attached Attachment = iota
	// Lagging is Attached, as the first stream here of a result that the leader may have put off as unread.
	Lagging
	// Missing means that the result does not exist, or is failing. Only the leader can tell more.
	Missing
	// Unloaded means that the result must be loaded first.
	Unloaded
)

// Attach moves the cursor to the result that a binding chooses, unless it is there already, and returns its gen.
// A stream that changes histories is told why; a new one may resume.
func (c *Cursor) Attach(admitted *subscription.Subscription, binding subscription.Binding, resume *Position) (Attachment, int64) {
	key := binding.Key()
	c.feed.mutex.Lock()
	defer c.feed.mutex.Unlock()
	owner := c.feed.byVersion[admitted.Version]
	if owner == nil || owner.results[key] == nil {
		return Missing, 0
	}
	h := owner.results[key]
	// After a migration, the same key may stand for other callers, until its successor has been computed.
	outdated := h.head.Access != admitted.Access || h.head.Withheld && len(admitted.Bypasses) == 0
	if h != c.history && (h.status.Error != nil || outdated) {
		return Missing, 0
	}
	if h.holding != loaded && admitted.Mode != subscription.Notify {
		return Unloaded, h.Gen
	}
	c.admitted = admitted
	if h == c.history {
		return Attached, h.Gen
	}
	c.enter(h, resume)
	if len(h.cursors) == 1 && !c.notifies() && (h.spans.last().until != endless || !h.status.Behind.IsZero()) {
		return Lagging, h.Gen
	}
	return Attached, h.Gen
}

func (c *Cursor) enter(h *history, resume *Position) {
	switch previous := c.history; {
	case previous != nil && previous.head.Version != h.head.Version:
		c.Restart(Replaced)
	case previous != nil && (previous.ended == SchemaChanged || previous.key != h.key):
		c.Restart(SchemaChanged)
	case previous != nil:
		c.Restart(HistoryLost)
	case resume == nil || c.notifies():
		c.owed = owedSnapshot
	case *resume == h.Position:
		c.seq, c.owed = h.Seq, owedHeartbeat
	case resume.Gen == h.Gen && h.after(resume.Seq) != nil:
		c.seq = resume.Seq
	default:
		c.Restart(HistoryLost)
	}
	c.leave()
	if h.cursors == nil {
		h.cursors = map[*Cursor]struct{}{}
	}
	h.cursors[c] = struct{}{}
	c.history = h
}

func (c *Cursor) leave() {
	if c.history != nil {
		delete(c.history.cursors, c)
		c.history.touch(time.Now())
	}
}

func (c *Cursor) notifies() bool { return c.admitted.Mode == subscription.Notify }

// Restart makes the next events an overflow and a snapshot.
func (c *Cursor) Restart(reason OverflowReason) { c.owed, c.reason = owedOverflow, reason }

// Close leaves the history for good. It is idempotent.
func (c *Cursor) Close() {
	c.returnSnapshot()
	c.feed.mutex.Lock()
	defer c.feed.mutex.Unlock()
	c.leave()
	c.history = nil
}

func (c *Cursor) returnSnapshot() {
	if c.sending != nil {
		c.feed.Return(c.sending)
		c.sending = nil
	}
}

// LateSince is from when the cursor's result counts towards going stale.
func (c *Cursor) LateSince() time.Time {
	c.feed.mutex.RLock()
	defer c.feed.mutex.RUnlock()
	if since := c.behindSince(); !since.IsZero() && since.Before(c.feed.AsOf()) {
		return since
	}
	return c.feed.AsOf()
}

// Lags reports whether a change has reached the cursor's result and is not in it yet, or the leader has said that it lags.
func (c *Cursor) Lags() bool {
	c.feed.mutex.RLock()
	defer c.feed.mutex.RUnlock()
	return c.history.spans.last().until != endless || !c.behindSince().IsZero()
}

// IsOwedRows reports whether a snapshot comes before the cursor's next delta.
func (c *Cursor) IsOwedRows() bool {
	return !c.notifies() && (c.owed == owedOverflow || c.owed == owedSnapshot)
}

// behindSince is zero unless the result lags. A subscription that chose how often it is polled is not late before its next poll.
func (c *Cursor) behindSince() time.Time {
	behind := c.history.status.Behind
	if behind.IsZero() {
		return behind
	}
	return behind.Add(c.admitted.PollInterval)
}

// ErrDetached means that the subscription or its result has changed, so that the stream must Attach again.
var ErrDetached = errors.New("the cursor is detached")

// Next returns the next event, or nil if there is none yet; with beat, a heartbeat in place of nil.
// The rows of a snapshot are on loan until the next call.
func (c *Cursor) Next(beat bool) (*Event, error) {
	c.returnSnapshot()
	c.feed.mutex.RLock()
	next, err := c.step(beat)
	c.feed.mutex.RUnlock()
	if next != nil || err != nil || c.owed != owedSnapshot {
		return next, err
	}
	c.feed.mutex.Lock()
	defer c.feed.mutex.Unlock()
	if err := c.checkAttached(); err != nil {
		return nil, err
	}
	c.sending = c.feed.snapshotOf(c.history)
	c.seq, c.owed = c.history.Seq, owedNothing
	return c.sending, nil
}

func (c *Cursor) checkAttached() error {
	switch h := c.history; {
	case h.ended == event.Unsubscribed:
		return Gone(h.head.QueryID)
	case h.ended != "" || h.owner.subscription != c.admitted || (h.holding != loaded && !c.notifies()):
		return ErrDetached
	}
	return nil
}

// step returns any next event but a snapshot, which needs the write lock.
func (c *Cursor) step(beat bool) (*Event, error) {
	h := c.history
	if err := c.checkAttached(); err != nil {
		return nil, err
	}
	if c.owed == owedHeartbeat && c.seq < h.Seq { // it would vouch for deltas that have not been sent
		c.owed = owedNothing
	}
	if c.owed == owedNothing && !c.notifies() && h.after(c.seq) != nil {
		return c.nextDelta(), nil
	}
	if h.status.Error != nil {
		return nil, h.status.Error
	}
	if c.owed == owedNothing && c.seq < h.Seq {
		c.skipAhead()
	}
	switch {
	case c.owed == owedOverflow:
		c.owed = owedSnapshot
		overflow := h.event(Overflow)
		overflow.Reason = c.reason
		return overflow, nil
	case c.owed == owedSnapshot && c.notifies():
		c.seq, c.owed = h.Seq, owedNothing
		return h.event(Invalidated), nil
	case c.owed == owedHeartbeat || (c.owed == owedNothing && beat):
		c.owed = owedNothing
		heartbeat := h.event(Heartbeat)
		heartbeat.AsOf = c.feed.asOfResult(h)
		return heartbeat, nil
	}
	return nil, nil //nolint:nilnil // there is no event yet
}

func (c *Cursor) nextDelta() *Event {
	delta := c.history.after(c.seq).event
	c.seq++
	return delta
}

// skipAhead is for a cursor that no retained delta leads on from.
func (c *Cursor) skipAhead() {
	switch h := c.history; {
	case c.notifies():
		c.owed = owedSnapshot
	case c.seq+1 == h.restartSeq:
		c.Restart(h.restartReason)
	default:
		c.Restart(SlowConsumer)
	}
}

// needsOnlyDeltas reports whether retained deltas can take the cursor to the present.
func (c *Cursor) needsOnlyDeltas() bool {
	if c.checkAttached() != nil || c.owed == owedOverflow || c.owed == owedSnapshot {
		return false
	}
	return c.seq == c.history.Seq || c.history.after(c.seq) != nil
}

// Gone is the error that ends the streams of a subscription that was removed.
func Gone(queryID string) error {
	return fault.New(fault.Unsubscribed, "the subscription %q was removed", queryID)
}

// Stale is the error for a result that has not been known to be current for too long.
func Stale(lag time.Duration) *fault.Error {
	return fault.New(fault.Stale, "the result has not been known to be current for %s; connect again and resume", lag.Round(time.Second))
}
