// Package plan turns a query into the statements that keep its result current.
// It does no I/O.
//
// A batch statement works for many results at once. It takes one text[] for
// each of its input columns, all of one length. The first input is a tag, an
// integer that comes back as the first output column. Then come the arguments of
// the query, one input for each $n, and then the statement's own inputs.
package plan

import (
	"github.com/pgreactive/pgreactive/engine/result"
	"github.com/pgreactive/pgreactive/engine/subscription"
)

// Plan says how to compute a result, and what to do when each table changes.
type Plan struct {
	// Run selects the whole result, and takes the query's $n. Its rows have the
	// Width visible cells first, then hidden ones: keys, sort keys, accumulators.
	Run   string
	Width int

	// Ordered is true for a top-level ORDER BY.
	Ordered bool
	// Sort orders the rows of Run. An ordered plan without it has no Scopes.
	Sort result.Sort
	// Rankings holds a batch statement for each key of Sort that only PostgreSQL can order, if there
	// are Scopes. Its own input is a value of the key, and it selects each with its rank. Equal values share one.
	Rankings map[int]string
	// Top is set if Run and the Scopes leave out the query's LIMIT and OFFSET. It needs Sort,
	// unless it is Unordered. Run then takes one more $n, a bigint: the number of rows to return.
	Top *Top
	// ZeroParameters holds the n of each $n that must be 0 or NULL for the Scopes and Additives to hold. Run and the Filters always do.
	ZeroParameters []int
	// PicksAnyRows is true if Run may be polled and leaves a choice of rows, which PostgreSQL is to make in the same way each time.
	PicksAnyRows bool
	// Ambiguous is true if SQL leaves a choice of rows or values, so that two runs on the same data may differ.
	Ambiguous bool

	Scopes  []Scope
	Sources []Source

	// Operands takes the query's $n and selects (index in Filters, value as text in
	// output form) for each value that each filter compares with. It is empty if there are no Filters.
	Operands string
	Filters  []Filter

	// Horizon is set if the query compares columns with the clock. It is a batch statement that selects now(), in
	// microseconds since 1970, and for how many microseconds from then the clock will change nothing in the result.
	Horizon string

	// Split, if set, adds the sources and filters of its parts to those above.
	Split *Split

	Strategy     subscription.Strategy
	Dependencies []subscription.Dependency

	timeParameters []int
}

// Top is a LIMIT and OFFSET.
type Top struct {
	Limit, Offset Count
	// Unordered is true if any rows will do. Run then applies the Offset itself.
	Unordered bool
}

// NoLimit is more rows than any result has.
const NoLimit = 1 << 40

// Count is a constant or, if Parameter is not 0, the value of that $n.
type Count struct {
	Constant  int64
	Parameter int
}

// Scope divides a result into slices, by the text of some of its cells.
type Scope struct {
	Cells []int
	// Slice returns a batch statement that selects the rows of Run in the slices of the
	// given keys, in any order. Its own inputs are the keys' cells. Bit i of nulls
	// says that cell i is NULL in every key. A scope without cells has one slice.
	Slice func(nulls uint64) string
	// OneSlice is Slice for one key, and takes each input as a plain value.
	OneSlice func(nulls uint64) string
	// Prunes is true if a key without NULLs chooses one partition of the query's only partitioned table,
	// so that PostgreSQL can plan OneSlice for that partition alone.
	Prunes bool
}

// Source is one way in which a table's rows reach the result. Each table that
// the query reads has at least one, and a change goes to all of them.
type Source struct {
	Relation uint32
	// Filters index Plan.Filters. A row that fails one cannot affect the result through this source.
	Filters []int
	// Eithers are further tests, all of which it must pass.
	Eithers []Either
	// ClosedTable names one through which its rows would be routed, if the service could read all of it.
	ClosedTable string
	// ChangesOperands is true if Plan.Operands must be read again, in the tick of a change that passes the Filters.
	ChangesOperands bool
	// Crossed, if set, is a batch statement from an earlier now() to Scoped.Columns of the rows for which the clock has changed
	// a comparison since then. If no source has one, the query is run again at the end of each Horizon.
	Crossed string
	// Additive is used when it is valid, and Scoped otherwise. With neither, a change re-runs the query.
	Scoped   *Scoped
	Additive *Additive
}

// Scoped says which slices a changed row can affect: those of its old and new keys.
type Scoped struct {
	Scope int
	// Columns of the changed row hold the key, one for each of the scope's cells; or the inputs of Lookup.
	Columns []string
	// Strict is true if a row with a NULL in Columns affects nothing.
	Strict bool
	// Lookup, if set, is a batch statement from Columns to the keys that they join to now.
	Lookup string
}

// Additive adjusts groups by the changed rows, without reading the groups again.
// Each slice of its scope holds at most one row.
type Additive struct {
	Scope int
	// Columns are what Partials needs of each changed row.
	Columns []string
	// Partials is a batch statement. Its own inputs are a weight (copies added; negative
	// for copies removed) and the Columns. For each tag and affected group it selects
	// the cells of the scope, then the partial aggregates. It is valid only if no other
	// source of the result changed in the same tick.
	Partials string
	// Accumulators are the cells of a group's row that Combine needs.
	Accumulators []int
	// Combine is a batch statement. Its own inputs are a row of Partials, less the tag, then the
	// Accumulators. It selects the group's new row, as Run would. If it selects nothing for
	// a tag, or if the result has no row for a group, that slice is read again.
	Combine string
	// Adjust is Partials and Combine in one round trip, for a few groups. It takes the inputs of Partials, and then those of a second
	// batch statement, whose own are the cells of the scope and the Accumulators of each group that may be affected. For each tag and
	// affected group it selects the cells of the scope, then what Combine would; or NULLs, if that slice is to be read again.
	Adjust string
}

// Filter is a condition on one column, whose operands are constant for a result unless a Source changes them. NULL fails it.
type Filter struct {
	Column string
	// Operator is "=" (any of the operands, by equal text), "<", "<=", ">", ">=" or, in an Either, IsNull or Holds.
	Operator string
	// Order is set for the operators that compare by order.
	Order result.Order
	// Varies is true if the operands depend on arguments or claims.
	Varies bool
	// FirstParameter is the lowest n of the $n that they depend on, if they depend on nothing else.
	FirstParameter int
}
