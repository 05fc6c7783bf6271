package capture

import (
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"text/template"

	"github.com/jackc/pgx/v5"

	"github.com/pgreactive/pgreactive/engine/pg"
	"github.com/pgreactive/pgreactive/engine/schema"
)

//go:embed trigger.sql.tmpl
var triggerText string

var triggerTemplate = template.Must(template.New("trigger").Parse(triggerText))

// trigger fills in the template.
type trigger struct {
	*Layout
	table               *Table
	ByRow               bool
	MaxRows, MaxBytes   int
	CapturingLock, Ring string
}

// Counter names the setting in which the triggers count what a transaction has logged.
func (t trigger) Counter() string { return fmt.Sprintf("pgr.logged_%d", t.ID) }

// MaxLogged bounds a transaction's entries in the log. Each KiB counts as one more.
func (t trigger) MaxLogged() int {
	if t.ByRow {
		return t.MaxRows
	}
	return 10 * t.MaxRows
}

// Row is the text of a record's tracked columns. Record output, unlike a cast, calls no function of a user's.
func (t trigger) Row(record string) string {
	cells := make([]string, len(t.Columns))
	for i, column := range t.Columns {
		if cells[i] = t.value(record, column); column.Use&ByValue == 0 {
			cells[i] = t.digest(cells[i], column, fmt.Sprint(t.ID))
		}
	}
	return "ROW(" + strings.Join(cells, ", ") + ")::text"
}

// Summary is one row with a digest of all the values of each summarised column; empty if there is none.
func (t trigger) Summary() string {
	cells := slices.Repeat([]string{"0"}, len(t.Columns))
	for i, column := range t.Columns {
		if column.Use&Summarised != 0 {
			cells[i] = "sum(" + t.digest(t.value("r", column), column, "pgr_place") + ")"
		}
	}
	if !slices.ContainsFunc(cells, func(cell string) bool { return cell != "0" }) {
		return ""
	}
	return "ROW(" + strings.Join(cells, ", ") + ")::text"
}

func (t trigger) value(record string, column TrackedColumn) string {
	if virtual := t.table.Columns[column.Name].Virtual; virtual != "" {
		return fmt.Sprintf("(SELECT %s FROM (SELECT %s.*) pgr_row)", virtual, record)
	}
	return record + "." + pg.Identifier(column.Name)
}

func (t trigger) digest(value string, column TrackedColumn, seed string) string {
	if base := t.table.Columns[column.Name].Base; base != "text" && base != "character varying" {
		value = "ROW(" + value + ")"
	}
	return fmt.Sprintf(`hashtextextended(%s::text COLLATE "C", %s)`, value, seed)
}

// Install makes the table's triggers log what is needed, besides what they log already.
// It waits out the writers in flight for the session's lock_timeout, and holds up new ones no longer.
func Install(ctx context.Context, conn *pgx.Conn, table *Table, need Need) error {
	layout := table.widen(need)
	name := table.Function
	if table.Layout == nil {
		name = fmt.Sprintf("capture_%d", layout.ID)
	}
	function := pg.Identifier("pgr", name) + "()"
	definition, err := defineFunction(function, table, layout)
	if err != nil {
		return err
	}
	steps := []string{definition, defineTriggers(function, table)}
	if table.Layout != nil {
		slices.Reverse(steps) // the table's lock keeps two replicas from replacing the function at once
	}
	// One message, so that the lock never waits on this process.
	ctx, cancel := context.WithTimeout(ctx, pg.Timeout)
	defer cancel()
	_, err = conn.Exec(ctx, strings.Join(steps, "\n"))
	return err
}

func defineFunction(function string, table *Table, layout *Layout) (string, error) {
	var body strings.Builder
	err := triggerTemplate.Execute(&body, trigger{
		Layout: layout, table: table, ByRow: table.ByRow, MaxRows: 1000, MaxBytes: 1 << 20,
		CapturingLock: schema.Lock(schema.CapturingLock), Ring: schema.Ring,
	})
	if err != nil {
		return "", err
	}
	pinned := []string{"search_path = pg_catalog, pg_temp"}
	for _, column := range layout.Columns {
		for _, setting := range table.Columns[column.Name].settings() {
			if setting == timeZone {
				setting += pg.Literal(layout.TimeZone)
			}
			if !slices.Contains(pinned, setting) {
				pinned = append(pinned, setting)
			}
		}
	}
	comment, err := json.Marshal(layout)
	return fmt.Sprintf(`CREATE OR REPLACE FUNCTION %[1]s RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER SET %[2]s AS %[3]s;
		REVOKE ALL ON FUNCTION %[1]s FROM PUBLIC; COMMENT ON FUNCTION %[1]s IS %[4]s;`,
		function, strings.Join(pinned, " SET "), pg.Literal(body.String()), pg.Literal(string(comment))), err
}

func defineTriggers(function string, table *Table) string {
	var sql strings.Builder
	var enable []string
	for _, event := range []struct{ name, transitions string }{
		{"insert", "REFERENCING NEW TABLE AS pgr_new"},
		{"update", "REFERENCING OLD TABLE AS pgr_old NEW TABLE AS pgr_new"},
		{"delete", "REFERENCING OLD TABLE AS pgr_old"},
		{"truncate", ""},
	} {
		level := event.transitions + " FOR EACH STATEMENT"
		if table.ByRow && event.transitions != "" {
			level = "FOR EACH ROW"
		}
		fmt.Fprintf(&sql, "CREATE OR REPLACE TRIGGER pgr_%[1]s AFTER %[1]s ON %s %s EXECUTE FUNCTION %s;\n", event.name, table.Identifier(), level, function)
		enable = append(enable, "ENABLE ALWAYS TRIGGER pgr_"+event.name)
	}
	if table.Owned { // so that they fire under session_replication_role = replica too
		fmt.Fprintf(&sql, "ALTER TABLE ONLY %s %s;\n", table.Identifier(), strings.Join(enable, ", "))
	}
	return sql.String()
}

// Function is an installed trigger function.
type Function struct {
	Name string `json:"name"`
	// Tables are those whose triggers call it: one, or none after a DROP TABLE.
	Tables []uint32 `json:"tables"`
}

// FunctionsSQL is an expression for all the installed functions, as JSON.
const FunctionsSQL = `(SELECT coalesce(json_agg(json_build_object('name', proname, 'tables', ARRAY(
	SELECT DISTINCT (SELECT tgrelid::bigint FROM pg_trigger WHERE oid = objid) FROM pg_depend
	WHERE refclassid = 'pg_proc'::regclass AND refobjid = p.oid AND classid = 'pg_trigger'::regclass))), '[]')
	FROM pg_proc p WHERE proname >= 'capture_' AND proname < 'capturf' AND pronamespace = 'pgr'::regnamespace)`

// ObstructedSQL is an expression for the tables that have gained a foreign descendant since their triggers
// were installed, as JSON. Transition tables make an UPDATE or DELETE of its rows fail.
const ObstructedSQL = `to_json(ARRAY(
	WITH RECURSIVE above (id) AS (SELECT ftrelid FROM pg_foreign_table UNION SELECT inhparent FROM pg_inherits JOIN above ON inhrelid = id)
	SELECT tgrelid::bigint FROM pg_trigger
	WHERE tgrelid = ANY (ARRAY(TABLE above)) AND tgname IN ('pgr_update', 'pgr_delete') AND tgoldtable IS NOT NULL))`

// Remove drops a function and its triggers, which needs no ownership of the table.
// It waits for the table's lock for the session's lock_timeout.
func Remove(ctx context.Context, conn *pgx.Conn, function Function) error {
	return pg.Exec(ctx, conn, pg.Statement{SQL: "DROP FUNCTION IF EXISTS " + pg.Identifier("pgr", function.Name) + "() CASCADE", Once: true})
}
