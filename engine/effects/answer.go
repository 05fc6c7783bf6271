// Package effects finds all that a query can read, and under whose rights.
//
// It denies by default. PostgreSQL resolves the query, its views, its policies and each function in SQL, and the
// package follows the OIDs in those trees. In PL/pgSQL each word stands for everything that it could name.
// Whatever it does not recognise is unknown. Access and strategy each follow from the Answer, never from each other.
package effects

import "slices"

// Answer is all that one query can read.
type Answer struct {
	// Reads are its relations, views too, in the order in which they were found.
	Reads []*Read
	// Functions are those that its own text, its views and its policies call, through operators too.
	Functions []*Function
	// Callees describes those of them that are not built in, by OID. It has all or none.
	Callees map[uint32]*Callee
	// Executes are the functions that it calls with its own role's rights.
	Executes []uint32
	// CallsUsersCode is true if it reaches any function that is not built in, and FollowsFunctions if one is in SQL or PL/pgSQL.
	CallsUsersCode, FollowsFunctions bool
	// RunBy holds the roles that run each function which names a user's table or function.
	RunBy map[*Function][]uint32
	// HidesCalls is true if an operator, a cast or a domain calls a function in SQL or PL/pgSQL.
	HidesCalls bool

	// Claims are the parts of request.jwt.claims that it can read, each as a path of keys. The empty path is all of them.
	Claims [][]string
	// Settings are those that it reads, request.jwt.claims too. AnySetting is true if it computes a name.
	Settings   []*Setting
	AnySetting bool
	// AnyMayBeUndefined is true if it can tell a setting of a computed name that is not defined from one that is empty.
	AnyMayBeUndefined bool
	// ReadsRole is true if it can tell which role runs it.
	ReadsRole bool
	// TimeParameters holds the n of each $n that is read as a time.
	TimeParameters []int

	// Clock gives a reason for each read of now() or its like in its own text, its views and its policies.
	Clock []string
	// Unseen gives a reason for each other thing that can change the result while no trigger fires.
	Unseen []string
	// Unknown gives a reason for each thing that could not be followed. If there is one, it may read anything.
	Unknown []string
	// Folded gives a reason for each function whose value PostgreSQL may wrongly keep in a plan.
	Folded []string
	// KeptBySessions are the functions that domains' constraints call, of which a session may keep an earlier definition.
	KeptBySessions []Object
	// Unsafe gives a reason for each thing that could give a caller other values than a new session would, however the query is run.
	Unsafe []string
	// CatchesLockTimeout is true if a function that it reaches may catch that error, and go on.
	CatchesLockTimeout bool

	// Secured is true if its rows may come from a table with row security.
	Secured bool
	// Bypasses gives a reason for each way in which it may read rows that row security would hide.
	Bypasses []string
	// Rules is a hash of the policies, views and functions that decide which rows a caller gets.
	Rules uint64

	// Objects are the catalog objects on which all of this rests.
	Objects []Object
}

// Read is one relation, with all the ways in which the query reaches it.
type Read struct {
	*Relation
	// Columns are the numbers of those that it reads. WholeRow stands for all.
	Columns []int
	// OwnColumns are those that it reads with its own role's rights; nil if it always borrows an owner's.
	OwnColumns []int
	// Named is true if its own text names the relation.
	Named bool
	// AsCaller is true if the policies for its own role apply.
	AsCaller bool
	// InPolicy is true if a subquery in a policy reads it.
	InPolicy bool
	// Function names a function that reads it. OnlyInFunctions is true if nothing else does.
	Function        string
	OnlyInFunctions bool
}

// WholeRow is the column number of a reference to a whole row.
const WholeRow = 0

// Setting is one that the query reads.
type Setting struct {
	Name string
	// Named is false if only a function in C goes by it.
	Named bool
	// Required is true if a read of it fails while it is not defined.
	Required bool
	// TellsEmptyFromNull is true if it may be read without NULLIF, where an undefined setting is NULL.
	TellsEmptyFromNull bool
	// PolicyOf names a table whose policy reads it.
	PolicyOf string
}

// ClaimsSetting holds the caller's claims.
const ClaimsSetting = "request.jwt.claims"

// Setting returns one of the Settings, or nil.
func (a *Answer) Setting(name string) *Setting {
	at := slices.IndexFunc(a.Settings, func(s *Setting) bool { return s.Name == name })
	if at < 0 {
		return nil
	}
	return a.Settings[at]
}

// MayReadAnySetting reports whether it may read a setting that is not among Settings.
func (a *Answer) MayReadAnySetting() bool { return a.AnySetting || len(a.Unknown) > 0 }

// ReadsAllClaims reports whether no part of the claims can be ruled out.
func (a *Answer) ReadsAllClaims() bool {
	return a.MayReadAnySetting() || slices.ContainsFunc(a.Claims, func(path []string) bool { return len(path) == 0 })
}

// ReadsSession reports whether two sessions could get different rows from the same data.
func (a *Answer) ReadsSession() bool {
	return a.ReadsRole || a.MayReadAnySetting() || slices.ContainsFunc(a.Settings, func(s *Setting) bool { return s.Named })
}

// addOnce appends a value that a list does not hold yet.
func addOnce[T comparable](list *[]T, value T) {
	if !slices.Contains(*list, value) {
		*list = append(*list, value)
	}
}
