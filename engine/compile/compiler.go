package compile

import (
	"context"
	"regexp"
	"slices"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/pgreactive/pgreactive/engine/capture"
	"github.com/pgreactive/pgreactive/engine/fault"
	"github.com/pgreactive/pgreactive/engine/pg"
)

const (
	maxCached = 2000
	// busyPause lets the writers that queued behind a failed attempt to install triggers get through.
	busyPause = 200 * time.Millisecond
)

// Compiler compiles queries, and remembers them for as long as their fingerprints hold.
type Compiler struct {
	pool   *pgxpool.Pool
	mutex  sync.Mutex
	cache  map[Key]*Query
	parsed map[string]*parsed
}

// NewCompiler returns a compiler that works on the pool's sessions.
func NewCompiler(pool *pgxpool.Pool) *Compiler {
	return &Compiler{pool: pool, cache: map[Key]*Query{}, parsed: map[string]*parsed{}}
}

// Compile returns a query that was valid during the call, or a *fault.Error.
func (c *Compiler) Compile(ctx context.Context, key Key) (query *Query, err error) {
	c.mutex.Lock()
	query = c.cache[key]
	c.mutex.Unlock()
	valid := false
	err = pg.With(ctx, c.pool, func(conn *pgx.Conn) (err error) {
		if query != nil {
			if err = pg.Exec(ctx, conn, query.Check(true, &valid)); valid || pg.Code(err) == pg.LockNotAvailable {
				return err
			}
		}
		query, err = compileOn(ctx, conn, key)
		return err
	})
	if err != nil {
		return nil, pg.Fault(err, fault.InvalidQuery, "")
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if len(c.cache) >= maxCached {
		clear(c.cache)
	}
	c.cache[key] = query
	return query, nil
}

// Forget makes the next Compile of a query start afresh.
func (c *Compiler) Forget(key Key) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	delete(c.cache, key)
}

// Choose compiles the lifted form, or the literal one if only that works well. Errors are about the literal one.
func (c *Compiler) Choose(ctx context.Context, lifted, literal Form) (*Query, Form, error) {
	query, err := c.Compile(ctx, lifted.Key)
	if lifted.Key == literal.Key || (err == nil && !query.hidesPartialIndex(lifted.compared)) {
		return query, lifted, err
	}
	liftable := err == nil
	if !liftable && pg.Transient(pg.Fault(err, "", "")) {
		return nil, lifted, err
	}
	if query, err = c.Compile(ctx, literal.Key); err != nil && !liftable {
		return nil, lifted, err
	}
	return query, literal, err
}

var word = regexp.MustCompile(`"(?:[^"]|"")+"|[\pL\pN_$]+`)

// hidesPartialIndex reports whether PostgreSQL needs to see a lifted constant in order to use an index.
func (q *Query) hidesPartialIndex(compared []string) bool {
	for _, predicate := range q.predicates {
		for _, name := range word.FindAllString(predicate, -1) {
			if slices.ContainsFunc(compared, func(column string) bool { return name == column || name == pg.Identifier(column) }) {
				return true
			}
		}
	}
	return false
}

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
