package store

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"math"
	"time"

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
	stored, err := loadSnapshots(ctx, conn, ids, math.MaxInt32)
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

// maxSeedBytes bounds how long the leader stops to load one. Without its seed, a result starts a new gen.
const maxSeedBytes = 64 << 20

// LoadSeeds returns the results that pgr.subscribe stored with the given versions, unless they are huge.
func LoadSeeds(ctx context.Context, conn *pgx.Conn, versions []int64) (map[int64]*Stored, error) {
	return loadSnapshots(ctx, conn, versions, maxSeedBytes)
}

// loadSnapshots returns those that exist. Its time limit is for each, because together they can be gigabytes.
func loadSnapshots(ctx context.Context, conn *pgx.Conn, ids []int64, maxPartBytes int64) (map[int64]*Stored, error) {
	snapshots := map[int64]*Stored{}
	if len(ids) == 0 {
		return snapshots, nil
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	silence := time.AfterFunc(pg.Timeout, cancel)
	defer silence.Stop()
	statements := make([]pg.Statement, len(ids))
	for i, id := range ids {
		statements[i] = pg.Statement{
			SQL:  "SELECT columns, lines FROM pgr.snapshots WHERE id = $1 AND octet_length(lines) <= $2 ORDER BY part",
			Args: [][]byte{pg.Int(id), pg.Int(maxPartBytes)},
			Row: func(values [][]byte) error {
				if silence.Reset(pg.Timeout); snapshots[id] == nil {
					snapshots[id] = &Stored{}
				}
				return snapshots[id].add(values[0], values[1])
			},
		}
	}
	_, err := pg.Run(ctx, conn, statements...)
	return snapshots, err
}

func (s *Stored) add(columns, part []byte) error {
	lines := result.Delta{Inserted: s.Rows}
	err := parseLines(string(part), &lines)
	if s.Rows = lines.Inserted; err == nil && columns != nil {
		err = json.Unmarshal(columns, &s.Columns)
	}
	return err
}
