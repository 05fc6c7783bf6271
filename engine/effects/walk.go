package effects

import (
	"fmt"
)

// walk goes once through a query and all that it reaches, and fills in an Answer.
type walk struct {
	catalog *catalog
	root    Query
	answer  *Answer
	reads   map[uint32]*Read
	objects map[Object]bool
	rules   map[string]bool
	visits  map[visitKey]*visit
}

// visitKey is the definition of a view, a type, a function or a default, in one scope.
type visitKey struct {
	definition any
	in         scope
}

// visit is the reading of a definition.
type visit struct {
	done bool
	// recursive is true if the definition was met again before it was done.
	recursive bool
	value     flow
}

// scope is where in the query the walk is.
type scope struct {
	// reader is the role whose privileges and policies apply to tables. user runs functions, under path.
	reader, user uint32
	path         string
	// ownReader and ownUser are true while those are the query's own role, and not a view's or a function's owner.
	ownReader, ownUser bool

	// inText is true in the query's own text.
	inText bool
	// policyOf names the table whose policy leads here.
	policyOf string
	// borrowedPolicy is true if that policy applies to an owner, and so may show more than it would to the query's role.
	borrowedPolicy bool
	// policyUser is who runs that policy, and overridden has, each in brackets, the settings that SET clauses have changed for it.
	policyUser uint32
	overridden string
	// emptyIsNull is true for the call in NULLIF(call, '').
	emptyIsNull bool
	// inCheck is true in a domain's constraint.
	inCheck bool
	// function is the innermost one, and immutable the outermost that is declared so.
	function, immutable *Function
	// storedIn names a materialized view whose definition leads here. It ran earlier, so only access matters.
	storedIn string
}

func newWalk(known *catalog, query Query) *walk {
	return &walk{catalog: known, root: query, answer: &Answer{RunBy: map[*Function][]uint32{}}, reads: map[uint32]*Read{}, objects: map[Object]bool{}, rules: map[string]bool{}, visits: map[visitKey]*visit{}}
}

func (w *walk) top() scope {
	return scope{reader: w.root.Role, user: w.root.Role, path: w.root.SearchPath, ownReader: true, ownUser: true, inText: true}
}

func (w *walk) query() {
	w.rest(CastsClass.Of(0))
	w.reveal(w.node(w.root.Tree, w.top(), w.root.Probe), w.top())
}

// rest notes that the answer rests on an object.
func (w *walk) rest(object Object) { w.objects[object] = true }

// noteAccessRule notes a definition that has a say in which rows a caller gets.
func (w *walk) noteAccessRule(parts ...any) { w.rules[fmt.Sprintf("%#v", parts)] = true }

// once reads a definition, unless it has done so in the same scope or is doing so further up.
func (w *walk) once(definition any, in scope, read func() flow) flow {
	key := visitKey{definition, in}
	if earlier := w.visits[key]; earlier != nil {
		earlier.recursive = earlier.recursive || !earlier.done
		return earlier.value
	}
	if len(w.visits) >= maxVisits {
		w.tooLarge()
		return nil
	}
	current := &visit{}
	w.visits[key] = current
	value := read()
	current.done = true
	if current.recursive || len(value) > maxPaths { // the inner call was taken to give back no claims
		w.reveal(value, in)
		return nil
	}
	current.value = value
	return value
}

func (w *walk) tooLarge() {
	addOnce(&w.answer.Unknown, "the query reaches too many views and functions to follow them all; simplify it")
}

// subject is what a reason blames.
func (in scope) subject() string {
	switch {
	case in.function != nil:
		return in.function.String()
	case in.storedIn != "":
		return in.storedIn
	case in.policyOf != "":
		return "a policy of " + in.policyOf
	}
	return "the query"
}

// unknown notes something that cannot be followed.
func (w *walk) unknown(format string, arguments ...any) {
	addOnce(&w.answer.Unknown, fmt.Sprintf(format, arguments...))
}

// unseen notes something that can change without a write.
func (w *walk) unseen(in scope, what string) {
	if in.storedIn == "" {
		addOnce(&w.answer.Unseen, in.subject()+" "+what)
		w.readState(in)
	}
}

func (w *walk) sampleTable(in scope) {
	w.unseen(in, "uses TABLESAMPLE, which picks other rows without any write")
}

func (w *walk) readClock(in scope, how string) {
	w.unseen(in, how+"; pass the time as an argument instead")
}

// readNow notes a read of the transaction's time. The planner can follow one that stands in no function or domain.
func (w *walk) readNow(in scope, how string) {
	if in.function != nil || in.inCheck || in.storedIn != "" {
		w.readClock(in, how)
		return
	}
	addOnce(&w.answer.Clock, in.subject()+" "+how+"; only compare it with a column, or pass the time as an argument instead")
}

// readState notes that a value depends on more than a function's arguments.
// PostgreSQL computes a call that is declared immutable when it plans, and keeps the value for later callers.
func (w *walk) readState(in scope) {
	if in.immutable != nil && in.storedIn == "" {
		addOnce(&w.answer.Folded, in.immutable.String()+" is declared IMMUTABLE, but reads more than its arguments; declare it STABLE")
	}
	if in.policyOf != "" {
		w.forbidKeptValue(in)
	}
}
