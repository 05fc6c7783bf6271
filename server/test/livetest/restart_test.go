package livetest

import (
	"testing"

	pb "github.com/pgreactive/pgreactive/proto/pgreactive/v1"
	"github.com/pgreactive/pgreactive/server/test/testkit"
)

// Each description makes every replica admit the subscription's streams again.
func TestANewLeaderRepeatsNoDescription(t *testing.T) {
	s := newScene(t, simpleTable, "SELECT id, v FROM t")
	const descriptions = "SELECT count(*) FROM pgr.events WHERE kind = 'described'"
	before := testkit.Scalar[int](s.db, descriptions)
	s.server.Stop()
	_, err := testkit.Serve(t, s.db).FetchAll("q")
	testkit.Must(t, err)
	if after := testkit.Scalar[int](s.db, descriptions); after != before {
		t.Errorf("%d descriptions became %d", before, after)
	}
}

func TestAStreamRightAfterAStartHasNoRowsFromBeforeAMigration(t *testing.T) {
	t.Parallel()
	db := testkit.NewDatabase(t)
	db.Exec(`CREATE TABLE note AS SELECT 'classified' AS body; GRANT SELECT ON note TO PUBLIC;
		ALTER TABLE note ENABLE ROW LEVEL SECURITY; CREATE POLICY p ON note USING (true)`)
	running, ann := testkit.Serve(t, db, testkit.WithTokens), claims{"sub": "ann"}
	running.Define(&pb.SubscribeRequest{QueryId: "q", Query: "TABLE note", Public: true, Role: db.NewRole()})
	for range 5 {
		db.Exec("ALTER POLICY p ON note USING (true)")
		_, err := running.As(ann).FetchAll("q")
		testkit.Must(t, err)
		running.Stop()
		db.Exec("ALTER POLICY p ON note USING (false)")
		running = testkit.Serve(t, db, testkit.WithTokens)
		if rows := running.As(ann).Follow("q").Rows; len(rows) > 0 {
			t.Fatalf("the stream began with %v", rows)
		}
	}
}
