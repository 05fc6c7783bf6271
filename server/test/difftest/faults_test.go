package difftest

// fault is a wrong version of a function in the engine. "make mutants" checks that a test here fails with each.
type fault struct {
	name string
	// function is "name" or "receiver.name", in any file of the group's packages.
	function string
	// right is a part of its body, and wrong takes its place. Only their tokens count, not their layout.
	right, wrong string
	witness      witness
}

// witness is a query that has shown a fault. It only saves time: if it no longer does, another is sought.
type witness struct {
	seed int
	// query is empty for all of the schema's.
	query string
}

// faultGroup is the faults that one test must catch.
type faultGroup struct {
	// packages are folders of engine.
	packages []string
	tests    string
	// queries is how many each generated schema gets; 0 if the tests are written out.
	queries int
	faults  []fault
}

var faultGroups = []faultGroup{
	{[]string{"plan", "sqltext"}, "^TestDifferential$", 60, plannerFaults},
	{[]string{"plan", "sqltext"}, "^TestCorners$", 0, rareFaults},
	{[]string{"plan"}, "^TestRoutingThroughJoins$", 0, probeFaults},
	{[]string{"plan", "route", "effects"}, "^TestRoutingThroughPolicies$", 0, policyFaults},
	{[]string{"plan"}, "^TestRoutingByArguments$", 0, argumentFaults},
	{[]string{"plan", "result"}, "^TestOffsets$", 0, offsetFaults},
	{[]string{"effects"}, "^TestEachWayToHideARead$", 0, effectsFaults},
	{[]string{"plan"}, "^TestEachWayToCross$", 0, clockFaults},
	{[]string{"plan", "tick"}, "^TestDifferentialOfParts$", 60, partsFaults},
}

var plannerFaults = []fault{
	{"an outer join keeps keys of its nullable side", "analysis.join", "right.owns)", "func(*term) bool { return false })", witness{0, "q21"}},
	{"an outer join's condition holds of all rows", "trace.applies", "c.guard == nil", "true", witness{0, "q21"}},
	{"a full join keeps keys", "analysis.join", "joined.owns)", "func(*term) bool { return false })", witness{0, "q22"}},
	{"NOT IN is taken for IN", "analysis.sublink", "isIn && nullIsHarmless(q)", "isIn", witness{10, "q43"}},
	{"OR is taken for AND", "Conjuncts", "and.GetBoolop() != pg.BoolExprType_AND_EXPR", "and == nil || and.Boolop == pg.BoolExprType_NOT_EXPR", witness{0, "q10"}},
	{"a nested LIMIT keeps keys", "analysis.limit", "!q.limited()", "true", witness{0, "q16"}},
	{"only the first window counts", "analysis.window", "range windows", "range windows[:min(len(windows), 1)]", witness{7, "q31"}},
	{"DISTINCT ON keeps keys", "analysis.distinct", "keys = q.entryTerms", "q.entryTerms", witness{0, "q31"}},
	{"any type can be a key", "analysis.table", "it.terms = append(it.terms, t)", `t.typ.Exact = t.typ.Exact || t.name == "n"; it.terms = append(it.terms, t)`, witness{0, "q4"}},
	{"a NULL key affects nothing", "builder.scoped", "(column.notNull() ||", "(true ||", witness{0, "q22"}},
	{"a slice misses NULL keys", "output.scope", "nulls&(1<<i) != 0", "nulls&(1<<i) != 0 && i > 0", witness{0, "q22"}},
	{"lookups may form a cycle", "builder.chooseKey", "slices.Contains(later, earlier)", "later == nil", witness{9, "q8"}},
	{"a slice may hold a part of a choice", "builder.chooseKey", "where(exposable, b.holdsWholeChoices)", "exposable", witness{0, "q5"}},
	{"a whole row shows hidden columns", "analysis.subquery", "!a.wholeRows[subselect.Alias.GetAliasname()]", "true", witness{1, "q11"}},
	{"a mirrored comparison keeps its sign", "analysis.comparison", "operator: sqltext.Mirrored[operator]", "operator: operator", witness{1, "q41"}},
	{"a view over row security is inlined", "analysis.readsOnlyOpenRelations", "!relation.RowSecurity", "true", witness{2, "q2"}},
	{"totals are adjusted through an outer join", "trace.forget", "t.linear = false", "", witness{1, "q54"}},
	{"an empty group keeps its row", "builder.readTotals", `t.count(measure{})+" > 0"`, `t.count(measure{})+" >= 0"`, witness{0, "q36"}},
	{"a sum keeps its scale", "totals.keepScale", "t.valid =", "_ =", witness{6, "q39"}},
	{"a removed extreme is adjusted", "totals.extreme", "t.valid =", "_ =", witness{0, "q42"}},
	{"DESC puts NULLs last", "analysis.readOrder", "key.descending && entry.SortbyNulls != pg.SortByNulls_SORTBY_NULLS_LAST", "false", witness{0, "q15"}},
	{"text sorts by bytes in any collation", "sortKey.standIn", "result.CollatedOrder", "result.ByteOrder", witness{4, "q37"}},
	{"equal values of any type have equal text", "sortKey.standIn", "return column, result.RankedOrder", "return column, result.CollatedOrder", witness{39, "q29"}},
	{"an enum sorts by its label", "sortKey.standIn", "case k.typ.Enum:", "case k.typ.Enum: return column, result.ByteOrder; case false:", witness{7, "q33"}},
	{"UNION ALL repeats no row", "uniqueness.setOperation", "!tree.All &&", "", witness{0, "q15"}},
}

// rareFaults show only in queries that are written out.
var rareFaults = []fault{
	{"a lateral row is fixed before those that it reads", "query.determinedBy", "!waits &&", "(waits || !waits) &&", witness{0, "q3"}},
	{"a padded subquery is one group", "query.determinedBy", "!it.padded", "true", witness{0, "q1"}},
	{"a full join of single rows is one row", "analysis.join", "before.owner.multiplies = true", "", witness{0, "q2"}},
	{"a whole row shows renamed columns", "analysis.prepare", "numberedName.MatchString", "func(string) bool { return false }", witness{0, "q26"}},
	{"NOT IN may test a NULL", "analysis.negatedSublink", "tested.neverNull()", "true", witness{0, "q40"}},
	{"NOT IN may test an outer group", "analysis.negatedSublink", "n.owns(tested)", "tested != nil", witness{0, "q45"}},
	{"NOT IN overlooks an outer join", "term.neverNull", "t.item.padded", "false", witness{0, "q41"}},
	{"NOT IN overlooks a total", "query.neverGivesNull", "!q.hasGroupingSets()", "true", witness{0, "q44"}},
	{"equal values get ranks of their own", "rankings", `"pg_catalog.dense_rank() OVER (PARTITION BY "`, `"pg_catalog.row_number() OVER (PARTITION BY "`, witness{0, "q5"}},
	{"an aggregate of a subquery is always its own query's", "readsItemOf", "return reads", "return true", witness{0, "q52"}},
	{"a full join is keyed by one side", "merges.either", `equal.right.reference()`, `equal.left.reference()`, witness{0, "q9"}},
	{"a merged column is never NULL", "trace.deduce", "t.carry(c.original, c.merged)", "t.equate(c.original, c.merged)", witness{0, "q12"}},
	{"a key passes a window of all rows", "query.passes", "!slices.Contains(keys, t)", "false", witness{0, "q23"}},
	{"a key takes any outer join's equality", "trace.factsWithin", "!slices.Contains(c.guard, it)", "false", witness{0, "q25"}},
	{"a NULL key narrows the arms", "output.narrowed", "nulls&(1<<i) == 0", "i >= 0", witness{0, "q13"}},
	{"a LIMIT ignores the order of its subquery", "analysis.readTop", "q.readsSortedRows()", "false", witness{0, "q20"}},
	{"a key takes the user's conditions past OFFSET 0", "narrowing.restrict", "outer.LimitCount, outer.LimitOffset, outer.LimitOption =", "_, _, _ =", witness{0, "q18"}},
	{"char(n) of any two lengths are spelled alike", "Type.family", "t.Length > 0", "false", witness{0, "q22"}},
	{"a CTE's columns keep their inner names", "analysis.inlineCTE", "renamed < len(declared.Aliascolnames)", "false", witness{0, "q46"}},
	{"a subquery in an expression reads nothing", "analysis.expression", "traces = append(traces, a.sublink", "_ = append(traces, a.sublink", witness{0, "q47"}},
	{"a function in the select list gives one row", "analysis.call", "q.multiplies = true", "", witness{0, "q48"}},
	{"a total's conditions hold of the subqueries beside it", "analysis.plainSelect", "!q.hasTotal()", "true", witness{0, "q49"}},
	{"any table's rows can be added to a total", "analysis.group", "t.summable = t.linear", "t.summable = true", witness{0, "q50"}},
	{"UNION is taken for UNION ALL", "analysis.setOperation", "&& q.tree.All", "", witness{0, "q51"}},
}

var offsetFaults = []fault{
	{"every OFFSET is 0", "analysis.assumeZero", "offset.Parameter != 0", "false", witness{0, "q0"}},
	{"a condition routes past an OFFSET", "analysis.limit", "q.keepOnlyTotals()", "", witness{0, "q1"}},
	{"a row that did not fit is forgotten", "Table.fill", "t.partial = true", "", witness{0, "q2"}},
}

var effectsFaults = []fault{
	{"a parsed body is not read", "walk.readBody", "w.node(f.Tree, in, 0)", "nil", witness{0, "q0"}},
	{"a body in a string is not read", "walk.readBody", "w.node(resolved.Tree, in, 0)", "nil", witness{0, "q1"}},
	{"a procedural body reads no table", "walk.readWords", "range body.Relations", "range body.Relations[:0]", witness{0, "q2"}},
	{"a procedural body calls no function", "walk.readWords", "range body.Calls", "range body.Calls[:0]", witness{0, "q3"}},
	{"a procedural body has no operator", "walk.readWords", "range body.Operators", "range body.Operators[:0]", witness{0, "q4"}},
	{"EXECUTE reads nothing", "walk.readWords", `body.Obstacle != ""`, "false", witness{0, "q5"}},
	{"a default argument reads nothing", "walk.useDefault", "w.node(value, in, 0)", "nil", witness{0, "q6"}},
	{"an aggregate calls nothing", "walk.callFunction", "range f.Parts", "range f.Parts[:0]", witness{0, "q7"}},
	{"a domain checks nothing", "walk.readChecks", "range known.Checks", "range known.Checks[:0]", witness{0, "q8"}},
	{"a function keeps its caller's search path", "scope.within", "in.path = path", "_ = path", witness{0, "q9"}},
	{"IMMUTABLE is believed", "walk.readState", "in.immutable != nil", "false", witness{0, "q10"}},
	{"a function never changes", "walk.noteCall", "w.rest(FunctionClass.Of(f.OID))", "", witness{0, "q11"}},
	{"an operator never changes", "walk.useOperator", "w.rest(OperatorClass.Of(oid))", "", witness{0, "q12"}},
	{"testing for a claim does not read it", "treeWalk.pickOf", "t.reveal(picked, t.in)", "", witness{0, "q13"}},
	{"a definer runs as its caller", "scope.within", "f.Definer != 0", "false", witness{0, "q14"}},
	{"a view reads as its caller", "walk.followRule", "in.reader, in.ownReader = view.Owner, false", "", witness{0, "q15"}},
	{"a materialized view keeps to row security", "walk.judgeAccess", `case in.storedIn != "":`, `case in.storedIn != "": return; case false:`, witness{0, "q16"}},
	{"a partition keeps to its parent's row security", "walk.judgeAccess", `relation.SecuredRelative == ""`, "true", witness{0, "q17"}},
}

var clockFaults = []fault{
	{"a row is reached only once the bound has passed it", "analysis.reached", `">="`, `">"`, witness{0, "q2"}},
	{"the horizon goes by the last row to cross", "builder.wait", `" ORDER BY 1 LIMIT 1"`, `" ORDER BY 1 DESC LIMIT 1"`, witness{0, "q0"}},
	{"only the first window has a horizon", "builder.horizon", "range b.clock.windows", "range b.clock.windows[:1]", witness{0, "q1"}},
	{"a row on the bound has not crossed", "analysis.ahead", `"<="`, `"<"`, witness{0, "q3"}},
	{"only rows that are in a window can cross it", "analysis.candidatesOf", "return !readsClock(conjunct)", "return true", witness{0, "q0"}},
}
