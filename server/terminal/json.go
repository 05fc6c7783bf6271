package terminal

import (
	"encoding/json"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	pgreactive "github.com/pgreactive/pgreactive/clients/go"
)

// WriteJSON writes a value on one line. It escapes more than JSON asks, because a pipe may end at a terminal.
func WriteJSON(out io.Writer, value any) error {
	line, err := appendMarshaled(nil, value)
	if err != nil {
		return err
	}
	_, err = out.Write(append(line, '\n'))
	return err
}

func appendMarshaled(line []byte, value any) ([]byte, error) {
	encoded, err := json.Marshal(value)
	return append(line, escape(string(encoded), jsonEscape)...), err
}

func jsonEscape(r rune) string { return fmt.Sprintf(`\u%04x`, r) }

// appendValue keeps finite numbers as exact JSON numbers. It spells the common
// types itself, since json.Marshal costs several times what receiving them did.
func appendValue(line []byte, value any) (_ []byte, err error) {
	switch value := value.(type) {
	case nil:
		return append(line, "null"...), nil
	case bool:
		return strconv.AppendBool(line, value), nil
	case int64:
		return strconv.AppendInt(line, value, 10), nil
	case string:
		return appendString(line, value), nil
	case pgreactive.Numeric:
		if isDecimal(string(value)) {
			return append(line, value...), nil
		}
		return appendString(line, string(value)), nil
	case float64:
		if math.IsInf(value, 0) || math.IsNaN(value) {
			return appendString(line, valueText(value)), nil
		}
	case []byte:
		return appendString(line, valueText(value)), nil
	case time.Time:
		return append(value.AppendFormat(append(line, '"'), time.RFC3339Nano), '"'), nil
	case []any:
		line = append(line, '[')
		for i := 0; i < len(value) && err == nil; i++ {
			line, err = appendValue(appendComma(line, i), value[i])
		}
		return append(line, ']'), err
	}
	return appendMarshaled(line, value)
}

// isDecimal is false for NaN and the infinities.
func isDecimal(numeric string) bool {
	return numeric != "" && !strings.ContainsFunc(numeric, func(r rune) bool { return (r < '0' || r > '9') && r != '.' && r != '-' })
}

// asciiEscapes has json.Marshal's spelling of each ASCII character that does not stand for itself.
var asciiEscapes = func() (escapes [utf8.RuneSelf]string) {
	for r := range rune(len(escapes)) {
		if quoted, _ := appendMarshaled(nil, string(r)); len(quoted) > 3 {
			escapes[r] = string(quoted[1 : len(quoted)-1])
		}
	}
	return escapes
}()

func appendString(line []byte, text string) []byte {
	line = append(line, '"')
	copied := 0
	for i, r := range text {
		var escaped string
		if r < utf8.RuneSelf {
			escaped = asciiEscapes[r]
		} else if unsafe(r) {
			escaped = jsonEscape(r)
		}
		if escaped != "" {
			line, copied = append(append(line, text[copied:i]...), escaped...), i+utf8.RuneLen(r)
		}
	}
	return append(append(line, text[copied:]...), '"')
}

func appendComma(line []byte, index int) []byte {
	if index == 0 {
		return line
	}
	return append(line, ',')
}
