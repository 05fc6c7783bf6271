package livetest

import (
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	pb "github.com/pgreactive/pgreactive/proto/pgreactive/v1"
	"github.com/pgreactive/pgreactive/server/test/testkit"
)

func TestRowsGoOnTheChannelOnlyWhileEveryListenerMaySelectThem(t *testing.T) {
	db, running, l := sqlScene(t, simpleTable+`CREATE TABLE k AS SELECT 1 AS v; CREATE FUNCTION k() RETURNS int LANGUAGE sql STABLE AS 'TABLE k'`)
	role := db.NewRole()
	subscribe := func(options string) (warning string) {
		return testkit.Scalar[string](db, "SELECT concat(pgr.subscribe('q', 'SELECT id, v * k() AS v FROM t'"+options+") ->> 'warning')")
	}
	// The last message before the next write's is the one for this write.
	next := 100
	wantRowsOnChannel := func(after string, want bool) {
		t.Helper()
		db.Exec(after)
		var last message
		for range 2 { // the first may come with the change of privileges
			next++
			db.Exec("INSERT INTO t VALUES ($1, 0)", next)
			_, err := running.FetchAll("q") // which waits until the write is published
			testkit.Must(t, err)
			db.Exec(`SELECT pg_notify('pgr', '{"type": "end"}')`)
			for m := l.receive(); m.Type != "end"; m = l.receive() {
				if last = m; !want && m.Type == "" {
					t.Errorf("after %s, the channel carried %s", after, m.payload)
				}
			}
		}
		if want && last.Type != "" {
			t.Errorf("after %s, the channel carried %s", after, last.payload)
		}
	}
	if warning := subscribe(""); warning != "" {
		t.Errorf("with no other user, the warning is %q", warning)
	}
	wantRowsOnChannel("SELECT", true)
	wantRowsOnChannel("GRANT CONNECT ON DATABASE "+db.Name+" TO "+role, false)
	if warning := subscribe(""); !strings.Contains(warning, role) || !strings.Contains(warning, "p_public") {
		t.Errorf("the warning is %q", warning)
	}
	wantRowsOnChannel("GRANT SELECT (id) ON t TO "+role+"; GRANT SELECT ON k TO "+role, false)
	wantRowsOnChannel("GRANT SELECT (v) ON t TO "+role, true)
	wantRowsOnChannel("REVOKE SELECT ON k FROM "+role, false)
	if warning := subscribe(", p_public => true"); warning != "" {
		t.Errorf("with p_public, the warning is %q", warning)
	}
	wantRowsOnChannel("SELECT", true)
}

func TestRowsLeaveTheChannelWithAListenersUseOfTheirSchema(t *testing.T) {
	db, _, l := sqlScene(t, "CREATE SCHEMA hr; CREATE TABLE hr.pay (salary text); GRANT SELECT ON hr.pay TO PUBLIC; GRANT USAGE ON SCHEMA hr TO PUBLIC")
	db.Exec("GRANT CONNECT ON DATABASE " + db.Name + " TO " + db.NewRole())
	db.Exec("SELECT pgr.subscribe('q', 'TABLE hr.pay')")
	for range 3 { // the first writes come with a thorough check
		db.Exec("INSERT INTO hr.pay VALUES ('open')")
		if m := l.receive(); m.Type != "" {
			t.Fatalf("the channel carried %s", m.payload)
		}
	}
	db.Exec("REVOKE USAGE ON SCHEMA hr FROM PUBLIC; INSERT INTO hr.pay VALUES ('classified')")
	if m := l.receive(); m.Type != "overflow" {
		t.Errorf("the channel carried %s", m.payload)
	}
}

func TestRowsLeaveTheChannelWithAListenersUseOfABuiltInFunction(t *testing.T) {
	db, _, l := sqlScene(t, "CREATE TABLE pay (salary text); CREATE VIEW shown AS SELECT reverse(salary) FROM pay; GRANT SELECT ON shown TO PUBLIC")
	service := testkit.Scalar[string](db, "SELECT nspowner::regrole::text FROM pg_namespace WHERE nspname = 'pgr'")
	db.Exec("GRANT EXECUTE ON FUNCTION reverse(text) TO " + service)
	db.Exec("GRANT CONNECT ON DATABASE " + db.Name + " TO " + db.NewRole())
	db.Exec("SELECT pgr.subscribe('q', 'TABLE shown')")
	for range 3 { // the first writes come with a thorough check
		db.Exec("INSERT INTO pay VALUES ('open')")
		if m := l.receive(); m.Type != "" {
			t.Fatalf("the channel carried %s", m.payload)
		}
	}
	db.Exec("REVOKE EXECUTE ON FUNCTION reverse(text) FROM PUBLIC; INSERT INTO pay VALUES ('classified')")
	if m := l.receive(); m.Type != "overflow" {
		t.Errorf("the channel carried %s", m.payload)
	}
}

func TestAStreamEndsWhenItsRoleLosesABuiltInFunction(t *testing.T) {
	db, running, role := securedNotes(t, "", "true")
	running.Define(&pb.SubscribeRequest{QueryId: "q", Query: "SELECT reverse(owner) FROM note", Public: true, Role: role})
	live := running.As(claims{"sub": "ann"}).Follow("q")
	db.Exec("REVOKE EXECUTE ON FUNCTION reverse(text) FROM PUBLIC")
	wantReason(t, live.End(), "MISSING_PRIVILEGE")
}

func TestRowsThatDependOnTheSessionStayWithIt(t *testing.T) {
	db, running, l := sqlScene(t, `CREATE TABLE pay (owner text); INSERT INTO pay VALUES ('bob');
		CREATE VIEW mine AS SELECT * FROM pay WHERE owner IN (current_user, current_setting('app.who', true)); GRANT SELECT ON mine TO PUBLIC`)
	db.Exec("GRANT CONNECT ON DATABASE " + db.Name + " TO " + db.NewRole())
	db.Exec("SET LOCAL app.who = 'bob'; SELECT pgr.subscribe('q', 'TABLE mine')")
	live := running.Follow("q")
	wantRows(t, live)
	db.Exec("INSERT INTO pay VALUES (current_user)")
	for m := l.receive(); ; m = l.receive() {
		if m.Type != "overflow" {
			t.Fatalf("the channel carried %s", m.payload)
		}
		if m.Seq == 1 {
			return
		}
	}
}

func TestOurCopiesAreClosedToReadersOfAllDataAndBackupsGoOn(t *testing.T) {
	t.Parallel()
	db := testkit.NewDatabaseOn(t, testkit.NewCluster(t)) // other tests' roles would count
	db.Exec(`CREATE ROLE reader LOGIN IN ROLE pg_read_all_data; CREATE ROLE backup LOGIN BYPASSRLS IN ROLE pg_read_all_data;
		CREATE ROLE app_user; CREATE ROLE app_owner LOGIN;
		CREATE TABLE note (owner text, body text); INSERT INTO note VALUES ('ann', 'classified');
		ALTER TABLE note OWNER TO app_owner; GRANT SELECT ON note TO app_user`)
	running := testkit.Serve(t, db, testkit.WithTokens, quickPolls)
	dump := func(role string) { testkit.Output(t, db.Cluster.Command("pg_dump", db.URLFor(role))) }
	dump("reader")

	db.Exec(`ALTER TABLE note ENABLE ROW LEVEL SECURITY;
		CREATE POLICY own ON note USING (owner = current_setting('request.jwt.claims', true)::jsonb ->> 'sub')`)
	running.Define(&pb.SubscribeRequest{QueryId: "q", Query: "SELECT body FROM note", Public: true, Role: "app_user"})
	live := running.As(claims{"sub": "ann"}).Follow("q")
	db.Exec("INSERT INTO note VALUES ('ann', 'classified too')")
	live.Sync()
	db.Exec("ANALYZE pgr.changes, pgr.events, pgr.snapshots")
	reader, err := pgx.Connect(testkit.Context(t), db.URLFor("reader"))
	testkit.Must(t, err)
	defer func() { _ = reader.Close(t.Context()) }()
	var seen string
	testkit.Must(t, reader.QueryRow(testkit.Context(t), `SELECT concat(schema_to_xml('pgr', true, true, ''),
		ARRAY(SELECT s FROM pg_statistic s WHERE starelid::regclass::text LIKE 'pgr.%'))`).Scan(&seen))
	if strings.Contains(seen, "classified") || strings.Contains(seen, `"ann`) || !strings.Contains(seen, "SELECT body") {
		t.Errorf("the reader sees %s", seen)
	}
	dump("backup")

	db.Exec("GRANT pg_read_all_data TO app_owner")
	testkit.Eventually(t, "the tables to open for the owner's backup", func() bool {
		return testkit.Scalar[bool](db, "SELECT NOT bool_or(relrowsecurity) FROM pg_class WHERE relnamespace = 'pgr'::regnamespace")
	})
	dump("app_owner")
	testkit.Eventually(t, "the log to name the role", func() bool { return strings.Contains(running.Log(), "app_owner") })
}

func TestDefaultPrivilegesOpenNoTriggerFunction(t *testing.T) {
	t.Parallel()
	db := testkit.NewDatabase(t)
	role := db.NewRole()
	s := sceneOn(t, db, simpleTable+"ALTER DEFAULT PRIVILEGES GRANT EXECUTE ON FUNCTIONS TO "+role, "SELECT id, v FROM t")
	s.write("UPDATE t SET v = 1")
	if testkit.Scalar[bool](db, "SELECT has_function_privilege($1, tgfoid, 'EXECUTE') FROM pg_trigger WHERE tgname = 'pgr_insert'", role) {
		t.Error("the role could attach the function to a table of its own")
	}
}

// toasted is all that the TOAST tables of the pgr schema hold.
func toasted(t *testing.T, session *pgx.Conn) (text string) {
	t.Helper()
	testkit.Must(t, session.QueryRow(testkit.Context(t), `SELECT concat(string_agg(
			query_to_xml(format('SELECT encode(chunk_data, ''escape'') FROM %s', reltoastrelid::regclass), true, true, '')::text, ''))
		FROM pg_class WHERE relnamespace = 'pgr'::regnamespace AND reltoastrelid <> 0`).Scan(&text))
	return text
}

func TestNoCopyGoesToAToastTable(t *testing.T) {
	const owners = "SELECT id, owner, repeat(owner || '€', 1000) FROM note"
	db, leader, role := securedNotes(t, "", "owner LIKE (current_setting('request.jwt.claims')::jsonb ->> 'sub') || '%'")
	follower := testkit.Serve(t, db, testkit.WithTokens, quickPolls)
	leader.Define(&pb.SubscribeRequest{QueryId: "q", Query: owners, Public: true, Role: role, Claims: []string{"sub", "notes"}})
	leader.Register("grouped", "SELECT owner, count(*) FROM note GROUP BY owner")
	grouped := leader.Follow("grouped")
	who := claims{"sub": "ann", "notes": strings.Repeat("classified ", 900)}
	live := follower.As(who).Follow("q")
	db.Exec("SELECT pgr.subscribe('from_sql', $1)", owners)
	for _, sql := range []string{
		"INSERT INTO note SELECT g, 'bob' || md5(g::text) FROM generate_series(10, 300) g",
		"INSERT INTO note SELECT g, 'b' || g FROM generate_series(1000, 2100) g",
		"UPDATE note SET owner = 'ann' || repeat('\"', 1900) WHERE id = 2; UPDATE note SET owner = owner || 'x' WHERE id = 2; DELETE FROM note WHERE id = 2",
		"DELETE FROM note WHERE id > 12; INSERT INTO note VALUES (3, 'anna')",
	} {
		writer := hold(t, db, sql)
		if text := toasted(t, writer); text != "" {
			t.Fatalf("after %s, the TOAST tables hold %.200s", sql, text)
		}
		exec(t, writer, "COMMIT")
		grouped.Await(db, testkit.Query{SQL: "SELECT owner, count(*) FROM note GROUP BY owner"})
	}
	live.Await(db, testkit.Query{SQL: owners, Role: role, Claims: who})
	testkit.Serve(t, db, testkit.WithTokens).As(who).Follow("q").Await(db, testkit.Query{SQL: owners, Role: role, Claims: who})
	testkit.Eventually(t, "pgr.fetch to agree", func() bool {
		return testkit.Scalar[bool](db, "SELECT got @> want AND want @> got FROM (SELECT pgr.fetch('from_sql') -> 'rows', jsonb_agg(q) FROM ("+owners+") q) r (got, want)")
	})
	if text := toasted(t, db.Connect()); text != "" {
		t.Errorf("the TOAST tables hold %.200s", text)
	}
}

func TestSamplesOfAnEarlierFormatAreDeleted(t *testing.T) {
	t.Parallel()
	db := testkit.NewDatabaseOn(t, testkit.NewCluster(t)) // other tests' roles would count
	restore(t, db, "testdata/version2.sql.gz")
	db.Exec(`INSERT INTO pgr.changes SELECT '1', 0, 1, '{classified}', '{classified}' FROM generate_series(1, 2);
		CREATE TABLE secured (); ALTER TABLE secured ENABLE ROW LEVEL SECURITY; ANALYZE`)
	const sampled = `SELECT EXISTS (SELECT FROM pg_stats WHERE schemaname = 'pgr' AND attname IN ('removed', 'added', 'body', 'lines'))`
	if !testkit.Scalar[bool](db, sampled) {
		t.Fatal("there are no samples to delete")
	}
	testkit.Serve(t, db, quickPolls).Follow("plain")
	testkit.Eventually(t, "the samples to go", func() bool { return !testkit.Scalar[bool](db, sampled) })
	if db.Exec("ANALYZE"); testkit.Scalar[bool](db, sampled) {
		t.Error("ANALYZE took new samples")
	}
}

func TestASessionThatOutlastsItsRolesRightsHearsNoRow(t *testing.T) {
	for name, c := range map[string]struct{ before, after string }{
		"dropped":    {"SELECT", "DROP OWNED BY {user}; DROP ROLE {user}; CREATE ROLE {user}"},
		"locked out": {"GRANT {staff} TO {user}; ALTER ROLE {user} NOLOGIN", "REVOKE {staff} FROM {user}"},
	} {
		t.Run(name, func(t *testing.T) {
			db, running, l := sqlScene(t, "CREATE TABLE pay (salary text)")
			role := db.NewRole()
			roles := strings.NewReplacer("{user}", role, "{staff}", db.NewRole())
			db.Exec(roles.Replace("GRANT SELECT ON pay TO {staff}; GRANT CONNECT ON DATABASE " + db.Name + " TO {user}"))
			connectAs(t, db, role)
			write := func(salary string) {
				db.Exec("INSERT INTO pay VALUES ($1)", salary)
				_, err := running.FetchAll("q")
				testkit.Must(t, err)
			}
			db.Exec(roles.Replace(c.before))
			db.Exec("SELECT pgr.subscribe('q', 'TABLE pay')")
			write("open")
			write("open")
			db.Exec(roles.Replace(c.after))
			write("classified")
			write("classified")
			wantNothingClassified(t, db, l)
		})
	}
}

func TestNoSecuredRowIsStoredWhileTheCopiesAreOpen(t *testing.T) {
	t.Parallel()
	db := testkit.NewDatabaseOn(t, testkit.NewCluster(t))
	db.Exec("CREATE ROLE reader LOGIN IN ROLE pg_read_all_data; CREATE TABLE note (body text)")
	running, reader := testkit.Serve(t, db), connectAs(t, db, "reader")
	exec(t, reader, "BEGIN; SELECT FROM pgr.snapshots")
	db.Exec("ALTER TABLE note ENABLE ROW LEVEL SECURITY; INSERT INTO note VALUES ('classified'); SELECT pgr.subscribe('q', 'TABLE note')")
	_, err := running.FetchAll("q")
	wantReason(t, err, "TABLE_BUSY")
	var seen string
	testkit.Must(t, reader.QueryRow(testkit.Context(t), "SELECT ARRAY(SELECT s FROM pgr.snapshots s)::text").Scan(&seen))
	if strings.Contains(seen, "classified") {
		t.Errorf("the reader sees %s", seen)
	}
	exec(t, reader, "ROLLBACK")
	testkit.Eventually(t, "the result", func() bool {
		fetched, err := running.FetchAll("q")
		return err == nil && len(fetched.Rows) == 1
	})
}

func TestRowsOfTheSubscribersConnectionStayOffTheChannel(t *testing.T) {
	db, running, l := sqlScene(t, `CREATE TABLE note (pid int, body text);
		CREATE VIEW mine AS SELECT body FROM note WHERE pid = pg_backend_pid(); GRANT SELECT ON mine TO PUBLIC`)
	db.Exec("GRANT CONNECT ON DATABASE " + db.Name + " TO " + db.NewRole())
	db.Exec("INSERT INTO note VALUES (pg_backend_pid(), 'classified'); SELECT pgr.subscribe('q', 'TABLE mine')")
	_, err := running.FetchAll("q")
	testkit.Must(t, err)
	wantNothingClassified(t, db, l)
}

func wantNothingClassified(t *testing.T, db *testkit.Database, l *listener) {
	t.Helper()
	db.Exec(`SELECT pg_notify('pgr', '{"type": "end"}')`)
	for m := l.receive(); m.Type != "end"; m = l.receive() {
		if strings.Contains(m.payload, "classified") {
			t.Errorf("the channel carried %s", m.payload)
		}
	}
}
