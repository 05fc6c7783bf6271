package pgreactive

import (
	"iter"
	"slices"
)

// Rows is a list of rows that never changes, so it may be kept and shared.
// A later version shares every part that its delta did not touch.
type Rows struct {
	header *header
	root   *node
}

func newRows(header *header, rows []Row) Rows { return Rows{header, rootOf(appendLeaves(nil, rows))} }

// Columns describes the rows. It is empty before the first snapshot.
func (r Rows) Columns() []Column {
	if r.header == nil {
		return nil
	}
	return slices.Clone(r.header.columns)
}

// Ordered reports whether the query has an ORDER BY. If not, the order of the rows means nothing.
func (r Rows) Ordered() bool { return r.header != nil && r.header.ordered }

// Len counts the rows.
func (r Rows) Len() int {
	if r.root == nil {
		return 0
	}
	return r.root.size
}

// At returns the row at an index. It panics if that is out of range.
func (r Rows) At(index int) Row { return r.root.at(index) }

// All yields the rows in order.
func (r Rows) All() iter.Seq[Row] {
	return func(yield func(Row) bool) {
		r.root.leaves(func(rows []Row) bool {
			return !slices.ContainsFunc(rows, func(row Row) bool { return !yield(row) })
		})
	}
}
