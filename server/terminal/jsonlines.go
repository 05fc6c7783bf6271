package terminal

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"

	pgreactive "github.com/pgreactive/pgreactive/clients/go"
)

// JSONLines writes each update as one line of JSON: a snapshot, a delta or a state.
type JSONLines struct {
	Out io.Writer
}

type jsonColumn struct {
	Name string `json:"name"`
	Type string `json:"type"`
}

type jsonLine struct {
	Type       string           `json:"type"`
	State      pgreactive.State `json:"state"`
	Error      string           `json:"error,omitzero"`
	Gen        int64            `json:"gen"`
	Seq        int64            `json:"seq"`
	Columns    []jsonColumn     `json:"columns,omitzero"`
	Ordered    *bool            `json:"ordered,omitzero"`
	Rows       []jsonRow        `json:"rows,omitzero"`
	Deleted    []jsonRow        `json:"deleted,omitzero"`
	Inserted   []jsonRow        `json:"inserted,omitzero"`
	DeletedAt  []int            `json:"deleted_at,omitzero"`
	InsertedAt []int            `json:"inserted_at,omitzero"`
}

// Show writes the update's line.
func (j JSONLines) Show(update pgreactive.Update) error {
	line := jsonLine{Type: "state", State: update.State, Gen: update.Position.Gen, Seq: update.Position.Seq}
	if update.Err != nil {
		line.Error = update.Err.Error()
	}
	columns := distinctColumns(update.Rows.Columns())
	switch {
	case update.Reloaded:
		line.Type, line.Columns, line.Ordered = "snapshot", columns, new(update.Rows.Ordered())
		line.Rows = jsonRows(columns, update.Rows)
	case update.Deleted.Len()+update.Inserted.Len() > 0:
		line.Type, line.Deleted, line.Inserted = "delta", jsonRows(columns, update.Deleted), jsonRows(columns, update.Inserted)
		if update.Rows.Ordered() {
			line.DeletedAt, line.InsertedAt = update.DeletedAt, update.InsertedAt
		}
	}
	return WriteJSON(j.Out, line)
}

// WriteJSON writes a value on one line. It escapes more than JSON asks, because a pipe may end at a terminal.
func WriteJSON(out io.Writer, value any) error {
	encoded, err := json.Marshal(value)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintln(out, escape(string(encoded), func(r rune) string { return fmt.Sprintf(`\u%04x`, r) }))
	return err
}

// distinctColumns puts _2, _3, ... after a name that repeats, so that no value hides another.
func distinctColumns(columns []pgreactive.Column) []jsonColumn {
	distinct := make([]jsonColumn, 0, len(columns))
	for _, column := range columns {
		name := column.Name
		taken := func() bool {
			return slices.ContainsFunc(distinct, func(other jsonColumn) bool { return other.Name == name }) ||
				name != column.Name && slices.ContainsFunc(columns, func(other pgreactive.Column) bool { return other.Name == name })
		}
		for copies := 2; taken(); copies++ {
			name = column.Name + "_" + strconv.Itoa(copies)
		}
		distinct = append(distinct, jsonColumn{name, column.Type})
	}
	return distinct
}

// jsonRow is an object whose keys keep the order of the columns.
type jsonRow struct {
	columns []jsonColumn
	row     pgreactive.Row
}

func jsonRows(columns []jsonColumn, rows pgreactive.Rows) []jsonRow {
	converted := make([]jsonRow, 0, rows.Len())
	for row := range rows.All() {
		converted = append(converted, jsonRow{columns, row})
	}
	return converted
}

func (r jsonRow) MarshalJSON() ([]byte, error) {
	object := []byte{'{'}
	for i, column := range r.columns {
		name, nameErr := json.Marshal(column.Name)
		value, valueErr := json.Marshal(jsonValue(r.row.Value(i)))
		if err := errors.Join(nameErr, valueErr); err != nil {
			return nil, err
		}
		if i > 0 {
			object = append(object, ',')
		}
		object = append(append(append(object, name...), ':'), value...)
	}
	return append(object, '}'), nil
}

// jsonValue keeps finite numbers as exact JSON numbers.
func jsonValue(value any) any {
	switch value := value.(type) {
	case pgreactive.Numeric:
		if json.Valid([]byte(value)) {
			return json.Number(value)
		}
	case float64:
		if math.IsInf(value, 0) || math.IsNaN(value) {
			return valueText(value)
		}
	case []byte:
		return valueText(value)
	case []any:
		for i, element := range value {
			value[i] = jsonValue(element)
		}
	}
	return value
}
