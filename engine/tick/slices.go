package tick

import (
	"github.com/pgreactive/pgreactive/engine/pg"
	"github.com/pgreactive/pgreactive/engine/result"
)

// partitionsPerPlan is how many partitions a generic plan locks and opens in the time that planning for one takes.
const partitionsPerPlan = 64

var (
	planEachTime = pg.Statement{SQL: "SET LOCAL plan_cache_mode = force_custom_plan"}
	planOnce     = pg.Statement{SQL: "SET LOCAL plan_cache_mode = force_generic_plan"}
)

// readUnread adds the slices that are wanted to the next round, each in the cheapest way.
func (b *refreshBatch) readUnread() {
	for _, s := range b.unread {
		scope := b.query.Plan.Scopes[s.scope]
		key := cellsOf(s.key, len(scope.Cells))
		switch {
		case scope.Prunes && nullsOf(key) == 0 && (b.pruned+1)*partitionsPerPlan <= len(b.query.Inputs):
			b.pruned++
			b.next.singles = append(b.next.singles, stepsOf(planEachTime, b.readAlone(s, key), planOnce)...)
		case len(b.unread) == 1: // as is usual where each user has a batch of their own
			b.next.singles = append(b.next.singles, step{Statement: b.readAlone(s, key)})
		default:
			c := b.next.call(b.sliceSQL(sliceStatement{scope: s.scope, nulls: nullsOf(key)}))
			c.inputs.add(c.tag(b.collector(s)), s.of.Binding.Arguments, key...)
		}
	}
	b.unread = nil
}

// readAlone returns a statement that takes no arrays, which cost PostgreSQL more than finding a row does.
func (b *refreshBatch) readAlone(s *slice, key []result.Cell) pg.Statement {
	const tag = "0"
	values := append([]string{tag}, s.of.Binding.Arguments...)
	for _, cell := range key {
		values = append(values, textOf(cell))
	}
	collect := b.collector(s)
	return pg.Statement{
		SQL: b.sliceSQL(sliceStatement{scope: s.scope, nulls: nullsOf(key), alone: true}), Args: pg.Texts(values...),
		Generation: b.query.Generation, MaxMessage: b.limits().maxMessage(),
		Row: func(values [][]byte) error {
			collect(values[1:])
			return nil
		},
	}
}

// sliceStatement names the statement that reads some slices of one compiled query.
type sliceStatement struct {
	generation int64
	scope      int
	nulls      uint64
	alone      bool
}

func (b *refreshBatch) sliceSQL(name sliceStatement) string {
	name.generation = b.query.Generation
	known := b.tick.runner.sliceSQL
	if sql, found := known.Get(name); found {
		return sql
	}
	write := b.query.Plan.Scopes[name.scope].Slice
	if name.alone {
		write = b.query.Plan.Scopes[name.scope].OneSlice
	}
	sql := write(name.nulls)
	known.Add(name, sql)
	return sql
}
