package plan

import (
	"regexp"
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v5"
)

func setOf(names string) map[string]bool {
	set := map[string]bool{}
	for name := range strings.FieldsSeq(names) {
		set[name] = true
	}
	return set
}

// settledBuiltIns are not immutable only because they depend on the time zone, on output
// settings or on a type's definition, none of which changes while a plan is in use.
var settledBuiltIns = setOf(`
	anytextcat textanycat array_to_json array_to_string concat concat_ws format length convert convert_from convert_to
	quote_literal quote_nullable to_char to_date to_number to_timestamp money numeric
	date time timetz timestamp timestamptz timezone date_add date_subtract date_part date_trunc extract
	make_timestamptz overlaps in_range generate_series interval_pl_timestamptz
	enum_first enum_last enum_range pg_typeof pg_collation_for
	row_to_json to_json to_jsonb to_tsvector to_tsquery plainto_tsquery phraseto_tsquery websearch_to_tsquery
	ts_headline ts_match_tt ts_match_tq current_user session_user current_database`)

var settledFamilies = regexp.MustCompile(
	`^((date|timestamp|timestamptz)_(eq|ne|lt|le|gt|ge|cmp|pl|mi)_\w+|jsonb?_(agg|object_agg|build|populate|to|path)\w*)$`)

func isSettledBuiltIn(name string) bool {
	return settledBuiltIns[name] || settledFamilies.MatchString(name)
}

// isRepeatable reports whether a function gives the same answer for the same arguments, role and claims.
func isRepeatable(function Function, in *Input) bool {
	switch {
	case function.BuiltIn && function.Name == "current_setting":
		return !slices.ContainsFunc(reachedTexts(in), readsOtherSettings)
	case function.BuiltIn:
		return function.Volatility == "i" || isSettledBuiltIn(function.Name)
	case !isSelfContained(function.Defaults) && takesDefaults(function, in):
		return false
	case function.Volatility == "i":
		return true
	case function.Body == "":
		return false
	}
	return isSelfContained(function.Body)
}

// takesDefaults reports whether a call may leave out an argument. Its default, such as now(), is then in no text.
func takesDefaults(function Function, in *Input) (takes bool) {
	for _, text := range reachedTexts(in) {
		tree, err := parseSelect(text)
		takes = takes || err != nil
		each(tree, func(call *pg.FuncCall) {
			takes = takes || lastWord(call.Funcname) == function.Name && len(call.Args) < function.Arity
		})
	}
	return takes
}

// readsOtherSettings reports whether a text calls current_setting for anything but the caller's claims.
func readsOtherSettings(text string) bool {
	tokens, err := scan(text)
	for i, t := range tokens {
		if strings.EqualFold(t.text, "current_setting") && !strings.HasPrefix(tokenAt(tokens, i+2).text, "'request.jwt.") {
			return true
		}
	}
	return err != nil
}

var (
	// bodyReservedWords leaves out FROM, TABLE and the words for the clock.
	bodyReservedWords = setOf(`all and any array as case cast collate current_role current_user default distinct
		else end false in into not null or select then true when with`)
	// bodyCommands are the unreserved words that reach a table without FROM.
	bodyCommands = setOf(`call copy execute explain insert merge move open show update`)
	// bodyCalls may come before a parenthesis.
	bodyCalls = setOf(`abs btrim ceil char_length coalesce current_setting elsif floor greatest if initcap is
		json_extract_path_text jsonb_array_elements_text jsonb_extract_path_text jsonb_typeof least left lower
		lpad ltrim md5 mod nullif power regexp_replace replace return right round row rpad rtrim split_part
		sqrt string_to_array strpos substr substring trim trunc upper varchar`)
)

// isSelfContained reports whether the body of an SQL or PL/pgSQL function reads only its arguments and the claims.
func isSelfContained(body string) bool {
	tokens, err := scan(body)
	if err != nil || readsOtherSettings(body) || countClockWords(stringLiterals(body)) > 0 {
		return false
	}
	for i, t := range tokens {
		word, previous := strings.ToLower(t.text), tokenAt(tokens, i-1)
		isName := t.kind == pg.Token_IDENT || t.keyword != pg.KeywordKind_NO_KEYWORD
		switch {
		case t.keyword == pg.KeywordKind_RESERVED_KEYWORD:
			before := tokenAt(tokens, i-2).kind
			comparison := t.kind == pg.Token_FROM && previous.kind == pg.Token_DISTINCT && (before == pg.Token_IS || before == pg.Token_NOT)
			if !bodyReservedWords[word] && !comparison {
				return false
			}
		case bodyCommands[word]:
			return false
		case isName && tokenAt(tokens, i+1).kind == openParenthesis:
			inOtherSchema := previous.text == "." && tokenAt(tokens, i-2).text != "pg_catalog"
			if inOtherSchema || !bodyCalls[word] && !isSettledBuiltIn(word) {
				return false
			}
		}
	}
	return true
}
