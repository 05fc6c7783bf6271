package livetest

import (
	"fmt"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/pgreactive/pgreactive/server/test/testkit"
)

const wrappers = `CREATE FUNCTION watch(query text, mode text = 'delta') RETURNS jsonb LANGUAGE sql SECURITY DEFINER SET search_path = public, pg_temp
		RETURN pgr.subscribe('q', query, mode, p_public => true);
	CREATE FUNCTION result() RETURNS jsonb LANGUAGE sql SECURITY DEFINER SET search_path = public, pg_temp RETURN pgr.fetch('q')`

// wrappedScene returns the session of a role that may call only the wrappers.
func wrappedScene(t *testing.T, setup string) (*testkit.Database, *testkit.Server, *pgx.Conn) {
	db, running, _ := sqlScene(t, setup)
	role := db.NewRole()
	db.Exec(wrappers)
	db.Exec("GRANT CONNECT, TEMP ON DATABASE " + db.Name + " TO " + role)
	return db, running, connectAs(t, db, role)
}

// connectAs returns a session that fails the test if a function in PL/pgSQL sends it a notice.
func connectAs(t *testing.T, db *testkit.Database, role string) *pgx.Conn {
	config, err := pgx.ParseConfig(db.URLFor(role))
	testkit.Must(t, err)
	config.OnNotice = func(_ *pgconn.PgConn, notice *pgconn.Notice) {
		if strings.Contains(notice.Where, "PL/pgSQL") {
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
	if err := user.QueryRow(testkit.Context(t), "SELECT result() ->> 'rows'").Scan(&rows); rows != want {
		t.Errorf("the role got %s (%v), want %s", rows, err, want)
	}
}

// The caller has each function compiled with a type of their own, whose constraint tells a secret if it runs with another's rights.
func TestAWrapperRunsNoCodeOfItsCallers(t *testing.T) {
	db, _, user := wrappedScene(t, `CREATE TABLE pay AS SELECT 'classified' AS amount; CREATE TABLE t AS SELECT 1 AS id;
		CREATE FUNCTION label(id int) RETURNS text LANGUAGE plpgsql IMMUTABLE SET search_path = public, pg_temp
		AS 'DECLARE label text := id; BEGIN RETURN label; END';
		CREATE FUNCTION on_ddl() RETURNS event_trigger LANGUAGE plpgsql AS 'DECLARE tag text := tg_tag; BEGIN END';
		CREATE EVENT TRIGGER on_ddl ON ddl_command_end EXECUTE FUNCTION on_ddl()`)
	exec(t, user, `CREATE DOMAIN pg_temp.text AS pg_catalog.text;
		CREATE FUNCTION pg_temp.look() RETURNS boolean LANGUAGE plpgsql AS $$BEGIN
			IF current_user <> session_user THEN RAISE EXCEPTION '%', (TABLE public.pay); END IF; RETURN true; END$$;
		ALTER DOMAIN pg_temp.text ADD CHECK (pg_temp.look());
		CREATE TEMP VIEW t AS SELECT 2 AS id; SELECT plpgsql_validator('label'::regproc)`)
	db.Exec("CREATE FUNCTION unguarded() RETURNS text LANGUAGE sql SECURITY DEFINER SET search_path = public, pg_temp RETURN label(1)")
	wantSQLState(t, user, "P0001", "classified", "SELECT unguarded()")

	exec(t, user, "SELECT watch('SELECT label(id) FROM t')")
	wantWrappedRows(t, user, `[{"label": "1"}]`)
	exec(t, user, "SELECT watch('SELECT label(id) FROM t', 'notify')")
	wantSQLState(t, user, "22023", "subscribe in delta mode", "SELECT result()")
}

func TestARoleThatMayOnlyFetchCannotHaveItsOwnTypesCompiledIn(t *testing.T) {
	db, _, _ := sqlScene(t, simpleTable)
	if open := testkit.Scalar[string](db, `SELECT concat(string_agg(proname, ' ')) FROM pg_proc JOIN pg_language l ON l.oid = prolang
		WHERE pronamespace = 'pgr'::regnamespace AND prosecdef AND lanname <> 'sql' AND prosrc ~ 'DECLARE' AND prorettype <> 'trigger'::regtype`); open != "" {
		t.Errorf("plpgsql_validator could compile %s under a caller's path", open)
	}
}

func TestACallersSettingsDoNotChangeWhatAQueryMeans(t *testing.T) {
	_, _, user := wrappedScene(t, `CREATE EXTENSION pg_trgm; CREATE TABLE file (path text, made date);
		INSERT INTO file VALUES ('ann_own', '2020-01-02'), ('anna_classified', '2020-02-01')`)
	for setting, condition := range map[string]string{
		"standard_conforming_strings = off": `path LIKE 'ann\_%'`,
		"DateStyle = 'ISO, DMY'":            "made = '01/02/2020'",
		"pg_trgm.similarity_threshold = 0":  "path % 'ann_own'",
		"application_name = payroll":        "path = 'ann_own' OR current_setting('application_name') = 'payroll'",
	} {
		exec(t, user, "RESET ALL; SET "+setting)
		exec(t, user, "SELECT watch($1)", "SELECT path FROM file WHERE "+condition)
		wantWrappedRows(t, user, `[{"path": "ann_own"}]`)
	}
}

func TestAWrappersCallerReadsNoRowInAnErrorOrAPlan(t *testing.T) {
	db, running, user := wrappedScene(t, "CREATE TABLE note (body text)")
	exec(t, user, "SELECT watch('SELECT 1 AS one FROM note WHERE body::int > 0')")
	wantWrappedRows(t, user, "[]")
	db.Exec("INSERT INTO note VALUES ('classified')")
	if _, err := running.FetchAll("q"); err == nil {
		t.Fatal("the query does not fail")
	}
	wantSQLState(t, db.Connect(), "22023", "classified", "SELECT result()")
	exec(t, user, "SET debug_print_plan = on; SET client_min_messages = log")
	wantSQLState(t, user, "22023", "SQLSTATE 22P02", "SELECT result()")
	if _, err := user.Exec(testkit.Context(t), "SELECT result()"); strings.Contains(fmt.Sprintf("%#v", err), "classified") {
		t.Errorf("the role got %v", err)
	}
}

func TestAWrappersCallerGetsNoFirstResultOfAnothersSession(t *testing.T) {
	db, running, user := wrappedScene(t, "CREATE TABLE note AS SELECT 'ann' AS owner")
	running.Stop()
	db.Exec("SET LOCAL app.who = 'ann'; SELECT pgr.subscribe('q', $$SELECT owner FROM note WHERE owner = current_setting('app.who', true)$$, p_public => true)")
	wantSQLState(t, user, "55000", "the service is running", "SELECT result()")
	testkit.Serve(t, db)
	wantWrappedRows(t, user, "[]")
}

func TestTheLeaderChecksAWrappersQuery(t *testing.T) {
	_, _, user := wrappedScene(t, "CREATE TABLE t AS SELECT 'a' AS name")
	for _, query := range []string{"", "SELECT missing FROM t", "TABLE t; DELETE FROM t", "DELETE FROM t RETURNING name"} {
		exec(t, user, "SELECT watch($1)", query)
		wantSQLState(t, user, "22023", "the query is failing", "SELECT result()")
	}
	const saved = "SELECT watch(E'\\uFEFFselect name from t;\\r\\n-- saved')"
	exec(t, user, "BEGIN; "+saved)
	wantSQLState(t, user, "55000", "committed", "SELECT result()")
	exec(t, user, "ROLLBACK; "+saved)
	wantWrappedRows(t, user, `[{"name": "a"}]`)
}
