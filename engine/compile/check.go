package compile

import (
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/pgreactive/pgreactive/engine/effects"
	"github.com/pgreactive/pgreactive/engine/pg"
)

// check is what finds whether DDL has touched a query.
type check struct {
	// sql has no parameters, since PostgreSQL would plan it anew, and so compute its fingerprints, for the first few values.
	sql string
	// namesakes are the objects that matter only because a new one could take over a name, and the service's memberships, as an array.
	namesakes            []byte
	namesakesFingerprint int64
	// newest is what ReadNewest gave when they were last found unchanged.
	newest atomic.Int64
}

// Check returns a statement that finds whether DDL has touched the query, other than by making a namesake. Run it outside
// the transaction that read the rows, and after it: an old snapshot sees a truncated or rewritten table as empty.
// An error from it that is not transient also means DDL.
func (q *Query) Check(valid *bool) pg.Statement {
	return pg.Statement{SQL: q.check.sql, Generation: q.Generation, Row: func(values [][]byte) error {
		*valid = pg.ParseInt(values[0]) == 0
		return nil
	}}
}

// CheckNamesakes returns a statement that finds whether an object has come to share a name with one that the query uses.
// It is dear. Send it after ReadNewest.
func (q *Query) CheckNamesakes(newest *int64, valid *bool) pg.Statement {
	return pg.Statement{SQL: "SELECT pgr.fingerprint($1)", Args: [][]byte{q.check.namesakes}, Row: func(values [][]byte) error {
		*valid = pg.ParseInt(values[0]) == q.check.namesakesFingerprint
		if *valid {
			q.check.newest.Store(*newest)
		}
		return nil
	}}
}

// NamesakesCheckedAt returns what ReadNewest gave when CheckNamesakes last passed, or 0. While it gives the same, only a rename can make one.
func (q *Query) NamesakesCheckedAt() int64 { return q.check.newest.Load() }

const newestSQL = `(SELECT oid FROM pg_catalog.pg_class WHERE relpersistence OPERATOR(pg_catalog.<>) 't' ORDER BY oid DESC LIMIT 1)
	UNION ALL (SELECT oid FROM pg_catalog.pg_proc ORDER BY oid DESC LIMIT 1)
	UNION ALL (SELECT oid FROM pg_catalog.pg_operator ORDER BY oid DESC LIMIT 1)
	UNION ALL (SELECT oid FROM pg_catalog.pg_cast ORDER BY oid DESC LIMIT 1)`

// ReadNewest returns a statement that adds to sum a number which changes when a relation, function, operator or cast is created.
func ReadNewest(sum *int64) pg.Statement {
	return pg.Statement{SQL: newestSQL, Row: func(values [][]byte) error {
		*sum += pg.ParseInt(values[0])
		return nil
	}}
}

const sequenceKind = "S"

// newCheck selects 0 while the objects' fingerprints hold. It mentions each relation without reading it, so that PostgreSQL
// plans it again after DDL on any of them, and locks the named ones, so that such DDL cannot be half announced.
func (q *Query) newCheck(objects []effects.Object) *check {
	var relations, namesakes, others []effects.Object
	for _, object := range objects {
		switch {
		case object.Class() == effects.RelationClass:
			relations = append(relations, object)
		// It has the schema's grants, which PostgreSQL checks at each read for the reader but not for a listener.
		case object.Class() == effects.RelationNameClass && q.Broadcast:
			others = append(others, object)
		// The same goes for the grants of a built-in function.
		case object.Class() == effects.FunctionClass && q.Broadcast && slices.Contains(q.answer.Executes, object.OID()):
			others = append(others, object)
		// A policy may go by a setting of ALTER DATABASE, and no row may be sent once that has closed it.
		case object.Class() == effects.SettingsClass && q.answer.Secured && q.readsSessionsSettings():
			others = append(others, object)
		// PostgreSQL checks a membership at each read, so a publication need not.
		case object.OnlyShadows(), object.Class() == effects.MembershipsClass:
			namesakes = append(namesakes, object)
		default:
			others = append(others, object)
		}
	}
	var sql strings.Builder
	sql.WriteString("SELECT " + q.differenceSQL("pgr.fingerprint_when_planned", relations))
	if len(others) > 0 {
		sql.WriteString(" | " + q.differenceSQL("pgr.fingerprint", others))
	}
	sql.WriteString(" WHERE true")
	for _, read := range q.answer.Reads {
		if read.Named && read.Kind != sequenceKind {
			fmt.Fprintf(&sql, " OR EXISTS (SELECT FROM ONLY %s)", read.Name)
		}
	}
	for _, relation := range relations {
		fmt.Fprintf(&sql, " OR '%d'::regclass IS NULL", relation.OID())
	}
	return &check{sql: sql.String(), namesakes: pg.Ints(namesakes), namesakesFingerprint: q.fingerprintOf(namesakes)}
}

// differenceSQL is 0 while a function gives the objects the fingerprint that they had.
func (q *Query) differenceSQL(function string, objects []effects.Object) string {
	return fmt.Sprintf("('%d'::bigint # %s('%s'))", q.fingerprintOf(objects), function, pg.Ints(objects))
}

func (q *Query) fingerprintOf(objects []effects.Object) (fingerprint int64) {
	for _, object := range objects {
		fingerprint ^= q.fingerprints[object]
	}
	return fingerprint
}
