package store

import (
	"context"
	"iter"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/pgreactive/pgreactive/engine/pg"
	"github.com/pgreactive/pgreactive/engine/result"
)

// EventsChannel wakes followers. It carries no data, because any role can listen.
const EventsChannel = "pgr_events"

// partBytes is about the size of one stored part of a snapshot.
const partBytes = 1 << 20

// patient lifts the session's short lock_timeout for a transaction that locks nothing of the user's.
// Other sessions' NOTIFYs hold a lock through their commits, however slow.
var patient = pg.Statement{SQL: "SELECT set_config('lock_timeout', '0', true)"}

// Notice is a NOTIFY that commits together with the events.
type Notice struct {
	Channel, Payload string
}

// Append stores events in one transaction. Only the session that holds the leader's lock may call it.
func Append(ctx context.Context, conn *pgx.Conn, events []Event, notices []Notice) error {
	var statements []pg.Statement
	var columns [7]pg.Array
	for i := range events {
		event := &events[i]
		body, err := event.body()
		if err != nil {
			return err
		}
		columns[0].AddInt(event.ID)
		columns[1].AddInt(event.Gen)
		columns[2].AddInt(event.Seq)
		if event.Kind == Snapshot {
			columns[3].AddInt(event.Head.Version)
			columns[4].AddInt(event.SnapshotID)
		} else {
			columns[3].AddNull()
			columns[4].AddNull()
		}
		columns[5].Add(string(event.Kind))
		columns[6].Add(body)
		if event.SnapshotID != 0 && !event.Staged {
			statements = slices.AppendSeq(statements, parts(event.SnapshotID, event.Rows))
		}
	}
	insert := pg.Statement{SQL: `INSERT INTO pgr.events (id, gen, seq, version, snapshot, kind, body)
		SELECT unnest($1::bigint[]), unnest($2::bigint[]), unnest($3::bigint[]), unnest($4::bigint[]), unnest($5::bigint[]), unnest($6::text[]), unnest($7::text[])`}
	for i := range columns {
		insert.Args = append(insert.Args, columns[i].Argument())
	}
	statements = append(statements, insert)
	if len(notices) > 0 {
		var channels, payloads pg.Array
		for _, notice := range notices {
			channels.Add(notice.Channel)
			payloads.Add(notice.Payload)
		}
		statements = append(statements, pg.Statement{
			SQL:  "SELECT count(pg_notify(channel, payload)) FROM unnest($1::text[], $2::text[]) n (channel, payload)",
			Args: [][]byte{channels.Argument(), payloads.Argument()},
		})
	}
	return pg.Exec(ctx, conn, statements...)
}

// Stage stores a snapshot event's rows ahead of it, so that the leader's session need not.
// They mean nothing until the event is appended, so any session may do this.
func Stage(ctx context.Context, conn *pgx.Conn, event *Event) error {
	for part := range parts(event.SnapshotID, event.Rows) {
		if err := pg.Exec(ctx, conn, patient, part); err != nil {
			return err
		}
	}
	event.Staged = true
	return nil
}

// parts yields at least one statement, so that an empty snapshot differs from a missing one.
func parts(id int64, rows []result.Row) iter.Seq[pg.Statement] {
	return func(yield func(pg.Statement) bool) {
		for part := int64(0); part == 0 || len(rows) > 0; part++ {
			count, size := 0, 0
			for ; count < len(rows) && size < partBytes; count++ {
				size += len(rows[count]) + 3
			}
			lines := appendLines(make([]byte, 0, size), '+', rows[:count], nil)
			if rows = rows[count:]; !yield(pg.Statement{
				SQL: "INSERT INTO pgr.snapshots (id, part, lines) VALUES ($1, $2, $3)", Args: [][]byte{pg.Int(id), pg.Int(part), lines},
			}) {
				return
			}
		}
	}
}
