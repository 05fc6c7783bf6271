package plan

// distinct is the rule for DISTINCT and DISTINCT ON: a row affects only the rows that it is not distinct from.
func (a *analysis) distinct(q *query) {
	if q.tree.DistinctClause == nil {
		return
	}
	keys := q.outputs
	if q.distinctOn() {
		keys = q.entryTerms(q.tree.DistinctClause)
		q.choose(keys, q.orderTerms())
	} else {
		a.compares(keys)
	}
	q.partition(keys, "DISTINCT has no column "+keyTypes+" that equalities tie to this table")
}

func (q *query) distinctOn() bool {
	return q.tree.DistinctClause != nil && q.tree.DistinctClause[0].Node != nil
}
