package plan

import (
	"errors"
	"reflect"

	pg "github.com/pganalyze/pg_query_go/v5"
)

var errNotOneSelect = errors.New("not one SELECT")

// parseSelect parses text that holds one SELECT.
func parseSelect(text string) (*pg.SelectStmt, error) {
	parsed, err := pg.Parse(text)
	if err != nil {
		return nil, err
	}
	if len(parsed.Stmts) != 1 || parsed.Stmts[0].Stmt.GetSelectStmt() == nil {
		return nil, errNotOneSelect
	}
	return parsed.Stmts[0].Stmt.GetSelectStmt(), nil
}

// walk visits a tree's nodes, parents first, and skips the children of one for which visit returns false.
// It visits both a *pg.Node and the message that the node wraps.
func walk(tree any, visit func(node any) bool) {
	walkValue(reflect.ValueOf(tree), visit)
}

func walkValue(value reflect.Value, visit func(node any) bool) {
	if value.Kind() == reflect.Slice {
		for i := range value.Len() {
			walkValue(value.Index(i), visit)
		}
		return
	}
	if value.Kind() == reflect.Interface && !value.IsNil() {
		walkValue(value.Elem().Elem().Field(0), visit) // the member of a oneof
		return
	}
	if value.Kind() != reflect.Pointer || value.IsNil() || !visit(value.Interface()) {
		return
	}
	message := value.Elem()
	for i := range message.NumField() {
		if field := message.Field(i); field.CanInterface() {
			walkValue(field, visit)
		}
	}
}

// each calls visit for every node of one type in a tree.
func each[T any](tree any, visit func(T)) {
	walk(tree, func(node any) bool {
		if match, ok := node.(T); ok {
			visit(match)
		}
		return true
	})
}

// contains reports whether a tree has a node of one type.
func contains[T any](tree any) (found bool) {
	each(tree, func(T) { found = true })
	return found
}

// conjuncts splits a condition at its ANDs.
func conjuncts(condition *pg.Node) []*pg.Node {
	if condition == nil {
		return nil
	}
	and := condition.GetBoolExpr()
	if and.GetBoolop() != pg.BoolExprType_AND_EXPR {
		return []*pg.Node{condition}
	}
	var all []*pg.Node
	for _, argument := range and.Args {
		all = append(all, conjuncts(argument)...)
	}
	return all
}

// words returns the parts of a dotted name, or of a list of names.
func words(nodes []*pg.Node) []string {
	parts := make([]string, len(nodes))
	for i, node := range nodes {
		parts[i] = node.GetString_().GetSval()
	}
	return parts
}

// lastWord returns a dotted name without its qualifiers.
func lastWord(nodes []*pg.Node) string {
	if len(nodes) == 0 {
		return ""
	}
	return nodes[len(nodes)-1].GetString_().GetSval()
}
