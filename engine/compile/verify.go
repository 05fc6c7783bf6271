package compile

import (
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/pgreactive/pgreactive/engine/pg"
	"github.com/pgreactive/pgreactive/engine/plan"
)

// planStatement is one statement of a plan.
type planStatement struct {
	sql        string
	parameters []uint32
	rows       rowForm
}

// rowForm is where a statement's rows have the result's columns.
type rowForm int

const (
	noColumns rowForm = iota
	columnsFirst
	columnsAfterTag
)

func statementsOf(built *plan.Plan, parameters []uint32) []planStatement {
	statements := []planStatement{{built.Run, parameters, columnsFirst}, {built.Operands, parameters, noColumns}, {sql: built.Horizon}}
	for _, scope := range built.Scopes {
		statements = append(statements, planStatement{scope.Slice(0), nil, columnsAfterTag})
	}
	for i, source := range built.Sources {
		if _, ofPart := built.Split.PartOf(i); ofPart {
			break
		}
		for _, test := range source.Tests() {
			if test.Probe != nil && !test.Probe.AsService {
				statements = append(statements, planStatement{sql: test.Probe.Lookup})
			}
		}
		if source.Scoped != nil {
			statements = append(statements, planStatement{sql: source.Scoped.Lookup}, planStatement{sql: source.Crossed})
		}
		if source.Additive != nil {
			statements = append(statements, planStatement{sql: source.Additive.Partials}, planStatement{source.Additive.Combine, nil, columnsAfterTag},
				planStatement{sql: source.Additive.Adjust})
		}
	}
	return append(statements, statementsOfParts(built, parameters)...)
}

// verify has PostgreSQL check, for the query's role and in one round trip, each statement that the planner wrote.
func (c *compilation) verify(ctx context.Context, built *plan.Plan) error {
	statements := slices.DeleteFunc(statementsOf(built, c.query.ParameterTypes), func(s planStatement) bool { return s.sql == "" || s.sql == c.query.Text })
	if len(statements) == 0 || built == c.query.Plan { // which has been checked
		return nil
	}
	becomeReader := pg.Statement{SQL: "SELECT pg_catalog.set_config('role', $1, true)", Args: pg.Texts(c.reader.Name)}
	return c.attempt(ctx, func() error {
		pipeline := c.conn.PgConn().StartPipeline(ctx)
		defer pipeline.Close()
		for _, statement := range statements {
			pipeline.SendPrepare("", statement.sql, statement.parameters)
		}
		if err := pipeline.Sync(); err != nil {
			return err
		}
		for _, statement := range statements {
			reply, err := pipeline.GetResults()
			if err == nil {
				err = c.checkColumns(statement.rows, reply.(*pgconn.StatementDescription))
			}
			if err != nil {
				return err
			}
		}
		return nil
	}, becomeReader)
}

func (c *compilation) checkColumns(form rowForm, described *pgconn.StatementDescription) error {
	types := typesOf(described)
	if form == columnsAfterTag {
		types = types[1:]
	}
	if form != noColumns && !slices.Equal(types[:min(len(types), len(c.columnTypes))], c.columnTypes) {
		return fmt.Errorf("its columns have the types %v, not %v", types, c.columnTypes)
	}
	return nil
}
