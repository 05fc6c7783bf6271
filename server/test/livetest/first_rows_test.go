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

func TestRowsThatAStrictHelperHidesCannotBeHadByResuming(t *testing.T) {
	t.Parallel()
	db := testkit.NewDatabase(t)
	role := db.NewRole()
	db.Exec(`CREATE TABLE doc AS SELECT 'open' AS body, NULL::int AS team; ALTER TABLE doc ENABLE ROW LEVEL SECURITY; GRANT SELECT ON doc TO PUBLIC;
		CREATE FUNCTION shared(team int) RETURNS boolean LANGUAGE sql STABLE AS 'SELECT team IS NULL'; CREATE POLICY p ON doc USING (shared(team))`)
	running := testkit.Serve(t, db, testkit.WithTokens)
	running.Define(&pb.SubscribeRequest{QueryId: "q", Query: "SELECT body FROM doc", Public: true, Role: role})
	user := running.As(claims{"sub": "ann"})
	current, late := user.Follow("q"), user.Follow("q")
	late.Close()
	db.Exec("UPDATE doc SET body = 'classified'")
	current.Sync()
	db.Exec("ALTER FUNCTION shared STRICT")
	current.Sync()
	late.ResumeOn(user)
	if events := fmt.Sprint(late.Sync()); strings.Contains(events, "classified") {
		t.Errorf("resuming gave %s", events)
	}
}
