package capture

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/pgreactive/pgreactive/engine/pg"
	"github.com/pgreactive/pgreactive/engine/schema"
)

// Takeover makes writers log their changes for a new leader.
type Takeover struct {
	locked bool
	// prepared are the two-phase transactions that were open when the lock was taken.
	// Their rows in the log may have been lost in a crash, or left behind by a promotion.
	prepared []byte
}

// Try reports whether every commit from now on is in the log. It waits a little for the
// writers that found nobody reading, because merely trying for the lock would starve.
func (t *Takeover) Try(ctx context.Context, conn *pgx.Conn) (capturing bool, err error) {
	if !t.locked {
		err = pg.Exec(ctx, conn,
			pg.Statement{SQL: "SELECT set_config('lock_timeout', '100ms', true)"},
			pg.Statement{SQL: "SELECT pg_advisory_lock(" + schema.Lock(schema.CapturingLock) + ")"})
		if pg.Code(err) == pg.LockNotAvailable {
			return false, nil
		}
		if t.locked = err == nil; !t.locked {
			return false, err
		}
	}
	err = pg.Exec(ctx, conn, pg.Statement{
		SQL: `SELECT ARRAY(SELECT transaction FROM pg_prepared_xacts
			WHERE database = current_database() AND ($1::xid[] IS NULL OR transaction = ANY ($1)))`,
		Args: [][]byte{t.prepared},
		Row: func(values [][]byte) error {
			t.prepared = append([]byte(nil), values[0]...)
			return nil
		},
	})
	return err == nil && string(t.prepared) == "{}", err
}
