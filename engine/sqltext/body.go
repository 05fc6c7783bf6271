package sqltext

import (
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v5"
)

// Name is a name as written, in PostgreSQL's letter case. Without a schema it is looked up on the search path.
type Name struct{ Schema, Name string }

// Body is all that the source of an SQL or PL/pgSQL function could name. It errs only by
// saying too much: a word is listed as each kind of thing that the grammar allows in its place.
type Body struct {
	// Obstacle says why the rest cannot be trusted, as in "uses EXECUTE". It is empty if it can.
	Obstacle string

	Relations []Mention
	Calls     []Call
	Types     []Name
	// ColumnTypes are the columns whose types it copies with %TYPE.
	ColumnTypes []ColumnName
	// Declared are the types and tables that variables may take their types from. Those before an Obstacle are listed.
	Declared []Name
	// RowFields follow a dot, where the name of a function can stand for a call on a whole row.
	RowFields []string
	// Operators have the schema AnySchema if the body uses OPERATOR().
	Operators []Name
	// Words are all its names and keywords.
	Words map[string]bool

	// Assigned are the names and $n that may be given a value. AssignsField is true if one has a dot.
	Assigned     map[string]bool
	AssignsField bool
	// ReturnsValue is true if RETURN has an expression, which PL/pgSQL converts to the function's type.
	ReturnsValue bool
	// MovingTime is true if a constant such as 'now' occurs.
	MovingTime bool
	// CatchesLockTimeout and CatchesCancel are true if an EXCEPTION clause may catch that error. They hold despite an Obstacle.
	CatchesLockTimeout, CatchesCancel bool
}

// ColumnName is a column of a table.
type ColumnName struct {
	Table  Name
	Column string
}

// AnySchema stands for every schema.
const AnySchema = "\x00"

// Selects returns the statements of an SQL function's source, each ended by a semicolon, if all are queries.
func Selects(source string) (statements string, ok bool) {
	tokens, err := Scan(source)
	if err != nil {
		return "", false
	}
	for len(tokens) > 0 {
		end := slices.IndexFunc(tokens, func(t Token) bool { return t.Kind == semicolon })
		if end < 0 {
			end = len(tokens)
		}
		if end > 0 && !startsQuery(tokens[0]) {
			return "", false
		}
		if end > 0 {
			statements += source[tokens[0].Start:tokens[end-1].End] + "\n;"
		}
		tokens = tokens[min(end+1, len(tokens)):]
	}
	return statements, statements != ""
}

// ReadBody reads a function's source with PostgreSQL's lexer, which PL/pgSQL shares.
func ReadBody(source string) *Body {
	tokens, err := Scan(source)
	if err != nil {
		return &Body{Obstacle: "has text that is not SQL"}
	}
	body := &Body{Words: map[string]bool{}, Assigned: map[string]bool{}}
	words, targets := wordsOf(tokens).withoutInto()
	words.markRegions()
	body.noteHandlers(words)
	for i := range targets {
		body.assign(targets, i)
	}
	for i, w := range words {
		if body.Obstacle = words.obstacle(i); body.Obstacle != "" {
			return body
		}
		for _, part := range w.parts {
			body.Words[part] = true
		}
		body.MovingTime = body.MovingTime || words.mayBeMovingTime(i)
		body.noteName(words, i)
		body.noteOperator(words, i)
		body.noteAssignment(words, i)
	}
	body.Relations = words.mentions()
	body.addImpliedOperators()
	return body
}

func (b *Body) noteName(words words, i int) {
	w, before, after := words[i], words.at(i-1), words.at(i+1)
	if !w.isName() {
		return
	}
	// In "(value).name", the name may be a function or a type that is applied to the value.
	if w.selectsField {
		for _, part := range w.parts {
			b.Calls = append(b.Calls, Call{Name: Name{Name: part}})
			b.Types = append(b.Types, Name{Name: part})
		}
	}
	b.RowFields = append(b.RowFields, w.parts[1:]...)
	if after.Kind == openParenthesis {
		b.Calls = append(b.Calls, words.call(i))
	}
	switch {
	case words.isTypeOf(i+1) && words.at(i+2).is("type") && len(w.parts) > 1:
		last := len(w.parts) - 1
		b.ColumnTypes = append(b.ColumnTypes, ColumnName{nameOf(w.parts[:last]), w.parts[last]})
		b.Declared = append(b.Declared, nameOf(w.parts[:last]))
	case after.Kind == openParenthesis, after.Kind == pg.Token_SCONST, before.Kind == pg.Token_TYPECAST,
		before.is("as", "returning"), before.isName() && !before.is("join"):
		b.Types = append(b.Types, nameOf(w.parts))
		if w.declaring {
			b.Declared = append(b.Declared, nameOf(w.parts))
		}
	}
}

func (b *Body) noteOperator(words words, i int) {
	if words[i].isOperator() && !words.isTypeOf(i) {
		b.Operators = append(b.Operators, Name{Name: words[i].Text})
	}
}

// impliedOperators are those that keywords such as IN, CASE and LIKE stand for.
var impliedOperators = strings.Fields("= <> < <= > >= ~~ !~~ ~~* !~~* ~ !~")

func (b *Body) addImpliedOperators() {
	for _, name := range impliedOperators {
		b.Operators = append(b.Operators, Name{Name: name})
	}
	if b.Words["operator"] {
		for i := range b.Operators {
			b.Operators[i].Schema = AnySchema
		}
	}
}

func (b *Body) noteAssignment(words words, i int) {
	w, next := words[i], words.at(i+1)
	switch {
	case w.is("return"):
		b.ReturnsValue = b.ReturnsValue || !next.is("query") && next.Kind != semicolon && (!next.is("next") || words.at(i+2).Kind != semicolon)
	case w.is("for", "foreach"): // FOR also follows ALIAS
		for at := i + 1; words.at(at).isVariable() || words.at(at).Kind == comma; at++ {
			b.assign(words, at)
		}
	case words.startsStatement(i) && w.isVariable() && (next.assigns() || next.Kind == openBracket || next.Text == "."):
		b.assign(words, i)
	}
}

func (b *Body) assign(words words, i int) {
	b.Assigned[words[i].Text] = true
	for _, part := range words[i].parts {
		b.Assigned[part] = true
	}
	b.AssignsField = b.AssignsField || len(words[i].parts) > 1
}

func nameOf(parts []string) Name {
	name := Name{Name: parts[len(parts)-1]}
	if len(parts) > 1 {
		name.Schema = parts[len(parts)-2]
	}
	return name
}
