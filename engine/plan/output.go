package plan

import (
	"slices"
	"strconv"

	pg "github.com/pganalyze/pg_query_go/v5"
)

// output is the row of Run: expressions over the columns of the top query, which it calls q.
type output struct {
	query *query
	cells []string
}

func newOutput(q *query) *output {
	o := &output{query: q}
	for position := range q.outputs {
		o.cell(queryColumn(position))
	}
	return o
}

func queryColumn(position int) string { return "q." + cellName(position) }

// cell returns the index of the cell for an expression, which it adds if need be.
func (o *output) cell(expression string) int {
	if !slices.Contains(o.cells, expression) {
		o.cells = append(o.cells, expression)
	}
	return slices.Index(o.cells, expression)
}

// source returns a FROM entry for the top query, without its order and limit. Call it after the last column is added.
func (o *output) source() string {
	q := o.query
	tree := q.tree
	tree.LimitCount, tree.LimitOffset, tree.LimitOption = nil, nil, pg.LimitOption_LIMIT_OPTION_DEFAULT
	if !q.distinctOn() {
		tree.SortClause = nil
	}
	return "(" + q.analysis.deparse(tree) + ") q" + cellNames(q.width())
}

// keyCell is a cell of a scope.
type keyCell struct {
	cell int
	typ  Type
}

// scope returns the Scope of a key. It keeps only text, so that a plan does not hold on to the trees.
func (o *output) scope(in *Input, source string, key []keyCell, prunes bool) (scope Scope) {
	cells, types := slices.Clone(o.cells), &Input{ParameterTypes: in.ParameterTypes}
	slice := func(nulls uint64, statement func(*batch, string, string) string) string {
		inputs := newBatch(types)
		conditions := make([]string, len(key))
		for i, part := range key {
			conditions[i] = cells[part.cell] + " = " + inputs.key(part.typ)
			if nulls&(1<<i) != 0 {
				conditions[i] = cells[part.cell] + " IS NULL"
			}
		}
		rows := "SELECT " + list(cells) + " FROM " + source + whereAll(conditions)
		return statement(inputs, "SELECT "+batchTag+", s.*", forEach(rows, "s", len(cells)))
	}
	scope.Slice = func(nulls uint64) string { return slice(nulls, (*batch).statement) }
	if prunes {
		scope.PrunedSlice = slice(0, (*batch).singleStatement)
	}
	for _, part := range key {
		scope.Cells = append(scope.Cells, part.cell)
	}
	return scope
}

// run returns Plan.Run.
func (o *output) run(in *Input, source string, order []string, top *Top) string {
	run := "SELECT " + list(o.cells) + " FROM " + source
	if order != nil {
		run += " ORDER BY " + list(order)
	}
	if top != nil {
		run += " LIMIT $" + strconv.Itoa(len(in.ParameterTypes)+1) + "::bigint"
	}
	return takingParameters(in, run)
}
