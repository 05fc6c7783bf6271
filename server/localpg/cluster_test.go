package localpg_test

import (
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/pgreactive/pgreactive/server/localpg"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// expect runs statements, and checks the first value that the last one returns.
func expect(t *testing.T, cluster *localpg.Cluster, sql, want string) {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), cluster.URL("postgres"))
	must(t, err)
	defer conn.Close(t.Context())
	results, err := conn.PgConn().Exec(t.Context(), sql).ReadAll()
	must(t, err)
	if got := string(results[len(results)-1].Rows[0][0]); got != want {
		t.Fatalf("%s gave %s, want %s", sql, got, want)
	}
}

func TestLifeOfACluster(t *testing.T) {
	cluster, err := localpg.New(t.Context(), localpg.Options{Settings: []string{"fsync=off", "wal_level=logical"}, Password: "p@ss word"})
	must(t, err)
	defer cluster.Close()
	expect(t, cluster, "SHOW wal_level", "logical")
	expect(t, cluster, "CREATE UNLOGGED TABLE t AS SELECT 1; SHOW server_encoding", "UTF8")
	if _, err := pgx.Connect(t.Context(), strings.Replace(cluster.URL("postgres"), "word", "", 1)); err == nil {
		t.Fatal("a wrong password was accepted")
	}

	must(t, cluster.Restart(t.Context()))
	expect(t, cluster, "SELECT count(*) FROM t", "1")
	cluster.Crash()
	must(t, cluster.Start(t.Context()))
	expect(t, cluster, "SELECT count(*) FROM t", "0")

	standby, err := cluster.NewStandby(t.Context())
	must(t, err)
	defer standby.Close()
	expect(t, standby, "SELECT pg_is_in_recovery()", "t")
	must(t, standby.Promote())
	expect(t, standby, "SELECT pg_is_in_recovery()", "f")

	must(t, cluster.Close())
	if _, err := pgx.Connect(t.Context(), cluster.URL("postgres")); err == nil || cluster.Log() != "" {
		t.Fatal("Close left the server or its files")
	}
}

func TestFindSaysWhatIsMissing(t *testing.T) {
	t.Setenv("PG_VERSION", "99")
	for dir, want := range map[string]string{"": "install it", t.TempDir(): "PG_BIN is"} {
		t.Setenv("PG_BIN", dir)
		if _, err := localpg.Find(); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "version 99") {
			t.Errorf("with PG_BIN=%q: %v", dir, err)
		}
	}
}
