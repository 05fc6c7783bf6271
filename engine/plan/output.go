package plan

import (
	"cmp"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v5"
	"google.golang.org/protobuf/proto"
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
func (o *output) source() string { return o.sourceOf(proto.CloneOf(o.query.tree)) }

func (o *output) sourceOf(copied *pg.SelectStmt) string {
	q := o.query
	copied.LimitCount, copied.LimitOffset, copied.LimitOption = nil, nil, pg.LimitOption_LIMIT_OPTION_DEFAULT
	if !q.distinctOn() {
		copied.SortClause = nil
	}
	return "(" + q.analysis.deparse(copied) + ") q" + cellNames(q.width())
}

// narrowedSource is a source for some slices, and the FROM entries that must come before it.
type narrowedSource struct{ before, source string }

// narrowed returns, by the cells that are NULL, the sources that can be narrowed to a key. Only its first cells count.
func (o *output) narrowed(in *Input, key []keyCell) map[uint64]narrowedSource {
	key = key[:min(len(key), maxKeyWidth)]
	sources := map[uint64]narrowedSource{}
	for nulls := range uint64(1) << len(key) {
		var terms []*term
		var values []string
		inputs := newBatch(in)
		for i, part := range key {
			if input := inputs.key(part.typ); nulls&(1<<i) == 0 {
				terms, values = append(terms, o.termOf(part.cell)), append(values, input)
			}
		}
		n := o.query.analysis.narrow(terms, values)
		if len(n.edits) > 0 {
			sources[nulls] = narrowedSource{n.from, o.sourceOf(n.edited(o.query.tree))}
		} else if nulls == 0 {
			break
		}
	}
	return sources
}

// termOf returns the term, or nil, of a cell.
func (o *output) termOf(cell int) *term {
	for position := range o.query.width() {
		if o.cells[cell] == queryColumn(position) {
			return o.query.termAt(position)
		}
	}
	return nil
}

// keyCell is a cell of a scope.
type keyCell struct {
	cell int
	typ  Type
}

// scope returns the Scope of a key. It keeps only text, so that a plan does not hold on to the trees.
func (o *output) scope(in *Input, source string, key []keyCell, prunes bool) (scope Scope) {
	cells, types := slices.Clone(o.cells), &Input{ParameterTypes: in.ParameterTypes}
	narrowed := o.narrowed(in, key)
	slice := func(nulls uint64, statement func(*batch, string, string) string) string {
		inputs := newBatch(types)
		conditions := make([]string, len(key))
		for i, part := range key {
			conditions[i] = cells[part.cell] + " = " + inputs.key(part.typ)
			if nulls&(1<<i) != 0 {
				conditions[i] = cells[part.cell] + " IS NULL"
			}
		}
		from := cmp.Or(narrowed[nulls%(1<<maxKeyWidth)], narrowedSource{source: source})
		rows := "SELECT " + list(cells) + " FROM " + from.source + whereAll(conditions)
		return statement(inputs, "SELECT "+batchTag+", s.*", from.before+forEach(rows, "s", len(cells)))
	}
	scope.Slice = func(nulls uint64) string { return slice(nulls, (*batch).statement) }
	scope.OneSlice = func(nulls uint64) string { return slice(nulls, (*batch).singleStatement) }
	scope.Prunes = prunes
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
		run += top.sql(len(in.ParameterTypes))
	}
	return takingParameters(in, run)
}
