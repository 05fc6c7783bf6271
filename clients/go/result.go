package pgreactive

import (
	"errors"
	"slices"

	pb "github.com/pgreactive/pgreactive/proto/pgreactive/v1"
)

// assembler gathers the chunks of a snapshot.
type assembler struct {
	partial *result
	leaves  []*node
}

// add returns the result at the last chunk, and nil before.
func (a *assembler) add(chunk *pb.Snapshot) *result {
	if a.partial == nil {
		a.partial = &result{rows: Rows{header: &header{ordered: chunk.GetOrdered()}}}
		for _, column := range chunk.GetColumns() {
			a.partial.rows.header.columns = append(a.partial.rows.header.columns, Column{column.GetName(), column.GetType()})
		}
	}
	loaded := a.partial
	for part := range slices.Chunk(chunk.GetRows(), fanOut) {
		a.leaves = appendLeaves(a.leaves, loaded.wrap(part))
	}
	if !chunk.GetLast() {
		return nil
	}
	loaded.rows.root, *a = rootOf(a.leaves), assembler{}
	return loaded
}

// result holds the current rows. An unordered one keeps them in order of arrival,
// so that its index turns a deleted row into a position, as an ordered delta has.
type result struct {
	rows    Rows
	serials int
	first   map[string]int // a row's key to the serial of its first copy
	later   map[int][]int  // that serial to those of its other copies
	key     []byte         // reused, so that a look-up allocates nothing
}

func (r *result) wrap(messages []*pb.Row) []Row {
	rows := make([]Row, len(messages))
	for i, message := range messages {
		r.serials++
		rows[i] = Row{header: r.rows.header, values: message.GetValues(), serial: r.serials}
	}
	return rows
}

// prepare builds the index, without which an unordered result takes no delta.
func (r *result) prepare() {
	if r.rows.Ordered() {
		return
	}
	r.first, r.later = make(map[string]int, r.rows.Len()), map[int][]int{}
	for row := range r.rows.All() {
		r.remember(row)
	}
}

func (r *result) remember(row Row) {
	r.key = appendKey(r.key[:0], row.values)
	if first, ok := r.first[string(r.key)]; ok {
		r.later[first] = append(r.later[first], row.serial)
	} else {
		r.first[string(r.key)] = row.serial
	}
}

// forget removes one copy of a row from the index, and returns its position.
func (r *result) forget(row *pb.Row) (int, error) {
	r.key = appendKey(r.key[:0], row.GetValues())
	serial, ok := r.first[string(r.key)]
	if !ok {
		return 0, errors.New("a delta deletes a row that is not held")
	}
	if later := r.later[serial]; len(later) > 0 {
		r.later[serial] = later[:len(later)-1]
		serial = later[len(later)-1]
	} else {
		delete(r.later, serial)
		delete(r.first, string(r.key))
	}
	return r.rows.root.locate(serial), nil
}

// apply takes a delta. After an error the result takes no more.
func (r *result) apply(delta *pb.Delta) (Change, error) {
	inserted := r.wrap(delta.GetInserted())
	change := Change{DeletedAt: indexes(delta.GetDeletedAt()), InsertedAt: indexes(delta.GetInsertedAt())}
	if !r.rows.Ordered() {
		for _, message := range delta.GetDeleted() {
			at, err := r.forget(message)
			if err != nil {
				return Change{}, err
			}
			change.DeletedAt = append(change.DeletedAt, at)
		}
		slices.Sort(change.DeletedAt)
		for i, row := range inserted {
			r.remember(row)
			change.InsertedAt = append(change.InsertedAt, r.rows.Len()-len(change.DeletedAt)+i)
		}
	}
	edit := splice{deletedAt: change.DeletedAt, insertedAt: change.InsertedAt, inserted: inserted}
	next, err := edit.applyTo(r.rows)
	if err != nil {
		return Change{}, err
	}
	change.Deleted, change.Inserted = newRows(r.rows.header, edit.deleted), newRows(r.rows.header, inserted)
	r.rows = next
	return change, nil
}

func indexes(positions []uint32) []int {
	converted := make([]int, len(positions))
	for i, position := range positions {
		converted[i] = int(position)
	}
	return converted
}
