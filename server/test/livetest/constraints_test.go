package livetest

import (
	"fmt"
	"testing"

	pb "github.com/pgreactive/pgreactive/proto/pgreactive/v1"
)

// domainHelper makes a policy's helper, is_small, that goes by a domain's constraint.
const domainHelper = `; CREATE DOMAIN small AS int CHECK (%s);
	CREATE FUNCTION is_small(v int) RETURNS boolean LANGUAGE plpgsql STABLE
	AS 'BEGIN PERFORM v::small; RETURN true; EXCEPTION WHEN check_violation THEN RETURN false; END'`

func TestNoConstraintKeepsAFunctionFromBeforeAMigration(t *testing.T) {
	for check, define := range map[string]string{
		"VALUE < cap()": "CREATE OR REPLACE FUNCTION cap() RETURNS int LANGUAGE sql IMMUTABLE AS 'SELECT %d'",
		"fits(VALUE)":   "CREATE OR REPLACE FUNCTION fits(v int) RETURNS boolean LANGUAGE sql STABLE AS 'SELECT v < %d'",
	} {
		t.Run(check, func(t *testing.T) {
			const query = "SELECT id FROM note"
			db, running, role := securedNotes(t, fmt.Sprintf(define+domainHelper, 1000, check), "is_small(id)")
			running.Define(&pb.SubscribeRequest{QueryId: "q", Query: query, Public: true, Role: role})
			for id := 200; id < 210; id++ {
				if id == 205 {
					db.Exec(fmt.Sprintf(define, 100))
				}
				db.Exec("INSERT INTO note VALUES ($1)", id)
				wantFresh(t, db, running, fmt.Sprint("after ", id), "q", query, role, "ann")
			}
		})
	}
}

func TestAPolicyIsRefusedAConstraintThatASessionWouldKeepWrong(t *testing.T) {
	for says, setup := range map[string]string{
		"declare it STABLE": `CREATE TABLE cap AS SELECT 1000 AS n; GRANT SELECT ON cap TO PUBLIC;
			CREATE FUNCTION bound() RETURNS int LANGUAGE sql IMMUTABLE AS 'TABLE cap'`,
		"write the schema": `CREATE SCHEMA guest; CREATE FUNCTION guest.cap() RETURNS int LANGUAGE sql STABLE RETURN 100;
			CREATE FUNCTION cap() RETURNS int LANGUAGE sql STABLE RETURN 1000; CREATE FUNCTION bound() RETURNS int LANGUAGE sql STABLE AS 'SELECT cap()'`,
	} {
		t.Run(says, func(t *testing.T) {
			_, running, role := securedNotes(t, setup+fmt.Sprintf(domainHelper, "VALUE < bound()"), "is_small(id)")
			wantRefusal(t, running, &pb.SubscribeRequest{QueryId: "q", Query: "TABLE note", Role: role}, "INVALID_QUERY", says)
		})
	}
}
