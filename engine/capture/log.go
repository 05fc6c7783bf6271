package capture

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/pgreactive/pgreactive/engine/pg"
	"github.com/pgreactive/pgreactive/engine/result"
)

// maxBatchBytes bounds what one read keeps. The changes past it become marks.
const maxBatchBytes = 16 << 20

// Change is what one statement did to one table.
type Change struct {
	Xid   uint64
	Table uint32
	// Layout is the ID of the layout of the rows. It is negated if they summarise a
	// large update, and 0 for a mark, which says only that anything may have changed.
	Layout         int64
	Removed, Added []result.Row
}

// Batch is all that was committed between two snapshots. Its order means nothing.
type Batch struct {
	Snapshot pg.Snapshot
	Changes  []Change
	// Messages were sent to the leader by pgr.tell_leader.
	Messages []string
	// Transactions counts those that wrote the Changes.
	Transactions int
	// InFlight counts the writing transactions that began after the last one to end.
	InFlight int

	size   int
	marked map[[2]uint64]bool
}

// Transactions still open are left out by id, so that their rows are not scanned at every read.
const unread = `
	SELECT %[1]s FROM pgr.changes WHERE xid >= $1::xid8 AND xid < pg_snapshot_xmax(pg_current_snapshot())
	UNION ALL
	SELECT %[1]s FROM pgr.changes
	WHERE xid = ANY (ARRAY(SELECT x FROM unnest($2::xid8[]) x WHERE pg_visible_in_snapshot(x, pg_current_snapshot())))`

var (
	readSQL  = readColumns(`xid, layout, relation, array_to_string(removed, ''), array_to_string(added, '')`)
	marksSQL = readColumns(`xid, 0, relation, NULL::text, CASE relation WHEN 0 THEN added[1] END`)
)

func readColumns(columns string) string {
	return `SELECT NULL, age(pg_snapshot_xmax(pg_current_snapshot())::xid), NULL, pg_current_snapshot()::text, NULL UNION ALL (` +
		fmt.Sprintf(unread, columns) + `)`
}

// UnreadSQL is an expression that is true if the log has rows that the snapshot in $1 and $2 does not see.
var UnreadSQL = "EXISTS (" + fmt.Sprintf(unread, "") + ")"

// Read begins a transaction, and fills the batch with what its snapshot sees and the cursor does not.
func (b *Batch) Read(ctx context.Context, conn *pgx.Conn, cursor pg.Snapshot) error {
	read := pg.Statement{SQL: readSQL, Args: cursor.Arguments(), Row: b.add}
	err := pg.Exec(ctx, conn, pg.BeginSnapshot, read)
	// A database in another encoding can hold text that UTF-8 cannot. Only the queries that select it should fail.
	if code := pg.Code(err); code == pg.InvalidCharacter || code == pg.UntranslatableCharacter {
		*b, read.SQL = Batch{}, marksSQL
		return pg.Exec(ctx, conn, pg.Rollback, pg.BeginSnapshot, read)
	}
	return err
}

func (b *Batch) add(values [][]byte) (err error) {
	if values[0] == nil {
		b.InFlight = int(pg.ParseInt(values[1]))
		b.Snapshot, err = pg.ParseSnapshot(string(values[3]))
		return err
	}
	change := Change{Xid: uint64(pg.ParseInt(values[0])), Layout: pg.ParseInt(values[1]), Table: uint32(pg.ParseInt(values[2]))}
	if change.Table == 0 {
		b.Messages = append(b.Messages, string(values[4]))
		return nil
	}
	if len(b.Changes) == 0 || b.Changes[len(b.Changes)-1].Xid != change.Xid {
		b.Transactions++
	}
	if b.size += len(values[3]) + len(values[4]) + 100; b.size > maxBatchBytes {
		b.mark(change)
		return nil
	}
	if change.Removed, err = parseRecords(values[3]); err == nil {
		change.Added, err = parseRecords(values[4])
	}
	b.Changes = append(b.Changes, change)
	return err
}

func (b *Batch) mark(change Change) {
	if b.marked == nil {
		b.marked = map[[2]uint64]bool{}
	}
	if key := [2]uint64{change.Xid, uint64(change.Table)}; !b.marked[key] {
		b.marked[key] = true
		b.Changes = append(b.Changes, Change{Xid: change.Xid, Table: change.Table})
	}
}

// Trim returns a statement that deletes what the cursor sees and the earlier one does not.
func Trim(earlier, cursor pg.Snapshot) pg.Statement {
	return pg.Statement{
		SQL:  `DELETE FROM pgr.changes WHERE ((xid >= $1::xid8 AND xid < $3::xid8) OR xid = ANY (ARRAY(SELECT unnest($2::xid8[]) EXCEPT SELECT unnest($4::xid8[])))) AND xid <> ALL ($4::xid8[])`,
		Args: append(earlier.Arguments(), cursor.Arguments()...),
		Once: true, // the table's size swings too much for one plan
	}
}
