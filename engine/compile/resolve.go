package compile

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/pgreactive/pgreactive/engine/capture"
	"github.com/pgreactive/pgreactive/engine/fault"
	"github.com/pgreactive/pgreactive/engine/pg"
	"github.com/pgreactive/pgreactive/engine/plan"
)

var generations atomic.Int64

// resolution is what pgr.resolve says beside the plan.Input.
type resolution struct {
	Relations []struct {
		Members []uint32 `json:"members"`
	} `json:"relations"`
	Tables         int      `json:"tables"`
	BypassedTables []string `json:"bypassed_tables"`
	Secured        bool     `json:"secured"`
	Named          []string `json:"named"`
	Objects        struct {
		Relations []int64 `json:"relations"`
		Names     []int64 `json:"names"`
		Others    []int64 `json:"others"`
	} `json:"objects"`
}

// compilation is one attempt, in one transaction. The fingerprint comes from the transaction's
// snapshot, which is older than all else that it learns, so DDL meanwhile is never overlooked.
type compilation struct {
	conn  *pgx.Conn
	query *Query
	input plan.Input
	found resolution
	// columnTypes are those of the user's text, which the plan's statements must have too.
	columnTypes []uint32
	// interrupted is a failure that says nothing about the plan.
	interrupted error
}

func compileOn(ctx context.Context, conn *pgx.Conn, key Key) (*Query, error) {
	c := &compilation{conn: conn, query: &Query{Key: key, Generation: generations.Add(1)}}
	ctx, cancel := context.WithTimeout(ctx, 3*pg.Timeout)
	defer cancel()
	err := c.resolve(ctx)
	if err == nil {
		err = c.plan(ctx)
	}
	if err == nil {
		err = c.connect(ctx)
	}
	_ = pg.Exec(ctx, conn, pg.Rollback) // the pool discards a session that is left in a transaction
	if err != nil {
		return nil, pg.Fault(err, fault.InvalidQuery, conn.Config().User)
	}
	return c.query, nil
}

func (c *compilation) resolve(ctx context.Context) error {
	query := c.query
	err := pg.Exec(ctx, c.conn,
		pg.Statement{SQL: "BEGIN ISOLATION LEVEL REPEATABLE READ"},
		pg.Statement{
			SQL:  "SELECT coalesce(nullif($2, ''), current_user), pg_catalog.set_config('search_path', $1, true)",
			Args: pg.Texts(query.SearchPath, query.Role),
			Row: func(values [][]byte) error {
				query.Reader = string(values[0])
				return nil
			},
		})
	if err != nil {
		return err
	}
	described, err := c.conn.PgConn().Prepare(ctx, "", query.Text, nil)
	if err != nil {
		return err
	}
	query.ParameterTypes, c.columnTypes = described.ParamOIDs, typesOf(described)
	var names pg.Array
	for _, field := range described.Fields {
		names.Add(field.Name)
	}
	err = pg.Exec(ctx, c.conn,
		pg.Statement{SQL: "SET LOCAL search_path = pg_catalog, pg_temp"},
		pg.Statement{
			SQL:  "SELECT to_json(ARRAY(SELECT pgr.describe_column(name, type) FROM unnest($1::text[], $2::oid[]) c (name, type)))",
			Args: [][]byte{names.Argument(), pg.Ints(c.columnTypes)}, Row: pg.JSON(&query.Description.Columns),
		},
		pg.Statement{
			SQL:  "SELECT to_json(ARRAY(SELECT format_type(unnest($1::oid[]), -1)))",
			Args: [][]byte{pg.Ints(query.ParameterTypes)}, Row: pg.JSON(&c.input.ParameterTypes),
		})
	if err != nil {
		return err
	}
	c.input.Text, c.input.Width = query.Text, len(described.Fields)
	return pg.Exec(ctx, c.conn, pg.Statement{
		SQL:  "SELECT pgr.resolve($1, $2, $3)",
		Args: pg.Texts(plan.WithPlaceholders(query.Text, c.input.ParameterTypes), query.SearchPath, query.Role),
		Row: func(values [][]byte) error {
			if err := json.Unmarshal(values[0], &c.input); err != nil {
				return err
			}
			return json.Unmarshal(values[0], &c.found)
		},
	})
}

func typesOf(described *pgconn.StatementDescription) []uint32 {
	types := make([]uint32, len(described.Fields))
	for i, field := range described.Fields {
		types[i] = field.DataTypeOID
	}
	return types
}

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
		failures = append(failures, prepare(scope.Slice(0), nil, 1))
	}
	for _, source := range built.Sources {
		if source.Scoped != nil {
			failures = append(failures, prepare(source.Scoped.Lookup, nil, -1))
		}
		if source.Additive != nil {
			failures = append(failures, prepare(source.Additive.Partials, nil, -1), prepare(source.Additive.Combine, nil, 1))
		}
	}
	return cmp.Or(failures...) // after the first, the transaction is aborted
}

// connect joins the plan to the triggers, and takes the fingerprint.
func (c *compilation) connect(ctx context.Context) error {
	query, objects := c.query, c.found.Objects
	var members []uint32
	for _, relation := range c.found.Relations {
		members = append(members, relation.Members...)
	}
	tables, err := capture.Inspect(ctx, c.conn, members)
	if err != nil {
		return err
	}
	query.TableCount, query.Secured, query.Description.BypassedTables = c.found.Tables, c.found.Secured, c.found.BypassedTables
	query.Description.Ordered, query.Description.Strategy = query.Plan.Ordered, query.Plan.Strategy
	query.Description.Dependencies = slices.Clone(query.Plan.Dependencies)
	for i, relation := range c.input.Relations {
		query.listen(relation, c.found.Relations[i].Members, tables, c.conn.Config().User)
	}
	query.Objects = slices.Concat(objects.Relations, objects.Others, objects.Names)
	var names int64
	err = pg.Exec(ctx, c.conn, pg.Statement{
		SQL: `SELECT (SELECT bit_xor(pgr.object_fingerprint(o)) FROM unnest($1::bigint[]) o),
			(SELECT bit_xor(pgr.object_fingerprint(o)) FROM unnest($2::bigint[]) o)`,
		Args: [][]byte{pg.Ints(query.Objects), pg.Ints(objects.Names)},
		Row: func(values [][]byte) error {
			query.Fingerprint, names = pg.ParseInt(values[0]), pg.ParseInt(values[1])
			return nil
		},
	})
	query.tripwire = checkSQL(query.Fingerprint^names, objects.Relations, objects.Others, c.found.Named)
	query.recheck = checkSQL(query.Fingerprint, objects.Relations, slices.Concat(objects.Others, objects.Names), c.found.Named)
	return err
}
