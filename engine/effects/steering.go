package effects

import (
	"slices"
	"strings"

	"github.com/pgreactive/pgreactive/engine/sqltext"
)

// A function that the query calls can steer the policies of the tables that it reads, by its SET clauses or its owner.

const overriddenPath = "[search_path]"

// noteIfOverridden notes a read of a setting. A name that is computed is empty.
func (w *walk) noteIfOverridden(name string, in scope) {
	if in.overridden != "" && (name == "" || strings.Contains(in.overridden, "["+name+"]")) {
		w.bypassByPolicy(in, "reads a setting that a function's SET clause has changed; remove that SET")
	}
}

// unsteered returns the scope that a policy's helper would have if the query read the table itself.
func (w *walk) unsteered(in scope) scope {
	if in.policyOf == "" {
		return in
	}
	if strings.Contains(in.overridden, overriddenPath) {
		in.path = w.root.SearchPath
	}
	if in.user == in.policyUser { // for "$user"
		in.user = w.root.Role
	}
	return in
}

func (w *walk) noteSteered(f *Function, in scope) {
	w.bypassByPolicy(in, "calls "+f.String()+", whose names mean something else within a function that the query calls; give it a SET search_path of its own")
}

func (w *walk) noteSteeredTree(f *Function, statements string, resolved *resolvedBody, in scope) {
	if direct := w.unsteered(in); direct != in {
		if usual := w.catalog.resolvedBody(f, statements, direct); usual != nil && usual.Tree != nil && usual.Tree.Source != resolved.Tree.Source {
			w.noteSteered(f, in)
		}
	}
}

// noteSteeredWords follows readWords, which has found the types that the body uses.
func (w *walk) noteSteeredWords(f *Function, in scope) {
	direct := w.unsteered(in)
	if direct == in {
		return
	}
	body := w.catalog.body(f)
	names := slices.Concat(body.Types, body.Operators)
	for _, mention := range body.Relations {
		names = append(names, mention.Name)
	}
	for _, call := range body.Calls {
		names = append(names, call.Name)
	}
	for _, name := range names {
		steered, usual := w.candidates(name, in), w.candidates(name, direct)
		// Each operator has a built-in meaning. Any other name without a meaning is an error, and shows no row.
		bothResolve := slices.Contains(body.Operators, name) || len(steered) > 0 && len(usual) > 0
		if bothResolve && !slices.Equal(steered, usual) {
			w.noteSteered(f, in)
		}
	}
}

// candidates returns what a name could stand for, in the order of the path. It leaves out overloads for types that the query does not use.
func (w *walk) candidates(name sqltext.Name, in scope) []uint32 {
	found := w.catalog.meanings(name, in)
	functions := slices.Clone(found.Functions)
	for _, oid := range found.Operators {
		if known := w.catalog.operator(oid); known != nil {
			functions = append(functions, known.Functions[0])
		}
	}
	return slices.Concat(found.Relations, found.Types, slices.DeleteFunc(functions, w.takesUnusedType))
}

func (w *walk) takesUnusedType(function uint32) bool {
	if function < firstUserOID {
		return false
	}
	f := w.catalog.function(function)
	return f == nil || slices.ContainsFunc(f.Inputs, func(typ uint32) bool { return typ >= firstUserOID && !w.objects[TypeClass.Of(typ)] })
}
