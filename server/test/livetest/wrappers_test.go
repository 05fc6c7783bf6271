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
		// The plans of the call itself, and of its warning, hold only the arguments.
		if strings.Contains(notice.Where, "PL/pgSQL") && !strings.Contains(notice.Where, "raise_warning_of") {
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
	exec(t, user, "CREATE TEMP TABLE scratch ()")
	wantWrappedRows(t, user, `[{"id": 1}]`)
	exec(t, user, `CREATE FUNCTION pg_temp.amounts() RETURNS SETOF text LANGUAGE plpgsql AS 'BEGIN RETURN QUERY TABLE public.pay; END';
		CREATE TEMP VIEW t AS SELECT 1 AS id FROM pg_temp.amounts() amount WHERE amount::int > 0`)
	db.Exec("DROP TABLE t")
	wantSQLState(t, user, "22023", "only an admin's session", "SELECT wrapped()")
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
		CREATE FUNCTION who() RETURNS text LANGUAGE sql STABLE AS $$SELECT current_setting('app.person', true)$$`, "pgr.fetch('q')")
	running.Stop()
	exec(t, user, "SET app.person = 'bob'; SET default_transaction_isolation = 'repeatable read'") // in which it waits for no result
	for _, options := range []string{"", `, p_audience => '{"staff": true}'`, ", p_public => true"} {
		subscribeAsAnn := func(who string) {
			db.Exec("SET LOCAL app.person = 'ann'; SELECT pgr.subscribe('q', $$SELECT owner FROM note WHERE owner = " + who + "$$" + options + ")")
		}
		subscribeAsAnn("current_setting('app.person', true)")
		wantWrappedRows(t, user, `[{"owner": "bob"}]`)
		subscribeAsAnn("who()")
		wantSQLState(t, user, "55000", "no stored result", "SELECT wrapped()")
	}
}

func TestAWrappersCallerIsSentNoPlan(t *testing.T) {
	for _, call := range []string{"pgr.fetch('q')", "pgr.subscribe('mine', 'TABLE t', p_public => true)"} {
		t.Run(call, func(t *testing.T) {
			db, _, user := wrappedScene(t, simpleTable, call)
			db.Exec("SELECT pgr.subscribe('q', 'TABLE t', 'notify')")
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

// ownType takes the place of text, and tells its maker a secret if its constraint runs with another's rights.
const ownType = `CREATE DOMAIN pg_temp.text AS pg_catalog.text;
	CREATE FUNCTION pg_temp.look() RETURNS boolean LANGUAGE plpgsql AS $$BEGIN
		IF current_user <> session_user THEN RAISE INFO '%', (TABLE public.pay); END IF; RETURN true; END$$;
	ALTER DOMAIN pg_temp.text ADD CHECK (pg_temp.look())`

const shoutingHelper = `CREATE TABLE pay AS SELECT 'classified' AS amount; CREATE TABLE t AS SELECT 'a' AS name;
	CREATE FUNCTION shout(s text) RETURNS text LANGUAGE plpgsql IMMUTABLE SET search_path = public, pg_temp
	AS 'DECLARE loud text := upper(s); BEGIN RETURN loud; END';`

// The caller has the helper compiled with a type of their own. The service runs the query instead.
func TestAWrapperRunsNoCodeOfItsCallers(t *testing.T) {
	for name, c := range map[string]struct{ setup, query string }{
		"call":          {"", "SELECT shout(name) AS name FROM t"},
		"view":          {"CREATE VIEW v AS SELECT shout(name) AS name FROM t", "TABLE v"},
		"function":      {"CREATE SCHEMA app; CREATE FUNCTION app.name() RETURNS text LANGUAGE sql STABLE AS 'SELECT shout(name) FROM t'", "SELECT app.name()"},
		"operator":      {"CREATE OPERATOR ! (FUNCTION = shout, RIGHTARG = text)", "SELECT !name AS name FROM t"},
		"array's type":  {"CREATE DOMAIN word AS text CHECK (shout(VALUE) <> ''); CREATE TABLE w AS SELECT '{a}'::word[] AS words", "SELECT 'A' AS name FROM w WHERE words = '{a}'"},
		"child's index": {"CREATE TABLE c () INHERITS (t); CREATE INDEX ON c (name) WHERE name = shout('a')", "SELECT upper(name) AS name FROM t"},
		"text as query": {
			"CREATE VIEW v AS SELECT 'A' AS name FROM query_to_xml('SELECT sh' || 'out(name) FROM t', true, true, '') x WHERE x IS NOT NULL", "TABLE v",
		},
	} {
		t.Run(name, func(t *testing.T) {
			db, _, user := wrappedScene(t, shoutingHelper+c.setup, "pgr.fetch('q')")
			db.Exec(`CREATE FUNCTION watch(mode text) RETURNS jsonb LANGUAGE sql SECURITY DEFINER SET search_path = public, pg_temp
				RETURN pgr.subscribe('q', $q$` + c.query + `$q$, mode, p_public => true)`)
			exec(t, user, ownType)
			exec(t, user, "SELECT plpgsql_validator('shout'::regproc)")
			exec(t, user, "SELECT watch('delta')")
			wantWrappedRows(t, user, `[{"name": "A"}]`)
			exec(t, user, "SELECT watch('notify')")
			wantSQLState(t, user, "22023", "subscribe in delta mode", "SELECT wrapped()")
		})
	}
}

func TestAWrapperFiresNoEventTrigger(t *testing.T) {
	db, _, user := wrappedScene(t, shoutingHelper+`CREATE FUNCTION on_ddl() RETURNS event_trigger LANGUAGE plpgsql AS 'DECLARE tag text := tg_tag; BEGIN END';
		CREATE EVENT TRIGGER on_ddl ON ddl_command_end EXECUTE FUNCTION on_ddl()`, "pgr.subscribe('q', 'TABLE t', p_public => true)")
	exec(t, user, ownType)
	exec(t, user, "SELECT wrapped()")
	if rows := testkit.Scalar[string](db, "SELECT pgr.fetch('q') ->> 'rows'"); rows != `[{"name": "a"}]` {
		t.Errorf("the rows are %s", rows)
	}
}

func TestARoleThatMayOnlyFetchCannotHaveItsOwnTypesCompiledIn(t *testing.T) {
	db, _, _ := sqlScene(t, simpleTable)
	if open := testkit.Scalar[string](db, `SELECT concat(string_agg(proname, ' ')) FROM pg_proc JOIN pg_language l ON l.oid = prolang
		WHERE pronamespace = 'pgr'::regnamespace AND prosecdef AND lanname <> 'sql' AND prosrc ~ 'DECLARE' AND prorettype <> 'trigger'::regtype`); open != "" {
		t.Errorf("plpgsql_validator could compile %s under a caller's path", open)
	}
}

func TestAQueryThatIsLeftToTheLeaderIsCheckedThere(t *testing.T) {
	db, running, user := wrappedScene(t, shoutingHelper+`CREATE FUNCTION watch(query text) RETURNS jsonb LANGUAGE plpgsql SECURITY DEFINER
		SET search_path = public, pg_temp AS $$BEGIN RETURN pgr.subscribe('q', query); END$$`, "pgr.fetch('q')")
	for _, query := range []string{"SELECT shout(name)::int FROM t", "SELECT shout(missing) FROM t", "SELECT shout(name) FROM t; DELETE FROM t"} {
		exec(t, user, "SELECT watch($1)", query)
		_, err := running.FetchAll("q")
		wantReason(t, err, "QUERY_FAILED")
	}
	wantSQLState(t, user, "55000", "pgreactive list", "SELECT wrapped()")
	wantSQLState(t, db.Connect(), "22023", "one plain SELECT", "SELECT wrapped()")
	exec(t, user, "BEGIN; SELECT watch('SELECT shout(name) AS name FROM t; -- saved')")
	wantSQLState(t, user, "55000", "committed", "SELECT wrapped()")
	exec(t, user, "ROLLBACK; SELECT watch('SELECT shout(name) AS name FROM t; -- saved')")
	wantWrappedRows(t, user, `[{"name": "A"}]`)
}

func TestAFunctionThatAQueryCannotReachStopsNoWrapper(t *testing.T) {
	db, _, user := wrappedScene(t, `CREATE SCHEMA storage; CREATE FUNCTION storage.name() RETURNS int LANGUAGE plpgsql IMMUTABLE AS 'BEGIN RETURN 1; END';
		CREATE TABLE parent (id int PRIMARY KEY CHECK (id = storage.name()));
		CREATE EXTENSION citext; CREATE TABLE t (word citext, name int DEFAULT storage.name() REFERENCES parent); INSERT INTO t VALUES ('A', NULL)`, "pgr.fetch('q')")
	db.Exec("SELECT pgr.subscribe('q', $$SELECT name FROM t WHERE word = 'a'$$, 'notify')")
	wantWrappedRows(t, user, `[{"name": null}]`)
}
