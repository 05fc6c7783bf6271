// Package refresh is the leader's work: it routes changes to results, brings those up to date, and publishes the differences.
//
// One goroutine owns all its state and the leader's session. Anything that
// may be slow runs beside it, and hands back a function for it to run.
package refresh

import (
	"context"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"go.uber.org/zap"

	"github.com/pgreactive/pgreactive/engine/capture"
	"github.com/pgreactive/pgreactive/engine/compile"
	"github.com/pgreactive/pgreactive/engine/feed"
	"github.com/pgreactive/pgreactive/engine/pg"
	"github.com/pgreactive/pgreactive/engine/rerun"
	"github.com/pgreactive/pgreactive/engine/schema"
	"github.com/pgreactive/pgreactive/engine/store"
)

// Env is what a leader works with.
type Env struct {
	Feed     *feed.Feed
	Compiler *compile.Compiler
	Runner   *rerun.Runner
	Metrics  *Metrics
	Logger   *zap.Logger

	PollInterval  time.Duration
	ResultLinger  time.Duration
	NotifyChannel string
	MaxDeltaBytes int
	MaxResults    int
	Audit         bool
}

// Leader leads for one term.
type Leader struct {
	Env
	conn   *pgx.Conn
	waiter pg.Waiter
	// rung is set when a writer's NOTIFY arrives.
	rung bool

	// inbox is what other goroutines hand over.
	inbox struct {
		sync.Mutex
		calls []func()
		asks  []*ask
	}
	// spawn runs work beside the loop. Run waits for it.
	spawn func(work func(context.Context))
	ids   *idSource
	// installations are by table. Only workers use them.
	installations *sync.Map

	takeover  capture.Takeover
	capturing bool
	doorbell  capture.Doorbell
	cursor    pg.Snapshot
	ticks     int64
	// nextTick is when to read the log without a ring; zero for never.
	nextTick time.Time
	// readAt is when the log was last known to be read to its end.
	readAt time.Time

	subscribers map[string]*subscriber
	shapes      map[compile.Key]*shape
	// listeners holds the shapes that each table's changes go to.
	listeners map[uint32]map[*shape]struct{}
	outputs   map[int64]*output
	results   int
	// lagging views are not following changes just now.
	lagging map[*view]struct{}
	asks    []*ask

	jobs   scheduler
	outbox outbox
	upkeep upkeep
	audit  auditor
}

// sessionSettings keep the leader's plans on indexes, whatever size the tables had when they were made.
// If the process freezes or is cut off, the idle timeout frees its locks, and writers stop logging.
const sessionSettings = `SET enable_seqscan = off; SET plan_cache_mode = force_generic_plan; SET max_parallel_workers_per_gather = 0;
	SET lock_timeout = 0; SET idle_session_timeout = '10s'; UNLISTEN *; LISTEN ` + schema.DoorbellChannel

// New returns a leader for a session that holds the leader's lock. The feed must reflect all events up to lastEvent.
func New(env Env, conn *pgx.Conn, lastEvent int64) *Leader {
	return &Leader{
		Env: env, conn: conn, outbox: outbox{lastEvent: lastEvent}, installations: &sync.Map{},
		subscribers: map[string]*subscriber{}, shapes: map[compile.Key]*shape{}, listeners: map[uint32]map[*shape]struct{}{},
		outputs: map[int64]*output{}, lagging: map[*view]struct{}{}, jobs: scheduler{waiting: map[*shape]struct{}{}},
	}
}

// Ring tells the leader that a notification arrived on its session. Only that session may call it.
func (l *Leader) Ring() { l.rung = true }

// LastEvent is the id of the last event that is known to be stored. Call it after Run.
func (l *Leader) LastEvent() int64 { return l.outbox.lastEvent }

// Run leads until stop is done, or until the session fails.
func (l *Leader) Run(stop context.Context) error {
	background, cancel := context.WithCancel(stop)
	var running sync.WaitGroup
	defer running.Wait()
	defer cancel()
	l.spawn = func(work func(context.Context)) { running.Go(func() { work(background) }) }
	// Cancelling a statement would close the session, which is still needed in order to resign.
	ctx := context.WithoutCancel(stop)
	err := l.begin(ctx)
	for err == nil {
		if err = l.step(ctx); err == nil {
			err = l.wait(stop)
		}
	}
	return err
}

func (l *Leader) begin(ctx context.Context) (err error) {
	setup, cancel := context.WithTimeout(ctx, pg.Timeout)
	defer cancel()
	if _, err = l.conn.Exec(setup, sessionSettings); err != nil {
		return err
	}
	if l.capturing, err = l.takeover.Try(ctx, l.conn); err != nil {
		return err
	}
	term, err := store.BeginTerm(ctx, l.conn, store.Settings{
		TimeZone: pg.TimeZone(l.conn), MaxResults: l.MaxResults,
		MaxResultBytes: l.Runner.Limits.ResultBytes, MaxRowBytes: l.Runner.Limits.RowBytes,
	})
	if err != nil {
		return err
	}
	if l.cursor, err = pg.ParseSnapshot(term.Snapshot); err != nil {
		return err
	}
	now := time.Now()
	l.ids, l.doorbell.Muted, l.nextTick, l.readAt = &idSource{clock: term.Clock, since: now}, term.TwoPhase, now, l.Feed.AsOf()
	l.upkeep.begin(now, term.Prunable)
	return l.restore(ctx)
}

func (l *Leader) step(ctx context.Context) error {
	l.inbox.Lock()
	calls, asks := l.inbox.calls, l.inbox.asks
	l.inbox.calls, l.inbox.asks = nil, nil
	l.inbox.Unlock()
	for _, call := range calls {
		call()
	}
	if err := l.flush(ctx); err != nil {
		return err
	}
	if l.rung || len(asks) > 0 || (!l.nextTick.IsZero() && !time.Now().Before(l.nextTick)) {
		if err := l.tick(ctx, asks); err != nil {
			return err
		}
	}
	if !time.Now().Before(l.upkeep.next) {
		if err := l.keepUp(ctx); err != nil {
			return err
		}
	}
	l.startJobs()
	return nil
}

func (l *Leader) wait(stop context.Context) error {
	deadline := l.upkeep.next
	if !l.nextTick.IsZero() && l.nextTick.Before(deadline) {
		deadline = l.nextTick
	}
	if l.rung || !deadline.After(time.Now()) {
		return stop.Err()
	}
	return l.waiter.Wait(stop, l.conn, deadline)
}

// tickSoon makes the next step read the log.
func (l *Leader) tickSoon() { l.nextTick = time.Now() }

// post hands a function to the loop. Any goroutine may call it.
func (l *Leader) post(call func()) {
	l.inbox.Lock()
	l.inbox.calls = append(l.inbox.calls, call)
	l.inbox.Unlock()
	l.waiter.Wake()
}

func (l *Leader) postAfter(delay time.Duration, call func()) *time.Timer {
	return time.AfterFunc(delay, func() { l.post(call) })
}
