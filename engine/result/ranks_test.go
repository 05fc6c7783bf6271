package result

import (
	"slices"
	"testing"
)

func collated(rows ...Row) *Table {
	return NewTable(&Layout{Width: 2, Scopes: [][]int{{0}}, Sort: Sort{{Cell: 1, Order: CollatedOrder}}}, rows)
}

func TestOnlyANewTextNeedsRanking(t *testing.T) {
	table := collated("1\tana", "2\tBo", "3\t\\N")
	if texts, ok := table.Unranked(0, []Row{"4\tBo", "5\t\\N"}); texts != nil || !ok {
		t.Fatalf("known texts give %q, %v", texts, ok)
	}
	texts, _ := table.Unranked(0, []Row{"4\tÅsa"})
	if slices.Sort(texts); !slices.Equal(texts, []Cell{"Bo", "ana", "Åsa"}) {
		t.Fatalf("asked to rank %q", texts)
	}
	table.Rank(0, []Cell{"ana", "Åsa", "Bo"})
	table.Replace(0, "4", []Row{"4\tÅsa"})
	if delta, ok := table.Commit(); !ok || !slices.Equal(delta.InsertedAt, []uint32{1}) {
		t.Fatalf("got %+v, %v", delta, ok)
	}
	if _, ok := table.Unranked(0, slices.Repeat([]Row{"9\tnew"}, maxRanked)); ok {
		t.Error("asked to rank too many rows")
	}
}

func TestRowsOutOfOrderAskForARerun(t *testing.T) {
	table := collated("1\tb", "2\ta")
	table.Rank(0, []Cell{"a", "b"})
	table.Replace(0, "1", nil)
	if delta, ok := table.Commit(); ok {
		t.Errorf("got %+v", delta)
	}
}
