package server

import (
	"context"
	"strings"

	"go.uber.org/zap"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"

	pb "github.com/pgreactive/pgreactive/proto/pgreactive/v1"
	"github.com/pgreactive/pgreactive/server/access"
)

var servicePrefix = "/" + pb.LiveQueryService_ServiceDesc.ServiceName + "/"

// readMethods are open to non-admins. Any other method of the service, a new one too, is for admins.
var readMethods = map[string]bool{"Stream": true, "Fetch": true, "Sync": true}

type callerKey struct{}

func callerOf(ctx context.Context) *access.Caller { return ctx.Value(callerKey{}).(*access.Caller) }

func (s *Server) interceptUnary(ctx context.Context, request any, info *grpc.UnaryServerInfo, handle grpc.UnaryHandler) (response any, err error) {
	err = s.intercept(ctx, info.FullMethod, func(ctx context.Context) (err error) {
		response, err = handle(ctx, request)
		return err
	})
	return response, err
}

func (s *Server) interceptStream(service any, stream grpc.ServerStream, info *grpc.StreamServerInfo, handle grpc.StreamHandler) error {
	return s.intercept(stream.Context(), info.FullMethod, func(ctx context.Context) error {
		return handle(service, &admittedStream{ServerStream: stream, ctx: ctx})
	})
}

// intercept admits the caller, runs the call until the caller's token expires, and turns its error into a status.
func (s *Server) intercept(ctx context.Context, fullMethod string, call func(context.Context) error) error {
	method, ours := strings.CutPrefix(fullMethod, servicePrefix)
	if !ours { // health and reflection
		return call(ctx)
	}
	caller, err := s.admit(ctx, method)
	if err == nil {
		var cancel context.CancelFunc
		ctx, cancel = caller.UntilExpiry(context.WithValue(ctx, callerKey{}, caller))
		defer cancel()
		if err = call(ctx); err != nil && ctx.Err() != nil {
			err = context.Cause(ctx)
		}
	}
	outcome := statusOf(err, caller != nil && caller.Admin)
	s.metrics.calls.WithLabelValues(method, outcome.Code().String()).Inc()
	if outcome.Code() == codes.Internal {
		s.log.Error("a call failed unexpectedly", zap.String("method", method), zap.String("error", loggable(err)))
	}
	return outcome.Err()
}

func (s *Server) admit(ctx context.Context, method string) (*access.Caller, error) {
	if !s.admitsHost(header(ctx, ":authority")) {
		return nil, access.Refuse(hostNotAllowed, foreignHostMessage)
	}
	caller, err := s.gate.Authenticate(ctx, header(ctx, "authorization"))
	if err == nil && !caller.Admin && !readMethods[method] {
		err = access.Refuse(access.AdminRequired, `%s is for admins: use a token with "role": %q`, method, access.AdminRole)
	}
	return caller, err
}

func header(ctx context.Context, name string) string {
	if values := metadata.ValueFromIncomingContext(ctx, name); len(values) > 0 {
		return values[0]
	}
	return ""
}

type admittedStream struct {
	grpc.ServerStream
	ctx context.Context
}

func (s *admittedStream) Context() context.Context { return s.ctx }
