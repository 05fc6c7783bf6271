package effects

import (
	"slices"

	"github.com/jackc/pgx/v5/pgtype"
)

const (
	boolType    = pgtype.BoolOID
	textType    = pgtype.TextOID
	varcharType = pgtype.VarcharOID
	jsonType    = pgtype.JSONOID
	jsonbType   = pgtype.JSONBOID
	recordType  = pgtype.RecordOID
)

var (
	// timeTypes read 'now' or 'today' as a value.
	timeTypes = []uint32{
		pgtype.DateOID, pgtype.TimeOID, pgtype.TimetzOID, pgtype.TimestampOID, pgtype.TimestamptzOID,
		pgtype.DateArrayOID, pgtype.TimeArrayOID, pgtype.TimetzArrayOID, pgtype.TimestampArrayOID, pgtype.TimestamptzArrayOID,
		pgtype.DaterangeOID, pgtype.TsrangeOID, pgtype.TstzrangeOID,
		pgtype.DaterangeArrayOID, pgtype.TsrangeArrayOID, pgtype.TstzrangeArrayOID,
		pgtype.DatemultirangeOID, pgtype.TsmultirangeOID, pgtype.TstzmultirangeOID,
		pgtype.DatemultirangeArrayOID, pgtype.TsmultirangeArrayOID, pgtype.TstzmultirangeArrayOID,
	}
	// nameTypes print the name that a catalog has for an OID. Each is followed by its array.
	nameTypes = []uint32{
		24, 1008, // regproc
		2202, 2207, // regprocedure
		2203, 2208, // regoper
		2204, 2209, // regoperator
		2205, 2210, // regclass
		2206, 2211, // regtype
		4089, 4090, // regnamespace
		4096, 4097, // regrole
		4191, 4192, // regcollation
		pgtype.ACLItemOID, pgtype.ACLItemArrayOID,
	}
	textSearchTypes = []uint32{
		3734, 3735, // regconfig
		3769, 3770, // regdictionary
	}
	// openTypes stand for whichever type a call has.
	openTypes = []uint32{
		recordType, pgtype.RecordArrayOID,
		2277, 2283, 2776, 3831, 4537, // anyarray, anyelement, anynonarray, anyrange, anymultirange
		5077, 5078, 5079, 5080, 4538, // anycompatible, and its kinds
	}
)

func isText(typ uint32) bool { return typ == textType || typ == varcharType || typ == pgtype.BPCharOID }

// partsOf returns a type with all those of which it is made.
func (w *walk) partsOf(typ uint32) []uint32 {
	if typ < firstUserOID {
		return []uint32{typ}
	}
	if known := w.catalog.userType(typ); known != nil {
		return known.Parts
	}
	return nil
}

// useType notes that the query has a value of a type.
func (w *walk) useType(typ uint32, in scope) {
	for _, part := range w.partsOf(typ) {
		switch {
		case part >= firstUserOID:
			w.rest(TypeClass.Of(part))
		case slices.Contains(textSearchTypes, part):
			w.rest(TextSearchClass.Of(0))
		case slices.Contains(nameTypes, part):
			w.unseen(in, "has a value such as a regclass, whose text any DDL can change; select the OID")
		}
	}
	if typ < firstUserOID {
		return
	}
	if known := w.catalog.userType(typ); known != nil && len(known.Functions) > 0 {
		w.answer.HidesCalls = true
		w.once(&known.Functions, in, func() flow {
			for _, function := range known.Functions {
				w.useFunction(function, in)
			}
			return nil
		})
	}
}

// checkType notes that the query makes a value of a type, which runs the constraints of its domains.
func (w *walk) checkType(typ uint32, in scope) {
	if typ < firstUserOID {
		return
	}
	in.inText = false
	if in.immutable != nil { // the constraint's outcome is kept with the value of that function
		w.readChecks(typ, in)
	}
	in.inCheck, in.immutable = true, nil
	w.readChecks(typ, in)
}

func (w *walk) readChecks(typ uint32, in scope) {
	if known := w.catalog.userType(typ); known != nil {
		w.once(known, in, func() flow {
			for _, check := range known.Checks {
				w.reveal(w.node(check, in, 0), in)
			}
			return nil
		})
	}
}

func (w *walk) holdsTime(typ uint32) bool {
	return slices.ContainsFunc(w.partsOf(typ), func(part uint32) bool { return slices.Contains(timeTypes, part) })
}

// parseText notes that the query may read any text as a value of one of the types.
func (w *walk) parseText(types []uint32, in scope) {
	for _, typ := range types {
		w.useType(typ, in)
		w.checkType(typ, in)
		if w.holdsTime(typ) || slices.Contains(openTypes, typ) {
			w.unseen(in, "may read text as a time, and text can say 'now' or 'today'; keep the time in a column of its own type, "+
				"read it with to_timestamp or to_date, or write a PL/pgSQL function in SQL")
		}
	}
}

func (w *walk) useCollation(collation uint32, _ scope) {
	if collation >= firstUserOID {
		w.rest(CollationClass.Of(collation))
	}
}
