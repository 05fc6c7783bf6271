package server

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"google.golang.org/grpc"

	"github.com/pgreactive/pgreactive/engine"
	"github.com/pgreactive/pgreactive/engine/feed"
	pb "github.com/pgreactive/pgreactive/proto/pgreactive/v1"
	"github.com/pgreactive/pgreactive/server/access"
	"github.com/pgreactive/pgreactive/server/wire"
)

// service handles the calls of admitted callers. The interceptors turn its errors into statuses.
type service struct {
	pb.UnimplementedLiveQueryServiceServer

	engine  *engine.Engine
	encoder wire.Encoder
	metrics *metrics
	maxAge  time.Duration
}

var errReconnect = access.Refuse(reconnect, "the stream has reached --max-connection-age: reconnect and resume")

func (s *service) Stream(request *pb.StreamRequest, out grpc.ServerStreamingServer[pb.StreamResponse]) (err error) {
	ctx, cancel := s.untilOld(out.Context())
	defer cancel()
	read, err := callerOf(ctx).Begin(access.Streaming, request.GetArguments())
	if err != nil {
		return err
	}
	defer func() { read.End(err) }()
	var resume *feed.Position
	if position := request.GetResume(); position != nil {
		resume = &feed.Position{Gen: position.GetGen(), Seq: position.GetSeq()}
	}
	stream, err := s.engine.Stream(ctx, request.GetQueryId(), read.Bind, resume)
	if err != nil {
		return err
	}
	defer stream.Close()
	s.metrics.streams.Inc()
	defer s.metrics.streams.Dec()

	send := sender(out)
	for {
		event, err := stream.Next()
		if err != nil {
			return err
		}
		if event.Kind == feed.Overflow {
			s.metrics.overflows.WithLabelValues(string(event.Reason)).Inc()
		}
		if err := s.encoder.Stream(event, send); errors.Is(err, wire.ErrDeltaTooLarge) {
			stream.Restart(feed.DeltaTooLarge)
		} else if err != nil {
			return err
		}
	}
}

func (s *service) Fetch(request *pb.FetchRequest, out grpc.ServerStreamingServer[pb.FetchResponse]) (err error) {
	read, err := callerOf(out.Context()).Begin(access.Once, request.GetArguments())
	if err != nil {
		return err
	}
	defer func() { read.End(err) }()
	snapshot, err := s.engine.Fetch(out.Context(), request.GetQueryId(), read.Bind)
	if err != nil {
		return err
	}
	return s.encoder.Fetch(snapshot, sender(out))
}

func (s *service) Sync(ctx context.Context, request *pb.SyncRequest) (*pb.SyncResponse, error) {
	read, err := callerOf(ctx).Begin(access.Once, request.GetArguments())
	if err != nil {
		return nil, err
	}
	position, err := s.engine.Sync(ctx, request.GetQueryId(), read.Bind)
	read.End(err)
	return &pb.SyncResponse{Gen: position.Gen, Seq: position.Seq}, err
}

// untilOld ends a stream after gRPC has retired its connection, which takes up to 1.1 times the age.
// The client then resumes on a new one, and the jitter keeps clients from doing so together.
func (s *service) untilOld(ctx context.Context) (context.Context, context.CancelFunc) {
	if s.maxAge == 0 {
		return ctx, func() {}
	}
	return context.WithTimeoutCause(ctx, time.Duration(float64(s.maxAge)*(1.2+0.3*rand.Float64())), errReconnect)
}

// sender sends nothing once the caller's token has expired, not even the rest of a snapshot.
func sender(out grpc.ServerStream) func(*wire.Message) error {
	ctx := out.Context()
	return func(message *wire.Message) error {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		return out.SendMsg(message)
	}
}
