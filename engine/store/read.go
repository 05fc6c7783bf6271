package store

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"

	"github.com/jackc/pgx/v5"

	"github.com/pgreactive/pgreactive/engine/pg"
	"github.com/pgreactive/pgreactive/engine/result"
)

// Page is the most events that one Read returns.
const Page = 5000

// ErrPruned means that a snapshot was deleted before it could be read.
var ErrPruned = errors.New("the events were pruned")

// Read returns the events that follow an id, without the rows of their snapshots.
func Read(ctx context.Context, conn *pgx.Conn, after int64) (events []Event, err error) {
	err = pg.Exec(ctx, conn, pg.Statement{
		SQL:  "SELECT id, gen, seq, snapshot, kind, body FROM pgr.events WHERE id > $1 ORDER BY id LIMIT $2",
		Args: [][]byte{pg.Int(after), pg.Int(Page)},
		Row: func(values [][]byte) error {
			events = append(events, Event{
				ID: pg.ParseInt(values[0]), Gen: pg.ParseInt(values[1]), Seq: pg.ParseInt(values[2]),
				SnapshotID: pg.ParseInt(values[3]), Kind: Kind(values[4]), Staged: true,
			})
			return events[len(events)-1].setBody(values[5])
		},
	})
	return events, err
}

// LoadRows reads the rows of snapshot events.
func LoadRows(ctx context.Context, conn *pgx.Conn, events []*Event) error {
	ids := make([]int64, len(events))
	for i, event := range events {
		ids[i] = event.SnapshotID
	}
	stored, err := LoadSnapshots(ctx, conn, ids)
	for _, event := range events {
		if stored[event.SnapshotID] == nil {
			return cmp.Or(err, ErrPruned)
		}
		event.Rows = stored[event.SnapshotID].Rows
	}
	return err
}

// Stored is a snapshot as pgr.snapshots holds it.
type Stored struct {
	Rows []result.Row
	// Columns are set only by pgr.subscribe.
	Columns []result.Column
}

// LoadSnapshots returns those of the snapshots that exist.
func LoadSnapshots(ctx context.Context, conn *pgx.Conn, ids []int64) (map[int64]*Stored, error) {
	snapshots := map[int64]*Stored{}
	if len(ids) == 0 {
		return snapshots, nil
	}
	return snapshots, pg.Exec(ctx, conn, pg.Statement{
		SQL:  "SELECT id, columns, lines FROM pgr.snapshots WHERE id = ANY ($1::bigint[]) ORDER BY id, part",
		Args: [][]byte{pg.Ints(ids)},
		Row: func(values [][]byte) error {
			id := pg.ParseInt(values[0])
			if snapshots[id] == nil {
				snapshots[id] = &Stored{}
			}
			lines := result.Delta{Inserted: snapshots[id].Rows}
			err := parseLines(string(values[2]), &lines)
			if snapshots[id].Rows = lines.Inserted; err == nil && values[1] != nil {
				err = json.Unmarshal(values[1], &snapshots[id].Columns)
			}
			return err
		},
	})
}
