package rerun

import (
	"context"
	"errors"
	"time"

	"github.com/pgreactive/pgreactive/engine/fault"
	"github.com/pgreactive/pgreactive/engine/pg"
)

const (
	watchInterval = 100 * time.Millisecond
	// maxSilence is how long a backend may be done while we still wait for its answer.
	maxSilence = pg.Timeout / 2
)

const watchSQL = `SELECT
	EXISTS (SELECT FROM pg_locks WHERE CASE WHEN NOT granted AND locktype = 'relation' THEN $1::int = ANY (pg_blocking_pids(pid)) END),
	EXISTS (SELECT FROM pg_stat_get_activity($1::int) WHERE state IN ('active', 'disabled'))`

// watch cancels a long run that holds up DDL, because writers queue behind waiting DDL,
// and one whose connection has died silently. Stop returns why it did, or nil.
func (r *Runner) watch(ctx context.Context, pid int64) (watched context.Context, stop func() error) {
	watched, cancel := context.WithCancelCause(ctx)
	finished, ended := make(chan struct{}), make(chan struct{})
	timer := time.AfterFunc(watchInterval, func() {
		defer close(ended)
		for lastActive := time.Now(); ; {
			var blocking, active bool
			_ = pg.ExecOn(watched, r.Control, pg.Statement{SQL: watchSQL, Args: [][]byte{pg.Int(pid)}, Row: func(values [][]byte) error {
				blocking, active = string(values[0]) == "t", string(values[1]) == "t"
				return nil
			}}) // a failure counts as silence
			switch {
			case blocking:
				cancel(fault.New(fault.TableBusy, "the query gave way to a migration; try again"))
			case active:
				lastActive = time.Now()
			case time.Since(lastActive) > maxSilence:
				cancel(pg.Unavailable(errors.New("the connection went silent")))
			}
			select {
			case <-finished:
				return
			case <-time.After(watchInterval):
			}
		}
	})
	return watched, func() error {
		cause := context.Cause(watched)
		close(finished)
		cancel(nil)
		if !timer.Stop() {
			<-ended
		}
		return cause
	}
}
