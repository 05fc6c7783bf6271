package tick

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/pgreactive/pgreactive/engine/fault"
	"github.com/pgreactive/pgreactive/engine/pg"
)

var (
	savepoint = pg.Statement{SQL: "SAVEPOINT batch"}
	// Going back to it gives up a batch's locks, and undoes its role, its claims and whatever its functions set.
	backToSavepoint = pg.Statement{SQL: "ROLLBACK TO batch"}
	// A session's advisory locks outlive a rollback.
	unlockAll = pg.Statement{SQL: "SELECT pg_catalog.pg_advisory_unlock_all()"}
)

// A batch mostly sends its caller's claims and one statement. A round also has some steps that belong to none.
const usualSteps, spareSteps = 2, 12

// ending is what becomes of the transaction.
type ending int

const (
	stayOpen ending = iota
	end
)

// execution runs jobs in as few round trips as it can, and keeps an error to the batch that caused it.
type execution struct {
	tick *Tick
	pace
	all     []*Job
	batches []batch
	checks  checks
	// opening is sent before the next round.
	opening []pg.Statement
	// held is the memory that the rows read so far take.
	held      int
	stopwatch stopwatch
	// ended is true once the transaction has.
	ended bool
}

func (t *Tick) newExecution(pace pace, jobs []*Job) *execution {
	e := &execution{tick: t, pace: pace, all: jobs, checks: checks{}}
	e.batches = batchesOf(e, jobs)
	return e
}

func (e *execution) runWatched(ctx context.Context) {
	watched, stop := e.tick.runner.watch(ctx, pg.BackendPID(e.tick.conn))
	defer stop()
	e.run(watched, end)
	e.conclude(watched, e.tick.conn)
}

// run sends rounds until no batch wants another. A transaction that ends takes the checks along in its last round.
func (e *execution) run(ctx context.Context, ending ending) {
	began := time.Now()
	if !e.tick.saved && len(e.batches) > 0 && (len(e.all) > 1 || ending == stayOpen || e.all[0].needsSavepoint()) {
		e.opening, e.tick.saved = append(e.opening, savepoint), true
	}
	e.opening = append(e.opening, e.checks.beforeReading(e.all)...)
	for !e.ended && !e.tick.conn.IsClosed() {
		steps, more := e.round()
		if !more && ending == end {
			steps = append(steps, e.closing()...)
			steps = append(steps, e.checks.steps(e.all)...)
		} else if len(steps) > 0 {
			steps = append(steps, step{Statement: e.stopwatch.mark(nil)})
		}
		if !e.send(ctx, e.tick.conn, steps) {
			e.recoverFromFailure(time.Since(began))
		} else if !slices.ContainsFunc(e.batches, unsettled) && ending == stayOpen {
			break
		}
	}
	for _, b := range e.batches {
		if e.ended {
			b.base().settle(Unfinished)
		}
		b.base().shareTime()
	}
}

func unsettled(b batch) bool { return !b.base().settled() }

// round returns the next steps of all batches, and whether any may need another round.
func (e *execution) round() (steps []step, more bool) {
	steps, e.opening = stepsOf(e.opening...), nil
	var last batch
	var timed *lap
	for i, b := range e.batches {
		base := b.base()
		base.after = chained(last, b)
		own, wantsMore := b.round()
		if len(own) == 0 {
			continue
		}
		if last == nil {
			steps = slices.Grow(steps, usualSteps*(len(e.batches)-i)+spareSteps)
		}
		last, more = b, more || wantsMore
		if base.after == nil {
			timed = &lap{}
			steps = append(steps, step{Statement: e.stopwatch.mark(timed)})
		} else if e.tick.saved { // one way back serves the whole chain
			steps = steps[:len(steps)-1]
		}
		timed.sharers = append(timed.sharers, &base.took)
		for _, s := range own {
			base.cold = base.cold || (s.Generation != 0 && !pg.Prepared(e.tick.conn, s.Statement))
			s.batch = b
			steps = append(steps, s)
		}
		if e.tick.saved {
			steps = append(steps, step{Statement: backToSavepoint, batch: b})
		}
	}
	return steps, more
}

func (e *execution) closing() []step {
	steps := stepsOf(pg.Rollback)
	if len(e.batches) > 0 {
		steps = append(steps, step{Statement: e.stopwatch.mark(nil)})
	}
	if slices.ContainsFunc(e.all, (*Job).runs) {
		steps = append(steps, step{Statement: unlockAll})
	}
	steps[len(steps)-1].then = func() { e.ended = true }
	return steps
}

// send runs steps in one round trip, and reports whether all succeeded. Those after a failure do not run.
func (e *execution) send(ctx context.Context, conn *pgx.Conn, steps []step) bool {
	if len(steps) == 0 {
		return true
	}
	if e.quick {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, QuickSilence)
		defer cancel()
	}
	statements := make([]pg.Statement, len(steps))
	for i := range steps {
		statements[i] = steps[i].Statement
	}
	e.stopwatch.start()
	done, err := pg.Run(ctx, conn, statements...)
	e.stopwatch.stop()
	for _, s := range steps[:done] {
		if s.then != nil {
			s.then()
		}
	}
	switch {
	case err == nil:
		return true
	case ctx.Err() != nil:
		e.lose(conn, context.Cause(ctx))
	case steps[done].mayFail() && pg.Survivable(err):
		e.failStep(steps[done], err)
	case steps[done].mayFail() && overLimit(err):
		pg.Close(conn)
		e.failStep(steps[done], err)
	default:
		e.lose(conn, err)
	}
	return false
}

// failStep acts on an error. A lock that stops one batch would stop the query's others too.
func (e *execution) failStep(failed step, err error) {
	b := failed.batch
	if b == nil {
		failed.fail(err)
		return
	}
	failure := pg.Fault(err, fault.QueryFailed, "")
	if failure.Reason != fault.TableBusy {
		b.fail(failed, err)
		return
	}
	for _, job := range e.all {
		if job.Query == b.base().query {
			job.Outcome, job.Failure = Blocked, failure
		}
	}
}

// recoverFromFailure has the next round mend the transaction and, if there is time, go on with the other jobs.
func (e *execution) recoverFromFailure(elapsed time.Duration) {
	if e.tick.saved {
		e.opening = []pg.Statement{backToSavepoint}
	}
	if elapsed > e.patience {
		for _, b := range e.batches {
			b.base().settle(Untried)
		}
	}
}

// lose closes a session whose state is unknown. Nothing that it read can be trusted.
func (e *execution) lose(conn *pgx.Conn, cause error) {
	pg.Close(conn)
	failure, explained := errors.AsType[*fault.Error](cause)
	if !explained {
		failure = pg.Unavailable(cause)
	}
	for _, job := range e.all {
		job.Outcome, job.Failure = Blocked, failure
		if errors.Is(cause, context.Canceled) {
			job.Outcome, job.Failure = Untried, nil
		}
	}
}

// conclude finds whether DDL came in between, and then lets the refreshes change their tables.
func (e *execution) conclude(ctx context.Context, checker *pgx.Conn) {
	if e.tick.conn.IsClosed() {
		// A limit may have ended the session. That failure stands until the next run.
		for _, job := range e.all {
			if job.Outcome == pending || job.Outcome == Done {
				job.Outcome = Untried
			}
		}
		return
	}
	for began := time.Now(); !checker.IsClosed(); {
		steps := e.checks.steps(e.all)
		if len(steps) == 0 || (!e.send(ctx, checker, steps) && time.Since(began) > e.patience) {
			break
		}
	}
	for _, job := range e.all {
		e.checks.judge(job)
	}
	// A function may have made a plan under that DDL. If that is undone before the next compilation, nothing else would tell.
	if slices.ContainsFunc(e.all, func(job *Job) bool { return job.Outcome == Outdated }) {
		pg.ForgetPremises(e.tick.conn)
	}
	applyAll(e.batches)
}

// applyAll lets the batches of refreshes change their tables.
func applyAll(batches []batch) {
	for _, b := range batches {
		if refreshes, ok := b.(interface{ apply() }); ok {
			refreshes.apply()
		}
	}
}
