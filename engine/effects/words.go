package effects

import (
	"slices"
	"strconv"
	"strings"

	"github.com/pgreactive/pgreactive/engine/sqltext"
)

var (
	clockKeywords = []string{"current_date", "current_time", "current_timestamp", "localtime", "localtimestamp"}
	roleKeywords  = []string{"current_user", "current_role", "user", "current_schema"}
	loginKeywords = []string{"session_user", "system_user"}
)

// readWords follows a body that PostgreSQL will not resolve ahead of a run. Each word stands for all that it could name.
func (w *walk) readWords(f *Function, in scope) {
	body := w.catalog.body(f)
	w.noteHandlers(f, body, in)
	if strings.Contains(strings.ToLower(f.Source), "declare") { // an obstacle cuts the words short
		w.rest(VariablesClass.Of(f.OID))
	}
	w.noteDeclared(f, body, in)
	if body.Obstacle != "" {
		w.unknown("%s %s, so it cannot be followed; write it with plain queries", f, body.Obstacle)
		return
	}
	w.rest(VocabularyClass.Of(f.OID))
	w.readKeywords(body, in)
	for _, mention := range body.Relations {
		for _, oid := range w.catalog.meanings(mention.Name, in).Relations {
			w.useMention(oid, mention, body, in)
		}
	}
	for _, call := range body.Calls {
		w.useCall(call, in)
	}
	for _, name := range body.RowFields {
		w.useRowField(name, in)
	}
	for _, name := range body.Operators {
		w.useOperatorNamed(name, in)
	}
	w.parseText(w.typesIn(f, body, in), in)
	// A type has too many spellings to tell which casts a body could use.
	w.useCasts(in, func(cast) bool { return true })
}

// noteHandlers notes a function that could catch one of the service's timeouts, and give a value that no other session would get.
func (w *walk) noteHandlers(f *Function, body *sqltext.Body, in scope) {
	if in.storedIn != "" {
		return
	}
	w.answer.CatchesLockTimeout = w.answer.CatchesLockTimeout || body.CatchesLockTimeout
	if body.CatchesCancel {
		addOnce(&w.answer.Unsafe, f.String()+" catches query_canceled, so it would turn the service's time limit into a wrong value; "+
			"take that out of its EXCEPTION clause")
	}
}

// noteDeclared notes a variable whose type depends on the search path. A session keeps the one that its first caller's path gave.
func (w *walk) noteDeclared(f *Function, body *sqltext.Body, in scope) {
	if path, pinned := f.Sets["search_path"]; in.storedIn != "" || pinned && !strings.Contains(path, "$user") {
		return
	}
	for _, name := range body.Declared {
		if w.catalog.meanings(name, in).AmbiguousType {
			addOnce(&w.answer.Unsafe, f.String()+" declares a variable by "+name.Name+", which differs from schema to schema, and a session "+
				"would keep the first that it met; write the schema, declare it as a record, or give the function SET search_path")
		}
	}
}

func (w *walk) readKeywords(body *sqltext.Body, in scope) {
	has := func(word string) bool { return body.Words[word] }
	if slices.ContainsFunc(clockKeywords, has) {
		w.noteIfOverridden("timezone", in)
		w.readClock(in, "reads the clock")
	}
	if slices.ContainsFunc(roleKeywords, has) {
		w.readRole(in)
	}
	if has("current_schema") {
		w.noteIfOverridden("search_path", in)
	}
	if slices.ContainsFunc(loginKeywords, has) {
		w.readLogin(in)
	}
	if has("tablesample") {
		w.sampleTable(in)
	}
}

func (w *walk) useMention(oid uint32, mention sqltext.Mention, body *sqltext.Body, in scope) {
	relation := w.catalog.relation(oid, in.reader)
	if relation == nil {
		return
	}
	var columns []int
	names := map[string]bool{}
	for _, column := range relation.Columns {
		names[column.Name] = true
		if body.Words[column.Name] {
			columns = append(columns, column.Number)
			w.checkType(column.Type, in) // a value beside it may be given its type
		}
	}
	if mention.WholeRow || slices.ContainsFunc(mention.Fields, func(field string) bool { return !names[field] }) {
		columns = append(columns, WholeRow)
	}
	w.useRelation(oid, columns, in)
}

func (w *walk) useCall(call sqltext.Call, in scope) {
	var site callSite
	if call.Literal != nil {
		site.literal = *call.Literal
	}
	for _, oid := range w.catalog.meanings(call.Name, in).Functions {
		if f := w.catalog.function(oid); f != nil {
			w.reveal(w.pick(w.callOverload(f, site, in), call.Keys, in), in)
		}
	}
}

// useRowField follows the functions that "row.name" could call. The built-in ones that take a row only print it.
func (w *walk) useRowField(name string, in scope) {
	for _, oid := range w.catalog.meanings(sqltext.Name{Name: name}, in).Functions {
		if oid < firstUserOID {
			continue
		}
		if f := w.catalog.function(oid); f != nil && len(f.Inputs) > 0 {
			w.reveal(w.callOverload(f, callSite{}, in), in)
		}
	}
}

// callOverload notes a call that may leave out any argument that has a default.
func (w *walk) callOverload(f *Function, site callSite, in scope) flow {
	w.checkInputs(f, in)
	w.useAllDefaults(f, in)
	return w.callFunction(f, site, in)
}

func (w *walk) useAllDefaults(f *Function, in scope) {
	if f.Defaults != nil {
		for _, value := range f.Defaults.Items {
			w.useDefault(f, value, in)
		}
	}
}

// checkInputs notes that a call converts its arguments, which a tree would show.
func (w *walk) checkInputs(f *Function, in scope) {
	for _, typ := range f.Inputs {
		w.checkType(typ, in)
	}
}

func (w *walk) useOperatorNamed(name sqltext.Name, in scope) {
	if name.Name == "@@" { // the only built-in one that reads a setting of its own
		w.searchText(true, in)
	}
	for _, oid := range w.catalog.meanings(name, in).Operators {
		w.useOperator(oid, in)
		if known := w.catalog.operator(oid); known != nil && w.catalog.function(known.Functions[0]) != nil {
			w.checkInputs(w.catalog.function(known.Functions[0]), in)
		}
	}
}

// typesIn returns the types to which a body may convert a value: those that it names, and those of the arguments that it sets.
func (w *walk) typesIn(f *Function, body *sqltext.Body, in scope) (types []uint32) {
	for _, name := range body.Types {
		types = append(types, w.catalog.meanings(name, in).Types...)
	}
	for _, copied := range body.ColumnTypes {
		types = append(types, w.columnTypes(copied, in)...)
	}
	// A record takes the types of whatever it is given, until one of its fields is set.
	types = slices.DeleteFunc(types, func(typ uint32) bool { return typ == recordType })
	if body.AssignsField || body.Assigned["$0"] {
		types = append(types, recordType)
	}
	for i, argument := range f.Arguments {
		if body.Assigned[argument.Name] || body.Assigned["$"+strconv.Itoa(i+1)] {
			types = append(types, argument.Type)
		}
	}
	return types
}

// columnTypes returns the type that "table.column%TYPE" stands for.
func (w *walk) columnTypes(name sqltext.ColumnName, in scope) (types []uint32) {
	for _, oid := range w.catalog.meanings(name.Table, in).Relations {
		w.rest(RelationClass.Of(oid))
		if relation := w.catalog.relation(oid, in.reader); relation != nil {
			for _, column := range relation.Columns {
				if column.Name == name.Column {
					types = append(types, column.Type)
				}
			}
		}
	}
	if len(types) == 0 { // it may be a field of a composite type
		return w.catalog.meanings(name.Table, in).Types
	}
	return types
}
