package schema

import "github.com/pgreactive/pgreactive/engine/pg"

// SealBeforeStoring is Seal, and fails if a lock keeps it from closing the tables that hold results.
var SealBeforeStoring = pg.Statement{SQL: "SELECT pgr.seal(true)"}

// Seal returns a statement that closes our copies of rows to roles that may read every table, while the database has row
// security. It holds back for a role whose pg_dump that would break. If rows are thereby open to others, heldBackFor names it.
func Seal(heldBackFor *string) pg.Statement {
	return pg.Statement{SQL: "SELECT pgr.seal(false)", Row: func(values [][]byte) error {
		*heldBackFor = string(values[0])
		return nil
	}}
}
