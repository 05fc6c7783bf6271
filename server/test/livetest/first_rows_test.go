package livetest

import (
	"fmt"
	"strings"
	"testing"

	pb "github.com/pgreactive/pgreactive/proto/pgreactive/v1"
	"github.com/pgreactive/pgreactive/server/test/testkit"
)

func TestRowsStoredBeforeAPolicyCannotBeHadByResuming(t *testing.T) {
	t.Parallel()
	h := newHosted(t, testkit.NewDatabase(t), simpleTable)
	served := testkit.Serve(t, h.Database, h.asService, testkit.WithTokens)
	h.Exec(`SELECT pgr.subscribe('q', 'SELECT id, v FROM t', p_public => true);
		ALTER TABLE t ENABLE ROW LEVEL SECURITY; CREATE POLICY first ON t USING (id = 1)`)
	user := served.As(map[string]any{"sub": "ann"})
	fetched, err := user.FetchAll("q")
	testkit.Must(t, err)

	stream := user.Open("q")
	stream.Gen, stream.Seq, stream.Columns, stream.Rows = fetched.Gen, 0, fetched.Columns, h.Fresh(testkit.Query{SQL: "SELECT id, v FROM t"})
	stream.ResumeOn(user)
	event, err := stream.Receive()
	if testkit.Must(t, err); event.GetDelta() != nil {
		t.Errorf("the user is shown %v", testkit.RenderAll(event.GetDelta().GetDeleted()))
	}
}

func TestRowsThatAMigrationHidesCannotBeHadByResuming(t *testing.T) {
	const flag = "CREATE OR REPLACE FUNCTION %s() RETURNS boolean LANGUAGE sql STABLE RETURN %t"
	const aggregate = "CREATE OR REPLACE AGGREGATE any_of(boolean) (SFUNC = boolor_statefunc, STYPE = boolean, INITCOND = '%t')"
	const restriction = "CREATE POLICY %s ON note AS RESTRICTIVE USING (%t)"
	for name, c := range map[string]struct {
		policy, migration string
		setup             []string
	}{
		"strict": {"shared(NULL)", "ALTER FUNCTION shared STRICT",
			[]string{"CREATE FUNCTION shared(team int) RETURNS boolean LANGUAGE sql STABLE AS 'SELECT team IS NULL'"}},
		"aggregate": {"(SELECT any_of(false))", fmt.Sprintf(aggregate, false), []string{fmt.Sprintf(aggregate, true)}},
		"the body of another function": {"a() AND b() OR c()", fmt.Sprintf(flag, "a", false),
			[]string{fmt.Sprintf(flag, "a", true), fmt.Sprintf(flag, "b", true), fmt.Sprintf(flag, "c", false)}},
		"the condition of another policy": {"true", "ALTER POLICY must ON note USING (false)",
			[]string{fmt.Sprintf(restriction, "must", true), "CREATE POLICY none ON note USING (false)"}},
	} {
		t.Run(name, func(t *testing.T) {
			db, running, role := securedNotes(t, "", "true")
			for _, statement := range c.setup {
				db.Exec(statement)
			}
			db.Exec("ALTER POLICY own ON note USING (" + c.policy + ")")
			running.Define(&pb.SubscribeRequest{QueryId: "q", Query: "SELECT owner FROM note", Public: true, Role: role})
			user := running.As(claims{"sub": "ann"})
			current, late := user.Follow("q"), user.Follow("q")
			late.Close()
			db.Exec("UPDATE note SET owner = 'classified' WHERE id = 1; DELETE FROM note WHERE id = 2")
			current.Sync()
			wantRows(t, current, `"classified"`)
			db.Exec(c.migration)
			current.Sync()
			wantRows(t, current)
			late.ResumeOn(user)
			if events := fmt.Sprint(late.Sync()); strings.Contains(events, "classified") {
				t.Errorf("resuming gave %s", events)
			}
		})
	}
}

func TestFirstRowsDoNotOutliveTheirQuery(t *testing.T) {
	db, running, _ := sqlScene(t, simpleTable)
	running.Stop()
	db.Exec("SELECT pgr.subscribe('q', 'SELECT v FROM t'); ALTER TABLE t DROP v")
	_, err := testkit.Serve(t, db).FetchAll("q")
	wantReason(t, err, "QUERY_FAILED")
	wantSQLState(t, db.Connect(), "22023", `column "v" does not exist`, "SELECT pgr.fetch('q')")
}
