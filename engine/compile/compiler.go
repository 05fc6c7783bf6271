package compile

import (
	"context"
	"regexp"
	"slices"
	"sync"
	"sync/atomic"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/pgreactive/pgreactive/engine/capture"
	"github.com/pgreactive/pgreactive/engine/effects"
	"github.com/pgreactive/pgreactive/engine/fault"
	"github.com/pgreactive/pgreactive/engine/pg"
	"github.com/pgreactive/pgreactive/engine/sqltext"
)

const (
	maxQueries = 2000
	// maxTexts covers the default limit of results, because parsing them again would be most of a takeover's time.
	maxTexts = 1 << 17
)

// Compiler compiles queries, and remembers them for as long as their fingerprints hold.
type Compiler struct {
	pool      *pgxpool.Pool
	installer *capture.Installer
	queries   *lru.Cache[Key, *Query]
	texts     *lru.Cache[string, sqltext.Statement]
	given     givenSettings

	// renewing guards settings and variables, so that no query is handed out between a change of those and the renewal.
	renewing sync.Mutex
	// settings is the fingerprint of what ALTER ROLE and ALTER DATABASE had set when the pool was last renewed.
	settings int64
	// variables holds the latest fingerprint of each object that a session keeps.
	variables map[effects.Object]int64
	renewals  atomic.Int64
}

// NewCompiler returns a compiler that works on the pool's sessions.
func NewCompiler(pool *pgxpool.Pool) *Compiler {
	c := &Compiler{pool: pool, installer: capture.NewInstaller(pool), variables: map[effects.Object]int64{}}
	c.queries, _ = lru.New[Key, *Query](maxQueries) // it fails only for a size below 1
	c.texts, _ = lru.New[string, sqltext.Statement](maxTexts)
	return c
}

// Compile returns a query that was valid during the call, or a *fault.Error.
func (c *Compiler) Compile(ctx context.Context, key Key) (query *Query, err error) {
	query, _ = c.queries.Get(key)
	err = pg.With(ctx, c.pool, func(conn *pgx.Conn) (err error) {
		if query != nil {
			var newest int64
			var untouched, unshadowed bool
			err = pg.Exec(ctx, conn, ReadNewest(&newest), query.Check(&untouched), query.CheckNamesakes(&newest, &unshadowed))
			if (untouched && unshadowed) || pg.Code(err) == pg.LockNotAvailable {
				return err
			}
		}
		query, err = compileOn(ctx, conn, key, &c.given)
		return err
	})
	if err != nil {
		return nil, pg.Fault(err, fault.InvalidQuery, "")
	}
	if c.renewSessions(query) {
		return c.Compile(ctx, key)
	}
	c.queries.Add(key, query)
	return query, nil
}

// renewSessions replaces the pool's sessions if they may keep, from before a migration, something that a query depends on.
func (c *Compiler) renewSessions(query *Query) (renewed bool) {
	c.renewing.Lock()
	defer c.renewing.Unlock()
	newSettings, newVariables := c.noteSettings(query), c.noteVariables(query)
	if !newSettings && !newVariables {
		return false
	}
	c.pool.Reset()
	c.renewals.Add(1)
	return true
}

// noteSettings reports whether a query reads a setting that a session may have from before it was changed or reset.
func (c *Compiler) noteSettings(query *Query) (changed bool) {
	if !query.readsSessionsSettings() {
		return false
	}
	earlier := c.settings
	c.settings = query.fingerprints[effects.SettingsClass.Of(0)]
	return c.settings != earlier
}

// noteVariables reports whether a variable of a query's functions may have another type than it had, or a domain's constraint another function.
// A session keeps the one that it first found for as long as it lasts, even through DISCARD PLANS.
func (c *Compiler) noteVariables(query *Query) (changed bool) {
	for object, fingerprint := range query.fingerprints {
		if object.Class() == effects.VariablesClass || slices.Contains(query.answer.KeptBySessions, object) {
			earlier, known := c.variables[object]
			changed = changed || known && earlier != fingerprint
			c.variables[object] = fingerprint
		}
	}
	return changed
}

// Renewals counts how often the pool's sessions have been replaced. One that is held for long must then be given back.
func (c *Compiler) Renewals() int64 { return c.renewals.Load() }

// Forget makes the next Compile of a query start afresh.
func (c *Compiler) Forget(key Key) { c.queries.Remove(key) }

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
