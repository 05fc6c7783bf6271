package result

import (
	"slices"
	"sort"
)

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
	origins, found := fewestEdits(before, after)
	if !found {
		origins = originsOf(before, after)
	}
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

// maxEdits bounds the search of fewestEdits, which for lists of repeated rows takes a pass for each edit.
const maxEdits = 64

// fewestEdits is originsOf for lists that differ little, by Myers' algorithm. It needs
// no hashing, and does not take a row for moved because an equal one has come or gone.
func fewestEdits(before, after []Row) (origins []int, found bool) {
	// A path has used up before[:from] and after[:to], and ends in so many equal rows.
	type path struct {
		from, to, equal int
		previous        *path
	}
	if len(before) == 0 || len(after) == 0 || max(len(before)-len(after), len(after)-len(before)) > maxEdits {
		return nil, false
	}
	var furthest []path // by the number of deletions
	for edits := range maxEdits + 1 {
		shorter := furthest
		furthest = make([]path, edits+1)
		for deletions := range furthest {
			p := &furthest[deletions]
			if deletions < edits {
				*p = path{from: shorter[deletions].from, to: shorter[deletions].to + 1, previous: &shorter[deletions]}
			}
			if deletions > 0 && shorter[deletions-1].from >= p.from {
				*p = path{from: shorter[deletions-1].from + 1, to: shorter[deletions-1].to, previous: &shorter[deletions-1]}
			}
			for p.from < len(before) && p.to < len(after) && before[p.from] == after[p.to] {
				p.from, p.to, p.equal = p.from+1, p.to+1, p.equal+1
			}
			if p.from < len(before) || p.to < len(after) {
				continue
			}
			for origins = slices.Repeat([]int{-1}, len(after)); p != nil; p = p.previous {
				for back := 1; back <= p.equal; back++ {
					origins[p.to-back] = p.from - back
				}
			}
			return origins, true
		}
	}
	return nil, false
}

// originsOf pairs each row of after with an equal row of before, or with -1.
func originsOf(before, after []Row) []int {
	origins := make([]int, len(after))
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
