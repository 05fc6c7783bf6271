package plan

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v5"
)

// subquery is the rule for a subquery in FROM, LATERAL or not.
func (a *analysis) subquery(node *pg.Node, before *namespace) rows {
	subselect := node.GetRangeSubselect()
	if !subselect.Lateral {
		before = &namespace{owner: before.owner, outer: before.outer}
	}
	q := a.query(subselect.Subquery.GetSelectStmt(), before)
	q.chooseForEach(before.items)
	derived := a.derive(subselect.Alias, q, !a.wholeRows[subselect.Alias.GetAliasname()])
	if q.correlated {
		derived.items[0].lateral = before.items
	}
	return derived
}

// derive makes an item of a query, and restates the facts in the item's terms.
// Unless it is open to hidden columns, only facts about its outputs remain.
func (a *analysis) derive(alias *pg.Alias, q *query, open bool) rows {
	it := &item{name: alias.GetAliasname(), query: q, traces: q.traces}
	it.searchable = q.arms == nil && !q.hasTotal()
	for i, output := range q.outputs {
		it.terms = append(it.terms, &term{item: it, name: columnName(alias, i, q.names[i]), typ: output.typ, inner: output})
	}
	for _, t := range q.traces {
		var restated []fact
		for _, f := range t.facts {
			if !q.owns(f.term) {
				restated = append(restated, f)
				continue
			}
			for _, outer := range it.passOn(f.term, open) {
				f.term = outer
				restated = append(restated, f)
			}
		}
		if len(restated) < len(t.facts) {
			t.lost = it.name + " does not select a key of the table; add one to its columns"
		}
		t.facts = restated
	}
	return rowsOf(it, q.traces)
}

// passOn returns the item's terms for one of its query's.
func (it *item) passOn(inner *term, open bool) []*term {
	terms := where(it.terms, func(t *term) bool { return t.inner == inner })
	if len(terms) == 0 && open {
		terms = []*term{{item: it, typ: inner.typ, inner: inner}}
		it.terms = slices.Concat(it.terms, terms)
	}
	return terms
}
