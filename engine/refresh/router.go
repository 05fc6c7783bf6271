package refresh

import (
	"slices"

	"github.com/pgreactive/pgreactive/engine/compile"
	"github.com/pgreactive/pgreactive/engine/plan"
	"github.com/pgreactive/pgreactive/engine/result"
)

type viewSet = map[*view]struct{}

// router finds the views of a shape that a changed row can affect, so that the others cost nothing.
type router struct {
	filters []plan.Filter
	sources []source
	// sliceable is false if a change to any table re-runs the query, so that indexing its rows would be a waste.
	sliceable bool
	// routed views have operands. The failing ones have none, and any change may mend them.
	routed, failing viewSet
	// equal indexes the routed views by the operands of each varying equality.
	equal []map[result.Cell]viewSet
	// statements remembers those that read slices.
	statements map[callKey]string
}

// source is a plan.Source, with its columns as cells of a changed row.
type source struct {
	plan.Source
	filterCells, probeCells, scopedCells, additiveCells []int
	ranges                                              *intervals
}

func newRouter(query *compile.Query) *router {
	r := &router{filters: query.Plan.Filters, sources: make([]source, len(query.Plan.Sources)), routed: viewSet{}, failing: viewSet{}, statements: map[callKey]string{}}
	r.equal = make([]map[result.Cell]viewSet, len(r.filters))
	for i, filter := range r.filters {
		if filter.Varies && filter.Operator == "=" {
			r.equal[i] = map[result.Cell]viewSet{}
		}
	}
	for _, input := range query.Inputs {
		cells := func(names ...string) (indexes []int) {
			for _, name := range names {
				indexes = append(indexes, slices.Index(input.Columns, name))
			}
			return indexes
		}
		for _, i := range input.Sources {
			s := source{Source: query.Plan.Sources[i]}
			for _, filter := range s.Filters {
				s.filterCells = append(s.filterCells, cells(r.filters[filter].Column)...)
			}
			if s.Probe != nil {
				s.probeCells = cells(s.Probe.Columns...)
			}
			if s.Scoped != nil {
				s.scopedCells = cells(s.Scoped.Columns...)
			}
			if s.Additive != nil {
				s.additiveCells = cells(s.Additive.Columns...)
			}
			s.ranges = newIntervals(r.filters, s.Filters, s.filterCells)
			r.sources[i] = s
		}
		r.sliceable = r.sliceable || !slices.ContainsFunc(input.Sources, func(i int) bool {
			s := r.sources[i]
			return s.Scoped == nil && s.Additive == nil && len(s.Filters) == 0
		})
	}
	return r
}

func (r *router) sliceSQL(key callKey, scope plan.Scope) string {
	if r.statements[key] == "" {
		r.statements[key] = scope.Slice(key.nulls)
	}
	return r.statements[key]
}

// set gives a view new operands; nil if it is failing.
func (r *router) set(v *view, operands [][]result.Cell) {
	if _, routed := r.routed[v]; routed && operands != nil && slices.EqualFunc(v.operands, operands, slices.Equal) {
		return
	}
	r.remove(v)
	if v.operands = operands; operands == nil {
		r.failing[v] = struct{}{}
		return
	}
	r.routed[v] = struct{}{}
	for filter, index := range r.equal {
		for _, operand := range operands[filter] {
			if index == nil {
				break
			}
			if index[operand] == nil {
				index[operand] = viewSet{}
			}
			index[operand][v] = struct{}{}
		}
	}
}

func (r *router) remove(v *view) {
	delete(r.failing, v)
	delete(r.routed, v)
	for filter, operands := range v.operands {
		for _, operand := range operands {
			if delete(r.equal[filter][operand], v); len(r.equal[filter][operand]) == 0 {
				delete(r.equal[filter], operand)
			}
		}
	}
	for i := range r.sources {
		r.sources[i].ranges.invalidate()
	}
}

// match visits those of the candidates whose filters for a source the row passes. It may visit other routed views that pass too.
func (r *router) match(s *source, row result.Row, candidates viewSet, visit func(*view)) {
	check := func(v *view) {
		for i, filter := range s.Filters {
			if !passes(r.filters[filter], row.Cell(s.filterCells[i]), v.operands[filter]) {
				return
			}
		}
		visit(v)
	}
	for i, filter := range s.Filters {
		if r.equal[filter] != nil {
			if equal := r.equal[filter][row.Cell(s.filterCells[i])]; len(equal) < len(candidates) {
				candidates = equal
			}
		}
	}
	if s.ranges != nil && len(candidates) > 16 && len(candidates) == len(r.routed) {
		s.ranges.stab(r.routed, row, check)
		return
	}
	for v := range candidates {
		check(v)
	}
}

func passes(filter plan.Filter, cell result.Cell, operands []result.Cell) bool {
	return cell != result.Null && slices.ContainsFunc(operands, func(operand result.Cell) bool {
		if filter.Operator == "=" {
			return cell == operand
		}
		switch order := filter.Order.Compare(cell, operand); {
		case order < 0:
			return filter.Operator[0] == '<'
		case order > 0:
			return filter.Operator[0] == '>'
		}
		return len(filter.Operator) == 2
	})
}
