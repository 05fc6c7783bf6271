package livetest

import (
	"fmt"
	"runtime"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/pgreactive/pgreactive/engine"
	pb "github.com/pgreactive/pgreactive/proto/pgreactive/v1"
	"github.com/pgreactive/pgreactive/server"
	"github.com/pgreactive/pgreactive/server/test/testkit"
)

func (s *scene) unsubscribe(id string) bool {
	s.t.Helper()
	response, err := s.server.Unsubscribe(testkit.Context(s.t), &pb.UnsubscribeRequest{QueryId: id})
	testkit.Must(s.t, err)
	return response.GetExisted()
}

func TestSubscribingAgain(t *testing.T) {
	s := newScene(t, simpleTable, "SELECT id FROM t")
	gen := s.Gen
	s.server.Register("q", s.query.SQL)
	wantReason(t, subscribe(t, s.server, "q", "SELECT missing FROM t"), "INVALID_QUERY")
	wantReason(t, subscribe(t, s.server, "q", "SELECT 1 / (v - 10) FROM t"), "QUERY_FAILED")
	if events := s.write("INSERT INTO t VALUES (3)"); len(events) != 1 || s.Gen != gen {
		t.Fatalf("the stream was disturbed: %v", events)
	}
	s.query.SQL = "SELECT v FROM t"
	s.server.Register("q", s.query.SQL)
	if wantOverflow(t, s.await(), pb.OverflowReason_OVERFLOW_REASON_REPLACED); s.Gen == gen {
		t.Error("a replacement kept its gen")
	}
}

func TestBadConstantIsReportedInTheUsersText(t *testing.T) {
	s := newScene(t, simpleTable, "SELECT id FROM t WHERE v = '10'")
	err := subscribe(t, s.server, "other", "SELECT id FROM t WHERE v = 'ten'")
	if wantReason(t, err, "INVALID_QUERY"); testkit.ErrorInfo(err).GetMetadata()["position"] != "28" {
		t.Errorf("the error is %v", testkit.ErrorInfo(err))
	}
}

func TestInvisibleCharactersAreNamed(t *testing.T) {
	s := newScene(t, simpleTable, "\ufeffSELECT id\r\nFROM t;\r\n")
	s.db.Exec("SELECT pgr.subscribe('saved', $1)", "\ufeffSELECT id\r\nFROM t;\r\n")
	wantRows(t, s.server.Follow("saved"), s.Rows...)
	for query, name := range map[string]string{"SELECT id FROM\u00a0t": "U+00A0", "SELECT \ufeffid FROM t": "U+FEFF"} {
		if err := subscribe(t, s.server, "other", query); !strings.Contains(fmt.Sprint(err), name) {
			t.Errorf("%q gives %v", query, err)
		}
	}
}

func TestTriggersAreSharedAndGoWithTheLastSubscription(t *testing.T) {
	s := newScene(t, simpleTable, "SELECT id FROM t")
	s.server.Register("other", "SELECT note FROM t")
	if count := countTriggers(s.db); count != 4 {
		t.Fatalf("there are %d triggers", count)
	}
	if !s.unsubscribe("other") || s.unsubscribe("other") {
		t.Error("existed is wrong")
	}
	s.write("INSERT INTO t VALUES (3)")
	s.unsubscribe("q")
	wantReason(t, s.End(), "UNSUBSCRIBED")
	wantReason(t, s.server.Open("q").End(), "UNKNOWN_QUERY_ID")
	testkit.Eventually(t, "the triggers and the log to go", func() bool {
		return countTriggers(s.db) == 0 && testkit.Scalar[bool](s.db, "SELECT NOT EXISTS (SELECT FROM pgr.changes WHERE relation <> 0)")
	})
}

func TestSubscriptionsOutliveARestartWithTheirSearchPath(t *testing.T) {
	s := newScene(t, simpleTable+"CREATE SCHEMA other; CREATE TABLE other.t (id int)", "SELECT id FROM t")
	s.server.Stop()
	s.db.Exec("INSERT INTO t VALUES (3); INSERT INTO t VALUES (4); ALTER DATABASE " + s.db.Name + " SET search_path = other, public")
	s.ResumeOn(testkit.Serve(t, s.db).Client)
	if events := s.await(); len(events) != 1 || len(events[0].GetDelta().GetInserted()) != 2 {
		t.Errorf("the stream caught up with %v", events)
	}
}

func TestSubscriptionsThatDifferInConstantsAreKeptApart(t *testing.T) {
	s := newScene(t, simpleTable, "SELECT id FROM t")
	streams := map[string]*testkit.Stream{}
	for i := range 24 {
		for kind, condition := range []string{"v = %d", "v IN (%d, 3)", "v > %d", "v BETWEEN %d AND %[1]d + 2", "v >= %d AND v < 30", "v = 1 + 0 * %d"} {
			id, query := fmt.Sprintf("q%d_%d", i, kind), "SELECT id, v FROM t WHERE "+fmt.Sprintf(condition, i)
			s.server.Register(id, query)
			streams[query] = s.server.Follow(id)
		}
	}
	for _, sql := range []string{"INSERT INTO t SELECT 10 + g, g FROM generate_series(0, 30, 3) g", "UPDATE t SET v = v + 1", "UPDATE t SET v = NULL WHERE v > 12"} {
		s.db.Exec(sql)
		for query, stream := range streams {
			stream.Await(s.db, testkit.Query{SQL: query})
		}
	}
}

func TestUnusedResultsAndSubscriptionsExpire(t *testing.T) {
	s := newScene(t, simpleTable, "SELECT id FROM t", func(config *server.Config) { config.Engine.ResultLinger = 300 * time.Millisecond })
	s.server.Define(&pb.SubscribeRequest{QueryId: "by_id", Query: "SELECT v FROM t WHERE id = $1", Parameters: []*pb.Parameter{{Name: "id"}}})
	kept, left := s.server.Follow("by_id", "id", "1"), s.server.Follow("by_id", "id", "2")
	s.server.Define(&pb.SubscribeRequest{QueryId: "brief", Query: "SELECT 1", ExpireAfter: durationpb.New(2 * time.Second)})
	left.Close()
	testkit.Eventually(t, "both to expire", func() bool { return s.server.Describe("by_id").GetResults() == 1 && s.server.Describe("brief") == nil })
	if s.db.Exec("UPDATE t SET v = 0"); kept.Next().GetDelta() == nil {
		t.Error("the result in use was dropped")
	}
}

func TestResultsExpireThoughLeadersKeepChanging(t *testing.T) {
	linger := func(config *server.Config) { config.Engine.ResultLinger = 7 * time.Second }
	s := newScene(t, simpleTable, "SELECT id FROM t", linger)
	s.server.Define(&pb.SubscribeRequest{QueryId: "by_id", Query: "SELECT v FROM t WHERE id = $1", Parameters: []*pb.Parameter{{Name: "id"}}})
	s.server.Follow("by_id", "id", "1").Close()
	leader, began := s.server, time.Now()
	testkit.Eventually(t, "the result to expire", func() bool {
		if time.Since(began) > 6500*time.Millisecond {
			leader.Stop()
			leader, began = testkit.Serve(t, s.db, quickPolls, linger), time.Now()
		}
		return leader.Describe("by_id").GetResults() == 0
	})
}

func TestMissingGrantsAreNamedAndEnough(t *testing.T) {
	t.Parallel()
	db := testkit.NewDatabase(t)
	role := db.NewRole()
	asRole := db.ConnectAs(role)
	grantNamedBy := func(err error) {
		t.Helper()
		_, grant, found := strings.Cut(fmt.Sprint(err), "run GRANT ")
		if !found {
			t.Fatalf("no grant is named in %v", err)
		}
		grant, _, _ = strings.Cut(grant, ",")
		db.Exec("GRANT " + grant)
	}
	db.Exec("CREATE SCHEMA app; CREATE TABLE app.t (id int PRIMARY KEY)")
	_, err := testkit.TryServe(t, db, asRole)
	grantNamedBy(err)
	running := testkit.Serve(t, db, asRole, quickPolls)
	query := testkit.Query{SQL: "SELECT id FROM app.t"}
	for range []string{"USAGE", "SELECT", "TRIGGER"} {
		err := subscribe(t, running, "q", query.SQL)
		wantReason(t, err, "MISSING_PRIVILEGE")
		grantNamedBy(err)
	}
	running.Register("q", query.SQL)
	live := running.Follow("q")
	db.Exec("INSERT INTO app.t VALUES (1)")
	live.Await(db, query)
	db.Exec("REVOKE SELECT ON app.t FROM " + role)
	wantReason(t, live.End(), "MISSING_PRIVILEGE")
	running.Stop()
	testkit.Must(t, engine.Uninstall(testkit.Context(t), db.URLFor(role)))
	if countTriggers(db) != 0 {
		t.Error("a role that does not own the table left its triggers")
	}
}

func TestUninstallRemovesAllOfOursAndNothingElse(t *testing.T) {
	s := newScene(t, partitioned, "SELECT id FROM p")
	uninstall := func() string {
		output, _ := testkit.Command(t, "uninstall", "--database-url", s.db.URL).CombinedOutput()
		return string(output)
	}
	if output := uninstall(); !strings.Contains(output, "stop every replica") {
		t.Fatalf("beside a running replica: %s", output)
	}
	s.server.Stop()
	s.db.Exec("CREATE VIEW mine AS SELECT * FROM pgr.subscriptions")
	if output := uninstall(); !strings.Contains(output, "public.mine") {
		t.Fatalf("with a view of the user's: %s", output)
	}
	s.db.Exec("DROP VIEW mine")
	if output := uninstall(); countTriggers(s.db) != 0 || testkit.Scalar[bool](s.db, "SELECT to_regnamespace('pgr') IS NOT NULL") {
		t.Fatalf("something is left: %s", output)
	}
	s.db.Exec("INSERT INTO p VALUES (1)")
}

func TestRefusesAnotherPgrSchema(t *testing.T) {
	t.Parallel()
	db := testkit.NewDatabase(t)
	db.Exec("CREATE SCHEMA pgr; CREATE TABLE pgr.persisted (id int)")
	if _, err := testkit.TryServe(t, db); err == nil || !strings.Contains(err.Error(), "pg_reactive") {
		t.Fatalf("got %v", err)
	}
}

func TestIdenticalSubscriptionsShareALargeChange(t *testing.T) {
	s := newScene(t, simpleTable, "SELECT id, note FROM t")
	var streams []*testkit.Stream
	for i := range 12 {
		s.server.Register(fmt.Sprint("copy", i), s.query.SQL)
		streams = append(streams, s.server.Follow(fmt.Sprint("copy", i)))
	}
	s.write("UPDATE t SET note = repeat('x', 900000) WHERE id = 1")
	gens := map[int64]bool{s.Gen: true}
	for _, stream := range streams {
		if events := stream.Await(s.db, s.query); len(events) != 1 || gens[stream.Gen] {
			t.Errorf("%d events, in the gen %d", len(events), stream.Gen)
		}
		gens[stream.Gen] = true
	}
}

func TestSubscribingAgainRunsOnlyAQueryThatIsFailing(t *testing.T) {
	s := newScene(t, simpleTable+`CREATE FUNCTION gated(v int) RETURNS int IMMUTABLE LANGUAGE plpgsql
		AS 'BEGIN RETURN v / pg_try_advisory_xact_lock_shared(1)::int; END'`, "SELECT id, gated(v) FROM t",
		func(config *server.Config) { config.Engine.PollInterval = 5 * time.Second }) // a poll would fail too
	s.write("UPDATE t SET v = v + 1")                // so that no run from the start is still to come
	hold(t, s.db, "SELECT pg_advisory_xact_lock(1)") // from now on, every run fails
	s.server.Register("q", s.query.SQL)
	s.db.Exec("UPDATE t SET v = v + 1")
	wantReason(t, s.End(), "QUERY_FAILED")
	wantReason(t, subscribe(t, s.server, "q", s.query.SQL), "QUERY_FAILED")
}

// It is not parallel, because it weighs the heap.
func TestRefusedCallsOfAFailingTemplateLeaveNothing(t *testing.T) {
	s := sceneOn(t, testkit.NewDatabase(t), simpleTable, "SELECT id FROM t")
	s.server.Define(&pb.SubscribeRequest{QueryId: "by_note", Query: "SELECT v FROM t WHERE note = $1", Parameters: []*pb.Parameter{{Name: "note"}}})
	s.db.Exec("DROP TABLE t")
	const calls, size = 200, 8000
	heapAfter := func(calls int) int64 {
		for range calls {
			_, err := s.server.FetchAll("by_note", "note", strings.Repeat("x", size))
			wantReason(t, err, "QUERY_FAILED")
		}
		var memory runtime.MemStats
		runtime.GC()
		runtime.GC() // the second empties the pools
		runtime.ReadMemStats(&memory)
		return int64(memory.HeapAlloc)
	}
	if before, after := heapAfter(20), heapAfter(calls); after-before > calls*size*3/4 {
		t.Errorf("the heap grew by %d bytes", after-before)
	}
}
