package store

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/pgreactive/pgreactive/engine/pg"
	"github.com/pgreactive/pgreactive/engine/schema"
)

// Cursor is how far a replica has read the events.
type Cursor struct {
	// Epoch changes when the events start again from nothing.
	Epoch int64
	Event int64
}

// Poll is what a follower learns each time it looks.
type Poll struct {
	// Won is true if this session now holds the leader's lock.
	Won bool `json:"won"`
	// Intact is true if the stored events continue the follower's cursor.
	Intact bool `json:"intact"`
	// Sound is true if they are of use to a replica that holds nothing.
	Sound bool `json:"sound"`
	// Emptied is true if events were deleted that no pruning deletes. A campaign does not look for that.
	Emptied bool `json:"emptied"`

	Epoch     int64 `json:"epoch"`
	Term      int64 `json:"term"`
	Beat      int64 `json:"beat"`
	LastEvent int64 `json:"last_event"`
	// Lag is how long ago all results that say nothing else were known to be current.
	Lag time.Duration `json:"lag"`
}

var pollSQL = `SELECT json_build_object('won', CASE WHEN $3 THEN pg_try_advisory_lock(` + schema.Lock(schema.LeaderLock) + `) END,
	'intact', pgr.intact($1, $2), 'sound', pgr.intact(0, 0), 'epoch', epoch, 'term', term, 'beat', beat,
	'last_event', greatest(last_event, (SELECT max(id) FROM pgr.events)),
	'emptied', CASE WHEN NOT $3 THEN greatest(last_event, (SELECT max(id) FROM pgr.events)) > epoch
		AND NOT EXISTS (SELECT FROM pgr.events WHERE gen = 0 AND kind = 'term') END,
	'lag', (extract(epoch FROM clock_timestamp() - as_of) * 1e9)::bigint)
	FROM (SELECT) nothing LEFT JOIN pgr.leader ON true`

// Look reads the state of the store and, if campaign is true, tries to become the leader.
func Look(ctx context.Context, conn *pgx.Conn, cursor Cursor, campaign bool) (poll Poll, err error) {
	err = pg.Exec(ctx, conn, pg.Statement{
		SQL: pollSQL, Args: [][]byte{pg.Int(cursor.Epoch), pg.Int(cursor.Event), fmt.Append(nil, campaign)}, Row: pg.JSON(&poll),
	})
	return poll, err
}

var leaderLock = fmt.Sprintf(`pg_locks WHERE locktype = 'advisory' AND (classid, objid, objsubid) = (%s, 2) AND granted
	AND database = (SELECT oid FROM pg_database WHERE datname = current_database())`, schema.Lock(schema.LeaderLock))

// LeaderPID returns the backend that holds the leader's lock, or 0.
func LeaderPID(ctx context.Context, conn *pgx.Conn) (pid int64, err error) {
	err = pg.Exec(ctx, conn, pg.Statement{SQL: "SELECT pid FROM " + leaderLock, Row: pg.JSON(&pid)})
	return pid, err
}

// Depose ends all the sessions of the replica that leads, if its backend is still the given one.
func Depose(ctx context.Context, conn *pgx.Conn, pid int64) error {
	return pg.Exec(ctx, conn, pg.Statement{
		SQL: `SELECT pg_terminate_backend(a.pid) FROM pg_stat_activity a JOIN pg_stat_activity leader
			ON a.pid = leader.pid OR (a.application_name = leader.application_name AND a.application_name LIKE 'pgreactive %')
			WHERE leader.pid = $1 AND a.pid <> pg_backend_pid() AND leader.pid IN (SELECT pid FROM ` + leaderLock + `)`,
		Args: [][]byte{pg.Int(pid)},
	})
}

// EndOwnSession ends an earlier session of this replica's, if the server has not noticed that it is dead.
func EndOwnSession(ctx context.Context, conn *pgx.Conn, pid int64) error {
	return pg.Exec(ctx, conn, pg.Statement{
		SQL: `SELECT pg_terminate_backend(pid, 1000) FROM pg_stat_activity
			WHERE pid = $1 AND pid <> pg_backend_pid() AND application_name = current_setting('application_name')`,
		Args: [][]byte{pg.Int(pid)},
	})
}

// Reset empties the unlogged tables, and starts a new epoch.
func Reset(ctx context.Context, conn *pgx.Conn) (cursor Cursor, err error) {
	// TRUNCATE of the log would wait for writers, and the xids of a restored one mean nothing here.
	err = pg.Exec(ctx, conn, noLockTimeout,
		pg.Statement{SQL: "DELETE FROM pgr.changes"}, pg.Statement{SQL: "DELETE FROM pgr.events"},
		pg.Statement{SQL: "DELETE FROM pgr.snapshots"}, pg.Statement{SQL: "DELETE FROM pgr.leader"},
		pg.Statement{
			SQL: `INSERT INTO pgr.leader (identity, server_start, epoch, term, as_of, last_event)
				SELECT pgr.identity(), pg_postmaster_start_time(), now, 0, clock_timestamp(), now FROM pgr.clock() now RETURNING epoch`,
			Row: pg.JSON(&cursor.Epoch),
		})
	cursor.Event = cursor.Epoch
	return cursor, err
}

// Discard declares the stored results unusable. The leader's term then ends, and the next starts with a Reset. Any session may call it.
func Discard(ctx context.Context, pool *pgxpool.Pool) error {
	return pg.ExecOn(ctx, pool, noLockTimeout,
		pg.Statement{SQL: "DELETE FROM pgr.leader"},
		pg.Statement{SQL: "SELECT pgr.tell_leader('{}')"}) // it may be asleep
}

// Settings are what the SQL interface needs of the leader's configuration.
type Settings struct {
	TimeZone       string `json:"time_zone"`
	MaxResults     int    `json:"max_results"`
	MaxResultBytes int    `json:"max_result_bytes"`
	MaxRowBytes    int    `json:"max_row_bytes"`
	MaxQueryLength int    `json:"max_query_length"`
}

// Term is the start of a leader's time in office.
type Term struct {
	// Clock is the database's, in microseconds.
	Clock int64 `json:"clock"`
	// Snapshot sees every message that is not the new leader's to answer.
	Snapshot string `json:"snapshot"`
	// TwoPhase is true if the database allows PREPARE TRANSACTION.
	TwoPhase bool `json:"two_phase"`
	// Locks is the size of the table of locks that all sessions share.
	Locks int `json:"locks"`
	// Prunable is an event older than KeepEvents, or 0. With it, even short terms prune.
	Prunable int64 `json:"prunable"`
}

// KeepEvents is how long events are stored, so that a stream can resume on a replica that has just started.
const KeepEvents = 75 * time.Second

// BeginTerm announces a new leader, upon which followers send their requests again.
func BeginTerm(ctx context.Context, conn *pgx.Conn, settings Settings) (term Term, err error) {
	encoded, err := json.Marshal(settings)
	if err != nil {
		return term, err
	}
	err = pg.Exec(ctx, conn, noLockTimeout,
		pg.Statement{SQL: "UPDATE pgr.installation SET settings = $1 WHERE settings <> $1", Args: [][]byte{encoded}},
		pg.Statement{
			SQL: `UPDATE pgr.leader SET term = pgr.clock(), beat = beat + 1, server_start = pg_postmaster_start_time()
				RETURNING json_build_object('clock', term, 'snapshot', pg_current_snapshot()::text,
					'two_phase', current_setting('max_prepared_transactions') <> '0',
					'locks', current_setting('max_locks_per_transaction')::int * current_setting('max_connections')::int,
					'prunable', (SELECT max(id) FROM pgr.events WHERE version IS NOT NULL AND snapshot BETWEEN 1 AND term - $1 AND snapshot <> version)),
				pgr.try_notify('` + EventsChannel + `', 'term')`,
			Args: [][]byte{pg.Int(KeepEvents.Microseconds())}, Row: pg.JSON(&term),
		})
	*clockOf(conn) = clock{term.Clock, time.Now()}
	return term, err
}

// Resign gives up the session's locks, and tells the followers so that one takes over at once.
func Resign(ctx context.Context, conn *pgx.Conn) error {
	return pg.Exec(ctx, conn, noLockTimeout, pg.Statement{SQL: "SELECT pg_advisory_unlock_all(), pgr.try_notify('" + EventsChannel + "', 'term')"})
}
