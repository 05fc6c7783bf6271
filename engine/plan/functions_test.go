package plan

import (
	"testing"

	pg "github.com/pganalyze/pg_query_go/v5"
)

var bodies = map[string]bool{
	"select nullif(current_setting('request.jwt.claims', true), '')::jsonb ->> 'sub'": true,
	"RETURN (a IS DISTINCT FROM b)": true,
	"DECLARE n int := 0; BEGIN IF (a > 1) THEN n := abs(a); END IF; RETURN n; END": true,
	"SELECT current_setting('app.tenant')":                                         false,
	"SELECT k FROM cfg":                                                            false,
	"SELECT (TABLE cfg)":                                                           false,
	"SELECT a AS distinct FROM cfg":                                                false,
	"SELECT other(a)":                                                              false,
	"SELECT mine.lower(a)":                                                         false,
	"SELECT now()":                                                                 false,
	"SELECT current_date":                                                          false,
	"SELECT 'today'::date":                                                         false,
	"BEGIN EXECUTE 'SELECT k FR' || 'OM cfg' INTO a; RETURN a; END": false,
}

func TestIsSelfContained(t *testing.T) {
	for body, want := range bodies {
		if isSelfContained(body) != want {
			t.Errorf("isSelfContained(%q) is not %v", body, want)
		}
	}
}

// FuzzIsSelfContained holds that a body in which the parser finds a table is never accepted.
func FuzzIsSelfContained(f *testing.F) {
	for body := range bodies {
		f.Add(body)
	}
	f.Fuzz(func(t *testing.T, body string) {
		if _, err := Check(body); err == nil && isSelfContained(body) && namesTable(body) {
			t.Fatalf("accepted %q", body)
		}
	})
}

func namesTable(body string) bool {
	tree, err := parseSelect(body)
	return err == nil && contains[*pg.RangeVar](tree)
}
