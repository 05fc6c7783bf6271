// Package terminal writes rows for people and for pipes. No text from the database reaches a terminal as an escape.
package terminal

import (
	"encoding/hex"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
)

// unsafe reports whether a terminal would act on r, or reorder the text around it.
func unsafe(r rune) bool {
	if r <= unicode.MaxLatin1 {
		return unicode.IsControl(r)
	}
	return unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

func escape(text string, spell func(rune) string) string {
	if utf8.ValidString(text) && !strings.ContainsFunc(text, unsafe) {
		return text
	}
	var escaped strings.Builder
	for _, r := range text {
		if unsafe(r) {
			escaped.WriteString(spell(r))
		} else {
			escaped.WriteRune(r)
		}
	}
	return escaped.String()
}

// Printable spells out control characters, as in \n and \x1b.
func Printable(text string) string {
	return escape(text, func(r rune) string { return strings.Trim(strconv.QuoteRuneToASCII(r), "'") })
}

// valueText spells a value of a row much as psql does.
func valueText(value any) string {
	switch value := value.(type) {
	case nil:
		return "NULL"
	case string:
		return value
	case int64:
		return strconv.FormatInt(value, 10)
	case float64:
		return strings.Replace(strings.TrimPrefix(fmt.Sprint(value), "+"), "Inf", "Infinity", 1)
	case []byte:
		return `\x` + hex.EncodeToString(value)
	case json.RawMessage:
		return string(value)
	case time.Time:
		return value.Local().Format("2006-01-02 15:04:05.999999Z07:00")
	case []any:
		elements := make([]string, len(value))
		for i, element := range value {
			elements[i] = valueText(element)
		}
		return "{" + strings.Join(elements, ",") + "}"
	}
	return fmt.Sprint(value)
}
