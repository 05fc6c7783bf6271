package plan

import pg "github.com/pganalyze/pg_query_go/v5"

// view is the rule for a view: a subquery. It is inlined, so that it can take hidden columns, where the
// query's role would see the same rows without it. Otherwise it stays, and only its own columns can be keys.
func (a *analysis) view(node *pg.Node, view *Relation) rows {
	if !a.expand() {
		return rows{}
	}
	alias, tree := aliasOf(node.GetRangeVar()), a.parse(view.Definition)
	a.prepare(tree)

	sameRows := !a.inClosedView && (view.SecurityInvoker || a.readsOnlyOpenRelations(tree))
	inlined := sameRows && view.Selectable && !a.wholeRows[alias.Aliasname]
	wasClosed := a.inClosedView
	a.inClosedView = !inlined
	q := a.query(tree, nil)
	a.inClosedView = wasClosed

	if inlined {
		node.Node = subqueryNode(tree, alias)
	}
	derived := a.derive(alias, q, inlined)
	for _, t := range derived.items[0].terms {
		t.ofView, t.restricted = !inlined, !view.Selectable
	}
	return derived
}

func (a *analysis) readsOnlyOpenRelations(tree *pg.SelectStmt) bool {
	open := true
	each(tree, func(reference *pg.RangeVar) {
		relation := a.findRelation(reference)
		open = open && relation != nil && relation.Selectable && !relation.RowSecurity
	})
	return open
}
