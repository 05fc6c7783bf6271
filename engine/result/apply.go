package result

import "slices"

// Apply returns the rows after the deltas. It leaves its inputs as they are.
func Apply(rows []Row, deltas []*Delta, ordered bool) []Row {
	if len(deltas) == 0 {
		return rows
	}
	if ordered {
		list := newList(rows)
		for _, delta := range deltas {
			for _, at := range slices.Backward(delta.DeletedAt) {
				list.delete(int(at))
			}
			for i, at := range delta.InsertedAt {
				list.insert(int(at), delta.Inserted[i])
			}
		}
		return list.slice(0, list.length)
	}
	deleted := map[Row]int{}
	var inserted []Row
	for _, delta := range deltas {
		inserted = append(inserted, delta.Inserted...)
		for _, row := range delta.Deleted {
			deleted[row]++
		}
	}
	size := len(rows) + len(inserted)
	for _, copies := range deleted {
		size -= copies
	}
	kept := make([]Row, 0, max(size, 0))
	for _, part := range [][]Row{rows, inserted} {
		for _, row := range part {
			if deleted[row] > 0 {
				deleted[row]--
			} else {
				kept = append(kept, row)
			}
		}
	}
	return kept
}
