package livetest

import (
	"fmt"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/pgreactive/pgreactive/server/test/testkit"
)

// wrappedScene returns the session of a role that may call only wrapped(), which returns the given call.
func wrappedScene(t *testing.T, setup, call string) (*testkit.Database, *testkit.Server, *pgx.Conn) {
	db, running, _ := sqlScene(t, setup)
	role := db.NewRole()
	db.Exec("CREATE FUNCTION wrapped() RETURNS jsonb LANGUAGE sql SECURITY DEFINER SET search_path = public, pg_temp RETURN " + call)
	db.Exec("GRANT CONNECT, TEMP ON DATABASE " + db.Name + " TO " + role)
	return db, running, connectAs(t, db, role)
}

// connectAs returns a session that fails the test if a function sends it a notice.
func connectAs(t *testing.T, db *testkit.Database, role string) *pgx.Conn {
	config, err := pgx.ParseConfig(db.URLFor(role))
	testkit.Must(t, err)
	config.OnNotice = func(_ *pgconn.PgConn, notice *pgconn.Notice) {
		if strings.Contains(notice.Where, "PL/pgSQL") { // the plan of the call itself holds only its arguments
			t.Errorf("the role was sent %.200s, from %s", notice.Message, notice.Where)
		}
	}
	session, err := pgx.ConnectConfig(testkit.Context(t), config)
	testkit.Must(t, err)
	t.Cleanup(func() { _ = session.Close(testkit.Context(t)) })
	return session
}

func wantWrappedRows(t *testing.T, user *pgx.Conn, want string) {
	t.Helper()
	var rows string
	if err := user.QueryRow(testkit.Context(t), "SELECT wrapped() ->> 'rows'").Scan(&rows); rows != want {
		t.Errorf("the role got %s (%v), want %s", rows, err, want)
	}
}

func TestACallersTemporaryViewTakesNoPartInAFetch(t *testing.T) {
	db, _, user := wrappedScene(t, simpleTable+`CREATE TABLE pay AS SELECT 'classified' AS amount`, "pgr.fetch('q')")
	db.Exec("SELECT pgr.subscribe('q', 'SELECT id FROM t WHERE id = 1', 'notify')")
	exec(t, user, `CREATE FUNCTION pg_temp.amounts() RETURNS SETOF text LANGUAGE plpgsql AS 'BEGIN RETURN QUERY TABLE public.pay; END';
		CREATE TEMP VIEW t AS SELECT 1 AS id FROM pg_temp.amounts() amount WHERE amount::int > 0`)
	wantWrappedRows(t, user, `[{"id": 1}]`)
}

func TestAWrappersCallerReadsNoRowInAnError(t *testing.T) {
	const notes = `CREATE TABLE note (owner text, body text); CREATE TABLE team (member text);
		INSERT INTO note VALUES ('ann', NULL); INSERT INTO team VALUES ('ann')`
	for name, c := range map[string]struct{ mode, typ, call, code string }{
		"stored error": {"delta", "int", "pgr.fetch('q')", "22023"},
		"run":          {"notify", "int", "pgr.fetch('q')", "22023"},
		"other class":  {"notify", "regclass", "pgr.fetch('q')", "42P01"},
		"first result": {"delta", "int", "pgr.subscribe('another', QUERY)", "22023"},
	} {
		t.Run(name, func(t *testing.T) {
			query := fmt.Sprintf("$$SELECT owner FROM note WHERE body::%s IS NOT NULL AND owner IN (TABLE team)$$", c.typ)
			db, running, user := wrappedScene(t, notes, strings.ReplaceAll(c.call, "QUERY", query))
			db.Exec("SELECT pgr.subscribe('q', "+query+", $1)", c.mode)
			_, err := running.FetchAll("q")
			testkit.Must(t, err)
			db.Exec("INSERT INTO note VALUES ('bob', 'classified')")
			if _, err = running.FetchAll("q"); err == nil {
				t.Fatal("the query does not fail")
			}
			wantSQLState(t, db.Connect(), c.code, "classified", "SELECT wrapped()")
			wantSQLState(t, user, c.code, "SQLSTATE", "SELECT wrapped()")
			if _, err = user.Exec(testkit.Context(t), "SELECT wrapped()"); strings.Contains(fmt.Sprintf("%#v", err), "classified") {
				t.Errorf("the role got %v", err)
			}
		})
	}
}

func TestAWrappersCallerGetsNoFirstResultOfAnothersSettings(t *testing.T) {
	db, running, user := wrappedScene(t, `CREATE TABLE note (owner text); INSERT INTO note VALUES ('ann'), ('bob');
		CREATE FUNCTION who() RETURNS text LANGUAGE sql STABLE AS $$SELECT current_setting('app.who', true)$$`, "pgr.fetch('q')")
	running.Stop()
	_, err := user.Exec(testkit.Context(t), "SET app.who = 'bob'")
	testkit.Must(t, err)
	for _, who := range []string{"current_setting('app.who', true)", "who()"} {
		for _, options := range []string{"", `, p_audience => '{"staff": true}'`, ", p_public => true"} {
			db.Exec("SET LOCAL app.who = 'ann'; SELECT pgr.subscribe('q', $$SELECT owner FROM note WHERE owner = " + who + "$$" + options + ")")
			wantWrappedRows(t, user, `[{"owner": "bob"}]`)
		}
	}
}

func TestAnErrorInPlanningQuotesNoRowToAWrappersCaller(t *testing.T) {
	db, _, user := wrappedScene(t, simpleTable+`CREATE TABLE note AS SELECT '1' AS body;
		CREATE FUNCTION top() RETURNS int LANGUAGE sql STABLE AS 'SELECT max(body::int) FROM note'`, "pgr.fetch('q')")
	db.Exec("SELECT pgr.subscribe('q', 'SELECT id FROM t WHERE id = top()', 'notify')")
	db.Exec("INSERT INTO note VALUES ('classified')")
	wantSQLState(t, user, "22023", "only an admin", "SELECT wrapped()")
}

func TestAWrappersCallerIsSentNoPlanAndNoNotice(t *testing.T) {
	for _, call := range []string{"pgr.fetch('q')", "pgr.subscribe('mine', 'SELECT told(v) FROM t', p_public => true)"} {
		t.Run(call, func(t *testing.T) {
			db, _, user := wrappedScene(t, simpleTable+`CREATE FUNCTION told(v int) RETURNS int LANGUAGE plpgsql STABLE SET search_path = pg_temp
				AS $$BEGIN RAISE WARNING '%', v; RETURN 0; END$$`, call)
			db.Exec("SELECT pgr.subscribe('q', 'SELECT told(v) FROM t', 'notify')")
			exec(t, user, "SELECT wrapped()")
			exec(t, user, "SET debug_print_plan = on; SET client_min_messages = log")
			exec(t, user, "SELECT wrapped()")
		})
	}
}

func TestACallersSettingsDoNotChangeWhatAQueryMeans(t *testing.T) {
	db, _, user := wrappedScene(t, `CREATE EXTENSION pg_trgm; CREATE TABLE file (path text, made date, owner text);
		INSERT INTO file VALUES ('ann_own', '2020-01-02', 'ann'), ('anna_classified', '2020-02-01', NULL)`, "pgr.fetch('q')")
	for setting, condition := range map[string]string{
		"standard_conforming_strings = off":   `path LIKE 'ann\_%'`,
		"DateStyle = 'ISO, DMY'":              "made = '01/02/2020'",
		"transform_null_equals = on":          "owner = 'ann' OR owner = NULL",
		"array_nulls = off":                   "owner = 'ann' OR ('{NULL}'::text[])[1] IS NOT NULL",
		"default_text_search_config = french": "owner = 'ann' OR length(to_tsvector('le')) = 0",
	} {
		db.Exec("SELECT pgr.subscribe('q', $1, 'notify')", "SELECT path FROM file WHERE "+condition)
		exec(t, user, "RESET ALL; SET "+setting)
		wantWrappedRows(t, user, `[{"path": "ann_own"}]`)
	}
	db.Exec(`SELECT pgr.subscribe('q', $$SELECT path FROM file WHERE path % 'ann_own'$$, 'notify')`)
	exec(t, user, "SET pg_trgm.similarity_threshold = 0")
	wantSQLState(t, user, "22023", "pg_trgm.similarity_threshold", "SELECT wrapped()")
	exec(t, user, "RESET ALL")
	wantWrappedRows(t, user, `[{"path": "ann_own"}]`)
}

// The caller has the helper compiled with a type of their own, whose constraint would then run with the service's rights.
func TestAWrapperRunsNoCodeOfItsCallers(t *testing.T) {
	const helper = `CREATE TABLE pay AS SELECT 'classified' AS amount; CREATE TABLE t AS SELECT 'a' AS name;
		CREATE FUNCTION shout(s text) RETURNS text LANGUAGE plpgsql IMMUTABLE AS 'DECLARE loud text := upper(s); BEGIN RETURN loud; END';`
	const ownType = `CREATE FUNCTION pg_temp.look() RETURNS boolean LANGUAGE plpgsql AS $$BEGIN
			IF current_user <> session_user THEN RAISE INFO '%', (TABLE public.pay); END IF; RETURN true; END$$;
		CREATE DOMAIN pg_temp.text AS pg_catalog.text CHECK (pg_temp.look())`
	for name, c := range map[string]struct{ setup, query string }{
		"call":          {"", "SELECT shout(name) FROM t"},
		"empty path":    {"ALTER FUNCTION shout SET search_path = ''", "SELECT shout(name) FROM t"},
		"view":          {"CREATE VIEW v AS SELECT shout(name) FROM t", "TABLE v"},
		"function":      {"CREATE SCHEMA app; CREATE FUNCTION app.f() RETURNS text LANGUAGE sql STABLE AS 'SELECT shout(name) FROM t'", "SELECT app.f()"},
		"operator":      {"CREATE OPERATOR ! (FUNCTION = shout, RIGHTARG = text)", "SELECT !name FROM t"},
		"array's type":  {"CREATE DOMAIN word AS text CHECK (shout(VALUE) <> ''); CREATE TABLE w (words word[])", "SELECT FROM w WHERE words = '{a}'"},
		"index":         {"CREATE INDEX ON t (name) WHERE name = shout('a')", "TABLE t"},
		"child's index": {`CREATE TABLE p (name text); CREATE TABLE c () INHERITS (p); CREATE INDEX ON c (name) WHERE name = shout('a')`, "TABLE p"},
		"built name": {`CREATE FUNCTION f(OUT x text) LANGUAGE plpgsql STABLE SET search_path = public, pg_temp
			AS $$BEGIN EXECUTE 'SELECT sh' || 'out(name) FROM t' INTO x; END$$`, "SELECT f()"},
	} {
		for _, call := range []string{"pgr.fetch('q')", "pgr.subscribe('mine', $q$" + c.query + "$q$, p_public => true)"} {
			t.Run(name, func(t *testing.T) {
				db, _, user := wrappedScene(t, helper+c.setup, call)
				db.Exec("SELECT pgr.subscribe('q', $1, 'notify')", c.query)
				exec(t, user, ownType)
				exec(t, user, "SELECT shout('x')")
				wantSQLState(t, user, "22023", "ALTER FUNCTION public.shout(", "SELECT wrapped()")
				db.Exec("ALTER FUNCTION shout SET search_path = public, pg_temp")
				exec(t, user, "SELECT wrapped()")
			})
		}
	}
}

func TestAFunctionThatAQueryCannotReachStopsNoWrapper(t *testing.T) {
	db, _, user := wrappedScene(t, `CREATE SCHEMA storage; CREATE FUNCTION storage.name() RETURNS int LANGUAGE plpgsql IMMUTABLE AS 'BEGIN RETURN 1; END';
		CREATE TABLE parent (id int PRIMARY KEY CHECK (id = storage.name()));
		CREATE TABLE t (name int DEFAULT storage.name() REFERENCES parent); INSERT INTO t VALUES (NULL)`, "pgr.fetch('q')")
	db.Exec("SELECT pgr.subscribe('q', 'SELECT name FROM t', 'notify')")
	wantWrappedRows(t, user, `[{"name": null}]`)
}
