package plan

import pg "github.com/pganalyze/pg_query_go/v5"

// isOrdered reports whether a query has a top-level ORDER BY. It reads tokens, so it works where our parser does not.
func isOrdered(text string) bool {
	tokens, _ := scan(text) // Check has accepted it
	for len(tokens) > 0 {
		// body is the query in parentheses, if it stands alone: "(SELECT ... ORDER BY x) LIMIT 1".
		var body []token
		depth, opened, bare := 0, 0, true
		for i, t := range tokens {
			switch {
			case t.kind == openParenthesis:
				if depth++; depth == 1 {
					opened = i
				}
			case t.kind == closeParenthesis:
				if depth--; depth == 0 && (opened == 0 || tokens[opened-1].kind == closeParenthesis) {
					body = tokens[opened+1 : i]
				}
			case depth > 0:
			case t.kind == pg.Token_ORDER && tokenAt(tokens, i+1).kind == pg.Token_BY && tokenAt(tokens, i-1).text != ".":
				return true
			case t.kind == pg.Token_SELECT, t.kind == pg.Token_UNION, t.kind == pg.Token_INTERSECT, t.kind == pg.Token_EXCEPT:
				bare = false
			}
		}
		if !bare {
			break
		}
		tokens = body
	}
	return false
}
