package effects

import "github.com/pgreactive/pgreactive/engine/effects/nodetree"

// The types in this file are what the statements in sql/ select.

// Relation is what the catalogs say of a table or view, for one role that reads it.
type Relation struct {
	OID  uint32 `json:"oid"`
	Name string `json:"name"` // qualified, and quoted where need be
	// Kind is pg_class.relkind.
	Kind  string `json:"kind"`
	Owner uint32 `json:"owner"`
	// Members are the relation with its partitions and children, and Relatives the other tables through which their rows can be read.
	Members   []uint32 `json:"members"`
	Relatives []uint32 `json:"relatives"`
	Columns   []column `json:"columns"`

	// Rule is the query of a view or a materialized view.
	Rule            *nodetree.Node `json:"rule"`
	SecurityInvoker bool           `json:"security_invoker"`

	RowSecurity bool `json:"row_security"`
	// Filtered is true if row security applies to the role, by these Policies.
	Filtered   bool             `json:"filtered"`
	Policies   []*nodetree.Node `json:"policies"`
	PolicyOIDs []uint32         `json:"policy_oids"`
	// OnlyForOthers is true if it has policies that grant rows, and none is for the role.
	OnlyForOthers bool `json:"only_for_others"`
	// SecuredRelative names an ancestor or a descendant that has row security.
	SecuredRelative string `json:"secured_relative"`

	// HoldsCopies is true for a catalog that has values from any table, such as pg_statistic.
	HoldsCopies bool `json:"holds_copies"`
	// HasForeignRows is true if any of its members is a foreign table.
	HasForeignRows bool `json:"has_foreign_rows"`
	// Approximate are the operators by which an index of an extension orders its rows.
	Approximate []uint32 `json:"approximate"`
}

// The values of Relation.Kind that need more than a trigger.
const (
	viewKind             = "v"
	materializedViewKind = "m"
)

type column struct {
	Number int    `json:"number"`
	Name   string `json:"name"`
	Type   uint32 `json:"type"`
	// Virtual is the expression of a generated column that is not stored.
	Virtual *nodetree.Node `json:"virtual"`
}

// Function is what the catalogs say of a function, an aggregate or a window function.
type Function struct {
	OID    uint32 `json:"oid"`
	Schema string `json:"schema"`
	Name   string `json:"name"`
	// Kind is pg_proc.prokind.
	Kind       string `json:"kind"`
	ReturnsSet bool   `json:"returns_set"`
	// Overloaded is true if another function in its schema has its name.
	Overloaded bool   `json:"overloaded"`
	Immutable  bool   `json:"immutable"`
	Language   string `json:"language"`
	// Library holds a function in C.
	Library string `json:"library"`

	// Inputs are the types that a call gives. Arguments has the outputs too.
	Inputs    []uint32   `json:"inputs"`
	Arguments []argument `json:"arguments"`
	Result    uint32     `json:"result"`
	// HasOutputs is true if it has an OUT or INOUT argument. The columns of RETURNS TABLE do not count.
	HasOutputs bool `json:"has_outputs"`
	// Defaults lists the expressions for the last of the Inputs.
	Defaults *nodetree.Node `json:"defaults"`

	// Definer is the role that it runs as; 0 for its caller's.
	Definer uint32 `json:"definer"`
	// Sets are the settings of its SET clauses.
	Sets map[string]string `json:"sets"`
	// Tree is a body that PostgreSQL resolved when it was created. Source is any other in SQL or PL/pgSQL.
	Tree   *nodetree.Node `json:"tree"`
	Source string         `json:"source"`
	// Digest changes with anything in its definition that can change what it returns.
	Digest int64 `json:"digest"`
	// Parts are the functions of which an aggregate is made.
	Parts []uint32 `json:"parts"`
}

type argument struct {
	Name string `json:"name"`
	Type uint32 `json:"type"`
}

// BuiltIn reports whether PostgreSQL itself made the function.
func (f *Function) BuiltIn() bool { return f.OID < firstUserOID }

// ArgumentNames returns the name of each of the Inputs, if it has no outputs among them.
func (f *Function) ArgumentNames() (names []string) {
	for _, argument := range f.Arguments[:min(len(f.Inputs), len(f.Arguments))] {
		names = append(names, argument.Name)
	}
	return names
}

func (f *Function) String() string { return f.Schema + "." + f.Name + "()" }

func (f *Function) hasSource() bool {
	return !f.BuiltIn() && (f.Language == "sql" || f.Language == "plpgsql")
}

type operator struct {
	// Functions are its own, and those of the operators that the planner may put in its place.
	Functions []uint32 `json:"functions"`
}

// userType is a type that is not built in.
type userType struct {
	// Parts are the type and all those of which it is made.
	Parts []uint32 `json:"parts"`
	// Checks are the constraints of the domains among them.
	Checks []*nodetree.Node `json:"checks"`
	// Functions are those that PostgreSQL calls unasked, to compare their values or turn them into JSON or text.
	Functions []uint32 `json:"functions"`
}

// meanings are all that a name could stand for.
type meanings struct {
	Relations []uint32 `json:"relations"`
	Functions []uint32 `json:"functions"`
	Operators []uint32 `json:"operators"`
	Types     []uint32 `json:"types"`
	// AmbiguousType is true if another search path could find a type or table of another form.
	AmbiguousType bool `json:"ambiguous_type"`
}

// database holds what concerns no one object.
type database struct {
	HasRowSecurity bool   `json:"has_row_security"`
	Casts          []cast `json:"casts"`
}

// cast is one that a user made, by a function that is not known to be pure.
type cast struct {
	Function uint32 `json:"function"`
	Explicit bool   `json:"explicit"`
}

// resolvedBody is a function's source as PostgreSQL resolves it. Tree is nil if it cannot be made to.
type resolvedBody struct {
	Tree *nodetree.Node `json:"tree"`
	// Text is what pg_get_function_sqlbody prints of it, as the body of a function with that Name.
	Text string `json:"text"`
	Name string `json:"name"`
	// Calls are what pgr.calls_in finds in the tree.
	Calls []string `json:"calls"`
}
