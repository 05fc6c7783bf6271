// Package scripted feeds the Go client events that a test or a benchmark makes up, such as those no correct server sends.
package scripted

import (
	"context"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"

	pgreactive "github.com/pgreactive/pgreactive/clients/go"
	pb "github.com/pgreactive/pgreactive/proto/pgreactive/v1"
)

// Script is a live query and the other end of its streams.
type Script struct {
	*pgreactive.Live
	// Requests gets the request of each stream that the client opens.
	Requests chan *pb.StreamRequest
	events   chan *pb.StreamResponse
	seq      int64
}

// Watch starts a live query, which lasts until ctx ends.
func Watch(ctx context.Context) (*Script, error) {
	script := &Script{Requests: make(chan *pb.StreamRequest, 16), events: make(chan *pb.StreamResponse)}
	open := func(ctx context.Context, _ *grpc.StreamDesc, _ *grpc.ClientConn, _ string, _ grpc.Streamer, _ ...grpc.CallOption) (grpc.ClientStream, error) {
		return &stream{ctx: ctx, script: script}, nil
	}
	// The interceptor never dials.
	client, err := pgreactive.NewClient("localhost:0", pgreactive.Config{DialOptions: []grpc.DialOption{grpc.WithStreamInterceptor(open)}})
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, func() { _ = client.Close() })
	script.Live = client.Watch(ctx, "scripted", nil)
	return script, nil
}

// Send sends an event as it is.
func (s *Script) Send(event *pb.StreamResponse) { s.events <- event }

// SendSnapshot sends a chunk at the present position.
func (s *Script) SendSnapshot(chunk *pb.Snapshot) {
	s.Send(&pb.StreamResponse{Gen: 1, Seq: s.seq, Event: &pb.StreamResponse_Snapshot{Snapshot: chunk}})
}

// SendDelta sends a delta at the next position.
func (s *Script) SendDelta(delta *pb.Delta) {
	s.seq++
	s.Send(&pb.StreamResponse{Gen: 1, Seq: s.seq, Event: &pb.StreamResponse_Delta{Delta: delta}})
}

// TextRows makes a row of text values from each list.
func TextRows(rows ...[]string) []*pb.Row {
	messages := make([]*pb.Row, len(rows))
	for i, row := range rows {
		messages[i] = &pb.Row{}
		for _, text := range row {
			messages[i].Values = append(messages[i].Values, &pb.Value{Kind: &pb.Value_TextValue{TextValue: text}})
		}
	}
	return messages
}

type stream struct {
	grpc.ClientStream
	ctx    context.Context
	script *Script
}

func (s *stream) CloseSend() error { return nil }

func (s *stream) SendMsg(message any) error {
	if request, ok := message.(*pb.StreamRequest); ok {
		s.script.Requests <- request
	}
	return nil
}

func (s *stream) RecvMsg(message any) error {
	select {
	case event := <-s.script.events:
		if target, ok := message.(proto.Message); ok {
			proto.Merge(target, event)
		}
		return nil
	case <-s.ctx.Done():
		return s.ctx.Err()
	}
}
