// Package result holds rows and the differences between them. It is pure.
package result

import (
	"iter"
	"strings"
)

// Row is a row's cells in PostgreSQL's text output form, joined by tabs. It is
// the one form of a row, in memory and in the pgr schema, and equal rows are equal strings.
type Row string

// Cell is one escaped value. Backslash, tab and newline are \s, \t and \n, so
// that SQL can undo the escapes with three calls of replace.
type Cell string

// Null is the cell of an SQL NULL.
const Null Cell = `\N`

var unescaper = strings.NewReplacer(`\s`, `\`, `\t`, "\t", `\n`, "\n")

// Text is the value of a cell that is not Null.
func (c Cell) Text() string {
	if strings.IndexByte(string(c), '\\') < 0 {
		return string(c)
	}
	return unescaper.Replace(string(c))
}

// AppendCell appends the cell of a value; nil is NULL.
func AppendCell(dst, value []byte) []byte {
	if value == nil {
		return append(dst, Null...)
	}
	plain := 0
	for i, b := range value {
		if escape := escapes[b]; escape != 0 {
			dst = append(append(dst, value[plain:i]...), '\\', escape)
			plain = i + 1
		}
	}
	return append(dst, value[plain:]...)
}

var escapes = [256]byte{'\\': 's', '\t': 't', '\n': 'n'}

// AppendRow appends the row of the given values.
func AppendRow(dst []byte, values [][]byte) []byte {
	for i, value := range values {
		if i > 0 {
			dst = append(dst, '\t')
		}
		dst = AppendCell(dst, value)
	}
	return dst
}

// Cells yields the first count cells. The count is needed because a row of no
// columns and a row of one empty text are both the empty string.
func (r Row) Cells(count int) iter.Seq2[int, Cell] {
	return func(yield func(int, Cell) bool) {
		rest := string(r)
		for i := range count {
			var cell string
			cell, rest, _ = strings.Cut(rest, "\t")
			if !yield(i, Cell(cell)) {
				return
			}
		}
	}
}

// Cell returns the cell at an index.
func (r Row) Cell(index int) Cell {
	rest := string(r)
	for range index {
		rest = rest[strings.IndexByte(rest, '\t')+1:]
	}
	cell, _, _ := strings.Cut(rest, "\t")
	return Cell(cell)
}

// Prefix returns the row of the first count cells.
func (r Row) Prefix(count int) Row {
	end := -1
	for range count {
		next := strings.IndexByte(string(r[end+1:]), '\t')
		if next < 0 {
			return r
		}
		end += next + 1
	}
	return r[:max(end, 0)]
}

// Pick returns the row of the cells at the given indexes.
func (r Row) Pick(indexes []int) Row {
	if len(indexes) == 1 {
		return Row(r.Cell(indexes[0]))
	}
	var picked strings.Builder
	for i, index := range indexes {
		if i > 0 {
			picked.WriteByte('\t')
		}
		picked.WriteString(string(r.Cell(index)))
	}
	return Row(picked.String())
}

// Size is the number of bytes that rows take when stored.
func Size(rows []Row) int {
	size := len(rows)
	for _, row := range rows {
		size += len(row)
	}
	return size
}
