package pg

import (
	"cmp"
	"context"
	"encoding/json"
	"strconv"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
)

const (
	// MaxPrepared bounds the memory that a backend spends on our plans. It allows two statements for each of some thousand queries.
	MaxPrepared = 5000
	// maxMessage is PostgreSQL's own limit.
	maxMessage = 1 << 30
)

// Statement is one step of a pipeline. Arguments and values are text; nil is NULL.
type Statement struct {
	SQL  string
	Args [][]byte
	// Types are those of the arguments, if the SQL does not settle them.
	Types []uint32
	// Generation keeps apart statements whose equal text has different meanings.
	Generation int64
	// Once plans the statement for these arguments alone, and does not keep it.
	Once bool
	// FirstUse runs it only on a session that has not yet run it for this Generation.
	FirstUse bool
	// Premises, if set, runs it only on a session whose last premise for one of these keys was another, or none.
	Premises map[uint32]int64
	// VoidsPremises makes the session forget all premises.
	VoidsPremises bool
	// MaxMessage, if not zero, is the longest row or error that is read. A longer one ends the session.
	MaxMessage int
	// Row receives each row, whose values it must not keep. An error from it ends the session.
	Row func(values [][]byte) error
}

type preparedKey struct {
	sql        string
	generation int64
}

// prepared is what a session has been told to keep.
type prepared struct {
	// statements have no fields until PostgreSQL has described them.
	statements map[preparedKey]*pgconn.StatementDescription
	count      int
	// premises are those of the statements that it has been sent, in the epoch that ExpirePremises was last given.
	premises map[uint32]int64
	epoch    int64
}

// skips reports whether a statement is to be left out, and notes its premises.
func (p *prepared) skips(statement Statement) bool {
	if statement.VoidsPremises {
		clear(p.premises)
	}
	if statement.FirstUse {
		_, known := p.statements[preparedKey{statement.SQL, statement.Generation}]
		return known
	}
	unchanged := statement.Premises != nil
	for key, premise := range statement.Premises {
		last, known := p.premises[key]
		unchanged = unchanged && known && last == premise
		p.premises[key] = premise
	}
	return unchanged
}

func preparedOn(session *pgconn.PgConn) *prepared {
	cache, _ := session.CustomData()["prepared"].(*prepared)
	if cache == nil {
		cache = &prepared{statements: map[preparedKey]*pgconn.StatementDescription{}, premises: map[uint32]int64{}}
		session.CustomData()["prepared"] = cache
	}
	return cache
}

// confirm spares a statement's later runs the description of its rows. Runs that were sent already keep the entry that asks for one.
func (p *prepared) confirm(key preparedKey, fields []pgconn.FieldDescription) {
	p.statements[key] = &pgconn.StatementDescription{Name: p.statements[key].Name, Fields: fields}
}

// shrink drops statements at random. Dropping the oldest would miss every time, if more than fit are used in turn.
func (p *prepared) shrink(pipeline *pgconn.Pipeline) {
	for key, described := range p.statements {
		if len(p.statements) <= MaxPrepared {
			return
		}
		pipeline.SendDeallocate(described.Name)
		delete(p.statements, key)
	}
}

// Prepared reports whether a session can run a statement without parsing it.
func Prepared(conn *pgx.Conn, statement Statement) bool {
	_, known := preparedOn(conn.PgConn()).statements[preparedKey{statement.SQL, statement.Generation}]
	return known && !statement.Once
}

// ForgetPremises makes a session run the next statement that has any.
func ForgetPremises(conn *pgx.Conn) { clear(preparedOn(conn.PgConn()).premises) }

// ExpirePremises is ForgetPremises, unless the session was last given the same epoch.
func ExpirePremises(conn *pgx.Conn, epoch int64) {
	if cache := preparedOn(conn.PgConn()); cache.epoch != epoch {
		ForgetPremises(conn)
		cache.epoch = epoch
	}
}

// Run sends statements in one round trip. On an error it returns the index of the
// statement that failed; those after it did not run.
func Run(ctx context.Context, conn *pgx.Conn, statements ...Statement) (int, error) {
	session := conn.PgConn()
	cache := preparedOn(session)
	pipeline := session.StartPipeline(ctx)
	cache.shrink(pipeline)
	var unconfirmed []preparedKey
	skipped := make([]bool, len(statements))
	for i, statement := range statements {
		skipped[i] = cache.skips(statement)
		if skipped[i] {
			continue
		}
		if statement.Once {
			pipeline.SendQueryParams(statement.SQL, statement.Args, statement.Types, nil, nil)
			continue
		}
		key := preparedKey{statement.SQL, statement.Generation}
		described, known := cache.statements[key]
		if !known {
			cache.count++
			described = &pgconn.StatementDescription{Name: "pgr" + strconv.Itoa(cache.count)}
			cache.statements[key] = described
			unconfirmed = append(unconfirmed, key)
			pipeline.SendPrepare(described.Name, key.sql, statement.Types)
		}
		pipeline.SendQueryStatement(described, statement.Args, nil, nil)
	}
	defer session.Frontend().SetMaxBodyLen(maxMessage)
	done, err := 0, pipeline.Sync()
	for err == nil {
		for done < len(statements) && skipped[done] {
			done++
		}
		if done < len(statements) {
			session.Frontend().SetMaxBodyLen(cmp.Or(statements[done].MaxMessage, maxMessage))
		}
		var reply any
		reply, err = pipeline.GetResults()
		switch reply := reply.(type) {
		case *pgconn.StatementDescription:
			cache.confirm(unconfirmed[0], reply.Fields)
			unconfirmed = unconfirmed[1:]
		case *pgconn.ResultReader:
			if err = read(session, reply, statements[done].Row); err == nil {
				done++
			}
		case *pgconn.PipelineSync:
			return done, pipeline.Close()
		}
	}
	for _, key := range unconfirmed {
		delete(cache.statements, key)
	}
	for _, statement := range statements[min(done, len(statements)):] {
		if statement.Premises != nil || statement.VoidsPremises { // what did not run was noted all the same
			clear(cache.premises)
		}
	}
	_ = pipeline.Close() // it can only repeat err, or fail in a way that closes the session
	return min(done, len(statements)-1), err
}

func read(session *pgconn.PgConn, rows *pgconn.ResultReader, receive func([][]byte) error) error {
	for receive != nil && rows.NextRow() {
		if err := receive(rows.Values()); err != nil {
			_ = session.Conn().Close() // the only way not to read the rest
			return err
		}
	}
	_, err := rows.Close()
	return err
}

// Exec runs statements of our own, within Timeout.
func Exec(ctx context.Context, conn *pgx.Conn, statements ...Statement) error {
	ctx, cancel := context.WithTimeout(ctx, Timeout)
	defer cancel()
	_, err := Run(ctx, conn, statements...)
	return err
}

// ExecOn is Exec on any session of a pool.
func ExecOn(ctx context.Context, pool *pgxpool.Pool, statements ...Statement) error {
	return With(ctx, pool, func(conn *pgx.Conn) error { return Exec(ctx, conn, statements...) })
}

// JSON returns a Row function that decodes the first value.
func JSON(into any) func([][]byte) error {
	return func(values [][]byte) error { return json.Unmarshal(values[0], into) }
}

// Bool returns a Row function that stores the first value.
func Bool(into *bool) func([][]byte) error {
	return func(values [][]byte) error {
		*into = string(values[0]) == "t"
		return nil
	}
}

// Transaction control, as steps of a pipeline.
var (
	BeginSnapshot = Statement{SQL: "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"}
	Rollback      = Statement{SQL: "ROLLBACK"}
	Commit        = Statement{SQL: "COMMIT"}
)
