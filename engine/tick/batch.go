package tick

import (
	"slices"
	"time"

	"github.com/pgreactive/pgreactive/engine/compile"
	"github.com/pgreactive/pgreactive/engine/fault"
	"github.com/pgreactive/pgreactive/engine/pg"
	"github.com/pgreactive/pgreactive/engine/subscription"
)

// batch is jobs of one kind, query and caller, which go to the database together.
type batch interface {
	base() *batchBase
	// round returns the steps that have yet to succeed, and whether their rows may call for more.
	round() (steps []step, more bool)
	// fail gives an outcome to the jobs that a step's error concerns.
	fail(failed step, err error)
}

type batchBase struct {
	*execution
	query  *compile.Query
	caller subscription.Identity
	jobs   []*Job
	took   time.Duration
	cold   bool
	// after, if set, is the batch whose session it goes on with in this round, and statementTimeout is that of its own.
	after            *batchBase
	statementTimeout time.Duration
}

func (b *batchBase) base() *batchBase { return b }

// step is a statement, and what it is for.
type step struct {
	pg.Statement
	// then is called once it has succeeded.
	then func()
	// batch is told if it fails or, if it has none, fail is called.
	batch batch
	fail  func(error)
	// job and blame are set for a step of one run.
	job   *Job
	blame fault.Reason
}

// mayFail is false if its failure loses the whole execution.
func (s *step) mayFail() bool { return s.batch != nil || s.fail != nil }

func stepsOf(statements ...pg.Statement) []step {
	steps := make([]step, len(statements), len(statements)+1) // one more nearly always follows
	for i, statement := range statements {
		steps[i].Statement = statement
	}
	return steps
}

// batchesOf keeps the order of the jobs, as far as it can.
func batchesOf(e *execution, jobs []*Job) (batches []batch) {
	type key struct {
		kind   Kind
		parted bool
		query  *compile.Query
		caller subscription.Identity
	}
	shared := make(map[key]batch, len(jobs))
	for _, job := range jobs {
		if job.Kind == Check {
			continue
		}
		key := key{job.Kind, job.Parts != nil, job.Query, job.Binding.Identity}
		if shared[key] == nil || !job.canShareBatch() {
			shared[key] = newBatch(job, batchBase{execution: e, query: job.Query, caller: key.caller})
			batches = append(batches, shared[key])
		}
		b := shared[key].base()
		b.jobs = append(b.jobs, job)
	}
	return batches
}

func newBatch(first *Job, base batchBase) batch {
	switch {
	case first.Parts != nil:
		return &partsBatch{batchBase: base}
	case first.Kind == Probe:
		return &probeBatch{batchBase: base}
	case first.Kind == Refresh:
		return &refreshBatch{batchBase: base}
	default:
		return &runBatch{batchBase: base}
	}
}

// canShareBatch is false for a run whose functions may leave something behind for the next, or whose parts may fail.
func (j *Job) canShareBatch() bool {
	return !j.runs() || (j.Parts == nil && j.Query.Plan.Strategy != subscription.Poll && len(j.Query.Guard()) == 0)
}

// chained returns the last batch if the next can go on in its session. That takes refreshes of one query, which
// hold the same locks and call only functions that are known to leave nothing behind.
func chained(last, next batch) *batchBase {
	first, isRefresh := last.(*refreshBatch)
	if second, alsoRefresh := next.(*refreshBatch); isRefresh && alsoRefresh && first.query == second.query {
		return first.base()
	}
	return nil
}

// settle gives an outcome to the jobs that have none.
func (b *batchBase) settle(outcome Outcome) {
	for _, job := range b.jobs {
		if job.Outcome == pending {
			job.Outcome = outcome
		}
	}
}

func (b *batchBase) settled() bool {
	return !slices.ContainsFunc(b.jobs, func(job *Job) bool { return job.Outcome == pending })
}

func (b *batchBase) shareTime() {
	for _, job := range b.jobs {
		job.Took, job.Cold = b.took/time.Duration(len(b.jobs)), b.cold
	}
}

// session returns the steps that make the batch run as its caller. Quick work gets less time than it asks for.
func (b *batchBase) session(timeout time.Duration) []step {
	if b.quick {
		timeout = min(timeout, quickTimeout)
	}
	b.statementTimeout = timeout
	if b.after != nil && b.after.statementTimeout == timeout && b.after.caller.Settings == b.caller.Settings {
		return stepsOf(compile.NextCaller(b.caller))
	}
	return stepsOf(b.query.Session(b.caller, timeout, b.lockTimeout)...)
}

func (b *batchBase) limits() Limits { return b.tick.runner.Limits }
