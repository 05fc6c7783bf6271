package plan

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v5"
)

// membership is a filter whose operands come from a table: a policy shows a row only if the caller has a row
// there with an equal column, as in "project_id IN (SELECT project_id FROM members WHERE user_id = auth.uid())".
//
// A tick routes by the operands of the tick before. That is right for a series
// of single changes in which those of the members come last; no lookup can forbid it.
type membership struct {
	// column is the protected table's, and member the other's.
	column, member *term
	// conditions pick the caller's rows of the other table.
	conditions []*pg.Node
}

// memberships is the rule for a conjunct of a policy that must hold.
func (a *analysis) memberships(conjunct *pg.Node, table *item) (found []membership) {
	link := conjunct.GetSubLink()
	q := a.sublinks[link]
	if q == nil || q.grouped() || link.SubLinkType != pg.SubLinkType_EXISTS_SUBLINK && link.SubLinkType != pg.SubLinkType_ANY_SUBLINK {
		return nil
	}
	conditions := where(slices.Concat(q.conditions, q.inTests), func(c condition) bool { return c.guard == nil })
	for _, tie := range where(conditions, func(c condition) bool { return c.right != nil }) {
		m := membership{column: tie.left, member: tie.right}
		if m.member.item == table {
			m.column, m.member = m.member, m.column
		}
		if m.column.item != table || !q.owns(m.member) || m.member.column == nil || !m.member.item.searchable {
			continue
		}
		own := where(conditions, func(c condition) bool { return c.sole == m.member.item })
		if slices.ContainsFunc(own, func(c condition) bool { return c.pins() && varies(c.constant) }) {
			for _, c := range where(own, func(c condition) bool { return c.node != nil }) {
				m.conditions = append(m.conditions, c.node)
			}
			found = append(found, m)
		}
	}
	return found
}

// addMemberships returns the indexes of the filters for a trace's memberships.
func (fs *filters) addMemberships(t *trace) (indexes []int) {
	for _, m := range t.memberships {
		operands := "(SELECT DISTINCT " + m.member.reference() + " " + fs.analysis.restricted(m.member.item, m.conditions, nil) + ")"
		indexes = append(indexes, fs.index(Filter{Column: m.column.column.Name, Operator: "=", Varies: true}, operands))
	}
	return indexes
}

// changesOperands reports whether a trace can change who is a member of what.
func (a *analysis) changesOperands(t *trace) bool {
	return slices.ContainsFunc(a.changes(), func(protected *trace) bool {
		return slices.ContainsFunc(protected.memberships, func(m membership) bool { return slices.Contains(m.member.item.traces, t) })
	})
}
