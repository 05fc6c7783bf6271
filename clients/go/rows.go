package pgreactive

import (
	"errors"
	"iter"
	"slices"
	"sort"
)

const blockSize = 512

// Rows is a list of rows that never changes, so it may be kept and shared.
// A later version shares every block of rows that its delta did not touch.
type Rows struct {
	header *header
	blocks [][]Row
	ends   []int // ends[i] counts the rows of blocks[:i+1]
}

func newRows(header *header, rows []Row) Rows {
	list := Rows{header: header}
	list.appendBlock(rows)
	return list
}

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
	if len(r.ends) == 0 {
		return 0
	}
	return r.ends[len(r.ends)-1]
}

// At returns the row at an index. It panics if that is out of range.
func (r Rows) At(index int) Row {
	i := sort.SearchInts(r.ends, index+1)
	return r.blocks[i][index-r.ends[i]+len(r.blocks[i])]
}

// All yields the rows in order.
func (r Rows) All() iter.Seq[Row] {
	return func(yield func(Row) bool) {
		for _, block := range r.blocks {
			for _, row := range block {
				if !yield(row) {
					return
				}
			}
		}
	}
}

// appendBlock splits a large block and merges a small one, so that both the blocks and their number stay small.
func (r *Rows) appendBlock(block []Row) {
	for len(block) > 2*blockSize {
		// A copy, or one surviving block would keep the rows of all the others.
		r.appendBlock(slices.Clone(block[:blockSize]))
		if block = block[blockSize:]; len(block) <= 2*blockSize {
			block = slices.Clone(block)
		}
	}
	switch last := len(r.blocks) - 1; {
	case len(block) == 0:
	case last >= 0 && len(r.blocks[last])+len(block) <= blockSize:
		r.blocks[last] = slices.Concat(r.blocks[last], block)
		r.ends[last] += len(block)
	default:
		r.blocks, r.ends = append(r.blocks, block), append(r.ends, r.Len()+len(block))
	}
}

// splice removes the rows at deletedAt, then puts inserted at insertedAt of the new list.
func (r Rows) splice(deletedAt, insertedAt []int, inserted []Row) (Rows, error) {
	if len(insertedAt) != len(inserted) || !ascendBelow(deletedAt, r.Len()) ||
		!ascendBelow(insertedAt, r.Len()-len(deletedAt)+len(inserted)) {
		return Rows{}, errors.New("a delta's positions do not fit the rows")
	}
	blocks := r.blocks
	if len(blocks) == 0 {
		blocks = [][]Row{nil}
	}
	next := Rows{header: r.header, blocks: make([][]Row, 0, len(blocks)+1), ends: make([]int, 0, len(blocks)+1)}
	end := 0
	for _, block := range blocks {
		end += len(block)
		deletes := func() bool { return len(deletedAt) > 0 && deletedAt[0] < end }
		inserts := func() bool { return len(insertedAt) > 0 && insertedAt[0] <= next.Len()+len(block) }
		if deletes() || inserts() {
			block = slices.Clone(block)
		}
		for ; deletes(); deletedAt = deletedAt[1:] {
			at := len(block) - (end - deletedAt[0])
			block = slices.Delete(block, at, at+1)
		}
		for ; inserts(); insertedAt, inserted = insertedAt[1:], inserted[1:] {
			block = slices.Insert(block, insertedAt[0]-next.Len(), inserted[0])
		}
		next.appendBlock(block)
	}
	return next, nil
}

func ascendBelow(indexes []int, limit int) bool {
	previous := -1
	for _, index := range indexes {
		if index <= previous || index >= limit {
			return false
		}
		previous = index
	}
	return true
}

// subtract returns the rows of r that other lacks, as multisets.
func (r Rows) subtract(other Rows) Rows {
	if other.Len() == 0 || r.Len() == 0 || !slices.Equal(r.header.columns, other.header.columns) {
		return r
	}
	copies := make(map[string]int, other.Len())
	for row := range other.All() {
		copies[row.Key()]++
	}
	var rest []Row
	for row := range r.All() {
		if key := row.Key(); copies[key] > 0 {
			copies[key]--
		} else {
			rest = append(rest, row)
		}
	}
	return newRows(r.header, rest)
}
