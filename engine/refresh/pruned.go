package refresh

import (
	"github.com/pgreactive/pgreactive/engine/pg"
	"github.com/pgreactive/pgreactive/engine/plan"
)

// partitionsPerPlan is how many partitions a generic plan locks and opens in the time that planning for one takes.
const partitionsPerPlan = 64

var (
	planEachTime = pg.Statement{SQL: "SET LOCAL plan_cache_mode = force_custom_plan"}
	planOnce     = pg.Statement{SQL: "SET LOCAL plan_cache_mode = force_generic_plan"}
)

// readPruned has a slice read by a plan for its own partition, unless the batch statement has become the cheaper way.
func (b *batch) readPruned(s *slice, scope plan.Scope) bool {
	query := b.shape.query
	if b.pruned++; b.pruned*partitionsPerPlan > len(query.Inputs) {
		return false
	}
	inputs := append([]string{"0"}, s.work.view.binding.Arguments...)
	for _, cell := range s.key.Cells(len(scope.Cells)) {
		inputs = append(inputs, cell.Text())
	}
	b.singles = append(b.singles, planEachTime, pg.Statement{
		SQL: scope.PrunedSlice, Args: pg.Texts(inputs...), Generation: query.Generation,
		Row: func(values [][]byte) error {
			b.collect(s, values[1:])
			return nil
		},
	}, planOnce)
	return true
}
