package capture

import (
	"errors"

	"github.com/pgreactive/pgreactive/engine/result"
)

var errRecord = errors.New("the change log holds a malformed row")

// parseRecords reads records, such as (1,"a b",)(2,c,), in PostgreSQL's output form.
func parseRecords(text []byte) ([]result.Row, error) {
	var rows []result.Row
	var line []byte
	value := make([]byte, 0, 64)
	for at := 0; at < len(text); at++ {
		if text[at] != '(' {
			return nil, errRecord
		}
		for line = line[:0]; text[at] != ')'; line = append(line, '\t') {
			start := at + 1
			if value, at = parseField(value[:0], text, start); at == len(text) {
				return nil, errRecord
			}
			if at == start {
				line = append(line, result.Null...)
			} else {
				line = result.AppendCell(line, value)
			}
		}
		rows = append(rows, result.Row(line[:len(line)-1]))
	}
	return rows, nil
}

// parseField appends a field's value, and returns the index of the comma or bracket that ends it.
func parseField(value, text []byte, at int) ([]byte, int) {
	for quoted := false; at < len(text); at++ {
		switch b := text[at]; {
		case quoted && (b == '"' || b == '\\') && at+1 < len(text) && text[at+1] == b:
			value = append(value, b)
			at++
		case b == '"':
			quoted = !quoted
		case !quoted && (b == ',' || b == ')'):
			return value, at
		default:
			value = append(value, b)
		}
	}
	return value, at
}
