// Command bench times the Go client against the bare stub on an existing subscription, and prints one line of JSON.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"iter"
	"log"
	"os"
	"runtime"
	"slices"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	pgreactive "github.com/pgreactive/pgreactive/clients/go"
	"github.com/pgreactive/pgreactive/clients/scenarios/scripted"
	pb "github.com/pgreactive/pgreactive/proto/pgreactive/v1"
)

const loads, deltas = 9, 201

func main() {
	address, queryID := os.Getenv("PGREACTIVE_ADDRESS"), os.Getenv("PGREACTIVE_QUERY_ID")
	if address == "" || queryID == "" {
		log.Fatal("set PGREACTIVE_ADDRESS and PGREACTIVE_QUERY_ID")
	}
	stub := pb.NewLiveQueryServiceClient(must(grpc.NewClient(address, grpc.WithTransportCredentials(insecure.NewCredentials()))))
	client := must(pgreactive.NewClient(address, pgreactive.Config{}))

	var stubTimes, clientTimes []time.Duration
	for range loads {
		runtime.GC()
		stubTimes = append(stubTimes, timed(func() { loadWithStub(stub, queryID) }))
		runtime.GC()
		clientTimes = append(clientTimes, timed(func() { loadWithClient(client, queryID) }))
	}
	snapshot := loadWithStub(stub, queryID)
	if err := json.NewEncoder(os.Stdout).Encode(map[string]float64{
		"stub_load_ms":   medianMilliseconds(stubTimes),
		"client_load_ms": medianMilliseconds(clientTimes),
		"apply_ms":       max(timeDeltas(snapshot, true), timeDeltas(snapshot, false)),
	}); err != nil {
		log.Fatal(err)
	}
}

func loadWithStub(stub pb.LiveQueryServiceClient, queryID string) *pb.Snapshot {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	stream := must(stub.Stream(ctx, &pb.StreamRequest{QueryId: queryID}))
	snapshot := must(stream.Recv()).GetSnapshot()
	for !snapshot.GetLast() {
		chunk := must(stream.Recv()).GetSnapshot()
		snapshot.Rows, snapshot.Last = append(snapshot.Rows, chunk.GetRows()...), chunk.GetLast()
	}
	return snapshot
}

func loadWithClient(client *pgreactive.Client, queryID string) {
	live := client.Watch(context.Background(), queryID, nil)
	defer live.Close()
	for update, err := range live.Updates(context.Background()) {
		must(update, errors.Join(err, update.Err))
		return
	}
}

// timeDeltas replaces one row after another, and times each from its arrival to the reader's update.
func timeDeltas(snapshot *pb.Snapshot, ordered bool) float64 {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	script := must(scripted.Watch(ctx))
	next, stop := iter.Pull2(script.Updates(ctx))
	defer stop()
	await := func() {
		if update, _, _ := next(); update.State != pgreactive.StateLive {
			log.Fatal(errors.Join(errors.New("the rows are not live"), update.Err))
		}
	}
	rows := snapshot.GetRows()
	script.SendSnapshot(&pb.Snapshot{Columns: snapshot.GetColumns(), Ordered: ordered, Rows: rows, Last: true})
	await()
	var times []time.Duration
	for i := range deltas {
		at := i * len(rows) / deltas
		delta := &pb.Delta{Deleted: rows[at : at+1], Inserted: rows[:1]}
		if ordered {
			delta.DeletedAt, delta.InsertedAt = []uint32{uint32(at)}, []uint32{uint32(at)}
		}
		times = append(times, timed(func() { script.SendDelta(delta); await() }))
	}
	return medianMilliseconds(times)
}

func timed(work func()) time.Duration {
	start := time.Now()
	work()
	return time.Since(start)
}

func medianMilliseconds(times []time.Duration) float64 {
	slices.Sort(times)
	return float64(times[len(times)/2].Microseconds()) / 1000
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
