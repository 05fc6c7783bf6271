package capture

import (
	_ "embed"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"maps"
	"slices"
	"strings"
	"text/template"

	"github.com/pgreactive/pgreactive/engine/pg"
	"github.com/pgreactive/pgreactive/engine/schema"
)

const (
	// maxPlainBytes is so little that a value is cheap to log even if it is compressed.
	maxPlainBytes = 256
	// valuePrefix starts a cell of the prefixed form that holds a value.
	valuePrefix = "="
	// chunkIDVersion is the first PostgreSQL with pg_column_toast_chunk_id.
	chunkIDVersion = 17
)

//go:embed trigger.sql.tmpl
var triggerText string

var triggerTemplate = template.Must(template.New("trigger").Parse(triggerText))

// trigger fills in the template.
type trigger struct {
	Layout
	table    *Table
	function string
}

// An INSERT past MaxRows or MaxBytes logs a summary, and past MaxSummarised rows a mark.
func (trigger) MaxRows() int       { return 1000 }
func (trigger) MaxBytes() int      { return 1 << 20 }
func (trigger) MaxSummarised() int { return 50_000 }

func (trigger) CapturingLock() string { return schema.Lock(schema.CapturingLock) }
func (t trigger) InsertsByRow() bool  { return t.table.InsertsByRow }

// MarkedSetting is on in a transaction that has logged a mark for the table.
func (t trigger) MarkedSetting() string { return "pgr." + t.function }

// BulkSetting is on in a transaction that has logged too much of a tree of partitions. It is empty for other tables.
func (t trigger) BulkSetting() string {
	if t.table.Root == t.table.OID {
		return ""
	}
	return fmt.Sprintf("pgr.bulk_%d", t.table.Root)
}

// NotBulk is an expression that is true until BulkSetting is on. It is empty if there is no such setting.
func (t trigger) NotBulk() string {
	if t.BulkSetting() == "" {
		return ""
	}
	return fmt.Sprintf("(pg_catalog.current_setting('%s', true) OPERATOR(pg_catalog.=) 'on') IS NOT TRUE", t.BulkSetting())
}

// AllSmall is an expression that is true if both rows can be logged plainly. It is empty if all can.
func (t trigger) AllSmall() string {
	var sizes []string
	for _, tracked := range t.Columns {
		if column := t.table.Columns[tracked.Name]; column.mayBeLarge() {
			for _, record := range []string{"OLD", "NEW"} {
				sizes = append(sizes, "pg_catalog.pg_column_size("+valueOf(record, tracked.Name, column)+")")
			}
		}
	}
	if len(sizes) == 0 {
		return ""
	}
	return fmt.Sprintf("greatest(0, %s) OPERATOR(pg_catalog.<=) %d", strings.Join(sizes, ", "), maxPlainBytes)
}

// PlainHeading is the heading of PlainRow.
func (t trigger) PlainHeading() string {
	return t.heading(func(tracked TrackedColumn) string { return t.table.token(tracked.Name, plainForm) })
}

// Heading is the heading of Row.
func (t trigger) Heading() string {
	return t.heading(func(tracked TrackedColumn) string { return tracked.Token })
}

func (t trigger) heading(token func(TrackedColumn) string) string {
	return "(" + t.joinColumns(",", token) + ")"
}

func (t trigger) joinColumns(separator string, text func(TrackedColumn) string) string {
	texts := make([]string, len(t.Columns))
	for i, tracked := range t.Columns {
		texts[i] = text(tracked)
	}
	return strings.Join(texts, separator)
}

// PlainRow is the text of a record's tracked columns, each as it is.
func (t trigger) PlainRow(record string) string {
	return recordText(t.joinColumns(", ", func(tracked TrackedColumn) string {
		return valueOf(record, tracked.Name, t.table.Columns[tracked.Name])
	}))
}

// recordText uses record output which, unlike a cast of each value, calls no function of a user's.
func recordText(cells string) string { return "ROW(" + cells + ")::pg_catalog.text" }

// Summary is the trigger for the routed columns alone.
func (t trigger) Summary() trigger { return trigger{t.routed(), t.table, t.function} }

// Row is the text of a record's tracked columns, whatever their sizes.
func (t trigger) Row(record string) string { return recordText(t.Cells(record)) }

// Cells lists an expression for each tracked column of OLD, NEW or pgr_new.
func (t trigger) Cells(record string) string {
	return t.joinColumns(", ", func(tracked TrackedColumn) string { return t.cell(record, tracked) })
}

func (t trigger) cell(record string, tracked TrackedColumn) string {
	column := t.table.Columns[tracked.Name]
	value := valueOf(record, tracked.Name, column)
	if !column.mayBeLarge() {
		return value
	}
	// A large value is never read. Its cell differs between old and new rows, unless it is known to be the same stored value.
	large := "-1"
	if record == "OLD" {
		large = "-2"
	}
	if t.table.Session.Version >= chunkIDVersion {
		large = fmt.Sprintf("coalesce(pg_catalog.pg_column_toast_chunk_id(%s)::bigint, %s)", value, large)
	}
	if column.formFor(tracked.Use) == prefixedForm {
		return fmt.Sprintf("pgr.prefixed(%s, %s, '%s')", value, large, valuePrefix)
	}
	return fmt.Sprintf("pgr.digest(%s, %s, %d)", value, large, crc32.ChecksumIEEE([]byte(t.function)))
}

func valueOf(record, name string, column column) string {
	switch {
	case column.Virtual != "" && record == "pgr_new":
		return column.Virtual
	case column.Virtual != "":
		return fmt.Sprintf("(SELECT %s FROM (SELECT %s.*) pgr_row)", column.Virtual, record)
	case record == "pgr_new":
		return pg.Identifier(name)
	}
	return record + "." + pg.Identifier(name)
}

// OperandsHold is an expression that is true while the columns that virtual ones read keep their types. It is empty if there are none.
// With another type, parsing the same expression could pick a cast of the owner's, which would run with the service's rights.
func (t trigger) OperandsHold() string {
	operands := map[string]uint32{}
	for _, tracked := range t.Columns {
		maps.Copy(operands, t.table.Columns[tracked.Name].Operands)
	}
	var tests []string
	for _, name := range slices.Sorted(maps.Keys(operands)) {
		tests = append(tests, fmt.Sprintf("pg_catalog.pg_typeof(NEW.%s)::pg_catalog.oid OPERATOR(pg_catalog.=) '%d'::pg_catalog.oid", pg.Identifier(name), operands[name]))
	}
	return strings.Join(tests, " AND ")
}

// Settings are all that the tracked columns depend on.
func (t trigger) Settings() (all []setting) {
	for _, column := range t.Columns {
		for _, setting := range t.table.Columns[column.Name].settings(t.table.Session) {
			if !slices.Contains(all, setting) {
				all = append(all, setting)
			}
		}
	}
	return all
}

func (t trigger) SettingsHold() string {
	return t.joinSettings(" AND ", func(s setting) string { return s.holds })
}

func (t trigger) SettingNames() string {
	return "ARRAY[" + t.joinSettings(", ", func(s setting) string { return pg.Literal(s.name) }) + "]"
}

func (t trigger) SettingValues() string {
	return "ARRAY[" + t.joinSettings(", ", func(s setting) string { return pg.Literal(s.value) }) + "]"
}

func (t trigger) joinSettings(separator string, text func(setting) string) string {
	var texts []string
	for _, setting := range t.Settings() {
		texts = append(texts, text(setting))
	}
	return strings.Join(texts, separator)
}

// defineFunction returns the SQL that creates or replaces the trigger function. It locks no table.
func (t trigger) defineFunction() (string, error) {
	var body strings.Builder
	if err := triggerTemplate.Execute(&body, t); err != nil {
		return "", err
	}
	// A writer's search_path never matches, and PostgreSQL parses a virtual column's expression by these.
	// That expression is planned with the whole row in it.
	var clauses string
	if slices.Contains(t.Settings(), searchPath) {
		clauses = "SET search_path = pg_catalog, pg_temp SET standard_conforming_strings = on SET debug_print_plan = off"
	}
	comment, err := json.Marshal(t.Layout)
	// A role that may attach the function to a table of its own could run code as the service.
	return fmt.Sprintf(`CREATE OR REPLACE FUNCTION %[1]s RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER %[2]s AS %[3]s;
		COMMENT ON FUNCTION %[1]s IS %[4]s; SELECT pgr.revoke_grants(ARRAY[%[5]s::pg_catalog.regprocedure], spared => %[6]s);`,
		signature(t.function), clauses, pg.Literal(body.String()), pg.Literal(string(comment)),
		pg.Literal(signature(t.function)), pg.Literal(t.table.Copier)), err
}

// defineTriggers returns the SQL that attaches the function. It waits for the table's writers, and holds up new ones.
//
// Updates and deletes are logged by row. Transition tables cost a one-row write more, fail a large
// one under temp_file_limit, and make PostgreSQL refuse a write that reaches a foreign child.
func (t trigger) defineTriggers() string {
	insert := "REFERENCING NEW TABLE AS pgr_new FOR EACH STATEMENT"
	if t.table.InsertsByRow {
		insert = "FOR EACH ROW"
	}
	var sql strings.Builder
	var enable []string
	for _, event := range []struct{ name, level string }{
		{"insert", insert}, {"update", "FOR EACH ROW"}, {"delete", "FOR EACH ROW"}, {"truncate", "FOR EACH STATEMENT"},
	} {
		fmt.Fprintf(&sql, "CREATE OR REPLACE TRIGGER pgr_%[1]s AFTER %[1]s ON %s %s EXECUTE FUNCTION %s;\n",
			event.name, t.table.Identifier(), event.level, signature(t.function))
		enable = append(enable, "ENABLE ALWAYS TRIGGER pgr_"+event.name)
	}
	if copier := t.table.Copier; copier != "" {
		fmt.Fprintf(&sql, "GRANT USAGE ON SCHEMA pgr TO %[1]s; GRANT EXECUTE ON FUNCTION %[2]s TO %[1]s;\n", copier, signature(t.function))
	}
	if t.table.Owned { // so that they fire under session_replication_role = replica too
		fmt.Fprintf(&sql, "ALTER TABLE ONLY %s %s;\n", t.table.Identifier(), strings.Join(enable, ", "))
	}
	return sql.String()
}

func signature(function string) string { return pg.Identifier("pgr", function) + "()" }
