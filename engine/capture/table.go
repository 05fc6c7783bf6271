// Package capture installs the triggers that log changes, and reads the log.
package capture

import (
	"context"
	_ "embed"
	"encoding/json"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/pgreactive/pgreactive/engine/pg"
)

// Use is what the log must hold of a column.
type Use int

// The uses. They combine.
const (
	// Compared columns need only show whether they changed, so a wide one is logged as a digest.
	Compared Use = 1 << iota
	// ByValue columns are read back by a plan.
	ByValue
	// Summarised columns show whether they changed even in a statement too large to log.
	Summarised
)

// Need is the columns of a table that a query wants in the log.
type Need map[string]Use

// Layout is what a table's trigger function logs. It is stored as the function's comment.
type Layout struct {
	// ID is logged with each change, so that none is ever read with the wrong columns.
	ID      int64           `json:"id"`
	Columns []TrackedColumn `json:"columns"`
	// TimeZone is pinned if the text of any column depends on it.
	TimeZone string `json:"time_zone,omitempty"`
}

// TrackedColumn is one cell of a logged row.
type TrackedColumn struct {
	Name string `json:"name"`
	Type uint32 `json:"type"`
	Use  Use    `json:"use"`
}

// Index returns the cell that holds a column, or -1.
func (l *Layout) Index(name string) int {
	return slices.IndexFunc(l.Columns, func(column TrackedColumn) bool { return column.Name == name })
}

// Table is the state of capture on one table that stores rows.
type Table struct {
	OID        uint32            `json:"oid"`
	Schema     string            `json:"schema"`
	Name       string            `json:"name"`
	Owned      bool              `json:"owned"`
	MayTrigger bool              `json:"may_trigger"`
	Replicated bool              `json:"replicated"` // the target of logical replication
	ByRow      bool              `json:"by_row"`
	Columns    map[string]column `json:"columns"`
	Function   string            `json:"function"`
	Layout     *Layout           `json:"layout"`
	// Sound is true if all the triggers are there, enabled, and of the right level.
	Sound bool `json:"sound"`

	timeZone string
}

type column struct {
	Type uint32 `json:"type"`
	Base string `json:"base"`
	Enum bool   `json:"enum"`
	Wide bool   `json:"wide"`
	// Virtual is the expression of a virtual generated column, which triggers see as NULL.
	Virtual string `json:"virtual"`
}

//go:embed inspect.sql
var inspectSQL string

// Inspect returns the state of capture on tables.
func Inspect(ctx context.Context, conn *pgx.Conn, oids []uint32) (map[uint32]*Table, error) {
	tables := map[uint32]*Table{}
	err := pg.Exec(ctx, conn, pg.Statement{SQL: inspectSQL, Args: [][]byte{pg.Ints(oids)}, Row: func(values [][]byte) error {
		table := &Table{timeZone: pg.TimeZone(conn)}
		err := json.Unmarshal(values[0], table)
		tables[table.OID] = table
		return err
	}})
	return tables, err
}

// Identifier is the table's quoted name.
func (t *Table) Identifier() string { return pg.Identifier(t.Schema, t.Name) }

// Covers reports whether the installed triggers log what is needed.
func (t *Table) Covers(need Need) bool {
	if !t.Sound || t.Layout == nil {
		return false
	}
	wanted := t.widen(need)
	return wanted.TimeZone == t.Layout.TimeZone && slices.Equal(wanted.Columns, t.Layout.Columns)
}

// widen returns a layout for the need and for what other subscriptions may still need.
func (t *Table) widen(need Need) *Layout {
	uses := Need{}
	maps.Copy(uses, need)
	if t.Layout != nil {
		for _, tracked := range t.Layout.Columns {
			uses[tracked.Name] |= tracked.Use
		}
	}
	layout := &Layout{ID: 1 + rand.Int64N(1<<53)}
	for _, name := range slices.Sorted(maps.Keys(uses)) {
		column, exists := t.Columns[name]
		if !exists {
			continue
		}
		use := uses[name] | Compared
		if !column.Wide || column.Base == "numeric" { // as cheap as a digest, and saves widening later
			use |= ByValue
		}
		layout.Columns = append(layout.Columns, TrackedColumn{name, column.Type, use})
		if slices.Contains(column.settings(), timeZone) {
			layout.TimeZone = t.timeZone
		}
	}
	return layout
}

// The settings that the text of a value can depend on, as the service's own sessions have them.
const (
	dateStyle     = "DateStyle = 'ISO'"
	intervalStyle = "IntervalStyle = postgres"
	floatDigits   = "extra_float_digits = 1"
	byteaOutput   = "bytea_output = hex"
	timeZone      = "TimeZone = "
)

// settings are those to pin for a column. Each costs the writer a little, so known types get only theirs.
func (c column) settings() []string {
	switch strings.TrimSuffix(c.Base, "[]") {
	case "smallint", "integer", "bigint", "numeric", "boolean", "uuid", "oid", "json", "jsonb",
		"text", "character varying", "character", "name", "inet", "tsvector", "time without time zone":
		return nil
	case "date", "timestamp without time zone":
		return []string{dateStyle}
	case "timestamp with time zone":
		return []string{dateStyle, timeZone}
	case "real", "double precision":
		return []string{floatDigits}
	case "bytea":
		return []string{byteaOutput}
	}
	if c.Enum {
		return nil
	}
	return []string{dateStyle, intervalStyle, floatDigits, byteaOutput, timeZone}
}
