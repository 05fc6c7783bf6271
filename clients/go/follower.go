package pgreactive

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/cenkalti/backoff/v5"

	pb "github.com/pgreactive/pgreactive/proto/pgreactive/v1"
)

// follower keeps a Live current, over one stream after another.
type follower struct {
	live  *Live
	retry *backoff.ExponentialBackOff
	// held takes deltas at the Live's position. It is nil when there is nothing to resume from.
	held *result
}

// attempt is the state of one stream.
type attempt struct {
	*follower
	chunks assembler
	// behind is true from an overflow or an invalidation until the rows that follow it.
	behind      bool
	invalidated Position
	fetchDue    <-chan time.Time
	asOf        time.Time
}

// run returns the error that retrying cannot mend, or nil when the Live is closed.
func (f *follower) run(ctx context.Context) error {
	for {
		err := (&attempt{follower: f}).follow(ctx)
		if ctx.Err() != nil || f.live.client.open.Err() != nil {
			return nil
		}
		if !f.live.client.retries(err) {
			return err
		}
		f.live.setState(StateStale, err)
		if !pause(ctx, f.retry.NextBackOff()) {
			return nil
		}
	}
}

func (a *attempt) follow(ctx context.Context) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	live, client := a.live, a.live.client
	timeout := client.config.HeartbeatTimeout
	watchdog := time.AfterFunc(timeout, func() {
		cancel(unavailable(ReasonHeartbeatMissed, fmt.Errorf("the server has sent nothing for %s", timeout)))
	})
	defer watchdog.Stop()
	progress := func() { watchdog.Reset(timeout) }

	request := &pb.StreamRequest{QueryId: live.queryID, Arguments: live.arguments}
	if position := live.Current().Position; a.held != nil {
		request.Resume = &pb.Position{Gen: position.Gen, Seq: position.Seq}
	}
	stream, err := call(ctx, client, client.stub.Stream, request)
	if err != nil {
		return err
	}
	events := make(chan *pb.StreamResponse)
	go func() {
		for ctx.Err() == nil {
			event, err := stream.Recv()
			if err != nil {
				cancel(explain(ctx, err))
				return
			}
			select {
			case events <- event:
			case <-ctx.Done():
			}
		}
	}()

	for {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case event := <-events:
			if err := a.handle(event); err != nil {
				a.held = nil
				return unavailable(ReasonOutOfStep, err)
			}
		case <-a.fetchDue:
			fetched, err := client.fetch(ctx, live.queryID, live.arguments, progress)
			if err != nil {
				return err
			}
			a.adopt(fetched.rows, a.invalidated, Change{Reloaded: true})
		}
		progress()
	}
}

func (a *attempt) handle(response *pb.StreamResponse) error {
	position := Position{response.GetGen(), response.GetSeq()}
	switch event := response.GetEvent().(type) {
	case *pb.StreamResponse_Snapshot:
		if loaded := a.chunks.add(event.Snapshot); loaded != nil {
			a.held = loaded
			a.adopt(loaded.rows, position, Change{Reloaded: true})
			loaded.prepare() // readers need not wait for it
		}
	case *pb.StreamResponse_Delta:
		if at := a.live.Current().Position; a.held == nil || position != (Position{at.Gen, at.Seq + 1}) {
			return fmt.Errorf("a delta for position %v arrived at %v", position, at)
		}
		change, err := a.held.apply(event.Delta)
		if err != nil {
			return err
		}
		a.adopt(a.held.rows, position, change)
	case *pb.StreamResponse_Overflow:
		a.chunks, a.behind, a.fetchDue = assembler{}, true, nil
		a.live.setState(StateStale, nil)
	case *pb.StreamResponse_Invalidated:
		a.invalidate(position)
	case *pb.StreamResponse_Heartbeat:
		a.heartbeat(event.Heartbeat.GetAsOf().AsTime())
	}
	return nil
}

// invalidate never puts off a fetch that is due, so steady writes cannot starve it.
func (a *attempt) invalidate(position Position) {
	if a.fetchDue == nil {
		delay := a.live.client.config.Debounce
		if a.live.Current().State != StateLive {
			delay = 0
		}
		a.fetchDue = time.After(delay)
	}
	a.held, a.behind, a.invalidated = nil, true, position
}

// heartbeat compares the server's clock only with itself, since ours may differ.
func (a *attempt) heartbeat(asOf time.Time) {
	switch {
	case asOf.Equal(a.asOf):
		a.live.setState(StateStale, unavailable("STALE", errors.New("the server cannot confirm that the result is current")))
	case !a.behind && a.live.Current().edition > 0:
		a.retry.Reset()
		a.live.setState(StateLive, nil)
	}
	a.asOf = asOf
}

func (a *attempt) adopt(rows Rows, position Position, change Change) {
	a.behind, a.fetchDue = false, nil
	a.retry.Reset()
	a.live.setRows(rows, position, change)
}
