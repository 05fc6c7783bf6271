package effects

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/pgreactive/pgreactive/engine/effects/nodetree"
)

// useRelation notes that the query reads columns of a relation, and follows its definition and its policies.
func (w *walk) useRelation(oid uint32, columns []int, in scope) {
	relation := w.catalog.relation(oid, in.reader)
	if relation == nil {
		return
	}
	w.rest(RelationNameClass.Of(oid))
	for _, relative := range slices.Concat(relation.Members, relation.Relatives) {
		w.rest(RelationClass.Of(relative))
	}
	if relation.RowSecurity || !in.ownReader {
		w.rest(RoleClass.Of(in.reader))
	}
	w.judgeAccess(relation, in)
	w.noteRead(relation, columns, in)
	in.inText = false
	w.once(relation, in, func() flow {
		w.followRule(relation, in)
		w.followPolicies(relation, in)
		return nil
	})
}

// judgeAccess notes whether the relation has rows that row security should hide, and does not.
func (w *walk) judgeAccess(relation *Relation, in scope) {
	switch {
	case relation.HoldsCopies:
		w.unknown("%s reads %s, which can hold values from any table; leave it out", in.subject(), relation.Name)
	case relation.HasForeignRows:
		w.unknown("%s reads %s, whose foreign server can give rows of any table; copy them into a table", in.subject(), relation.Name)
	}
	if !relation.RowSecurity && relation.SecuredRelative == "" {
		return
	}
	w.answer.Secured = true
	w.noteAccessRule(relation.OID, in.reader, relation.Filtered, relation.PolicyOIDs)
	var bypass string
	switch {
	case in.policyOf != "" && !in.borrowedPolicy: // a policy is meant to see more than its users do
		return
	case in.storedIn != "":
		bypass = fmt.Sprintf("%s holds rows of %s, past its row security; read the table", in.storedIn, relation.Name)
	case !relation.RowSecurity:
		bypass = fmt.Sprintf("%s has rows in common with %s, but not its row security; read that, or give both policies", relation.Name, relation.SecuredRelative)
	case relation.Filtered && w.hasCallersPolicies(relation):
		return
	case in.ownReader:
		bypass = fmt.Sprintf("the row security of %s does not apply to the query's role; give the subscription a role that obeys it", relation.Name)
	default:
		bypass = fmt.Sprintf("%s reads %s with an owner's rights, past its row security; use security_invoker views and SECURITY INVOKER functions",
			in.subject(), relation.Name)
	}
	addOnce(&w.answer.Bypasses, bypass)
}

// hasCallersPolicies reports whether the same policies filter a relation for its reader as for the query's role.
func (w *walk) hasCallersPolicies(relation *Relation) bool {
	w.rest(RoleClass.Of(w.root.Role))
	forCaller := w.catalog.relation(relation.OID, w.root.Role)
	return forCaller != nil && forCaller.Filtered && slices.Equal(forCaller.PolicyOIDs, relation.PolicyOIDs)
}

func (w *walk) noteRead(relation *Relation, columns []int, in scope) {
	if in.storedIn != "" {
		return
	}
	w.readState(in)
	w.noteUsersObject(in)
	read := w.reads[relation.OID]
	if read == nil {
		read = &Read{Relation: relation, OnlyInFunctions: true}
		w.reads[relation.OID], w.answer.Reads = read, append(w.answer.Reads, read)
	}
	read.Named = read.Named || in.inText
	if in.reader == w.root.Role {
		read.Relation, read.AsCaller = relation, true
	}
	if in.function == nil {
		read.OnlyInFunctions, read.InPolicy = false, read.InPolicy || in.policyOf != ""
	} else {
		read.Function = cmp.Or(read.Function, in.function.String())
	}
	if in.ownReader {
		read.OwnColumns = append(append([]int{}, read.OwnColumns...), columns...)
	}
	w.noteColumns(read, columns, in)
}

func (w *walk) noteColumns(read *Read, numbers []int, in scope) {
	for _, number := range numbers {
		addOnce(&read.Columns, number)
	}
	in.inText = false
	for _, column := range read.Relation.Columns {
		if slices.Contains(numbers, column.Number) || column.Number > 0 && slices.Contains(numbers, WholeRow) {
			w.useType(column.Type, in)
			w.reveal(w.node(column.Virtual, in, 0), in)
		}
	}
}

// anyPath is the search path of whoever last filled a materialized view.
const anyPath = "\x00"

// followRule reads a view's query. Its tables are read with its owner's rights, and its functions run with the caller's.
func (w *walk) followRule(view *Relation, in scope) {
	switch {
	case view.Kind == materializedViewKind:
		in = scope{reader: view.Owner, user: view.Owner, path: anyPath, policyOf: in.policyOf, borrowedPolicy: in.borrowedPolicy, storedIn: cmp.Or(in.storedIn, view.Name)}
	case view.Kind != viewKind:
		return
	case view.SecurityInvoker:
		in.reader, in.ownReader = in.user, in.ownUser
	default:
		in.reader, in.ownReader = view.Owner, false
	}
	w.noteAccessRule(view.OID, in.reader, view.Rule.Source)
	w.reveal(w.node(view.Rule, in, view.OID), in)
}

func (w *walk) followPolicies(table *Relation, in scope) {
	if in.storedIn != "" {
		return
	}
	if in.policyOf == "" {
		in.policyOf, in.policyUser, in.borrowedPolicy = table.Name, in.user, in.reader != w.root.Role || in.user != w.root.Role
	}
	for place, policy := range table.Policies {
		w.noteAccessRule(table.OID, in.reader, place, policy.Source)
		w.noteColumns(w.reads[table.OID], outerColumns(policy, 0), in)
		w.reveal(w.node(policy, in, 0), in)
	}
}

// outerColumns returns the columns of its own table that a policy reads. Depth counts the subqueries around a node.
func outerColumns(node *nodetree.Node, depth uint32) (columns []int) {
	if node == nil {
		return nil
	}
	if node.Is("VAR") && node.Number("varlevelsup") == depth {
		return []int{node.Get("varattno").Int()}
	}
	if node.Is("QUERY") {
		depth++
	}
	for _, field := range node.Fields {
		columns = append(columns, outerColumns(field.Value, depth)...)
	}
	for _, item := range node.Items {
		columns = append(columns, outerColumns(item, depth)...)
	}
	return columns
}
