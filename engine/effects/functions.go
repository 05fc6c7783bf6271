package effects

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/pgreactive/pgreactive/engine/effects/nodetree"
	"github.com/pgreactive/pgreactive/engine/sqltext"
)

// callSite is what is known of one call.
type callSite struct {
	// result is its type, which a polymorphic function does not declare; 0 if that is not known.
	result    uint32
	arguments int
	// literal is its first argument, if that is constant text.
	literal string
}

func (w *walk) useOperator(oid uint32, in scope) {
	w.rest(OperatorClass.Of(oid))
	known := w.catalog.operator(oid)
	if known == nil {
		return
	}
	for _, function := range known.Functions {
		if f := w.catalog.function(function); f != nil && f.hasSource() {
			w.answer.HidesCalls = true
		}
		w.useFunction(function, in)
	}
}

// useFunction notes a call about which nothing more is known.
func (w *walk) useFunction(oid uint32, in scope) {
	if f := w.catalog.function(oid); f != nil {
		w.reveal(w.callFunction(f, callSite{}, in), in)
	}
}

// useDefault reads an argument's default, which runs where the function is called.
func (w *walk) useDefault(f *Function, value *nodetree.Node, in scope) {
	in.inText, in.function = false, f
	w.once(value, in, func() flow {
		w.reveal(w.node(value, in, 0), in)
		return nil
	})
}

func (w *walk) noteCall(f *Function, in scope) {
	w.rest(FunctionClass.Of(f.OID))
	if !f.BuiltIn() {
		w.noteAccessRule(f.OID, f.Digest)
	}
	if in.storedIn != "" {
		return
	}
	if in.function == nil {
		addOnce(&w.answer.Functions, f)
		w.answer.HidesCalls = w.answer.HidesCalls || in.inCheck && f.hasSource()
	}
	if !f.BuiltIn() {
		w.noteUsersObject(in)
		w.answer.CallsUsersCode = true
		w.answer.FollowsFunctions = w.answer.FollowsFunctions || f.hasSource()
	}
	if in.ownUser {
		addOnce(&w.answer.Executes, f.OID)
	}
}

// noteUsersObject notes that a function's plans depend on who runs it.
func (w *walk) noteUsersObject(in scope) {
	if in.function != nil {
		users := w.answer.RunBy[in.function]
		addOnce(&users, in.user)
		w.answer.RunBy[in.function] = users
	}
}

// callFunction returns the claims that a call may give back.
func (w *walk) callFunction(f *Function, site callSite, in scope) flow {
	w.noteCall(f, in)
	switch {
	case f.BuiltIn():
		return w.callBuiltIn(f, site, in)
	case f.Kind == aggregateKind:
		w.once(f, in, func() flow {
			for _, part := range f.Parts {
				w.useFunction(part, in)
			}
			return nil
		})
	case f.hasSource():
		return w.followFunction(f, site, in)
	case f.Language == "c" || f.Language == "internal":
		w.callCompiled(f, in)
	default:
		w.unknown("%s is in %s, which cannot be followed; write it in SQL or PL/pgSQL", f, f.Language)
	}
	return nil
}

const aggregateKind = "a"

// within returns the scope of a function's body.
func (in scope) within(f *Function) scope {
	if f.Definer != 0 {
		in.user, in.ownUser = f.Definer, false
	}
	if path, pinned := f.Sets["search_path"]; pinned {
		in.path = path
		in.overridden = strings.ReplaceAll(in.overridden, overriddenPath, "")
	}
	if in.policyOf == "" { // a policy's own helpers may set what they like
		in.overridden = withSettings(in.overridden, f)
	}
	if f.Immutable {
		in.immutable = cmp.Or(in.immutable, f)
	}
	in.reader, in.ownReader = in.user, in.ownUser
	in.function, in.inText = f, false
	return in
}

// withSettings adds the settings that a function sets to a scope's list.
func withSettings(list string, f *Function) string {
	for _, name := range slices.Sorted(maps.Keys(f.Sets)) {
		if entry := "[" + name + "]"; !strings.Contains(list, entry) {
			list += entry
		}
	}
	return list
}

// misleadingSettings change who a body runs as, or how its text is read.
var misleadingSettings = []string{"role", "session_authorization", "standard_conforming_strings"}

func (w *walk) followFunction(f *Function, site callSite, caller scope) flow {
	in := caller.within(f)
	w.rest(RoleClass.Of(in.user))
	for _, name := range misleadingSettings {
		if _, sets := f.Sets[name]; sets {
			w.unknown("%s sets %s, so it cannot be followed; remove that SET", f, name)
			return nil
		}
	}
	if in.storedIn != "" && f.Tree == nil && in.path == anyPath {
		w.unknown("%s fills %s under a search path that is not known; give the function SET search_path", f, in.storedIn)
		return nil
	}
	result := cmp.Or(site.result, f.Result)
	w.checkType(result, in)
	if f.Language == "plpgsql" && w.catalog.body(f).ReturnsValue {
		w.parseText([]uint32{result}, in)
	}
	value := w.once(f, in, func() flow { return w.readBody(f, in) })
	if keepsJSON(f.Result) {
		return value
	}
	w.reveal(value, in)
	return nil
}

// readBody has PostgreSQL resolve a body in SQL. Where it cannot, and in PL/pgSQL, the body's words must do.
func (w *walk) readBody(f *Function, in scope) flow {
	w.noteKeptFunction(f, in)
	w.useCasts(in, func(c cast) bool { return !c.Explicit }) // of the value that it returns
	if f.Tree != nil {
		return w.node(f.Tree, in, 0)
	}
	if w.catalog.body(f).MovingTime && in.storedIn == "" {
		w.readClock(in, "has a constant such as 'now'")
		addOnce(&w.answer.Folded, f.String()+" has a constant such as 'now', which a plan can keep; call now()")
	}
	if statements, onlyReads := sqltext.Selects(f.Source); onlyReads && f.Language == "sql" {
		resolved := w.catalog.resolvedBody(f, statements, in)
		if resolved == nil {
			return nil
		}
		if resolved.Tree != nil {
			w.noteSteeredTree(f, statements, resolved, in)
			return w.node(resolved.Tree, in, 0)
		}
	}
	w.readWords(f, in)
	w.noteSteeredWords(f, in)
	return nil
}

func (w *walk) useCasts(in scope, applies func(cast) bool) {
	db := w.catalog.database()
	if db == nil {
		return
	}
	for _, c := range db.Casts {
		if applies(c) {
			w.useFunction(c.Function, in)
		}
	}
}
