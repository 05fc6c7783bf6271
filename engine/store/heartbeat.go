package store

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/pgreactive/pgreactive/engine/capture"
	"github.com/pgreactive/pgreactive/engine/pg"
)

// Heartbeat is what the leader writes about once a second.
type Heartbeat struct {
	Lag       time.Duration
	LastEvent int64
	// Invalidations and Recomputes are counted since the last one.
	Invalidations, Recomputes int64
}

// clock is the latest reading of the database's clock. Counting from it, and not from a
// heartbeat's arrival, keeps one that the network held up from vouching for the time in between.
type clock struct {
	microseconds int64
	readAt       time.Time
}

func clockOf(conn *pgx.Conn) *clock {
	data := conn.PgConn().CustomData()
	if data["clock"] == nil {
		data["clock"] = &clock{}
	}
	known, _ := data["clock"].(*clock)
	return known
}

var beatSQL = `UPDATE pgr.leader SET beat = beat + 1, as_of = 'epoch'::timestamptz + $3::bigint * interval '1 microsecond',
	last_event = $4, invalidations = invalidations + $5, recomputes = recomputes + $6 RETURNING ` + capture.UnreadSQL + `, pgr.clock()`

// Beat shows that the leader is alive, and reports whether the log has changes past its cursor.
func Beat(ctx context.Context, conn *pgx.Conn, cursor pg.Snapshot, beat Heartbeat) (unread bool, err error) {
	rows, known := 0, clockOf(conn)
	asOf := known.microseconds + (time.Since(known.readAt) - beat.Lag).Microseconds()
	err = pg.Exec(ctx, conn, pg.Statement{
		SQL:  beatSQL,
		Args: append(cursor.Arguments(), pg.Int(asOf), pg.Int(beat.LastEvent), pg.Int(beat.Invalidations), pg.Int(beat.Recomputes)),
		Row: func(values [][]byte) error {
			rows, *known = rows+1, clock{pg.ParseInt(values[1]), time.Now()}
			return pg.Bool(&unread)(values)
		},
	})
	if err == nil && rows != 1 {
		err = errors.New("pgr.leader has been emptied, or a dump has been restored over it")
	}
	return unread, err
}
