package refresh

import (
	"github.com/pgreactive/pgreactive/engine/pg"
	"github.com/pgreactive/pgreactive/engine/result"
)

// call is one batch statement with its inputs.
type call struct {
	callKey
	sql    string
	inputs []pg.Array
	// targets are by tag.
	targets []*slice
	receive func(target *slice, values [][]byte)
	// continues is true if its rows can ask for another round.
	continues bool
}

// callKey tells which inputs can share a statement.
type callKey struct {
	purpose purpose
	source  *source
	scope   int
	nulls   uint64
	sortKey int
}

type purpose int

const (
	reading purpose = iota
	lookingUp
	aggregating
	combining
	ranking
)

// target returns the tag of the rows that are for a slice.
func (c *call) target(s *slice) int {
	c.targets = append(c.targets, s)
	return len(c.targets) - 1
}

// add appends one element to each input: the tag, the view's arguments, then the given cells.
func (c *call) add(tag int, own ...[]result.Cell) {
	next := 0
	input := func() *pg.Array {
		if next++; next > len(c.inputs) {
			c.inputs = append(c.inputs, pg.Array{})
		}
		return &c.inputs[next-1]
	}
	input().AddInt(int64(tag))
	for _, argument := range c.targets[tag].work.view.binding.Arguments {
		input().Add(argument)
	}
	for _, part := range own {
		for _, cell := range part {
			if cell == result.Null {
				input().AddNull()
			} else {
				input().Add(cell.Text())
			}
		}
	}
}

func cells(row result.Row, count int) []result.Cell {
	all := make([]result.Cell, count)
	for i, cell := range row.Cells(count) {
		all[i] = cell
	}
	return all
}

func nullsOf(key result.Row, count int) (mask uint64) {
	for i, cell := range key.Cells(count) {
		if cell == result.Null {
			mask |= 1 << i
		}
	}
	return mask
}
