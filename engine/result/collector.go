package result

import "strings"

// Collector gathers the rows of a run in a few large allocations.
type Collector struct {
	Rows []Row
	// Size is the number of bytes that the rows take.
	Size  int
	arena strings.Builder
	line  []byte
}

// maxArena bounds the memory that one surviving row can pin.
const maxArena = 64 << 10

// Add appends the row of the given values, and returns it.
func (c *Collector) Add(values [][]byte) Row {
	c.line = AppendRow(c.line[:0], values)
	if c.arena.Cap()-c.arena.Len() < len(c.line) {
		c.arena = strings.Builder{}
		c.arena.Grow(max(len(c.line), min(c.Size/2, maxArena)))
	}
	start := c.arena.Len()
	c.arena.Write(c.line)
	row := Row(c.arena.String()[start:])
	c.Rows, c.Size = append(c.Rows, row), c.Size+len(row)+1
	return row
}
