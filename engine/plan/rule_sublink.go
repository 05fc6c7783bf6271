package plan

import pg "github.com/pganalyze/pg_query_go/v5"

// predicate is expression for a WHERE, an ON or a policy, where NULL counts as false.
func (a *analysis) predicate(clause *pg.Node, n *namespace) []*trace {
	if link := clause.GetSubLink(); link != nil {
		return a.sublink(link, n, func(*query) bool { return true })
	}
	junction := clause.GetBoolExpr()
	if junction.GetBoolop() == pg.BoolExprType_NOT_EXPR && junction.Args[0].GetSubLink() != nil {
		return a.negatedSublink(junction.Args[0].GetSubLink(), n)
	}
	if junction == nil || junction.Boolop == pg.BoolExprType_NOT_EXPR {
		return a.expression(clause, n)
	}
	var traces []*trace
	for _, argument := range junction.Args {
		traces = append(traces, a.predicate(argument, n)...)
	}
	return traces
}

// sublink is the rule for a subquery in an expression. Its value changes only for the outer rows that it is
// correlated with. IN also ties it to the column tested, unless a NULL in it could turn false to NULL for every row.
func (a *analysis) sublink(link *pg.SubLink, n *namespace, nullIsHarmless func(*query) bool) []*trace {
	if link.Testexpr.GetRowExpr() != nil && len(link.OperName) > 1 {
		a.refuse(unreadable) // PostgreSQL prints the first column's operator for all of them
	}
	tested := a.expression(link.Testexpr, n)
	q := a.query(link.Subselect.GetSelectStmt(), n)
	q.chooseForEach(n.items)
	a.sublinks[link] = q

	reason := "no equality ties its subquery to a column of the outer query"
	if isIn := link.SubLinkType == pg.SubLinkType_ANY_SUBLINK && len(link.OperName) == 0; isIn && nullIsHarmless(q) {
		a.equateIn(link.Testexpr, q, n)
	} else if isIn {
		reason = "one NULL in the subquery of NOT IN changes every row; use NOT EXISTS, or compare NOT NULL columns " + keyTypes
	}
	for _, t := range q.traces {
		t.forget(reason, q.owns)
	}
	return append(tested, q.traces...)
}

func (a *analysis) equateIn(tested *pg.Node, q *query, n *namespace) {
	operands := []*pg.Node{tested}
	if row := tested.GetRowExpr(); row != nil {
		operands = row.Args
	}
	for i, operand := range operands[:min(len(operands), len(q.outputs))] {
		equal := a.equality(q.outputs[i], n.operand(operand))
		q.inTests = append(q.inTests, equal)
		for _, t := range q.traces {
			// A choice affects rows with each of the values that it could have picked.
			if equal.right != nil && t.table != nil {
				t.equate(equal.left, equal.right)
			}
		}
	}
}
