// Package engine keeps the results of live queries current. It is the facade that the server calls.
package engine

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/pgreactive/pgreactive/engine/compile"
	"github.com/pgreactive/pgreactive/engine/event"
	"github.com/pgreactive/pgreactive/engine/fault"
	"github.com/pgreactive/pgreactive/engine/feed"
	"github.com/pgreactive/pgreactive/engine/leader"
	"github.com/pgreactive/pgreactive/engine/pg"
	"github.com/pgreactive/pgreactive/engine/replica"
	"github.com/pgreactive/pgreactive/engine/store"
	"github.com/pgreactive/pgreactive/engine/tick"
)

const (
	// closeWait is for a database that does not answer, on which pgx would wait 15 s.
	closeWait = 3 * time.Second
	// resultShare is the part of MaxMemory for the leader's results, as a divisor. The rest is for histories and runs under way.
	resultShare = 2
)

// Engine is one replica of the service.
type Engine struct {
	config Config
	// pool is for work on users' queries, and control for short statements of our own.
	pool, control *pgxpool.Pool
	feed          *feed.Feed
	compiler      *compile.Compiler
	callers       *callerRunner
	replica       *replica.Replica
	openedAt      time.Time

	// alive ends, with SHUTTING_DOWN as its cause, when the engine closes.
	alive   context.Context //nolint:containedctx // it is the engine's lifetime, which every call joins
	stop    context.CancelCauseFunc
	stopped chan struct{}
	failed  chan error
}

// Open starts a replica. It fails for what retrying cannot mend (a bad URL or password, a standby,
// a pooler, a newer schema). If the database is only unreachable, it returns an engine that is not Ready.
func Open(ctx context.Context, config Config) (*Engine, error) {
	database, err := pg.Parse(config.DatabaseURL)
	if err != nil {
		return nil, err
	}
	if config.MaxSessions == 0 {
		config.MaxSessions = defaultSessions(ctx, database, config.Logger)
	}
	pool, control, err := openPools(database, config.MaxSessions)
	if err != nil {
		return nil, err
	}
	config.StaleAfter = max(config.StaleAfter, 3*config.PollInterval)
	config.MaxMemory = cmp.Or(config.MaxMemory, defaultMaxMemory())
	e := &Engine{
		config: config, pool: pool, control: control, feed: feed.New(int64(config.MaxMemory)), compiler: compile.NewCompiler(pool),
		stopped: make(chan struct{}), failed: make(chan error, 1), openedAt: time.Now(),
	}
	runner := tick.NewRunner(control, tick.Limits{RowBytes: config.MaxRowBytes, ResultBytes: config.MaxResultBytes, Time: config.MaxQueryTime})
	e.callers = newCallerRunner(pool, e.compiler, runner, config.MaxMemory/resultShare/2)
	e.replica = replica.New(database, leader.Env{
		Pool: pool, Control: control, Feed: e.feed, Compiler: e.compiler, Runner: runner,
		Metrics: leader.NewMetrics(config.Metrics), Logger: config.Logger,
		PollInterval: config.PollInterval, ResultLinger: config.ResultLinger, NotifyChannel: config.NotifyChannel,
		MaxDeltaBytes: config.MaxDeltaBytes, MaxResults: config.MaxResults, MaxQueryLength: config.MaxQueryLength,
		ResultMemory: config.MaxMemory / resultShare, RerunBudget: config.RerunBudget, Audit: config.Audit,
	})
	e.registerMetrics()
	e.alive, e.stop = context.WithCancelCause(context.WithoutCancel(ctx))
	go func() {
		defer close(e.stopped)
		if err := e.replica.Run(e.alive); err != nil {
			e.failed <- err
		}
		<-e.alive.Done()
		pool.Close()
		control.Close()
	}()
	select {
	case <-e.replica.Started:
		return e, nil
	case err = <-e.failed:
	case <-ctx.Done():
		err = ctx.Err()
	}
	e.Close()
	return nil, err
}

// Failed delivers an error that retrying cannot mend, met after Open. The process should exit with it.
func (e *Engine) Failed() <-chan error { return e.failed }

// Ready reports whether the replica is in touch with the database.
func (e *Engine) Ready() bool { return e.replica.Ready() }

// Close ends all streams with SHUTTING_DOWN, gives up leadership and waits up to closeWait for its goroutines. It is idempotent.
func (e *Engine) Close() {
	e.stop(fault.New(fault.ShuttingDown, "this replica is shutting down; connect again and resume"))
	select {
	case <-e.stopped:
	case <-time.After(closeWait):
	}
}

// call runs a caller's work that needs the database. The work ends if the engine closes.
func (e *Engine) call(ctx context.Context, work func(context.Context) error) error {
	if err := context.Cause(e.alive); err != nil {
		return err
	}
	ctx, cancel := e.join(ctx)
	defer cancel()
	done, err := e.replica.Use(ctx)
	if err != nil {
		return err
	}
	defer done()
	if !e.Ready() {
		return pg.Unavailable(errors.New("this replica is not connected"))
	}
	err = work(ctx)
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

// join returns a context that also ends when the engine closes.
func (e *Engine) join(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	unhook := context.AfterFunc(e.alive, func() { cancel(context.Cause(e.alive)) })
	return ctx, func() {
		unhook()
		cancel(nil)
	}
}

// ask waits for the leader's answer for as long as a query that is already running, and one more, may take.
func (e *Engine) ask(ctx context.Context, request store.Request) (event.Reply, error) {
	replies, err := e.askAll(ctx, []store.Request{request})
	if err != nil {
		return event.Reply{}, err
	}
	return replies[0], nil
}

// askAll is ask for requests that reach the leader together.
func (e *Engine) askAll(ctx context.Context, requests []store.Request) ([]event.Reply, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, 2*e.config.MaxQueryTime+pg.Timeout, errNoAnswer)
	defer cancel()
	return e.replica.Ask(ctx, requests)
}

var errNoAnswer = pg.Unavailable(errors.New("the leading replica did not answer"))
