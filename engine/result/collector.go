package result

import "strings"

// Collector gathers the rows of a run in a few large allocations.
type Collector struct {
	Rows []Row
	// expected is what is left of an earlier run. Rows that repeat it share its memory.
	expected []Row
	arena    strings.Builder
	copied   int
	line     []byte
}

// maxArena bounds the memory that one surviving row can pin.
const maxArena = 64 << 10

// NewCollector returns a collector for rows that may be much like the given ones.
func NewCollector(expected []Row) *Collector {
	return &Collector{Rows: make([]Row, 0, len(expected)+len(expected)/64), expected: expected}
}

// Add appends the row of the given values.
func (c *Collector) Add(values [][]byte) {
	c.line = AppendRow(c.line[:0], values)
	for i, row := range c.expected[:min(lookahead, len(c.expected))] {
		if string(row) == string(c.line) {
			c.Rows, c.expected = append(c.Rows, row), c.expected[i+1:]
			return
		}
	}
	if c.arena.Cap()-c.arena.Len() < len(c.line) {
		c.arena = strings.Builder{}
		c.arena.Grow(max(len(c.line), min(c.copied/2, maxArena)))
	}
	start := c.arena.Len()
	c.arena.Write(c.line)
	c.Rows, c.copied = append(c.Rows, Row(c.arena.String()[start:])), c.copied+len(c.line)
}
