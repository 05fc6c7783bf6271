package tick

import (
	"slices"
	"time"

	"github.com/pgreactive/pgreactive/engine/pg"
	"github.com/pgreactive/pgreactive/engine/plan"
	"github.com/pgreactive/pgreactive/engine/result"
	"github.com/pgreactive/pgreactive/engine/route"
)

const (
	// minRefreshTimeout keeps a busy machine from making a refresh look dearer than a run.
	minRefreshTimeout = 250 * time.Millisecond
	// maxSliceBytes bounds the rows that the refreshes of one tick hold. Results past it are run again instead.
	maxSliceBytes = 16 << 20
)

// refreshBatch reads slices for many results with one statement. The rows of a round may call for
// another: a lookup finds keys, partial aggregates are combined with their groups, and new texts are ranked.
type refreshBatch struct {
	batchBase
	refreshes []*refresh
	// current is the round that is being sent, and next is what its rows have asked for.
	current, next round
	// unread are the slices that the next round is to read.
	unread []*slice
	// pruned counts the slices that have been read one by one.
	pruned int
	// sentGroups counts the groups and changed rows that have gone out together.
	sentGroups int
	// ranked is true once the order of texts has been asked for, which is the last thing to do.
	ranked bool
}

// refresh is what has been read for one job.
type refresh struct {
	*Job
	slices map[sliceKey]*slice
	// ranks holds each text's place in PostgreSQL's order, by sort key.
	ranks map[int]map[result.Cell]int
	// tooLarge is true if its rows were not all kept.
	tooLarge bool
}

type sliceKey struct {
	scope int
	key   result.Row
}

// slice is the new rows of one slice of one result.
type slice struct {
	sliceKey
	of   *refresh
	rows []result.Row
}

func (b *refreshBatch) round() (steps []step, more bool) {
	if b.refreshes == nil {
		for _, job := range b.jobs {
			b.begin(job)
		}
		b.advance()
	}
	if b.settled() {
		return nil, false
	}
	steps = b.session(b.timeout())
	for _, c := range b.current.calls {
		steps = append(steps, c.step(&b.batchBase))
	}
	steps = append(steps, b.current.singles...)
	steps[len(steps)-1].then = b.advance
	return steps, b.current.more || b.awaitsRanks()
}

func (b *refreshBatch) timeout() time.Duration {
	var runTime time.Duration
	for _, job := range b.jobs {
		runTime += job.RunTime
	}
	return min(RefreshTimeout(runTime), b.limits().Time)
}

// RefreshTimeout is how long a refresh may take before it is given up for a run, which takes so long.
func RefreshTimeout(runTime time.Duration) time.Duration { return max(2*runTime, minRefreshTimeout) }

// advance follows a round that has succeeded.
func (b *refreshBatch) advance() {
	for _, s := range b.current.adjusted {
		if len(s.rows) == 0 {
			s.of.ReadGroups = true
			b.unread = append(b.unread, s)
		}
	}
	b.readUnread()
	if b.next.empty() && b.awaitsRanks() {
		b.rank()
	}
	b.current, b.next = b.next, round{}
	if b.current.empty() {
		b.settle(Done)
	}
}

func (b *refreshBatch) fail(_ step, err error) {
	if b.quick && pg.Code(err) == pg.QueryCanceled {
		b.settle(TooSlow)
	}
	b.settle(NeedsRun)
}

// begin asks for all that a job's touches need at first.
func (b *refreshBatch) begin(job *Job) {
	r := &refresh{Job: job, slices: map[sliceKey]*slice{}}
	b.refreshes = append(b.refreshes, r)
	if slices.ContainsFunc(job.Touches, func(touch route.Touch) bool { return touch.Source.ChangesOperands }) {
		b.next.singles = append(b.next.singles, step{Statement: readOperands(job)})
	}
	if horizon := b.query.Plan.Horizon; horizon != "" {
		readHorizon(b.next.call(horizon), job)
	}
	if job.Additive {
		b.adjustGroups(r)
		return
	}
	for _, touch := range job.Touches {
		if touch.Crossing {
			b.readCrossed(r, touch.Source)
		} else {
			b.follow(r, touch.Source.Scoped, touch.Row.Pick(touch.Source.ScopedCells))
		}
	}
}

// follow asks for the slices that a changed row leads to, given its cells for Scoped.Columns.
func (b *refreshBatch) follow(r *refresh, scoped *plan.Scoped, key result.Row) {
	cells := cellsOf(key, len(scoped.Columns))
	switch {
	case scoped.Strict && nullsOf(cells) != 0:
	case scoped.Lookup == "":
		b.want(r, sliceKey{scoped.Scope, key})
	default:
		lookup := b.next.call(scoped.Lookup)
		tag := lookup.tag(func(values [][]byte) { b.want(r, sliceKey{scoped.Scope, rowOf(values)}) })
		lookup.inputs.add(tag, r.Binding.Arguments, cells...)
		b.next.more = true
	}
}

// want has a slice read, once.
func (b *refreshBatch) want(r *refresh, key sliceKey) {
	if r.slices[key] == nil {
		b.unread = append(b.unread, r.newSlice(key))
	}
}

func (r *refresh) newSlice(key sliceKey) *slice {
	r.slices[key] = &slice{sliceKey: key, of: r}
	return r.slices[key]
}

// collector returns a function that adds a row to a slice.
func (b *refreshBatch) collector(s *slice) func(values [][]byte) {
	return func(values [][]byte) {
		size := rowSize(values, b.query.Description.Columns)
		if size > b.limits().RowBytes || b.held > min(b.memory, maxSliceBytes) {
			s.of.tooLarge = true
			return
		}
		row := result.Row(result.AppendRow(make([]byte, 0, size+len(values)), values))
		s.rows = append(s.rows, row)
		b.held += Footprint(1, len(row))
	}
}

// apply replaces the slices of the jobs that are done, and gives each its delta.
func (b *refreshBatch) apply() {
	for _, r := range b.refreshes {
		if r.Outcome == Done && !r.apply(b.limits()) {
			r.Outcome = NeedsRun
		}
	}
}

func (r *refresh) apply(limits Limits) (ok bool) {
	if r.tooLarge || r.mixesTimes() {
		return false
	}
	for key, ranks := range r.ranks {
		r.Table.Rank(key, ranks)
	}
	for _, s := range r.slices {
		r.Table.Replace(s.scope, s.key, s.rows)
	}
	r.Delta, ok = r.Table.Commit()
	return ok && r.Table.Size() <= limits.ResultBytes
}
