package terminal

import (
	"cmp"
	"slices"
	"sort"
	"strconv"
	"strings"

	pgreactive "github.com/pgreactive/pgreactive/clients/go"
)

// Past this many rows, sorting for each frame would cost more than steady rows are worth.
const mostSorted = 2000

// firstRows returns the rows that fit. It sorts a small unordered result, or each row would jump to the bottom as it changed.
func firstRows(rows pgreactive.Rows, room int) []pgreactive.Row {
	var first []pgreactive.Row
	if rows.Ordered() || rows.Len() > mostSorted || room == 0 {
		for i := range min(room, rows.Len()) {
			first = append(first, rows.At(i))
		}
		return first
	}
	columns := len(rows.Columns())
	for row := range rows.All() {
		precedes := func(i int) bool { return compareRows(row, first[i], columns) < 0 }
		if len(first) < room || precedes(room-1) {
			first = slices.Insert(first, sort.Search(len(first), precedes), row)
			first = first[:min(len(first), room)]
		}
	}
	return first
}

func compareRows(a, b pgreactive.Row, columns int) int {
	for i := range columns {
		x, y := a.Value(i), b.Value(i)
		if order := cmp.Compare(number(x), number(y)); order != 0 {
			return order
		}
		if order := strings.Compare(valueText(x), valueText(y)); order != 0 {
			return order
		}
	}
	return 0
}

// number is 0 for what is not one.
func number(value any) float64 {
	switch value := value.(type) {
	case int64:
		return float64(value)
	case float64:
		return value
	case pgreactive.Numeric:
		parsed, _ := strconv.ParseFloat(string(value), 64)
		return parsed
	}
	return 0
}
