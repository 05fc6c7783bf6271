package plan

import (
	"strconv"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v5"
)

// token is a word, literal or sign of SQL text.
type token struct {
	kind       pg.Token
	keyword    pg.KeywordKind
	start, end int
	text       string
}

// scan returns the tokens of a text, less its comments.
func scan(text string) ([]token, error) {
	scanned, err := pg.Scan(text)
	if err != nil {
		return nil, err
	}
	tokens := make([]token, 0, len(scanned.Tokens))
	for _, t := range scanned.Tokens {
		if t.Token == pg.Token_SQL_COMMENT || t.Token == pg.Token_C_COMMENT {
			continue
		}
		// The scanner gives no true end for a U& string or name.
		start, end := int(t.Start), min(max(int(t.End), int(t.Start)), len(text))
		tokens = append(tokens, token{t.Token, t.KeywordKind, start, end, text[start:end]})
	}
	return tokens, nil
}

// tokenAt returns a token, or the zero token beyond either end.
func tokenAt(tokens []token, index int) token {
	if index < 0 || index >= len(tokens) {
		return token{}
	}
	return tokens[index]
}

// parameter returns the n of a $n, and 0 for any other token.
func (t token) parameter() int {
	if t.kind != pg.Token_PARAM {
		return 0
	}
	number, _ := strconv.Atoi(t.text[1:])
	return number
}

// splice replaces the bytes of a text from start to end.
type splice struct {
	start, end int
	with       string
}

// applySplices takes splices in ascending order.
func applySplices(text string, splices []splice) string {
	var spliced strings.Builder
	kept := 0
	for _, s := range splices {
		spliced.WriteString(text[kept:s.start])
		spliced.WriteString(s.with)
		kept = s.end
	}
	spliced.WriteString(text[kept:])
	return spliced.String()
}

// replaceParameters replaces each $n for n from 1 to count.
func replaceParameters(text string, count int, with func(number int) string) string {
	if count == 0 {
		return text
	}
	tokens, _ := scan(text) // text that cannot be scanned is left for PostgreSQL to refuse
	var splices []splice
	for _, t := range tokens {
		if number := t.parameter(); number >= 1 && number <= count {
			splices = append(splices, splice{t.start, t.end, with(number)})
		}
	}
	return applySplices(text, splices)
}

// WithPlaceholders replaces each $n by a call of pgr.param, since a view takes no parameters.
func WithPlaceholders(text string, types []string) string {
	return replaceParameters(text, len(types), func(number int) string {
		return "(pgr.param(" + strconv.Itoa(number) + ", NULL::" + types[number-1] + "))"
	})
}
