package compile

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/pgreactive/pgreactive/engine/pg"
	"github.com/pgreactive/pgreactive/engine/plan"
)

// attempt runs a step under the query's search path, and undoes it, whether or not it fails.
func (c *compilation) attempt(ctx context.Context, step func() error) error {
	err := pg.Exec(ctx, c.conn, pg.Statement{SQL: "SAVEPOINT attempt"},
		pg.Statement{SQL: "SELECT set_config('search_path', $1, true)", Args: pg.Texts(c.query.SearchPath)})
	if err == nil {
		err = step()
	}
	if pg.Code(err) == pg.LockNotAvailable {
		c.interrupted = err
	}
	if undone := pg.Exec(ctx, c.conn, pg.Statement{SQL: "ROLLBACK TO attempt"}); undone != nil {
		c.interrupted = undone
	}
	return err
}

// describe returns the types and collations of a SELECT's columns, without running it.
func (c *compilation) describe(ctx context.Context, sql string) (types []plan.Type, err error) {
	var oids []uint32
	var collations pg.Array
	err = c.attempt(ctx, func() error {
		described, err := c.conn.PgConn().Prepare(ctx, "", sql, nil)
		if err != nil || len(described.Fields) == 0 {
			return err
		}
		oids = typesOf(described)
		aliases, probes := make([]string, len(oids)), make([]string, len(oids))
		for i := range oids {
			aliases[i] = fmt.Sprintf("c%d", i)
			probes[i] = fmt.Sprintf("pg_catalog.pg_collation_for(c%d::pg_catalog.text)::pg_catalog.regcollation::pg_catalog.oid", i)
		}
		return pg.Exec(ctx, c.conn, pg.Statement{
			SQL:  fmt.Sprintf("SELECT %s FROM (SELECT) nothing LEFT JOIN (%s\n) q (%s) ON false", strings.Join(probes, ", "), sql, strings.Join(aliases, ", ")),
			Once: true,
			Row: func(values [][]byte) error {
				for _, value := range values {
					collations.AddInt(pg.ParseInt(value))
				}
				return nil
			},
		})
	})
	if err != nil {
		return nil, err
	}
	err = pg.Exec(ctx, c.conn, pg.Statement{
		SQL:  "SELECT to_json(ARRAY(SELECT pgr.describe_type(type, collation_id) FROM unnest($1::oid[], $2::oid[]) c (type, collation_id)))",
		Args: [][]byte{pg.Ints(oids), collations.Argument()}, Row: pg.JSON(&types),
	})
	return types, err
}

func (c *compilation) plan(ctx context.Context) error {
	c.input.Describe = func(sql string) ([]plan.Type, error) { return c.describe(ctx, sql) }
	if c.query.Notify {
		c.query.Plan = plan.Fallback(c.input, "notify mode stores no result")
		return c.interrupted
	}
	c.query.Plan = plan.Build(c.input)
	if err := c.attempt(ctx, func() error { return c.verify(ctx) }); err != nil {
		c.query.Plan = plan.Fallback(c.input, fmt.Sprintf("PostgreSQL rejects the incremental form of the query (%v)", err))
	}
	return c.interrupted
}

// verify has PostgreSQL check each statement of the plan.
func (c *compilation) verify(ctx context.Context) error {
	built := c.query.Plan
	prepare := func(sql string, types []uint32, from int) error {
		if sql == "" {
			return nil
		}
		described, err := c.conn.PgConn().Prepare(ctx, "", sql, types)
		if err != nil || from < 0 {
			return err
		}
		if got := typesOf(described); len(got) < from+built.Width || !slices.Equal(got[from:from+built.Width], c.columnTypes) {
			return fmt.Errorf("its columns have the types %v, not %v", got, c.columnTypes)
		}
		return nil
	}
	failures := []error{prepare(built.Run, c.query.ParameterTypes, 0), prepare(built.Operands, c.query.ParameterTypes, -1)}
	for _, scope := range built.Scopes {
		failures = append(failures, prepare(scope.Slice(0), nil, 1), prepare(scope.PrunedSlice, nil, 1))
	}
	for _, source := range built.Sources {
		if source.Probe != nil {
			failures = append(failures, prepare(source.Probe.Lookup, nil, -1))
		}
		if source.Scoped != nil {
			failures = append(failures, prepare(source.Scoped.Lookup, nil, -1))
		}
		if source.Additive != nil {
			failures = append(failures, prepare(source.Additive.Partials, nil, -1), prepare(source.Additive.Combine, nil, 1))
		}
	}
	return cmp.Or(failures...) // after the first, the transaction is aborted
}
