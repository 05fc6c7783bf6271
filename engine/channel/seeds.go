package channel

import (
	"context"
	"encoding/json"

	"github.com/jackc/pgx/v5"

	"github.com/pgreactive/pgreactive/engine/live"
	"github.com/pgreactive/pgreactive/engine/pg"
)

// maxSeedBytes bounds a seed, which is loaded in one message. Without its seed, a result starts a new gen.
const maxSeedBytes = 64 << 20

// A line is a sign, a tab and a row, and lines are joined by newlines.
// A seed's rows outlast the gen that began with them, and that gen must not begin twice.
// A result that may have been private has neither rows nor a row_count.
const seedsSQL = `SELECT id, columns, row_count, size + sign(size)::int - 2 * row_count
	FROM pgr.snapshots, pgr.stored_size(id) size
	WHERE id = ANY ($1::bigint[]) AND part = 0 AND piece = 0 AND row_count IS NOT NULL AND size <= $2
		AND NOT EXISTS (SELECT FROM pgr.events WHERE gen = snapshots.id)`

// Seeds describes the results that pgr.subscribe stored with the given versions, and that pgr.fetch has been returning.
func Seeds(ctx context.Context, conn *pgx.Conn, versions []int64) (map[int64]*live.Seed, error) {
	seeds := map[int64]*live.Seed{}
	if len(versions) == 0 {
		return seeds, nil
	}
	return seeds, pg.Exec(ctx, conn, pg.Statement{
		SQL: seedsSQL, Args: [][]byte{pg.Ints(versions), pg.Int(maxSeedBytes)},
		Row: func(values [][]byte) error {
			seed := &live.Seed{Count: int(pg.ParseInt(values[2])), Size: int(pg.ParseInt(values[3]))}
			if json.Unmarshal(values[1], &seed.Columns) == nil { // else its result starts a new gen
				seeds[pg.ParseInt(values[0])] = seed
			}
			return nil
		},
	})
}
