package engine

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/pgreactive/pgreactive/engine/fault"
	"github.com/pgreactive/pgreactive/engine/feed"
	"github.com/pgreactive/pgreactive/engine/refresh"
	"github.com/pgreactive/pgreactive/engine/subscription"
)

// Stream is one caller's view of a result. It is for one goroutine.
type Stream struct {
	engine  *Engine
	ctx     context.Context //nolint:containedctx // it is the stream's lifetime, so that Next need not set up a wait for each event
	cancel  context.CancelFunc
	queryID string
	bind    subscription.Binder
	cursor  *feed.Cursor

	// alarm rings when a heartbeat may be due, or the result may be stale.
	alarm    *time.Timer
	alarmed  atomic.Bool
	lastSent time.Time
}

// Stream opens a stream, which the caller must Close. Errors of bind come back as they are.
// A result that this replica already holds is served from memory.
func (e *Engine) Stream(ctx context.Context, queryID string, bind subscription.Binder, resume *feed.Position) (*Stream, error) {
	s := &Stream{engine: e, queryID: queryID, bind: bind, cursor: e.feed.NewCursor(), lastSent: time.Now()}
	s.ctx, s.cancel = e.join(ctx)
	context.AfterFunc(s.ctx, s.cursor.Wake)
	var err error
	if resume != nil {
		// The caller may come from a replica that is ahead of this one, even if this one still believes that it leads.
		if state, found := e.feed.State(resume.Gen); !found || state.Seq < resume.Seq {
			err = s.promptly(func(ctx context.Context) error { return e.catchUp(ctx) })
		}
	}
	if err == nil {
		err = s.attach(s.ctx, resume)
	}
	if err == nil && s.stale() != nil {
		// A leader that has just taken over may be a moment from catching up.
		err = s.promptly(func(ctx context.Context) error {
			_, err := e.Sync(ctx, queryID, bind)
			return err
		})
	}
	if err != nil {
		s.cancel()
		s.cursor.Close()
		return nil, err
	}
	s.alarm = time.AfterFunc(s.alarmInterval(), func() {
		s.alarmed.Store(true)
		s.cursor.Wake()
	})
	return s, nil
}

func (s *Stream) alarmInterval() time.Duration {
	config := &s.engine.config
	// A leader that has just taken over may be a moment from its first heartbeat.
	untilStale := max(config.StaleAfter-time.Since(s.cursor.AsOf()), time.Second)
	return min(config.HeartbeatInterval-time.Since(s.lastSent), untilStale)
}

func (s *Stream) attach(ctx context.Context, resume *feed.Position) error {
	for {
		admitted, err := s.engine.admit(ctx, s.queryID, s.bind)
		if err != nil || s.cursor.Attach(admitted.subscription, admitted.binding, resume) {
			return err
		}
		if _, err := s.engine.refresh(ctx, admitted); err != nil {
			return err
		}
	}
}

// promptly bounds a wait for the leader, during which the stream cannot send heartbeats. The caller can try elsewhere.
func (s *Stream) promptly(wait func(context.Context) error) error {
	ctx, cancel := context.WithTimeoutCause(s.ctx, refresh.Patience+time.Second, errNoAnswer)
	defer cancel()
	return wait(ctx)
}

func (s *Stream) stale() error {
	if lag := time.Since(s.cursor.AsOf()); lag > s.engine.config.StaleAfter {
		return fault.New(fault.Stale, "the result has not been known to be current for %s; connect again and resume", lag.Round(time.Second))
	}
	return nil
}

// Next blocks until there is an event. Once the stream's context ends, it returns the cause.
func (s *Stream) Next() (*feed.Event, error) {
	for s.ctx.Err() == nil {
		beat := false
		if s.alarmed.Load() {
			if err := s.stale(); err != nil {
				return nil, err
			}
			if beat = time.Since(s.lastSent) >= s.engine.config.HeartbeatInterval; beat {
				s.lastSent = time.Now()
			}
			s.alarmed.Store(false)
			s.alarm.Reset(s.alarmInterval())
		}
		event, detached, err := s.cursor.Next(beat)
		switch {
		case event != nil || err != nil:
			s.lastSent = time.Now()
			return event, err
		case !detached:
			s.cursor.Wait()
		default:
			if err := s.reattach(); err != nil {
				return nil, err
			}
		}
	}
	return nil, context.Cause(s.ctx)
}

func (s *Stream) reattach() error {
	err := s.promptly(func(ctx context.Context) error { return s.attach(ctx, nil) })
	if fault.Is(err, fault.UnknownQueryID) {
		return feed.Gone(s.queryID)
	}
	return err
}

// Restart makes Next give an overflow and a snapshot.
func (s *Stream) Restart(reason feed.OverflowReason) { s.cursor.Restart(reason) }

// Close releases the stream.
func (s *Stream) Close() {
	s.alarm.Stop()
	s.cancel()
	s.cursor.Close()
}
