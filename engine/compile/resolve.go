package compile

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/pgreactive/pgreactive/engine/effects"
	"github.com/pgreactive/pgreactive/engine/effects/nodetree"
	"github.com/pgreactive/pgreactive/engine/fault"
	"github.com/pgreactive/pgreactive/engine/pg"
	"github.com/pgreactive/pgreactive/engine/plan"
	"github.com/pgreactive/pgreactive/engine/schema"
	"github.com/pgreactive/pgreactive/engine/sqltext"
)

var generations atomic.Int64

// compilation is one attempt, in one transaction. The fingerprint comes from the transaction's
// snapshot, which is older than all else that it learns, so DDL meanwhile is never overlooked.
type compilation struct {
	conn     *pgx.Conn
	query    *Query
	reader   reader
	resolved resolution
	answer   *effects.Answer
	input    plan.Input
	// stored holds, for each of the input's relations, the tables that store its rows.
	stored [][]uint32
	// columnTypes are those of the user's text, which the plan's statements must have too.
	columnTypes []uint32
	// misreading says why any text but the user's own could mean something else under the query's search path.
	misreading string
	// interrupted is a failure that says nothing about the plan.
	interrupted error
}

// resolution is what pgr.resolve says.
type resolution struct {
	Tables int            `json:"tables"`
	Probe  uint32         `json:"probe"`
	Text   string         `json:"resolved"`
	Tree   *nodetree.Node `json:"tree"`
}

func compileOn(ctx context.Context, conn *pgx.Conn, key Key, given *givenSettings) (*Query, error) {
	c := &compilation{conn: conn, query: &Query{Key: key, Generation: generations.Add(1), given: given}}
	ctx, cancel := context.WithTimeout(ctx, 3*pg.Timeout)
	defer cancel()
	if err := c.run(ctx); err != nil {
		_ = pg.Exec(ctx, conn, pg.Rollback) // the pool discards a session that is left in a transaction
		return nil, pg.Fault(err, fault.InvalidQuery, conn.Config().User)
	}
	given.note(c.query)
	return c.query, nil
}

func (c *compilation) run(ctx context.Context) error {
	for _, step := range []func(context.Context) error{c.begin, c.resolve, c.analyze, c.describeInput, c.plan, c.connect, c.end} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return nil
}

// resolve has PostgreSQL check the text, and give each name in it a meaning.
func (c *compilation) resolve(ctx context.Context) error {
	query := c.query
	described, err := c.conn.PgConn().Prepare(ctx, "", query.Text, nil)
	if err != nil {
		return c.explainRejection(ctx, err)
	}
	query.ParameterTypes, c.columnTypes = described.ParamOIDs, typesOf(described)
	var names pg.Array
	for _, field := range described.Fields {
		names.Add(field.Name)
	}
	description := []pg.Statement{
		ownPath,
		{
			SQL:  "SELECT to_json(ARRAY(SELECT pgr.describe_column(name, type) FROM unnest($1::text[], $2::oid[]) c (name, type)))",
			Args: [][]byte{names.Argument(), pg.Ints(c.columnTypes)}, Row: pg.JSON(&query.Description.Columns),
		},
	}
	if len(query.ParameterTypes) > 0 { // the view needs their names
		if err := pg.Exec(ctx, c.conn, append(description, c.describeParameters()...)...); err != nil {
			return err
		}
		description = nil
	}
	return pg.Exec(ctx, c.conn, append(description, pg.Statement{
		SQL: "SELECT pgr.resolve($1, $2, $3, for_service => true)",
		Args: append(pg.Texts(sqltext.WithPlaceholders(query.Text, c.input.ParameterTypes), c.reader.ResolvedPath),
			pg.Int(int64(c.reader.OID))),
		Row: pg.JSON(&c.resolved),
	})...)
}

func (c *compilation) describeParameters() []pg.Statement {
	types := [][]byte{pg.Ints(c.query.ParameterTypes)}
	namesSQL := "SELECT to_json(ARRAY(SELECT format_type(unnest($1::oid[]), -1)))"
	if c.reader.firstSchema() != "pg_catalog" { // a user's type could hide a built-in one
		namesSQL = `SELECT to_json(ARRAY(SELECT format('%s.%I', typnamespace::regnamespace, typname)
			FROM unnest($1::oid[]) WITH ORDINALITY p (id, place) JOIN pg_type ON oid = id ORDER BY place))`
	}
	return []pg.Statement{
		{SQL: namesSQL, Args: types, Row: pg.JSON(&c.input.ParameterTypes)},
		{SQL: "SELECT to_json(ARRAY(SELECT pgr.describe_column('', unnest($1::oid[]))))", Args: types, Row: pg.JSON(&c.query.Description.ParameterTypes)},
	}
}

func typesOf(described *pgconn.StatementDescription) []uint32 {
	types := make([]uint32, len(described.Fields))
	for i, field := range described.Fields {
		types[i] = field.DataTypeOID
	}
	return types
}

// analyze finds all that the query can read, and from that who may read the query.
func (c *compilation) analyze(ctx context.Context) error {
	answer, err := effects.Analyze(ctx, c.conn, effects.Query{
		Text: c.query.Text, Parameters: len(c.query.ParameterTypes), Tree: c.resolved.Tree, Probe: c.resolved.Probe,
		Role: c.reader.OID, SearchPath: c.reader.Path, ResolvedPath: c.reader.ResolvedPath, Impersonates: c.reader.Impersonates,
	})
	if errors.Is(err, effects.ErrOvertaken) {
		return KeepsChanging()
	}
	if err != nil {
		return err
	}
	if len(answer.Unsafe) > 0 {
		return fault.New(fault.InvalidQuery, "%s", answer.Unsafe[0])
	}
	answer.Objects = withPlannersBuiltIns(answer.Objects)
	query := c.query
	c.answer, query.answer = answer, answer
	query.Reader, query.path, query.TableCount = c.reader.Name, c.reader.Path, c.resolved.Tables
	query.DiscardsPlans = len(answer.Unknown)+len(answer.Folded) > 0
	query.Description.Bypasses = answer.Bypasses
	query.Description.ClaimsProven = !answer.ReadsAllClaims()
	query.Description.ClaimsRead = slices.DeleteFunc(slices.Clone(answer.Claims), func(path []string) bool { return len(path) == 0 })
	return nil
}

// end leaves the transaction. Rows that row security hides are about to be stored, so it has our tables closed first.
func (c *compilation) end(ctx context.Context) error {
	statements := []pg.Statement{pg.Rollback}
	if c.answer.Secured {
		statements = append(statements, schema.SealBeforeStoring)
	}
	return pg.Exec(ctx, c.conn, statements...)
}
