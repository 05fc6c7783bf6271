package livetest

import (
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/pgreactive/pgreactive/server/test/testkit"
)

var printedConstant = regexp.MustCompile(`:constvalue\s+\d+\s+\[([^\]]*)\]`)

// constantsShown runs a statement as a role that has its plans printed, and returns the bytes of their constants.
func constantsShown(t *testing.T, db *testkit.Database, role, sql string) string {
	var shown strings.Builder
	config, err := pgx.ParseConfig(db.URLFor(role))
	testkit.Must(t, err)
	config.OnNotice = func(_ *pgconn.PgConn, notice *pgconn.Notice) {
		for _, constant := range printedConstant.FindAllStringSubmatch(notice.Detail, -1) {
			for number := range strings.FieldsSeq(constant[1]) {
				code, _ := strconv.Atoi(number)
				shown.WriteByte(byte(code))
			}
		}
	}
	session, err := pgx.ConnectConfig(testkit.Context(t), config)
	testkit.Must(t, err)
	defer func() { _ = session.Close(t.Context()) }()
	exec(t, session, "SET debug_print_plan = on; SET debug_pretty_print = off; SET client_min_messages = log; SET plan_cache_mode = force_custom_plan")
	exec(t, session, "SELECT 'printed'; "+sql)
	return shown.String()
}

func TestAWriterReadsNoRowInATriggersPlan(t *testing.T) {
	const tables = `CREATE TABLE team (id int PRIMARY KEY); INSERT INTO team VALUES (1);
		CREATE FUNCTION secret() RETURNS text LANGUAGE plpgsql AS $$BEGIN RETURN reverse(txid_current() || 'deifissalc'); END$$;
		CREATE TABLE pay (id int, team int REFERENCES team ON DELETE CASCADE, seen boolean, salary text DEFAULT secret(), note text);
		INSERT INTO pay VALUES (1, 1, false, 'classified', repeat('x', 5000));
		GRANT UPDATE (seen), INSERT (id) ON pay TO PUBLIC; GRANT DELETE ON team TO PUBLIC;
		DO $$BEGIN EXECUTE 'ALTER TABLE pay ADD loud text GENERATED ALWAYS AS (upper(salary))'
			|| CASE WHEN current_setting('server_version_num')::int < 180000 THEN ' STORED' ELSE '' END; END$$`
	for name, query := range map[string]string{
		"plain":     "SELECT id, seen FROM pay WHERE salary > 'a'",
		"large":     "SELECT id, seen, salary, note FROM pay",
		"generated": "SELECT id, seen FROM pay WHERE loud > 'A'",
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, tables, query)
			role := s.db.NewRole()
			s.db.Exec("GRANT CONNECT ON DATABASE " + s.db.Name + " TO " + role)
			for _, write := range []string{
				"UPDATE pay SET seen = true", "UPDATE pay SET seen = true", "INSERT INTO pay (id) VALUES (2)",
				"INSERT INTO pay (id) SELECT generate_series(3, 900)", "DELETE FROM team",
			} {
				shown := strings.ToLower(constantsShown(t, s.db, role, write))
				if strings.Contains(shown, "classified") || !strings.Contains(shown, "printed") {
					t.Errorf("%s showed %.300q", write, shown)
				}
				s.await()
			}
		})
	}
}
