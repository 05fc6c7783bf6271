package refresh

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"go.uber.org/zap"

	"github.com/pgreactive/pgreactive/engine/capture"
	"github.com/pgreactive/pgreactive/engine/compile"
	"github.com/pgreactive/pgreactive/engine/pg"
)

// removalGrace spares the triggers that a Subscribe has installed and not yet registered.
const removalGrace = 1500 * time.Millisecond

// catalogWatch notices DDL while no write comes, and removes triggers that nobody needs.
type catalogWatch struct {
	running              bool
	startedAt, checkedAt time.Time
	// unneeded holds, for each function that no query needs, when to try to remove it.
	unneeded map[string]removal
}

type removal struct {
	since, next time.Time
}

// survey is one look at the catalogs.
type survey struct {
	Fingerprints map[int64]int64 `json:"fingerprints"`
	// Writes counts the rows ever written to each relation among the objects, by PostgreSQL's statistics.
	Writes     map[uint32]int64   `json:"writes"`
	Functions  []capture.Function `json:"functions"`
	Obstructed []uint32           `json:"obstructed"`
	LogBytes   float64            `json:"log_bytes"`
}

const surveySQL = `SELECT json_build_object(
	'fingerprints', (SELECT json_object_agg(o, pgr.object_fingerprint(o)) FROM unnest($1::bigint[]) o),
	'writes', (SELECT json_object_agg(t, pg_stat_get_tuples_inserted(t) + pg_stat_get_tuples_updated(t) + pg_stat_get_tuples_deleted(t)) FROM unnest($2::oid[]) t),
	'log_bytes', pg_table_size('pgr.changes'), 'functions', ` + capture.FunctionsSQL + `, 'obstructed', ` + capture.ObstructedSQL + `)`

// watchCatalog checks the fingerprints of all queries in one statement.
func (l *Leader) watchCatalog() {
	watch, now := &l.upkeep.catalog, time.Now()
	if watch.running || now.Sub(watch.startedAt) < l.PollInterval*9/10 {
		return
	}
	watch.running, watch.startedAt = true, now
	queries := map[*shape]*compile.Query{}
	for _, s := range l.shapes {
		if s.valid {
			queries[s] = s.query
		}
	}
	tables := slices.Collect(maps.Keys(l.listeners))
	l.spawn(func(ctx context.Context) {
		var objects []int64
		for _, query := range queries {
			objects = append(objects, query.Objects...)
		}
		slices.Sort(objects)
		var found survey
		err := pg.ExecOn(ctx, l.Runner.Control, pg.Statement{
			SQL: surveySQL, Args: [][]byte{pg.Ints(slices.Compact(objects)), pg.Ints(tables)}, Row: pg.JSON(&found),
		})
		l.post(func() {
			if watch.running = false; err != nil {
				l.Logger.Warn("cannot check the catalogs", zap.Error(err))
				return
			}
			watch.checkedAt = now
			l.Metrics.logBytes.Set(found.LogBytes)
			l.compareFingerprints(queries, found.Fingerprints)
			l.removeTriggers(found.Functions, found.Obstructed)
			l.startAudit(found.Writes)
		})
	})
}

func (l *Leader) compareFingerprints(queries map[*shape]*compile.Query, fingerprints map[int64]int64) {
	for s, query := range queries {
		var fingerprint int64
		for _, object := range query.Objects {
			fingerprint ^= fingerprints[object]
		}
		if s.valid && s.query == query && fingerprint != query.Fingerprint {
			l.invalidate(s)
		}
	}
}

// removeTriggers removes those that no query needs and, at once, those that make writes fail.
func (l *Leader) removeTriggers(functions []capture.Function, obstructed []uint32) {
	needed, unsure := map[uint32]bool{}, false
	for _, s := range l.shapes {
		unsure = unsure || (s.query == nil && s.failures == 0) // its tables are not known yet
		if s.query != nil {
			for _, input := range s.query.Inputs {
				needed[input.Table.OID] = true
			}
		}
	}
	watch, now := &l.upkeep.catalog, time.Now()
	unneeded := map[string]removal{}
	var due []capture.Function
	for _, function := range functions {
		harmful := slices.ContainsFunc(function.Tables, func(table uint32) bool { return slices.Contains(obstructed, table) })
		if !harmful && slices.ContainsFunc(function.Tables, func(table uint32) bool { return needed[table] }) {
			continue
		}
		attempt, known := watch.unneeded[function.Name]
		if !known {
			attempt = removal{since: now, next: now.Add(removalGrace)}
		}
		if (harmful && !known) || (now.After(attempt.next) && (harmful || !unsure)) {
			// Each attempt on a busy table holds up its users for a moment, so they get rarer.
			due, attempt.next = append(due, function), now.Add(min(now.Sub(attempt.since)/2, time.Minute))
		}
		unneeded[function.Name] = attempt
	}
	if watch.unneeded = unneeded; len(due) == 0 {
		return
	}
	l.spawn(func(ctx context.Context) {
		for _, function := range due {
			// A failure leaves the function to the next attempt.
			_ = pg.With(ctx, l.Runner.Pool, func(conn *pgx.Conn) error { return capture.Remove(ctx, conn, function) })
		}
	})
}
