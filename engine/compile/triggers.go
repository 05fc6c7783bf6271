package compile

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/pgreactive/pgreactive/engine/capture"
	"github.com/pgreactive/pgreactive/engine/fault"
	"github.com/pgreactive/pgreactive/engine/pg"
)

// busyPause lets the writers that queued behind a failed attempt to install triggers get through.
const busyPause = 200 * time.Millisecond

// Capture installs the triggers that a query lacks, trying again for as long as patience
// allows. With TABLE_BUSY or MISSING_PRIVILEGE it also returns the query as far as it got.
func (c *Compiler) Capture(ctx context.Context, query *Query, patience time.Duration) (*Query, error) {
	deadline := time.Now().Add(patience)
	for attempt := 0; !query.Captured(); attempt++ {
		changed, failure := c.install(ctx, query)
		if changed || failure == nil || failure.Reason != fault.MissingPrivilege {
			var err error
			if query, err = c.Compile(ctx, query.Key); err != nil || query.Captured() {
				return query, err
			}
		}
		if failure == nil && attempt < 3 { // another subscription changed the same triggers
			continue
		}
		if failure == nil {
			failure = KeepsChanging()
		}
		if failure.Reason == fault.MissingPrivilege || time.Now().Add(busyPause).After(deadline) {
			return query, failure
		}
		select {
		case <-time.After(busyPause):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	return query, nil
}

// KeepsChanging is the failure of work that DDL overtook.
func KeepsChanging() *fault.Error {
	return fault.New(fault.TableBusy, "the query's tables keep changing their definition; try again")
}

// install works on one table in each transaction, so that it never holds two locks that writers want.
func (c *Compiler) install(ctx context.Context, query *Query) (changed bool, failure *fault.Error) {
	for _, input := range query.Inputs {
		if !input.Captured() && !input.Table.MayTrigger {
			failure = fault.New(fault.MissingPrivilege, "the service cannot install its triggers; run %s",
				triggerGrant(input.Table, c.pool.Config().ConnConfig.User))
			failure.SQLState = pg.InsufficientPrivilege
			return false, failure
		}
	}
	done := map[uint32]bool{}
	for _, input := range query.Inputs {
		if input.Captured() || done[input.Table.OID] {
			continue
		}
		done[input.Table.OID] = true
		err := pg.With(ctx, c.pool, func(conn *pgx.Conn) error { return capture.Install(ctx, conn, input.Table, input.need) })
		if pg.Code(err) == pg.LockNotAvailable {
			return changed, fault.New(fault.TableBusy, "a long transaction is writing to %s, so its triggers cannot be installed; try again", input.Table.Identifier())
		}
		if err != nil {
			return changed, pg.Fault(err, fault.TableBusy, c.pool.Config().ConnConfig.User)
		}
		changed = true
	}
	return changed, nil
}
