package livetest

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	pb "github.com/pgreactive/pgreactive/proto/pgreactive/v1"
	"github.com/pgreactive/pgreactive/server/test/testkit"
)

const ownNote = "owner = current_setting('request.jwt.claims', true)::jsonb ->> 'sub'"

const notesFunction = `CREATE FUNCTION notes() RETURNS SETOF int LANGUAGE plpgsql STABLE AS $$BEGIN RETURN QUERY SELECT id FROM note; END$$`

// wantFresh compares a Fetch with a new session's run, which may fail too.
func wantFresh(t *testing.T, db *testkit.Database, running *testkit.Server, when, id, sql, role, user string) {
	t.Helper()
	who := claims{"sub": user}
	want, refusal := testkit.Query{SQL: sql, Role: role, Claims: who}.Run(testkit.Context(t), newSession(t, db).Connect())
	got, err := running.As(who).FetchAll(id)
	switch {
	case err != nil && refusal != nil:
	case err != nil:
		t.Errorf("%s: %s got %v, and a fresh session %v", when, user, err, want)
	case refusal != nil || testkit.Diff(got.Rows, want, false) != "":
		t.Errorf("%s: %s got %v, and a fresh session %v (%v)", when, user, got.Rows, want, refusal)
	}
}

func TestNoPlanInsideAFunctionOutlivesAMembership(t *testing.T) {
	db, running, role := securedNotes(t, notesFunction, ownNote)
	staff, sql := db.NewRole(), "SELECT * FROM notes()"
	db.Exec(fmt.Sprintf("CREATE POLICY staff ON note TO %s USING (true); GRANT %[1]s TO %s", staff, role))
	running.Define(&pb.SubscribeRequest{QueryId: "q", Query: sql, Public: true, Role: role})
	for i := range 3 {
		db.Exec("INSERT INTO note VALUES ($1, 'bob')", 10+i)
		wantFresh(t, db, running, "before", "q", sql, role, "ann")
	}
	db.Exec(fmt.Sprintf("REVOKE %s FROM %s", staff, role))
	wantFresh(t, db, running, "after REVOKE", "q", sql, role, "ann")
	db.Exec("INSERT INTO note VALUES (99, 'bob')")
	wantFresh(t, db, running, "after a later write", "q", sql, role, "ann")
	wantFresh(t, db, running, "a new user", "q", sql, role, "eve")
}

func TestNoPlanInsideAFunctionOutlivesBypassRLS(t *testing.T) {
	db, running, role := securedNotes(t, notesFunction, ownNote)
	sql := "SELECT * FROM notes()"
	db.Exec("ALTER ROLE " + role + " BYPASSRLS")
	running.Define(&pb.SubscribeRequest{QueryId: "q", Query: sql, Public: true, Role: role})
	wantReason(t, running.As(claims{"sub": "ann"}).Open("q").End(), "BYPASSES_RLS")
	admin := running.Follow("q")
	for i := range 3 {
		db.Exec("INSERT INTO note VALUES ($1, 'bob')", 10+i)
		admin.Sync()
	}
	db.Exec("ALTER ROLE " + role + " NOBYPASSRLS")
	admin.Sync()
	wantFresh(t, db, running, "after NOBYPASSRLS", "q", sql, role, "ann")
	db.Exec("INSERT INTO note VALUES (99, 'bob')")
	wantFresh(t, db, running, "after a later write", "q", sql, role, "ann")
}

func TestNoPlanInsideAFunctionIsSharedBetweenRoles(t *testing.T) {
	for name, setup := range map[string]string{
		"schema": `CREATE SCHEMA private; GRANT USAGE ON SCHEMA private TO STAFF; CREATE VIEW private.pay AS SELECT * FROM pay; GRANT SELECT ON private.pay TO PUBLIC;
			CREATE FUNCTION report() RETURNS SETOF int LANGUAGE plpgsql STABLE AS $$BEGIN RETURN QUERY SELECT amount FROM private.pay; END$$`,
		"execute": `GRANT SELECT ON pay TO PUBLIC; CREATE FUNCTION amounts() RETURNS SETOF int LANGUAGE sql STABLE AS 'SELECT amount FROM pay';
			REVOKE EXECUTE ON FUNCTION amounts FROM PUBLIC; GRANT EXECUTE ON FUNCTION amounts TO STAFF;
			CREATE FUNCTION report() RETURNS SETOF int LANGUAGE plpgsql STABLE AS $$BEGIN RETURN QUERY SELECT * FROM amounts(); END$$`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			db := testkit.NewDatabase(t)
			staff, guest, sql := db.NewRole(), db.NewRole(), "SELECT * FROM report()"
			db.Exec("CREATE TABLE pay (amount int); INSERT INTO pay VALUES (100);" + strings.ReplaceAll(setup, "STAFF", staff))
			running := testkit.Serve(t, db, testkit.WithTokens, quickPolls)
			running.Define(&pb.SubscribeRequest{QueryId: "staff", Query: sql, Public: true, Role: staff})
			live := running.As(claims{"sub": "boss"}).Follow("staff")
			running.Define(&pb.SubscribeRequest{QueryId: "guest", Query: sql, Public: true, Role: guest})
			for i := range 3 {
				db.Exec("INSERT INTO pay VALUES ($1)", i)
				live.Sync()
				wantFresh(t, db, running, "guest", "guest", sql, guest, "ann")
			}
		})
	}
}

func TestComputedSettingFollowsAlterDatabase(t *testing.T) {
	t.Parallel()
	db := testkit.NewDatabase(t)
	role, sql := db.NewRole(), "SELECT id FROM note"
	db.Exec(`ALTER DATABASE ` + db.Name + ` SET app.open = 'on';
		CREATE FUNCTION flag(name text) RETURNS boolean LANGUAGE sql STABLE RETURN current_setting('app.' || name, true) = 'on';
		CREATE TABLE note (id int PRIMARY KEY, owner text); INSERT INTO note VALUES (1, 'ann'), (2, 'bob'); GRANT SELECT ON note TO ` + role + `;
		ALTER TABLE note ENABLE ROW LEVEL SECURITY; CREATE POLICY own ON note USING (flag('open') OR ` + ownNote + `)`)
	running := testkit.Serve(t, db, testkit.WithTokens, quickPolls)
	running.Define(&pb.SubscribeRequest{QueryId: "q", Query: sql, Public: true, Role: role})
	wantFresh(t, db, running, "before", "q", sql, role, "ann")
	db.Exec("ALTER DATABASE " + db.Name + " SET app.open = 'off'")
	wantFresh(t, db, running, "after ALTER", "q", sql, role, "ann")
	db.Exec("INSERT INTO note VALUES (99, 'bob')")
	wantFresh(t, db, running, "after a later write", "q", sql, role, "ann")
}

func TestResetSettingLeavesAllSessions(t *testing.T) {
	db, running, role := securedNotes(t, "", "current_setting('app.open', true) = 'on' OR "+ownNote)
	sql := "SELECT id FROM note"
	running.Register("warm", "SELECT 1")
	running.Define(&pb.SubscribeRequest{QueryId: "slow", Query: "SELECT pg_sleep(0.3)::text", Mode: pb.Mode_MODE_NOTIFY})
	db.Exec("ALTER DATABASE " + db.Name + " SET app.open = 'on'")
	running.Define(&pb.SubscribeRequest{QueryId: "q", Query: sql, Public: true, Role: role})
	running.Define(&pb.SubscribeRequest{QueryId: "n", Query: sql, Public: true, Role: role, Mode: pb.Mode_MODE_NOTIFY})
	wantFresh(t, db, running, "before", "q", sql, role, "ann")
	burst := func(do func()) {
		var all sync.WaitGroup
		for range 6 {
			all.Go(do)
		}
		all.Wait()
	}
	burst(func() { _, _ = running.FetchAll("slow") }) // the pool grows while the setting is on
	db.Exec("ALTER DATABASE " + db.Name + " RESET app.open")
	ann := running.As(claims{"sub": "ann"})
	for range 3 {
		wantFresh(t, db, running, "after RESET", "q", sql, role, "ann")
		burst(func() {
			if got, err := ann.FetchAll("n"); err == nil && len(got.Rows) != 1 {
				t.Errorf("ann fetched %v", got.Rows)
			}
		})
	}
}

func TestAnotherSubscriptionsSettingDoesNotOpenAPolicy(t *testing.T) {
	for _, through := range []string{"view", "later policy", "computed name"} {
		t.Run(through, func(t *testing.T) {
			db, running, role := securedNotes(t, "", ownNote)
			sql, staff := "SELECT id FROM note", "current_setting('app.staff_id', true) IS NOT NULL"
			if through == "computed name" {
				db.Exec("CREATE FUNCTION given(name text) RETURNS text LANGUAGE sql STABLE RETURN current_setting('app.' || name, true)")
				staff = "given('staff_id') IS NOT NULL"
			}
			if through == "view" {
				db.Exec("ALTER TABLE note DISABLE ROW LEVEL SECURITY; CREATE VIEW mine AS SELECT * FROM note WHERE " + ownNote + " OR " + staff + "; GRANT SELECT ON mine TO " + role)
				sql = "SELECT id FROM mine"
			}
			running.Define(&pb.SubscribeRequest{QueryId: "q", Query: sql, Public: true, Role: role})
			if through != "view" {
				db.Exec("CREATE POLICY staff ON note USING (" + staff + ")")
			}
			wantFresh(t, db, running, "before", "q", sql, role, "ann")
			running.Define(&pb.SubscribeRequest{QueryId: "staff", Query: sql, Public: true, Role: role, Settings: map[string]string{"app.staff_id": "staff_id"}})
			live := running.As(claims{"sub": "boss", "staff_id": "7"}).Follow("staff")
			for i := range 2 {
				db.Exec("INSERT INTO note VALUES ($1, 'bob')", 10+i)
				live.Sync()
				// It fails on a session that staff have used.
				if got, err := running.As(claims{"sub": "ann"}).FetchAll("q"); err != nil {
					wantReason(t, err, "QUERY_FAILED")
				} else if len(got.Rows) != 1 {
					t.Errorf("ann got %v", got.Rows)
				}
			}
		})
	}
}

func TestAComputedSettingThatMayBeEmptyRunsBesideOtherSettings(t *testing.T) {
	db, running, role := securedNotes(t, `CREATE FUNCTION given(name text) RETURNS text LANGUAGE sql STABLE
		RETURN nullif(current_setting('app.' || name, true), '')`, "given('staff_id') IS NOT NULL OR "+ownNote)
	sql := "SELECT id FROM note"
	running.Define(&pb.SubscribeRequest{QueryId: "q", Query: sql, Public: true, Role: role})
	running.Define(&pb.SubscribeRequest{QueryId: "staff", Query: sql, Public: true, Role: role, Settings: map[string]string{"app.staff_id": "sub"}})
	for _, user := range []string{"ann", "bob", "eve"} {
		wantRows(t, running.As(claims{"sub": user}).Follow("staff"), "1", "2")
		wantFresh(t, db, running, "after another subscription's run", "q", sql, role, user)
	}
}

func TestASettingThatANewSessionLacksFailsOnAUsedOneToo(t *testing.T) {
	db, running, role := securedNotes(t, "", ownNote)
	sql := "SELECT id FROM note"
	running.Define(&pb.SubscribeRequest{QueryId: "q", Query: sql, Public: true, Role: role})
	db.Exec("ALTER POLICY own ON note USING (owner = coalesce(nullif(current_setting('app.shown'), ''), owner) OR " + ownNote + ")")
	running.Define(&pb.SubscribeRequest{QueryId: "filled", Query: sql, Public: true, Role: role, Settings: map[string]string{"app.shown": "sub"}})
	for i := range 4 {
		user := fmt.Sprint("user-", i) // each has results of their own, which run on whichever session is free
		running.As(claims{"sub": user}).Follow("filled")
		wantFresh(t, db, running, "after another subscription's run", "q", sql, role, user)
	}
}

const clearances = "CREATE DOMAIN grade AS int; CREATE TABLE clearance (level int); INSERT INTO clearance VALUES (1);"

var variableMigrations = map[string]struct{ typ, migration string }{
	"copied from a column": {"clearance.level%TYPE", "ALTER TABLE clearance ALTER level TYPE numeric"},
	"made again":           {"grade", "ALTER DOMAIN grade RENAME TO old_grade; CREATE DOMAIN grade AS numeric; ALTER TABLE clearance ALTER level TYPE grade; DROP DOMAIN old_grade"},
}

func TestNoVariableKeepsATypeFromBeforeAMigration(t *testing.T) {
	for name, c := range variableMigrations {
		t.Run(name, func(t *testing.T) {
			db, running, role := securedNotes(t, clearances+`
				CREATE FUNCTION cleared(needed int) RETURNS boolean LANGUAGE plpgsql STABLE SECURITY DEFINER AS $$
				DECLARE own `+c.typ+`; BEGIN SELECT level INTO own FROM clearance; RETURN own >= needed; END$$`, "cleared(id) OR "+ownNote)
			sql := "SELECT id FROM note"
			running.Define(&pb.SubscribeRequest{QueryId: "q", Query: sql, Public: true, Role: role})
			running.Define(&pb.SubscribeRequest{QueryId: "n", Query: sql, Public: true, Role: role, Mode: pb.Mode_MODE_NOTIFY})
			for _, step := range []string{"INSERT INTO note VALUES (3)", c.migration, "UPDATE clearance SET level = 1.5", "UPDATE clearance SET level = 2.5"} {
				db.Exec(step)
				for i := range 4 { // each has a result of their own, which runs on whichever session is free
					wantFresh(t, db, running, step, "q", sql, role, fmt.Sprint("user-", i))
					wantFresh(t, db, running, step, "n", sql, role, fmt.Sprint("user-", i))
				}
			}
		})
	}
}

func TestAFunctionThatOnlyExecuteReachesKeepsNoOldType(t *testing.T) {
	for name, c := range variableMigrations {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			db := testkit.NewDatabase(t)
			db.Exec(clearances + `CREATE FUNCTION own_level() RETURNS text LANGUAGE plpgsql STABLE AS $$
				DECLARE own ` + c.typ + `; BEGIN SELECT level INTO own FROM clearance; RETURN own; END$$;
				CREATE FUNCTION dynamic_level() RETURNS SETOF text LANGUAGE plpgsql STABLE AS $$BEGIN RETURN QUERY EXECUTE 'SELECT own_level()'; END$$`)
			running := testkit.Serve(t, db)
			running.Define(&pb.SubscribeRequest{QueryId: "q", Query: "SELECT dynamic_level() AS level"})
			running.Define(&pb.SubscribeRequest{QueryId: "n", Query: "SELECT dynamic_level() AS level", Mode: pb.Mode_MODE_NOTIFY})
			stream, follower := running.Follow("q"), testkit.Serve(t, db)
			stored := testkit.Query{SQL: "SELECT level::text FROM clearance"} // the test's own session would keep the old type
			for _, step := range []string{"UPDATE clearance SET level = 2", c.migration + "; UPDATE clearance SET level = 1.5", "UPDATE clearance SET level = 2.5"} {
				db.Exec(step)
				fetched, err := follower.FetchAll("n")
				testkit.Must(t, err)
				if difference := testkit.Diff(fetched.Rows, db.Fresh(stored), false); difference != "" {
					t.Errorf("after %s, a fetch differs: %s", step, difference)
				}
				stream.Sync()
				stream.Expect(db, stored)
			}
		})
	}
}

// Each tenant has a schema, and a role that searches it. One helper serves them all.
func TestNoVariableKeepsATypeFromAnotherRolesPath(t *testing.T) {
	for name, c := range map[string]struct{ declared, body string }{
		"row":    {"r account%ROWTYPE", "SELECT * INTO r FROM account; RETURN r.name"},
		"column": {"n account.name%TYPE", "SELECT name INTO n FROM account; RETURN n"},
		"type":   {"r CONSTANT account := (SELECT a FROM account a)", "RETURN r.name"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			db := testkit.NewDatabase(t)
			running := testkit.Serve(t, db, testkit.WithTokens)
			db.Exec(fmt.Sprintf(`SET LOCAL check_function_bodies = off;
				CREATE FUNCTION own_name() RETURNS text LANGUAGE plpgsql STABLE AS 'DECLARE %s; BEGIN %s; END'`, c.declared, c.body))
			tenants := map[string]string{"a": db.NewRole(), "b": db.NewRole()}
			for schema, role := range tenants {
				db.Exec(fmt.Sprintf(`CREATE SCHEMA %[1]s; CREATE TABLE %[1]s.account AS SELECT '%[1]s' AS name, 'classified' AS token;
					GRANT USAGE ON SCHEMA %[1]s TO %[2]s; GRANT SELECT ON %[1]s.account TO %[2]s; ALTER ROLE %[2]s SET search_path = %[1]s, public`, schema, role))
			}
			user := running.As(claims{"sub": "ann"})
			for schema, role := range tenants {
				running.Define(&pb.SubscribeRequest{QueryId: schema, Query: "SELECT own_name()", Public: true, Role: role})
				if rows := user.Follow(schema).Rows; len(rows) != 1 || !strings.Contains(rows[0], `"`+schema+`"`) {
					t.Errorf("the tenant %s has %v", schema, rows)
				}
			}

			db.Exec("ALTER TABLE b.account DROP name, ADD name varchar DEFAULT 'b'")
			for schema, role := range tenants {
				_, err := user.FetchAll(schema)
				wantReason(t, err, "QUERY_FAILED")
				wantRefusal(t, running, &pb.SubscribeRequest{QueryId: "again", Query: "SELECT own_name()", Role: role}, "INVALID_QUERY", "declares a variable by account")
			}
		})
	}
}
