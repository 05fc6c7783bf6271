package refresh

import (
	"slices"

	"github.com/pgreactive/pgreactive/engine/plan"
	"github.com/pgreactive/pgreactive/engine/result"
)

// unbounded is the missing end of an interval. No operand is NULL.
const unbounded = result.Null

// intervals indexes views by the range that they want of one column. It is an interval tree
// laid out in a sorted slice, and is built again after views come or go.
type intervals struct {
	cell  int
	order result.Order
	// lower and upper are filters, or -1.
	lower, upper int
	spans        []span
}

type span struct {
	view      *view
	low, high result.Cell
	// highest is the greatest high in the subtree of which this span is the root.
	highest result.Cell
}

// newIntervals returns nil if none of the given filters is a varying range.
func newIntervals(all []plan.Filter, filters, cells []int) (tree *intervals) {
	for i, index := range filters {
		filter := all[index]
		if !filter.Varies || filter.Operator == "=" || (tree != nil && tree.cell != cells[i]) {
			continue
		}
		if tree == nil {
			tree = &intervals{cell: cells[i], order: filter.Order, lower: -1, upper: -1}
		}
		if filter.Operator[0] == '>' {
			tree.lower = index
		} else {
			tree.upper = index
		}
	}
	return tree
}

func (t *intervals) invalidate() {
	if t != nil {
		t.spans = nil
	}
}

// stab visits at least the views whose range holds the row.
func (t *intervals) stab(views viewSet, row result.Row, visit func(*view)) {
	if t.spans == nil {
		t.build(views)
	}
	if value := row.Cell(t.cell); value != result.Null {
		t.search(t.spans, value, visit)
	}
}

func (t *intervals) search(spans []span, value result.Cell, visit func(*view)) {
	for len(spans) > 0 {
		middle := len(spans) / 2
		root := &spans[middle]
		if t.compare(root.highest, value, 1) < 0 {
			return
		}
		if t.search(spans[:middle], value, visit); t.compare(root.low, value, -1) > 0 {
			return
		}
		visit(root.view)
		spans = spans[middle+1:]
	}
}

// compare orders two ends. An unbounded one lies on the given side of all others.
func (t *intervals) compare(a, b result.Cell, side int) int {
	switch {
	case a == b:
		return 0
	case a == unbounded:
		return side
	case b == unbounded:
		return -side
	}
	return t.order.Compare(a, b)
}

func (t *intervals) build(views viewSet) {
	for v := range views {
		end := func(filter int) result.Cell {
			if filter < 0 || len(v.operands[filter]) != 1 {
				return unbounded
			}
			return v.operands[filter][0]
		}
		t.spans = append(t.spans, span{view: v, low: end(t.lower), high: end(t.upper)})
	}
	slices.SortFunc(t.spans, func(a, b span) int { return t.compare(a.low, b.low, -1) })
	t.summarise(t.spans)
}

func (t *intervals) summarise(spans []span) result.Cell {
	middle := len(spans) / 2
	highest := spans[middle].high
	for _, side := range [][]span{spans[:middle], spans[middle+1:]} {
		if len(side) > 0 {
			if high := t.summarise(side); t.compare(high, highest, 1) > 0 {
				highest = high
			}
		}
	}
	spans[middle].highest = highest
	return highest
}
