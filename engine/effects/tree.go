package effects

import (
	"slices"
	"strings"

	"github.com/pgreactive/pgreactive/engine/effects/nodetree"
	"github.com/pgreactive/pgreactive/engine/sqltext"
)

// nodeType is the same in all versions of PostgreSQL, some of which leave out the suffix.
func nodeType(node *nodetree.Node) string { return strings.TrimSuffix(node.Type, "EXPR") }

// plainNodes depend on nothing but their children, and the objects that their fields name. Lists and words have no type.
var plainNodes = sqltext.NameSet(`ALIAS FROM RANGETBLREF JOIN TARGETENTRY SORTGROUPCLAUSE GROUPINGSET WINDOWCLAUSE COMMONTABLE
	CTESEARCHCLAUSE CTECYCLECLAUSE SETOPERATIONSTMT VAR CONST PARAM GROUPINGFUNC SUBSCRIPTINGREF NAMEDARG DISTINCT SCALARARRAYOP
	BOOL FIELDSELECT ARRAYCOERCE CONVERTROWTYPE COLLATE CASE WHEN CASEWHEN CASETEST ARRAY ROW ROWCOMPARE MINMAX XML
	NULLTEST BOOLEANTEST COERCETODOMAINVALUE JSONFORMAT JSONRETURNING JSONVALUE JSONCONSTRUCTOR JSONISPREDICATE JSONBEHAVIOR
	JSONTABLEPATH JSONTABLEPATHSCAN JSONTABLESIBLINGJOIN`)

// The fields that hold OIDs, or lists of them.
var (
	operatorFields  = sqltext.NameSet("opno opnos eqop sortop cycle_mark_neop")
	functionFields  = sqltext.NameSet("startInRangeFunc endInRangeFunc")
	collationFields = sqltext.NameSet("collOid collation varcollid constcollid resultcollid inputcollid")
	typeFields      = sqltext.NameSet(`vartype consttype paramtype aggtype wintype funcresulttype opresulttype resulttype refrestype
		array_typeid row_typeid coalescetype casetype minmaxtype typid funccoltypes coltypes`)
)

const (
	selectCommand  = 1
	scalarSubquery = 4
	// lastClockKeyword is LOCALTIMESTAMP(n). The SQL value functions after it name the role, the database or the schema.
	lastClockKeyword     = 8
	sessionUserKeyword   = 12
	currentSchemaKeyword = 14
	// firstSelectedColumn is where a bitmap of columns has the whole row. The system columns come before it.
	firstSelectedColumn = 7
)

// node reads a tree. Self is the view of which it is the rule, and which old versions list among its own relations.
func (w *walk) node(node *nodetree.Node, in scope, self uint32) flow {
	t := &treeWalk{walk: w, in: in, self: self}
	return t.node(node)
}

// treeWalk is a walk within one tree.
type treeWalk struct {
	*walk
	in   scope
	self uint32
}

// node returns the claims that a node passes on.
func (t *treeWalk) node(node *nodetree.Node) flow {
	if node == nil {
		return nil
	}
	if node.Type == "" {
		return t.lastOf(node.Items)
	}
	t.namedObjects(node)
	switch kind := nodeType(node); kind {
	case "QUERY":
		return t.statement(node)
	case "RTE", "RANGETBLENTRY", "RTEPERMISSIONINFO":
		t.rangeEntry(node)
		return nil
	case "FUNC", "OP", "AGGREF", "WINDOWFUNC":
		return t.call(node, t.in)
	case "COERCEVIAIO", "RELABELTYPE", "COERCETODOMAIN":
		return t.conversion(node)
	case "COALESCE", "NULLIF", "SUBLINK":
		return t.passOn(node)
	case "SQLVALUEFUNCTION":
		t.keyword(node)
	case "TABLESAMPLECLAUSE":
		t.sampleTable(t.in)
	case "RANGETBLFUNCTION", "TABLEFUNC", "JSON":
		t.parseText(slices.Concat(node.Get("funccoltypes").Numbers(), node.Get("coltypes").Numbers(), node.Get("returning").Get("typid").Numbers()), t.in)
	default:
		if !plainNodes[kind] {
			t.unknown("%s uses a construct that the service does not know (%s); write it another way", t.in.subject(), node.Type)
		}
	}
	t.children(node, nil)
	return nil
}

// lastOf reads a list, and passes on what its last item does, as a function's body does.
func (t *treeWalk) lastOf(items []*nodetree.Node) (last flow) {
	for _, item := range items {
		t.reveal(last, t.in)
		last = t.node(item)
	}
	return last
}

// children reads all of a node's fields but the one that is given.
func (t *treeWalk) children(node, except *nodetree.Node) {
	for _, field := range node.Fields {
		if field.Value != except {
			t.reveal(t.node(field.Value), t.in)
		}
	}
}

func (t *treeWalk) namedObjects(node *nodetree.Node) {
	for _, field := range node.Fields {
		var use func(oid uint32, in scope)
		switch {
		case typeFields[field.Name]:
			use = t.useType
		case operatorFields[field.Name]:
			use = t.useOperator
		case functionFields[field.Name]:
			use = t.useFunction
		case collationFields[field.Name]:
			use = t.useCollation
		default:
			continue
		}
		for _, oid := range field.Value.Numbers() {
			if oid != 0 {
				use(oid, t.in)
			}
		}
	}
}

func (t *treeWalk) statement(query *nodetree.Node) flow {
	if query.Number("commandType") != selectCommand {
		t.unknown("%s runs a statement that is not a SELECT; make it only read", t.in.subject())
		return nil
	}
	value := soleValue(query)
	if value == nil {
		t.children(query, nil)
		return nil
	}
	t.children(query, query.Get("targetList"))
	return t.node(value)
}

// rangeEntry reads an item of FROM or, from PostgreSQL 16 on, the list of its columns that lies apart.
func (t *treeWalk) rangeEntry(entry *nodetree.Node) {
	if oid := entry.Number("relid"); oid != 0 && oid != t.self {
		var columns []int
		for _, member := range entry.Get("selectedCols").Numbers() {
			columns = append(columns, int(member)-firstSelectedColumn)
		}
		t.useRelation(oid, columns, t.in)
	}
	// A join lists all the columns of both sides, read or not. Only those that USING merges can hide a cast.
	t.children(entry, entry.Get("joinaliasvars"))
	t.reveal(t.lastOf(entry.List("joinaliasvars")[:entry.Number("joinmergedcols")]), t.in)
}

func (t *treeWalk) keyword(node *nodetree.Node) {
	switch keyword := node.Number("op"); {
	case keyword <= lastClockKeyword:
		t.noteIfOverridden("timezone", t.in)
		t.readNow(t.in, "reads the clock")
	case keyword == sessionUserKeyword:
		t.readLogin(t.in)
	case keyword == currentSchemaKeyword:
		t.noteIfOverridden("search_path", t.in)
		t.readRole(t.in)
	default:
		t.readRole(t.in)
	}
}

// passOn reads an expression whose value may be that of one of its operands, unchanged.
func (t *treeWalk) passOn(node *nodetree.Node) (value flow) {
	operands := node.List("args")
	switch nodeType(node) {
	case "COALESCE":
		for _, operand := range operands {
			value = append(value, t.node(operand)...)
		}
		return value
	case "NULLIF":
		// No JSON text is empty, and the comparison is the built-in one.
		if text, ok := operands[1].Text(); ok && text == "" && node.Number("opno") < firstUserOID {
			return t.emptyAsNull(operands[0])
		}
	case "SUBLINK":
		if node.Number("subLinkType") == scalarSubquery {
			return t.node(node.Get("subselect"))
		}
	}
	t.children(node, nil)
	return nil
}

// emptyAsNull reads the x of a NULLIF that compares it with empty text. Only a setting that is x itself is known to be read so.
func (t *treeWalk) emptyAsNull(operand *nodetree.Node) flow {
	if nodeType(operand) != "FUNC" {
		return t.node(operand)
	}
	f := t.catalog.function(operand.Number("funcid"))
	if f == nil || !f.BuiltIn() || f.Name != "current_setting" {
		return t.node(operand)
	}
	t.namedObjects(operand)
	callee := t.in
	callee.emptyIsNull = true
	return t.call(operand, callee)
}
