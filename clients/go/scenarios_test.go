package pgreactive_test

import (
	"context"
	"log"
	"maps"
	"slices"
	"testing"
	"time"

	pgreactive "github.com/pgreactive/pgreactive/clients/go"
	"github.com/pgreactive/pgreactive/clients/scenarios"
	pb "github.com/pgreactive/pgreactive/proto/pgreactive/v1"
	_ "github.com/pgreactive/pgreactive/server" // so that a change to the server voids cached test results
)

var stage *scenarios.Stage

func TestMain(m *testing.M) {
	var err error
	if stage, err = scenarios.NewStage(context.Background()); err != nil {
		log.Fatal(err)
	}
	m.Run()
	if err := stage.Close(); err != nil {
		log.Fatal(err)
	}
}

type player struct {
	*testing.T
	address string
	admin   *pgreactive.Client

	live     *pgreactive.Live
	next     func() pgreactive.Update
	seen     pgreactive.Update
	replayed map[string]int
	reloads  int
}

func newPlayer(t *testing.T) *player {
	p := &player{T: t}
	server := p.ask(scenarios.Request{Reset: true})
	p.address = server.Address
	p.admin = p.connect(pgreactive.Config{Token: server.Token})
	return p
}

func TestScenarios(t *testing.T) {
	file, err := scenarios.Load()
	check(t, err)
	for _, scenario := range file.Scenarios {
		t.Run(scenario.Name, func(t *testing.T) {
			p := newPlayer(t)
			for i, step := range scenario.Steps {
				t.Logf("step %d", i+1)
				p.play(step)
			}
		})
	}
}

func (p *player) ask(request scenarios.Request) scenarios.Response {
	response, err := stage.Do(p.Context(), request)
	check(p.T, err)
	return response
}

func (p *player) connect(config pgreactive.Config) *pgreactive.Client {
	client, err := pgreactive.NewClient(p.address, config)
	check(p.T, err)
	p.Cleanup(func() { check(p.T, client.Close()) })
	return client
}

func (p *player) play(step scenarios.Step) {
	ctx := deadline(p.T)
	if answer := p.ask(step.Request); step.RowsOf != "" {
		step.Rows = answer.Rows
	}
	expectRows := func(rows pgreactive.Rows, err error) {
		check(p.T, err)
		equal(p.T, texts(rows), step.Rows)
	}
	switch {
	case step.Subscribe != nil:
		p.subscribe(step)
	case step.Unsubscribe:
		existed, err := p.admin.Unsubscribe(ctx, scenarios.QueryID)
		check(p.T, err)
		equal(p.T, existed, true)
	case step.Watch != nil:
		p.watch(step)
	case step.Await != "":
		p.await(step)
	case step.Sync:
		expectRows(p.live.Sync(ctx))
	case step.Fetch:
		expectRows(p.admin.Fetch(ctx, scenarios.QueryID, nil))
	}
}

func (p *player) subscribe(step scenarios.Step) {
	definition := &pgreactive.Definition{QueryId: scenarios.QueryID, Query: step.Subscribe.Query, Public: step.Subscribe.Public}
	if step.Subscribe.Notify {
		definition.Mode = pb.Mode_MODE_NOTIFY
	}
	for _, parameter := range step.Subscribe.Parameters {
		definition.Parameters = append(definition.Parameters, &pb.Parameter{Name: parameter.Name})
	}
	_, err := p.admin.Subscribe(deadline(p.T), definition)
	check(p.T, err)
}

func (p *player) watch(step scenarios.Step) {
	token := scenarios.Request{TokenSeconds: step.Watch.TokenSeconds}
	config := pgreactive.Config{
		Token:            p.ask(token).Token,
		Debounce:         time.Duration(step.Watch.DebounceMs) * time.Millisecond,
		HeartbeatTimeout: time.Duration(step.Watch.HeartbeatTimeoutMs) * time.Millisecond,
	}
	if step.Watch.Refresh {
		config.TokenFunc = func(ctx context.Context) (string, error) {
			response, err := stage.Do(ctx, token)
			return response.Token, err
		}
	}
	p.live = p.connect(config).Watch(p.Context(), scenarios.QueryID, step.Watch.Arguments)
	p.next, p.seen, p.replayed, p.reloads = reader(p.T, p.live), pgreactive.Update{}, map[string]int{}, 0
}

func (p *player) await(step scenarios.Step) {
	for string(p.seen.State) != step.Await || step.Reason != "" && step.Reason != pgreactive.Reason(p.seen.Err) ||
		step.Rows != nil && !slices.Equal(texts(p.seen.Rows), step.Rows) {
		if p.seen = p.next(); p.seen.Reloaded {
			p.reloads++
		}
		tally(p.replayed, p.seen.Deleted, -1)
		tally(p.replayed, p.seen.Inserted, 1)
		equal(p.T, p.replayed, tally(map[string]int{}, p.seen.Rows, 1))
	}
	if step.Reloads != 0 {
		equal(p.T, p.reloads, step.Reloads)
	}
}

func tally(copies map[string]int, rows pgreactive.Rows, sign int) map[string]int {
	for _, row := range texts(rows) {
		copies[row] += sign
	}
	maps.DeleteFunc(copies, func(_ string, count int) bool { return count == 0 })
	return copies
}
