package pgreactive

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"maps"
	"sync"

	pb "github.com/pgreactive/pgreactive/proto/pgreactive/v1"
)

// State says whether rows can be trusted.
type State string

// The states.
const (
	StateConnecting State = "connecting" // there are no rows yet
	StateLive       State = "live"       // the rows follow the database
	StateStale      State = "stale"      // the rows are the last known, and the client is catching up
	StateClosed     State = "closed"     // there will be no more updates
)

// Position is a point in a result's history.
type Position struct{ Gen, Seq int64 }

// Change is the difference from the update before: remove Deleted, then add Inserted.
type Change struct {
	Deleted, Inserted Rows
	// DeletedAt are the ascending indexes of Deleted in the rows before, and InsertedAt
	// those of Inserted in the rows now. A reload has neither.
	DeletedAt, InsertedAt []int
	// Reloaded is true if the rows were replaced as a whole, so that their order and columns may differ too.
	Reloaded bool
}

// Update is a live query at one moment.
type Update struct {
	Change
	Rows     Rows
	Position Position
	State    State
	// Err is why the state is not live, if that is known.
	Err error

	version int // counts updates
	edition int // counts the updates that changed Rows
}

// backlog bounds the updates that are kept for a slow reader.
const backlog = 256

// Live is a result that stays current. It is safe for concurrent use.
type Live struct {
	client    *Client
	queryID   string
	arguments Arguments
	cancel    context.CancelFunc
	done      chan struct{}

	mu      sync.Mutex
	current Update
	recent  []Update      // the latest updates since the last reload
	changed chan struct{} // closed at the next update
}

// Watch follows a subscription until ctx ends, it is closed, or it fails in a way that retrying cannot mend.
func (c *Client) Watch(ctx context.Context, queryID string, arguments Arguments) *Live {
	ctx, cancel := context.WithCancel(ctx)
	live := &Live{
		client: c, queryID: queryID, arguments: maps.Clone(arguments), cancel: cancel, done: make(chan struct{}),
		current: Update{State: StateConnecting}, changed: make(chan struct{}),
	}
	go func() {
		defer close(live.done)
		defer cancel()
		defer context.AfterFunc(c.open, cancel)()
		err := (&follower{live: live, retry: newBackOff()}).run(ctx)
		live.setState(StateClosed, err)
	}()
	return live
}

// Close stops the live query and waits for it to end.
func (l *Live) Close() {
	l.cancel()
	<-l.done
}

// Current returns the latest update.
func (l *Live) Current() Update {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.current
}

// Updates yields the present rows, then each change of the rows or the state. A reader that falls
// far behind gets one reload in place of what it missed. The last update is closed, with the
// error that ended the query, if any. If ctx ends first, its cause is the last error.
func (l *Live) Updates(ctx context.Context) iter.Seq2[Update, error] {
	return func(yield func(Update, error) bool) {
		for seen := (Update{}); seen.State != StateClosed; {
			latest, err := l.wait(ctx, func(update Update) bool { return update.version > seen.version })
			if err == nil {
				if seen = l.after(seen, latest); seen.State == StateClosed {
					err = seen.Err
				}
			}
			if !yield(seen, err) || err != nil {
				return
			}
		}
	}
}

// after returns the update that follows seen, or else the jump from seen to latest.
func (l *Live) after(seen, latest Update) Update {
	l.mu.Lock()
	recent, missed := l.recent, l.current.version-seen.version
	l.mu.Unlock()
	if missed <= len(recent) {
		return recent[len(recent)-missed]
	}
	latest.Change = Change{}
	if latest.edition != seen.edition {
		latest.Deleted, latest.Inserted = difference(seen.Rows, latest.Rows)
		latest.Reloaded = true
	}
	return latest
}

// Sync waits until the rows reflect every commit made before the call, and returns them.
// It waits through faults that the client retries, so give ctx a deadline.
func (l *Live) Sync(ctx context.Context) (Rows, error) {
	for retry := newBackOff(); ; {
		before := l.Current()
		if before.State == StateClosed {
			return Rows{}, cmp.Or(before.Err, ErrClosed)
		}
		target, err := call(ctx, l.client, l.client.stub.Sync, &pb.SyncRequest{QueryId: l.queryID, Arguments: l.arguments})
		if l.client.retries(err) {
			if pause(ctx, retry.NextBackOff()) {
				continue
			}
			err = errors.Join(context.Cause(ctx), err)
		}
		if err != nil {
			return Rows{}, err
		}
		reached := func(update Update) bool {
			return update.Position.Gen == target.GetGen() && update.Position.Seq >= target.GetSeq()
		}
		update, err := l.wait(ctx, func(update Update) bool {
			newHistory := update.Position.Gen != before.Position.Gen && update.Position.Gen != target.GetGen()
			return reached(update) || newHistory || update.State == StateClosed
		})
		if err != nil {
			return Rows{}, err
		}
		if reached(update) {
			return update.Rows, nil
		}
	}
}

func (l *Live) wait(ctx context.Context, ready func(Update) bool) (Update, error) {
	for ctx.Err() == nil {
		l.mu.Lock()
		current, changed := l.current, l.changed
		l.mu.Unlock()
		if ready(current) {
			return current, nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
	return Update{}, context.Cause(ctx)
}

func (l *Live) setRows(rows Rows, position Position, change Change) {
	l.publish(Update{Change: change, Rows: rows, Position: position, State: StateLive, edition: l.Current().edition + 1})
}

func (l *Live) setState(state State, err error) {
	update := l.Current()
	if state == StateStale && update.edition == 0 {
		state = StateConnecting
	}
	if state != update.State || err != nil || update.Err != nil {
		update.Change, update.State, update.Err = Change{}, state, err
		l.publish(update)
	}
}

func (l *Live) publish(update Update) {
	l.mu.Lock()
	defer l.mu.Unlock()
	update.version = l.current.version + 1
	if update.Reloaded {
		// Each reader works out its own difference, and the old rows can go.
		l.recent = nil
	} else {
		l.recent = append(l.recent[max(0, len(l.recent)+1-backlog):], update)
	}
	l.current = update
	close(l.changed)
	l.changed = make(chan struct{})
}
