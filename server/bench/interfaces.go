package main

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"time"

	pb "github.com/pgreactive/pgreactive/proto/pgreactive/v1"
	"github.com/pgreactive/pgreactive/server/terminal"
)

// way is an interface to time, and the reader that does the least for the same work.
type way struct {
	name        string
	ours, least reader
	leastName   string
	// fixed is what a feature costs here by design, on top of the least.
	fixed map[string]time.Duration
	lacks []string
	// rest is the pause before a write.
	rest time.Duration
}

// shape is a query over the orders, and the features to time with it.
type shape struct {
	name, query string
	mode        pb.Mode
	features    []string
}

const (
	firstRows = "first rows"
	oneDelta  = "write to application"
	bulkDelta = "bulk change, commit to application"
	resumed   = "resume with 100 missed deltas"
	fetched   = "Fetch"
	synced    = "Sync"
	refetched = "write to new rows"
)

var everySize = []shape{
	{query: filterQuery, features: []string{firstRows, fetched, oneDelta, synced, resumed, bulkDelta}},
	{name: "ordered, ", query: filterQuery + " ORDER BY total, id", features: []string{oneDelta, bulkDelta}},
	{name: "notify mode, ", query: filterQuery, mode: pb.Mode_MODE_NOTIFY, features: []string{refetched}},
}

func shapesFor(rows int) []shape {
	switch features := []string{firstRows, oneDelta}; rows {
	case 10_000:
		var columns strings.Builder
		for i := range 62 {
			fmt.Fprintf(&columns, ", md5((id + %d)::text) AS c%[1]d", i)
		}
		return []shape{
			{name: "64 columns, ", query: "SELECT id, total" + columns.String() + " FROM orders", features: features},
			{name: "mixed types, ", features: features, query: `SELECT md5(id::text)::uuid, to_timestamp(id), total::float8, ARRAY[id, region],
				('{"tags": ["é", "世界"], "total": ' || total || '}')::jsonb, repeat(E'naïve "text"\n', 10) FROM orders`},
		}
	case 100_000:
		return append([]shape{{name: "duplicates, ", query: "SELECT region FROM orders", features: features}}, everySize...)
	}
	return everySize
}

// benchInterfaces times each feature through each client, a browser and the terminal, and ranks the gaps.
func benchInterfaces(l *lab) {
	type finding struct {
		work, leastName string
		ours, least     time.Duration
	}
	var findings []finding
	s, wanted := l.serve(), regexp.MustCompile(*cases)
	t := trial{lab: l, service: s, relay: l.relay(s.Addresses)}
	ways := l.ways(t.relay)
	for _, t.rows = range []int{1000, 10_000, 100_000, 1_000_000} {
		made := false
		for _, shape := range shapesFor(t.rows) {
			for _, w := range ways {
				work := w.name + ": " + shape.name + rowCount(t.rows)
				if !wanted.MatchString(work) {
					continue
				}
				if !made {
					must(s.Unsubscribe(context.Background(), &pb.UnsubscribeRequest{QueryId: "q"}))
					l.shop(t.rows)
					made = true
				}
				must(s.Subscribe(context.Background(), &pb.SubscribeRequest{QueryId: "q", Query: shape.query, Mode: shape.mode}))
				features := slices.DeleteFunc(slices.Clone(shape.features), func(f string) bool { return slices.Contains(w.lacks, f) })
				least, ours := t.run(w.least, features, w.rest), t.run(w.ours, features, w.rest)
				for i, feature := range features {
					f := finding{work + ", " + feature, w.leastName, ours[i], least[i] + w.fixed[feature]}
					gap(f.work, f.ours, f.leastName, f.least)
					findings = append(findings, f)
				}
			}
		}
	}
	slices.SortFunc(findings, func(a, b finding) int { return cmp.Compare(ratio(b.ours, b.least), ratio(a.ours, a.least)) })
	report("**The widest gaps**", "", "", outcome{})
	for _, f := range findings[:min(len(findings), 20)] {
		gap(f.work, f.ours, f.leastName, f.least)
	}
}

func (l *lab) ways(r *relay) []way {
	var ways []way
	for _, client := range [][2]string{{"go", "Go"}, {"node", "Node"}, {"browser", "Chromium"}, {"python", "Python"}, {"asyncio", "Python asyncio"}} {
		p := l.probe(client[0], r.Addresses)
		ways = append(ways, way{name: client[1], ours: side{p, "client"}, least: side{p, "stub"}, leastName: "bare stub", rest: pause})
	}
	binary := l.buildBinary()
	startUp := sample(9, func() { check(exec.Command(binary, "version").Run()) }).p50()
	lines := way{
		name: "watch, JSON lines", ours: &watchCommand{binary: binary, address: r.GRPC}, least: ways[0].least, leastName: "raw gRPC",
		// The command keeps the client's default debounce.
		fixed: map[string]time.Duration{firstRows: startUp, refetched: 50 * time.Millisecond}, lacks: []string{fetched, synced}, rest: pause,
	}
	table := lines
	// Changes that come within a frame of the last wait for the next by design, as all but the first of a resume do.
	table.name, table.ours, table.rest = "watch, table", &watchCommand{binary: binary, address: r.GRPC, table: true}, terminal.FrameTime+pause
	table.fixed = maps.Clone(lines.fixed)
	table.fixed[resumed] = terminal.FrameTime
	return append(ways, lines, table)
}

// trial times features over the orders.
type trial struct {
	*lab
	service *service
	relay   *relay
	rows    int
	added   int
}

// run returns the median time of each feature. Those that need no open stream must come first.
func (t *trial) run(r reader, features []string, rest time.Duration) (times []time.Duration) {
	heavy, light := max(1, min(5, 300_000/t.rows)), max(3, int(90*time.Millisecond/rest))
	if t.added > 0 {
		t.exec("DELETE FROM orders WHERE id > $1", t.rows)
		t.added = 0
	}
	t.sync()
	open := false
	// after times how long the reader takes to have some changes, from the moment that cause returns.
	after := func(changes int, cause func() time.Time) time.Duration {
		arrival := r.expect(changes)
		time.Sleep(rest)
		since := cause()
		return arrival().Sub(since)
	}
	for _, feature := range features {
		count, measure := heavy, func() time.Duration {
			return after(1, func() time.Time {
				began := time.Now()
				t.write(1)
				return began
			})
		}
		switch feature {
		case firstRows:
			measure = func() time.Duration { return once(r, "watch") }
		case fetched:
			measure = func() time.Duration { return once(r, "fetch") }
		case oneDelta:
			count = light
		case synced:
			count, measure = light, func() time.Duration { return r.do("sync") }
		case bulkDelta:
			measure = func() time.Duration {
				return after(1, func() time.Time {
					t.write(min(t.rows, 10_000)) // about as many as one delta holds
					return time.Now()
				})
			}
		case resumed:
			count, measure = min(heavy, 3), func() time.Duration {
				return after(100, func() time.Time {
					t.relay.cut(func() {
						for range 100 {
							t.write(1)
							t.sync() // so that no two share a delta
						}
					})
					return time.Now()
				})
			}
		}
		if !open && feature != firstRows && feature != fetched {
			r.do("watch")
			defer r.do("close")
			open = true
		}
		runs := make([]time.Duration, count)
		for i := range runs {
			runs[i] = measure()
		}
		times = append(times, median(runs))
	}
	return times
}

// write updates some orders. It also adds one, which shows in the terminal's count wherever the changed rows are.
func (t *trial) write(orders int) {
	t.added++
	first := 1 + t.added*7919%(t.rows-orders+1)
	t.exec(`WITH added AS (INSERT INTO orders VALUES ($1, 1, 0, 1, 'open'))
		UPDATE orders SET total = total + 1 WHERE id >= $2 AND id < $3`, t.rows+t.added, first, first+orders)
}

func (t *trial) sync() { must(t.service.Sync(context.Background(), &pb.SyncRequest{QueryId: "q"})) }
