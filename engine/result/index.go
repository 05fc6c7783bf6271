package result

import "hash/maphash"

var seed = maphash.MakeSeed()

// none ends a chain.
const none = -1

// index finds rows by the text of some cells. It holds no pointers, so it is
// small and the garbage collector need not read it.
type index struct {
	cells []int
	// heads starts a chain for each hash. Keys that collide share one.
	heads map[uint32]int32
	links []link
}

type link struct{ previous, next int32 }

func hash(key Row) uint32 { return uint32(maphash.String(seed, string(key))) }

func (x *index) first(key Row) int32 {
	if head, found := x.heads[hash(key)]; found {
		return head
	}
	return none
}

func (x *index) add(id int32, row Row) {
	if int(id) == len(x.links) {
		x.links = append(x.links, link{})
	}
	bucket := hash(row.Pick(x.cells))
	next, found := x.heads[bucket]
	if found {
		x.links[next].previous = id
	} else {
		next = none
	}
	x.links[id], x.heads[bucket] = link{none, next}, id
}

func (x *index) remove(id int32, row Row) {
	around := x.links[id]
	if around.next != none {
		x.links[around.next].previous = around.previous
	}
	switch {
	case around.previous != none:
		x.links[around.previous].next = around.next
	case around.next != none:
		x.heads[hash(row.Pick(x.cells))] = around.next
	default:
		delete(x.heads, hash(row.Pick(x.cells)))
	}
}
