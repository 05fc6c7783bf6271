package plan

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

const (
	openParenthesis  = pg.Token_ASCII_40
	closeParenthesis = pg.Token_ASCII_41
	semicolon        = pg.Token_ASCII_59

	// maxParameters is the most that PostgreSQL's protocol can bind.
	maxParameters = 65535
)

// Check accepts one plain SELECT. What our parser does not know, it leaves for PostgreSQL
// to judge, provided that the text cannot break out of parentheses put around it.
func Check(sql string) (Statement, error) {
	if strings.ContainsRune(sql, 0) || !utf8.ValidString(sql) {
		return Statement{}, &fault.Error{Reason: fault.InvalidQuery, SQLState: "22021", Message: "the query must be UTF-8 without NUL bytes"}
	}
	tokens, err := scan(sql)
	if err != nil {
		return Statement{}, syntaxError(err)
	}
	text, tokens := trimSemicolons(sql, tokens)
	if len(tokens) == 0 {
		return Statement{}, notASelect("no statement")
	}
	statement := Statement{Text: text, Lifted: Lifted{Text: text}}
	for _, t := range tokens {
		if t.kind == semicolon {
			return Statement{}, notASelect("several statements")
		}
		if t.parameter() > maxParameters {
			return Statement{}, &fault.Error{Reason: fault.InvalidQuery, SQLState: "42P02", Message: "there is no parameter " + t.text}
		}
		statement.Parameters = max(statement.Parameters, t.parameter())
	}

	var found string
	switch tree, err := parseSelect(text); {
	case err == nil:
		found, statement.Lifted = writeInTree(tree), statement.lift(tree, tokens)
	case errors.Is(err, errNotOneSelect):
		found = strings.ToUpper(tokens[0].text)
		if tokens[0].kind == pg.Token_WITH {
			found = foundWriting
		}
	case !balanced(tokens), tokens[0].keyword == pg.KeywordKind_NO_KEYWORD && tokens[0].kind != openParenthesis:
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

func trimSemicolons(text string, tokens []token) (string, []token) {
	for len(tokens) > 0 && tokens[len(tokens)-1].kind == semicolon {
		text, tokens = text[:tokens[len(tokens)-1].start], tokens[:len(tokens)-1]
	}
	for len(tokens) > 0 && tokens[0].kind == semicolon {
		text, tokens = text[:tokens[0].start]+" "+text[tokens[0].end:], tokens[1:]
	}
	return text, tokens
}

func balanced(tokens []token) bool {
	depth := 0
	for _, t := range tokens {
		if t.kind == openParenthesis {
			depth++
		}
		if t.kind == closeParenthesis {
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
	walk(tree, func(node any) bool {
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
func writeInTokens(tokens []token) string {
	if !slices.Contains([]pg.Token{pg.Token_SELECT, pg.Token_WITH, pg.Token_VALUES, pg.Token_TABLE, openParenthesis}, tokens[0].kind) {
		return strings.ToUpper(tokens[0].text)
	}
	for i, t := range tokens {
		previous, next := tokenAt(tokens, i-1).kind, tokenAt(tokens, i+1)
		startsStatement := previous == openParenthesis || previous == closeParenthesis
		startsName := next.kind == pg.Token_IDENT || next.kind == pg.Token_ONLY || next.keyword == pg.KeywordKind_UNRESERVED_KEYWORD
		switch {
		case t.kind == pg.Token_INTO:
			return foundInto
		case t.kind == pg.Token_FOR && slices.Contains([]pg.Token{pg.Token_UPDATE, pg.Token_SHARE, pg.Token_NO, pg.Token_KEY}, next.kind):
			return foundLocking
		case startsStatement && (t.kind == pg.Token_DELETE_P && next.kind == pg.Token_FROM || t.kind == pg.Token_UPDATE && startsName):
			return foundWriting
		}
	}
	return ""
}
