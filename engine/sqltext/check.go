package sqltext

import (
	"errors"
	"slices"
	"strings"
	"unicode/utf8"

	pg "github.com/pganalyze/pg_query_go/v5"
	"github.com/pganalyze/pg_query_go/v5/parser"

	"github.com/pgreactive/pgreactive/engine/fault"
)

// Statement is one plain SELECT.
type Statement struct {
	// Text is the user's text without its semicolons, each character at its own position.
	// It may end in a line comment, so whoever wraps it adds a newline.
	Text string
	// Parameters is the highest $n.
	Parameters int
	Lifted     Lifted
}

// maxParameters is the most that PostgreSQL's protocol can bind.
const maxParameters = 65535

const byteOrderMark = "\ufeff"

// Check accepts one plain SELECT. What our parser does not know, it leaves for PostgreSQL
// to judge, provided that the text cannot break out of parentheses put around it.
func Check(sql string) (Statement, error) {
	if strings.ContainsRune(sql, 0) || !utf8.ValidString(sql) {
		return Statement{}, &fault.Error{Reason: fault.InvalidQuery, SQLState: "22021", Message: "the query must be UTF-8 without NUL bytes"}
	}
	if rest, hasMark := strings.CutPrefix(sql, byteOrderMark); hasMark {
		sql = " " + rest // so that the positions in errors hold
	}
	tokens, err := Scan(sql)
	if err != nil {
		return Statement{}, syntaxError(err)
	}
	text, tokens := trimSemicolons(sql, tokens)
	if len(tokens) == 0 {
		return Statement{}, notASelect("no statement")
	}
	statement := Statement{Text: text, Lifted: Lifted{Text: text}}
	for _, t := range tokens {
		if t.Kind == semicolon {
			return Statement{}, notASelect("several statements")
		}
		if t.Parameter() > maxParameters {
			return Statement{}, &fault.Error{Reason: fault.InvalidQuery, SQLState: "42P02", Message: "there is no parameter " + t.Text}
		}
		statement.Parameters = max(statement.Parameters, t.Parameter())
	}

	var found string
	switch tree, err := ParseSelect(text); {
	case err == nil:
		found, statement.Lifted = writeInTree(tree), statement.lift(tree, tokens)
	case errors.Is(err, errNotOneSelect):
		found = strings.ToUpper(tokens[0].Text)
		if tokens[0].Kind == pg.Token_WITH {
			found = foundWriting
		}
	case !balanced(tokens), tokens[0].Keyword == pg.KeywordKind_NO_KEYWORD && tokens[0].Kind != openParenthesis:
		return Statement{}, syntaxError(err)
	default:
		found = writeInTokens(tokens)
	}
	if found != "" {
		return Statement{}, notASelect(found)
	}
	return statement, nil
}

func notASelect(found string) error {
	return fault.New(fault.NotASelect, "a query must be one SELECT that neither writes nor locks; found %s", found)
}

func syntaxError(err error) error {
	failure := &fault.Error{Reason: fault.InvalidQuery, SQLState: "42601", Message: err.Error()}
	if parseError, ok := errors.AsType[*parser.Error](err); ok {
		failure.Position = parseError.Cursorpos
	}
	return failure
}

func trimSemicolons(text string, tokens []Token) (string, []Token) {
	for len(tokens) > 0 && tokens[len(tokens)-1].Kind == semicolon {
		text, tokens = text[:tokens[len(tokens)-1].Start], tokens[:len(tokens)-1]
	}
	for len(tokens) > 0 && tokens[0].Kind == semicolon {
		text, tokens = text[:tokens[0].Start]+" "+text[tokens[0].End:], tokens[1:]
	}
	return text, tokens
}

func balanced(tokens []Token) bool {
	depth := 0
	for _, t := range tokens {
		if t.Kind == openParenthesis {
			depth++
		}
		if t.Kind == closeParenthesis {
			if depth--; depth < 0 {
				return false
			}
		}
	}
	return depth == 0
}

const (
	foundInto    = "INTO"
	foundLocking = "FOR UPDATE or FOR SHARE"
	foundWriting = "a WITH that writes"
)

// writeInTree names a part of a SELECT that writes or locks, if there is one.
func writeInTree(tree *pg.SelectStmt) (found string) {
	Walk(tree, func(node any) bool {
		switch node := node.(type) {
		case *pg.IntoClause:
			found = foundInto
		case *pg.LockingClause:
			found = foundLocking
		case *pg.CommonTableExpr:
			if node.Ctequery.GetSelectStmt() == nil {
				found = foundWriting
			}
		}
		return found == ""
	})
	return found
}

// writeInTokens is writeInTree for text that only a newer PostgreSQL can parse.
func writeInTokens(tokens []Token) string {
	if !startsQuery(tokens[0]) {
		return strings.ToUpper(tokens[0].Text)
	}
	for i, t := range tokens {
		previous, next := At(tokens, i-1).Kind, At(tokens, i+1)
		startsStatement := previous == openParenthesis || previous == closeParenthesis
		startsName := next.Kind == pg.Token_IDENT || next.Kind == pg.Token_ONLY || next.Keyword == pg.KeywordKind_UNRESERVED_KEYWORD
		switch {
		case t.Kind == pg.Token_INTO:
			return foundInto
		case t.Kind == pg.Token_FOR && slices.Contains([]pg.Token{pg.Token_UPDATE, pg.Token_SHARE, pg.Token_NO, pg.Token_KEY}, next.Kind):
			return foundLocking
		case startsStatement && (t.Kind == pg.Token_DELETE_P && next.Kind == pg.Token_FROM || t.Kind == pg.Token_UPDATE && startsName):
			return foundWriting
		}
	}
	return ""
}
