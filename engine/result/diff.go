package result

import (
	"slices"
	"strings"
)

// Diff returns the delta from one state of a result to another. The delta shares no memory with them.
func Diff(before, after []Row, ordered bool) Delta {
	if ordered {
		return diffLists(before, after)
	}
	gone, came := unmatched(before, after)
	counts := make(map[Row]int, len(gone))
	for _, row := range gone {
		counts[row]++
	}
	var delta Delta
	for _, row := range came {
		if counts[row] > 0 {
			counts[row]--
		} else {
			delta.Inserted = append(delta.Inserted, row.clone())
		}
	}
	for _, row := range gone {
		if counts[row] > 0 {
			counts[row]--
			delta.Deleted = append(delta.Deleted, row.clone())
		}
	}
	return delta
}

func (r Row) clone() Row { return Row(strings.Clone(string(r))) }

// lookahead is how far unmatched searches for the place where two lists agree again.
const lookahead = 8

// unmatched drops the rows that two lists have in the same order. Two runs of a
// query mostly do, and comparing is far cheaper than hashing.
func unmatched(before, after []Row) (gone, came []Row) {
	for len(before) > 0 && len(after) > 0 {
		if before[0] == after[0] {
			before, after = before[1:], after[1:]
			continue
		}
		skipBefore, skipAfter := 1, 1
		if at := slices.Index(before[:min(lookahead, len(before))], after[0]); at > 0 {
			skipBefore, skipAfter = at, 0
		} else if at := slices.Index(after[:min(lookahead, len(after))], before[0]); at > 0 {
			skipBefore, skipAfter = 0, at
		}
		gone, came = append(gone, before[:skipBefore]...), append(came, after[:skipAfter]...)
		before, after = before[skipBefore:], after[skipAfter:]
	}
	return append(gone, before...), append(came, after...)
}
