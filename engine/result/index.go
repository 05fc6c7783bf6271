package result

import (
	"hash/maphash"
	"math/bits"
	"slices"
)

var seed = maphash.MakeSeed()

// none ends a chain.
const none = -1

// index finds rows by the text of some cells. It is a chained hash table of row ids, which is
// several times quicker to build than a map, and which the garbage collector need not read.
type index struct {
	cells []int
	// heads starts the chain of each bucket. Its length is a power of two.
	heads []int32
	links []link
}

type link struct{ previous, next int32 }

func newIndex(cells []int, rows int) index {
	return index{cells: cells, heads: slices.Repeat([]int32{none}, 1<<bits.Len(uint(rows))), links: make([]link, 0, rows)}
}

// crowded reports whether it is time for a larger index.
func (x *index) crowded() bool { return len(x.links) > 2*len(x.heads) }

func (x *index) head(key Row) *int32 {
	return &x.heads[maphash.String(seed, string(key))&uint64(len(x.heads)-1)]
}

func (x *index) add(id int32, row Row) {
	if int(id) == len(x.links) {
		x.links = append(x.links, link{})
	}
	head := x.head(row.Pick(x.cells))
	if *head != none {
		x.links[*head].previous = id
	}
	x.links[id], *head = link{none, *head}, id
}

func (x *index) remove(id int32, row Row) {
	around := x.links[id]
	if around.next != none {
		x.links[around.next].previous = around.previous
	}
	if around.previous != none {
		x.links[around.previous].next = around.next
	} else {
		*x.head(row.Pick(x.cells)) = around.next
	}
}
