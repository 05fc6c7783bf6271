package replica

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"
	"go.uber.org/zap"

	"github.com/pgreactive/pgreactive/engine/pg"
	"github.com/pgreactive/pgreactive/engine/store"
)

const (
	// lookInterval bounds both how long a dead leader goes unreplaced and what a lost notification costs.
	lookInterval = 500 * time.Millisecond
	// A leader whose heartbeat stands still is watched after suspectAfter, and deposed after deposeAfter.
	suspectAfter = 4 * time.Second
	deposeAfter  = 9 * time.Second
)

// follower applies the leader's events to the feed.
type follower struct {
	*Replica
	conn   *pgx.Conn
	waiter pg.Waiter
	// unread and newTerm are set by notifications.
	unread, newTerm bool
	// loaded is true while the feed continues the stored events.
	loaded bool

	term, beat int64
	beatSince  time.Time
	suspect    int64
}

func (f *follower) notified(payload string) {
	f.unread, f.newTerm = true, f.newTerm || payload != ""
}

// follow returns nil when the session has won the lead, and the feed reflects all that is stored.
func (f *follower) follow(ctx context.Context) error {
	// Loading can take long. A replica that led meanwhile would stall the others, and be deposed as frozen.
	if _, err := f.read(ctx, false); err != nil {
		return err
	}
	for next := time.Now(); ; {
		if f.newTerm || !time.Now().Before(next) {
			f.newTerm, next = false, time.Now().Add(lookInterval)
			if won, err := f.look(ctx); won || err != nil {
				return err
			}
		}
		if f.unread && f.loaded {
			if err := f.catchUp(ctx); err != nil {
				return err
			}
		} else if !f.newTerm {
			if err := f.waiter.Wait(ctx, f.conn, next); err != nil {
				return err
			}
		}
	}
}

// look campaigns and, if another replica leads, keeps watch on it.
func (f *follower) look(ctx context.Context) (won bool, err error) {
	poll, err := f.read(ctx, true)
	if err != nil || poll.Won {
		return poll.Won, err
	}
	if f.loaded {
		if f.becomeReady(); poll.Term != f.term {
			f.term = poll.Term
			f.requests.redirect(nil)
		}
	}
	return false, f.watchLeader(ctx, poll)
}

// read brings the feed in line with the store, if that can be trusted.
func (f *follower) read(ctx context.Context, campaign bool) (store.Poll, error) {
	asked := time.Now()
	poll, err := store.Look(ctx, f.conn, f.cursor, campaign)
	if err == nil && poll.Won { // the last leader may have written after that statement's snapshot
		poll, err = store.Look(ctx, f.conn, f.cursor, false)
		poll.Won = true
	}
	if err != nil {
		return poll, err
	}
	switch f.loaded = poll.Intact || poll.Sound; {
	case poll.Won && !poll.Intact:
		f.env.Logger.Warn("the stored results were lost, or copied from elsewhere; every result starts a new gen")
		f.env.Feed.Retain(nil)
		f.cursor, err = store.Reset(ctx, f.conn)
		poll.Lag = 0
	case !f.loaded: // the next leader will start again
		f.ready.Store(false)
	case !poll.Intact || poll.Epoch != f.cursor.Epoch:
		f.ready.Store(false)
		f.env.Feed.Retain(nil)
		f.cursor, f.term = store.Cursor{Epoch: poll.Epoch}, 0
		err = f.reload(ctx)
	case f.reloading:
		err = f.reload(ctx)
	case poll.LastEvent > f.cursor.Event:
		if err = f.catchUp(ctx); err == nil && poll.LastEvent > f.cursor.Event {
			err = f.reload(ctx)
		}
	}
	if err == nil && (f.loaded || poll.Won) {
		f.env.Feed.SetAsOf(asked.Add(-poll.Lag))
	}
	return poll, err
}

// watchLeader ends the sessions of a leader that has frozen in a way that no timeout of PostgreSQL's catches.
func (f *follower) watchLeader(ctx context.Context, poll store.Poll) (err error) {
	switch silent := time.Since(f.beatSince); {
	case poll.Beat != f.beat || f.beatSince.IsZero():
		f.beat, f.beatSince, f.suspect = poll.Beat, time.Now(), 0
	case silent > deposeAfter && f.suspect != 0:
		f.env.Logger.Warn("the leader's heartbeat has stopped; ending its sessions")
		if err := store.Depose(ctx, f.conn, f.suspect); err != nil {
			f.env.Logger.Warn("cannot end the leader's sessions; all replicas should use one database role", zap.Error(err))
		}
		f.beatSince, f.suspect = time.Now(), 0
	case silent > suspectAfter && f.suspect == 0:
		f.suspect, err = store.LeaderPID(ctx, f.conn)
	}
	return err
}

// catchUp applies the events after the cursor.
func (f *follower) catchUp(ctx context.Context) error {
	for {
		f.unread = false
		events, err := store.Read(ctx, f.conn, f.cursor.Event)
		if err != nil || len(events) == 0 {
			return err
		}
		if events[len(events)-1].ID != f.cursor.Event+int64(len(events)) {
			return f.reload(ctx)
		}
		if err = f.apply(ctx, events); errors.Is(err, store.ErrPruned) {
			return f.reload(ctx)
		}
		if err != nil || len(events) < store.Page {
			return err
		}
	}
}

// reload reads all that is stored, in one snapshot. The feed keeps what it already has of that, and drops the rest.
func (f *follower) reload(ctx context.Context) error {
	f.reloading = true
	if err := pg.Exec(ctx, f.conn, pg.BeginSnapshot); err != nil {
		return err
	}
	poll, err := store.Look(ctx, f.conn, f.cursor, false)
	if err == nil && poll.Epoch != f.cursor.Epoch {
		f.newTerm, f.loaded = true, false
		return pg.Exec(ctx, f.conn, pg.Commit)
	}
	stored, applied := map[int64]bool{}, f.cursor.Event
	for after := int64(0); err == nil; {
		var events []store.Event
		if events, err = store.Read(ctx, f.conn, after); len(events) == 0 || err != nil {
			break
		}
		after = events[len(events)-1].ID
		for _, event := range events {
			stored[event.Gen] = true
		}
		for len(events) > 0 && events[0].ID <= applied {
			events = events[1:]
		}
		err = f.apply(ctx, events)
	}
	if err != nil {
		return err
	}
	f.env.Feed.Retain(stored)
	f.cursor.Event, f.reloading = poll.LastEvent, false
	f.requests.redirect(nil) // their replies may have been pruned
	return pg.Exec(ctx, f.conn, pg.Commit)
}

func (f *follower) apply(ctx context.Context, events []store.Event) error {
	if len(events) == 0 {
		return nil
	}
	// A checkpoint's rows are of use only if the feed will not have reached it by deltas.
	reached := map[int64]int64{}
	var wanted []*store.Event
	for i := range events {
		event := &events[i]
		seq, known := reached[event.Gen]
		if !known {
			state, found := f.env.Feed.State(event.Gen)
			seq, known = state.Seq, found
		}
		if event.Kind == store.Snapshot && (!known || event.Seq > seq) {
			wanted, known = append(wanted, event), true
		}
		if known {
			reached[event.Gen] = event.Seq
		}
	}
	if err := store.LoadRows(ctx, f.conn, wanted); err != nil {
		return err
	}
	f.env.Feed.Apply(events)
	f.cursor.Event = events[len(events)-1].ID
	for _, event := range events {
		if event.Kind == store.Replied {
			f.requests.deliver(*event.Reply)
		}
		if event.Kind == store.Described {
			f.described.Store(true)
		}
	}
	return nil
}
