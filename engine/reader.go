package engine

import (
	"context"
	"errors"
	"time"

	"github.com/pgreactive/pgreactive/engine/fault"
	"github.com/pgreactive/pgreactive/engine/feed"
	"github.com/pgreactive/pgreactive/engine/store"
	"github.com/pgreactive/pgreactive/engine/subscription"
)

// Target names one result for one caller.
type Target struct {
	QueryID string
	// User is the caller, whose share a new result counts against; empty for an admin.
	User string
	// Bind admits the caller. Its errors come back as they are.
	Bind subscription.Binder
	// Resume is the position that the caller of a Stream or a Watch holds, if any.
	Resume *feed.Position
}

// leaderTimeout bounds a wait for the leader that is not for a first result. The caller can try elsewhere.
const leaderTimeout = store.Patience + time.Second

// reader keeps a cursor attached to a target's result. A Stream has one, and a Watch has one for each target.
type reader struct {
	Target
	engine *Engine
	cursor *feed.Cursor
	// caughtUp is true once this replica is known to have all that the caller may have seen elsewhere.
	caughtUp bool
	// opened is true once the cursor has been attached to a result that is current.
	opened bool
}

// preparation is slow work that must be done before a cursor can be attached. Any goroutine may run it, while the reader is left alone.
type preparation func(context.Context) error

// attach works from memory alone. If that is not enough it returns a preparation, after which it must be called again.
func (r *reader) attach(ctx context.Context) (preparation, error) {
	e := r.engine
	// The caller may come from a replica that is ahead of this one, even if this one still believes that it leads.
	if r.Resume != nil && !r.caughtUp && !e.feed.Reached(*r.Resume) {
		return r.catchUp, nil
	}
	r.caughtUp = true
	known := e.describedSubscription(r.QueryID)
	if known == nil {
		return r.awaitDescription, nil
	}
	admitted, err := admitTo(known, r.Target)
	if err != nil {
		return nil, err
	}
	refresh := func(ctx context.Context) error {
		_, err := e.refresh(ctx, admitted)
		return err
	}
	attachment, gen := r.cursor.Attach(known, admitted.binding, r.Resume)
	switch {
	case attachment == feed.Missing:
		return refresh, nil
	case attachment == feed.Unloaded:
		return func(ctx context.Context) error { return e.load(ctx, gen) }, nil
	case !r.opened && time.Since(r.cursor.LateSince()) > e.config.StaleAfter:
		r.opened = true // a leader that has just taken over, or has put it off as unread, may be a moment from catching up
		return within(leaderTimeout, refresh), nil
	case !r.opened && r.isOwedOldRows(attachment):
		r.opened = true // a first snapshot should not show rows that the caller lost access to a while ago
		return func(ctx context.Context) error {
			_ = within(leaderTimeout, refresh)(ctx) // a slow query sends what it has, and a failure comes as an event
			return nil
		}, nil
	case attachment == feed.Lagging:
		go refresh(ctx) //nolint:errcheck // it only tells the leader that the result is read; a failure comes as an event
	}
	r.opened = true
	return nil, nil //nolint:nilnil // it is attached
}

// isOwedOldRows reports whether the cursor would begin with a snapshot of a result that has lagged for a while,
// or that was stored before this replica started and has not been found current since.
func (r *reader) isOwedOldRows(attachment feed.Attachment) bool {
	lags := attachment == feed.Lagging || r.cursor.Lags()
	lateSince := r.cursor.LateSince()
	return r.cursor.IsOwedRows() && (lags && time.Since(lateSince) > 2*r.engine.config.PollInterval || lateSince.Before(r.engine.openedAt))
}

func (r *reader) catchUp(ctx context.Context) error {
	err := within(leaderTimeout, r.engine.catchUp)(ctx)
	r.caughtUp = err == nil
	return err
}

func (r *reader) awaitDescription(ctx context.Context) error {
	_, err := r.engine.awaitDescription(ctx, r.QueryID)
	if r.opened && fault.Is(err, fault.UnknownQueryID) {
		return feed.Gone(r.QueryID)
	}
	return err
}

func within(limit time.Duration, work preparation) preparation {
	return func(ctx context.Context) error {
		ctx, cancel := context.WithTimeoutCause(ctx, limit, errNoAnswer)
		defer cancel()
		return work(ctx)
	}
}

// load has the feed hold a result's rows, unless the result has ended or started over meanwhile.
func (e *Engine) load(ctx context.Context, gen int64) error {
	return e.call(ctx, func(ctx context.Context) error {
		err := e.replica.Load(ctx, gen)
		if !errors.Is(err, feed.ErrPruned) {
			return err
		}
		// A later snapshot has taken the place of what this replica asked for.
		if err := e.catchUp(ctx); err != nil {
			return err
		}
		err = e.replica.Load(ctx, gen)
		if errors.Is(err, feed.ErrPruned) {
			return fault.New(fault.DatabaseUnavailable, "this replica cannot load the result (%v); try again", err)
		}
		return err
	})
}
