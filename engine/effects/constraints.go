package effects

import (
	"slices"

	"github.com/pgreactive/pgreactive/engine/sqltext"
)

// A session keeps a domain's constraint with its immutable calls computed and its SQL functions inlined. DISCARD PLANS does not clear that.

// forbidKeptValue notes a read whose first value a constraint could keep.
func (w *walk) forbidKeptValue(in scope) {
	if in.inCheck && in.immutable != nil && in.storedIn == "" {
		addOnce(&w.answer.Unsafe, in.immutable.String()+" is declared IMMUTABLE and is called by a domain's constraint, "+
			"so PostgreSQL would keep its first value for all callers; declare it STABLE")
	}
}

// noteKeptFunction notes a function that a constraint calls, within whose body the scope is.
func (w *walk) noteKeptFunction(f *Function, in scope) {
	if !in.inCheck || in.storedIn != "" {
		return
	}
	addOnce(&w.answer.KeptBySessions, FunctionClass.Of(f.OID))
	if _, pinned := f.Sets["search_path"]; pinned || f.Tree != nil || f.Language != "sql" {
		return
	}
	for _, call := range w.catalog.body(f).Calls {
		if call.Schema == "" && w.isInSeveralSchemas(call.Name.Name, in) {
			addOnce(&w.answer.Unsafe, f.String()+" is called by a domain's constraint, and calls "+call.Name.Name+"(), which several schemas have; "+
				"a session would keep the first that it met, so write the schema")
		}
	}
}

func (w *walk) isInSeveralSchemas(function string, in scope) bool {
	var schemas []string
	for _, oid := range w.catalog.meanings(sqltext.Name{Schema: sqltext.AnySchema, Name: function}, in).Functions {
		if oid < firstUserOID {
			continue
		}
		if f := w.catalog.function(oid); f != nil && !slices.Contains(schemas, f.Schema) {
			schemas = append(schemas, f.Schema)
		}
	}
	return len(schemas) > 1
}
