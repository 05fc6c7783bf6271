package result

import (
	"fmt"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"
)

func sorted(rows []Row) []Row { return slices.Sorted(slices.Values(rows)) }

// checkDelta applies a delta as a strict client would.
func checkDelta(t *testing.T, before, after []Row, delta Delta, ordered bool) {
	t.Helper()
	got := Apply(before, []*Delta{&delta}, ordered)
	if !ordered {
		before, after, got = sorted(before), sorted(after), sorted(got)
		for _, row := range delta.Deleted {
			if slices.Contains(delta.Inserted, row) {
				t.Fatalf("%q is both deleted and inserted", row)
			}
		}
	}
	for i, at := range delta.DeletedAt {
		if before[at] != delta.Deleted[i] {
			t.Fatalf("deletes %q at %d, which holds %q", delta.Deleted[i], at, before[at])
		}
	}
	if !slices.Equal(got, after) || !slices.IsSorted(delta.DeletedAt) || !slices.IsSorted(delta.InsertedAt) {
		t.Fatalf("%q with %+v gives %q, want %q", before, delta, got, after)
	}
	if slices.Equal(before, after) != delta.Empty() {
		t.Fatalf("%q to %q gives %+v", before, after, delta)
	}
}

func TestDiffThenApplyGivesTheNewRows(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for round := range 4000 {
		row := func() Row { return Row(fmt.Sprint(random.IntN(2 + round%40))) }
		var before []Row
		for range random.IntN(30 + round/10) {
			before = append(before, row())
		}
		after := slices.Clone(before)
		edits := random.IntN(5)
		if round%100 == 0 {
			edits = 4 * maxEdits
		}
		for range edits {
			if len(after) > 0 && random.IntN(2) == 0 {
				at := random.IntN(len(after))
				after = slices.Delete(after, at, at+1)
			} else {
				after = slices.Insert(after, random.IntN(len(after)+1), row())
			}
		}
		delta := Diff(before, after, round%2 == 0)
		checkDelta(t, before, after, delta, round%2 == 0)
		if edits <= maxEdits && len(delta.Deleted)+len(delta.Inserted) > edits {
			t.Fatalf("%d edits from %q to %q give %+v", edits, before, after, delta)
		}
	}
}

func TestOneMovedRowIsOneDeleteAndOneInsert(t *testing.T) {
	for _, after := range [][]Row{{"b", "c", "d", "a"}, {"d", "a", "b", "c"}, {"a", "c", "b", "d"}} {
		if delta := Diff([]Row{"a", "b", "c", "d"}, after, true); len(delta.Deleted) != 1 || len(delta.Inserted) != 1 {
			t.Errorf("%q gives %+v", after, delta)
		}
	}
}

// The model is a table of (value, id, group, rank), of which only the value is visible.
func TestTableFollowsAModel(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	for round := range 90 {
		layout := &Layout{Width: 1, Scopes: [][]int{{1}, {2}}}
		ids := []int{6, 150, 3000}[min(round%30/14, 2)]
		if round/30 > 0 {
			layout.Sort = Sort{{Cell: 3, Order: DecimalOrder, Descending: round%2 == 0}, {Cell: 1, Order: DecimalOrder}}
		}
		if round/30 > 1 {
			layout.Window = &Window{Limit: 3, Offset: round % 3}
		}
		model := map[int]Row{}
		write := func(id int) {
			if model[id] = Row(fmt.Sprintf("%d\t%d\t%d\t%d", random.IntN(3), id, random.IntN(4), random.IntN(20)-5)); random.IntN(4) == 0 {
				delete(model, id)
			}
		}
		run := func() (rows []Row) {
			for _, row := range model {
				rows = append(rows, row)
			}
			slices.SortFunc(rows, layout.compare)
			if layout.Window != nil {
				rows = rows[:min(len(rows), layout.Window.Capacity())]
			}
			return rows
		}
		for id := range ids * (round % 2) {
			write(id)
		}
		table, shown := NewTable(layout, run()), layout.Settle(run())
		for range 30000 / max(ids, 100) {
			keys := map[[2]int]bool{}
			for range 1 + random.IntN(3) {
				id := random.IntN(ids)
				old, existed := model[id]
				write(id)
				if random.IntN(8) > 0 {
					keys[[2]int{0, id}] = true
					continue
				}
				if existed {
					keys[[2]int{1, int(old.Cell(2)[0] - '0')}] = true
				}
				if row, exists := model[id]; exists {
					keys[[2]int{1, int(row.Cell(2)[0] - '0')}] = true
				}
			}
			for key := range keys {
				text := Row(fmt.Sprint(key[1]))
				var slice []Row
				for _, row := range model {
					if row.Pick(layout.Scopes[key[0]]) == text {
						slice = append(slice, row)
					}
				}
				table.Replace(key[0], text, slice)
			}
			want := layout.Settle(run())
			if delta, ok := table.Commit(); ok {
				checkDelta(t, shown, want, delta, layout.Sort != nil)
			} else {
				table = NewTable(layout, run())
			}
			shown = want
		}
	}
}

func TestListSplitsAndDropsBlocks(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 3))
	list, model := newList(nil), []Row{}
	for step := range 12000 {
		if at := random.IntN(len(model) + 1); step < 6000 {
			row := Row(fmt.Sprint(step))
			list.insert(at, row)
			model = slices.Insert(model, at, row)
		} else {
			list.delete(at % len(model))
			model = slices.Delete(model, at%len(model), at%len(model)+1)
		}
		if step%500 == 499 && !slices.Equal(list.slice(0, list.length), model) {
			t.Fatalf("the list differs after %d steps", step)
		}
	}
}

func TestDecimalOrderIsNumeric(t *testing.T) {
	finite := []Cell{"-100", "-99.99", "-1.10", "-1.1", "-0.5", "0", "0.00", "0.05", "0.5", "1", "1.0", "9", "10", "9007199254740993"}
	for _, a := range finite {
		for _, b := range finite {
			x, _ := new(big.Rat).SetString(string(a))
			y, _ := new(big.Rat).SetString(string(b))
			if got := DecimalOrder.Compare(a, b); got != x.Cmp(y) {
				t.Errorf("%s against %s gives %d", a, b, got)
			}
		}
	}
	for _, order := range []Order{DecimalOrder, FloatOrder} {
		if !slices.IsSortedFunc([]Cell{"-Infinity", "-5", "7", "Infinity", "NaN"}, order.Compare) {
			t.Errorf("order %d misplaces a special number", order)
		}
	}
}

func FuzzRowKeepsItsValues(f *testing.F) {
	f.Add([]byte("a\tb\\n"), []byte(`\N`))
	f.Add([]byte(""), []byte("\n\\s"))
	f.Fuzz(func(t *testing.T, a, b []byte) {
		a, b = append([]byte{}, a...), append([]byte{}, b...)
		row := Row(AppendRow(nil, [][]byte{a, nil, b}))
		if row.Cell(0).Text() != string(a) || row.Cell(1) != Null || row.Cell(2) == Null || row.Cell(2).Text() != string(b) {
			t.Fatalf("%q and %q became %q", a, b, row)
		}
		if row.Prefix(2) != row.Pick([]int{0, 1}) {
			t.Fatalf("the prefix of %q is %q", row, row.Prefix(2))
		}
	})
}
