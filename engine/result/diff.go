package result

import (
	"slices"
	"sort"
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

// diffLists keeps in place as many rows as it can, so that a row is deleted and inserted only when it moved.
func diffLists(before, after []Row) Delta {
	start := 0
	for start < min(len(before), len(after)) && before[start] == after[start] {
		start++
	}
	before, after = before[start:], after[start:]
	for len(before) > 0 && len(after) > 0 && before[len(before)-1] == after[len(after)-1] {
		before, after = before[:len(before)-1], after[:len(after)-1]
	}
	var delta Delta
	if len(before)+len(after) == 0 {
		return delta
	}
	origins := originsOf(before, after)
	from, to := 0, 0
	for _, kept := range append(longestAscending(origins), len(after)) {
		until := len(before)
		if kept < len(after) {
			until = origins[kept]
		}
		for ; from < until; from++ {
			delta.delete(before[from].clone(), start+from)
		}
		for ; to < kept; to++ {
			delta.insert(after[to].clone(), start+to)
		}
		from, to = from+1, to+1
	}
	return delta
}

// originsOf pairs each row of after with an equal row of before, or with -1.
func originsOf(before, after []Row) []int {
	origins := make([]int, len(after))
	// The commonest change is one row that moved from one end to the other, which needs no hashing.
	for _, shift := range []int{1, -1} {
		moved, rest := len(after)-1, 0
		if shift < 0 {
			moved, rest = 0, 1
		}
		if len(before) == len(after) && slices.Equal(before[1-rest:len(before)-rest], after[rest:len(after)-1+rest]) && len(after) > 2 {
			for i := range origins {
				origins[i] = i + shift
			}
			origins[moved] = -1
			return origins
		}
	}
	first := make(map[Row]int, len(before))
	next := make([]int, len(before))
	for i, row := range slices.Backward(before) {
		next[i] = first[row]
		first[row] = i + 1
	}
	for i, row := range after {
		origins[i] = first[row] - 1
		if origins[i] >= 0 {
			first[row] = next[origins[i]]
		}
	}
	return origins
}

// longestAscending returns the indexes of a longest ascending run of the values that are not negative.
func longestAscending(values []int) []int {
	var tails []int
	previous := make([]int, len(values))
	for i, value := range values {
		if value < 0 {
			continue
		}
		length := len(tails)
		if length > 0 && values[tails[length-1]] > value {
			length = sort.Search(length, func(n int) bool { return values[tails[n]] > value })
		}
		if length > 0 {
			previous[i] = tails[length-1]
		}
		if length == len(tails) {
			tails = append(tails, i)
		}
		tails[length] = i
	}
	for n := len(tails) - 1; n > 0; n-- {
		tails[n-1] = previous[tails[n]]
	}
	return tails
}

func (d *Delta) delete(row Row, at int) {
	d.Deleted, d.DeletedAt = append(d.Deleted, row), append(d.DeletedAt, uint32(at))
}

func (d *Delta) insert(row Row, at int) {
	d.Inserted, d.InsertedAt = append(d.Inserted, row), append(d.InsertedAt, uint32(at))
}
