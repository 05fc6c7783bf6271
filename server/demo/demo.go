// Package demo is the shop of "pgreactive dev": a few tables, orders that keep changing, and live queries on them.
package demo

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/pgreactive/pgreactive/engine"
	"github.com/pgreactive/pgreactive/engine/subscription"
)

const openingOrders = 40

var (
	//go:embed schema.sql
	schema string
	//go:embed trade.sql
	trade string
)

// Subscriptions are the shop's live queries.
var Subscriptions = []subscription.Definition{
	{QueryID: "latest_orders", Query: `SELECT o.id, c.name AS customer, p.name AS product, o.status, o.total
FROM orders o JOIN customers c ON c.id = o.customer_id JOIN products p ON p.id = o.product_id
ORDER BY o.id DESC LIMIT 15`},
	{QueryID: "sales_by_status", Query: `SELECT status, count(*) AS orders, sum(total) AS total FROM orders GROUP BY status ORDER BY status`},
	{QueryID: "top_customers", Query: `SELECT c.id, c.name, count(*) AS orders, sum(o.total) AS total
FROM orders o JOIN customers c ON c.id = o.customer_id WHERE o.status <> 'cancelled'
GROUP BY c.id ORDER BY total DESC, c.id LIMIT 5`},
	{
		QueryID: "customer_orders", Query: `SELECT id, status, total FROM orders WHERE customer_id = $1 ORDER BY id DESC`,
		Parameters: []subscription.Parameter{{Name: "customer"}},
	},
}

// Shop is the demo's database.
type Shop struct {
	pool *pgxpool.Pool
}

// Open fills an empty database. The shop must be closed.
func Open(ctx context.Context, databaseURL string) (*Shop, error) {
	pool, err := pgxpool.New(ctx, databaseURL)
	if err != nil {
		return nil, err
	}
	if _, err = pool.Exec(ctx, schema+strings.Repeat(trade, openingOrders)+"ANALYZE customers, products, orders"); err != nil {
		pool.Close()
		return nil, fmt.Errorf("open the demo shop: %w", err)
	}
	return &Shop{pool: pool}, nil
}

// Subscribe registers Subscriptions.
func Subscribe(ctx context.Context, live *engine.Engine) error {
	for _, definition := range Subscriptions {
		definition.Mode, definition.Public = subscription.Delta, true
		if _, err := live.Subscribe(ctx, definition); err != nil {
			return fmt.Errorf("subscribe to the demo's %s: %w", definition.QueryID, err)
		}
	}
	return nil
}

// Trade changes orders every second, until the context ends or the database is gone.
func (s *Shop) Trade(ctx context.Context) error {
	ticker := time.NewTicker(time.Second)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-ticker.C:
		}
		// Any other error comes from the user trying a migration or a lock, which must not end the demo.
		_, err := s.pool.Exec(ctx, trade)
		if _, gone := errors.AsType[*pgconn.ConnectError](err); gone {
			return fmt.Errorf("the demo's database is gone: %w", err)
		}
	}
}

// Close releases the shop's connections.
func (s *Shop) Close() { s.pool.Close() }
